/* A typed, growing array. Zero is empty. Growing moves the items. The macros evaluate their vector
 * more than once. */
#pragma once
#include <string.h>

#include "lib/base/alloc.h"

#define EP_VEC(type)                 \
	struct {                     \
		typeof(type) *items; \
		size_t count;        \
		size_t capacity;     \
	}

typedef EP_VEC(uint32_t) ep_u32_vec;
typedef EP_VEC(uint64_t) ep_u64_vec;
typedef EP_VEC(char *) ep_string_vec; /* Owns its strings. */

EP_ALLOCATES void *ep_vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Makes room for total items in all. */
#define ep_vec_reserve(vec, total)                                                          \
	({                                                                                  \
		size_t wanted_ = (total);                                                   \
		if (wanted_ > (vec)->capacity || !(vec)->items)                             \
			(vec)->items = ep_vec_grow((vec)->items, &(vec)->capacity, wanted_, \
						   sizeof(*(vec)->items));                  \
	})

/* Appends an item, and yields its address. */
#define ep_vec_push(vec, ...)                                \
	({                                                   \
		typeof(*(vec)->items) pushed_ = __VA_ARGS__; \
		ep_vec_reserve(vec, (vec)->count + 1);       \
		(vec)->items[(vec)->count] = pushed_;        \
		&(vec)->items[(vec)->count++];               \
	})

/* Sets the count. New items are zero. */
#define ep_vec_resize(vec, total)                                                \
	({                                                                       \
		size_t total_ = (total);                                         \
		ep_vec_reserve(vec, total_);                                     \
		if (total_ > (vec)->count)                                       \
			memset((vec)->items + (vec)->count, 0,                   \
			       (total_ - (vec)->count) * sizeof(*(vec)->items)); \
		(vec)->count = total_;                                           \
	})

/* Yields the address of an item, first extending the vector with zeros if it is too short. */
#define ep_vec_at(vec, index)                           \
	({                                              \
		size_t index_ = (index);                \
		if (index_ >= (vec)->count)             \
			ep_vec_resize(vec, index_ + 1); \
		&(vec)->items[index_];                  \
	})

#define ep_vec_last(vec) (&(vec)->items[(vec)->count - 1])
#define ep_vec_bytes(vec) ((vec)->capacity * sizeof(*(vec)->items))

/* item points at each item in turn. The vector must not grow meanwhile. */
#define ep_vec_for(item, vec)                              \
	for (typeof(*(vec)->items) *(item) = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define ep_vec_sort(vec, compare)                                                          \
	({                                                                                 \
		if ((vec)->count > 1)                                                      \
			qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare); \
	})

#define ep_vec_free(vec) (free((vec)->items), (void)memset(vec, 0, sizeof(*(vec))))

void ep_string_vec_free(ep_string_vec *strings);
