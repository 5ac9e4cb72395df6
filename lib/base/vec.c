#include "lib/base/vec.h"

#define FIRST_CAPACITY 8

void *ep_vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t doubled = *capacity ? 2 * *capacity : FIRST_CAPACITY;
	*capacity = EP_MAX(wanted, doubled);
	return ep_realloc(items, *capacity, item_size);
}

void ep_string_vec_free(ep_string_vec *strings)
{
	ep_vec_for(string, strings)
		free(*string);
	ep_vec_free(strings);
}
