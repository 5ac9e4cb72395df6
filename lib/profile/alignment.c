#include "lib/profile/alignment.h"

#include "lib/base/map.h"
#include "lib/profile/name_parts.h"

#define MOST_PAIRS 250000 /* Of one name. Past that, namesakes match by order or position. */
#define MOST_VOTES 8
#define ANCHOR_VOTES 2

/* The functions of one name, by position. */
struct namesakes {
	struct ep_placed *known, *seen;
	size_t known_count, seen_count;
};

/* A function that both sides know by its name. */
struct anchor {
	uint64_t position, shift;
};

struct aligner {
	EP_VEC(struct namesakes) names;
	EP_VEC(struct anchor)
	anchors;		 /* By their known position. The first is the top of the file. */
	struct ep_map positions; /* By identity: where it is now, plus 1. */
	uint64_t unedited_until; /* No named function up to here has moved. */
};

static int by_position(const void *left, const void *right)
{
	const struct ep_placed *a = left, *b = right;
	return a->position != b->position ? EP_COMPARE(a->position, b->position)
					  : EP_COMPARE(a->identity, b->identity);
}

static int by_name(const void *left, const void *right)
{
	const struct ep_placed *a = left, *b = right;
	return a->name != b->name ? EP_COMPARE(a->name, b->name) : by_position(a, b);
}

static void find_names(struct aligner *a, const ep_placed_vec *known, const ep_placed_vec *seen)
{
	for (size_t i = 0, k = 0; i < seen->count;) {
		uint32_t name = seen->items[i].name;
		while (k < known->count && known->items[k].name < name)
			k++;
		struct namesakes all = { known->items + k, seen->items + i };
		for (; k < known->count && known->items[k].name == name; k++)
			all.known_count++;
		for (; i < seen->count && seen->items[i].name == name; i++)
			all.seen_count++;
		if (all.known_count)
			ep_vec_push(&a->names, all);
	}
}

static bool is_anchor(const struct namesakes *all)
{
	return all->known_count == 1 && all->seen_count == 1 && !all->seen->is_anonymous;
}

static bool are_too_many(const struct namesakes *all)
{
	return all->known_count * all->seen_count > MOST_PAIRS;
}

static int compare_anchors(const void *left, const void *right)
{
	return EP_COMPARE(((const struct anchor *)left)->position,
			  ((const struct anchor *)right)->position);
}

static void find_anchors(struct aligner *a)
{
	bool has_moved = false;
	ep_vec_push(&a->anchors, { 0 });
	ep_vec_for(all, &a->names) {
		if (!is_anchor(all))
			continue;
		uint64_t shift = all->seen->position - all->known->position;
		ep_vec_push(&a->anchors, { all->known->position, shift });
		has_moved |= shift != 0;
	}
	ep_vec_sort(&a->anchors, compare_anchors);
	a->unedited_until = has_moved ? 0 : ep_vec_last(&a->anchors)->position;
}

/* Its index, which is their count if there is none. */
static size_t anchor_after(const struct aligner *a, uint64_t position)
{
	size_t after = 1;
	for (size_t end = a->anchors.count; after < end;) {
		size_t middle = after + (end - after) / 2;
		if (a->anchors.items[middle].position <= position)
			after = middle + 1;
		else
			end = middle;
	}
	return after;
}

static bool moved_like_a_neighbour(const struct aligner *a, uint64_t position, uint64_t shift)
{
	size_t after = anchor_after(a, position);
	return a->anchors.items[after - 1].shift == shift ||
	       (after < a->anchors.count && a->anchors.items[after].shift == shift);
}

/* How much speaks for these being one function; 0 if they cannot be. `shifts` counts the pairs of
 * namesakes that are each distance apart. */
static float score(const struct aligner *a, const struct ep_map *shifts,
		   const struct ep_placed *known, const struct ep_placed *seen)
{
	uint64_t shift = seen->position - known->position;
	if (shift && EP_MIN(known->position, seen->position) < a->unedited_until)
		return 0;
	uint64_t votes = EP_MIN(ep_map_get(shifts, shift), MOST_VOTES);
	votes += moved_like_a_neighbour(a, known->position, shift) ? ANCHOR_VOTES : 0;
	votes += (shift == 0) + (shift % (1u << EP_COLUMN_BITS) == 0);
	return (float)votes * (float)(EP_MIN(known->frames, seen->frames) + 1) /
	       (float)(EP_MAX(known->frames, seen->frames) + 1);
}

static void match(struct aligner *a, const struct ep_placed *known, struct ep_placed *seen)
{
	seen->identity = known->identity;
	*ep_map_at(&a->positions, known->identity) = seen->position + 1;
}

/* Of the matchings that keep the order, the one with the highest score, as a text diff finds it. */
static void match_by_score(struct aligner *a, const struct namesakes *all)
{
	EP_CLEANUP(ep_map_free) struct ep_map shifts = { 0 };
	for (size_t k = 0; k < all->known_count; k++)
		for (size_t i = 0; i < all->seen_count; i++)
			++*ep_map_at(&shifts, all->seen[i].position - all->known[k].position);
	size_t width = all->seen_count + 1;
	EP_AUTO_FREE float *best = ep_alloc_zeroed((all->known_count + 1) * width, sizeof(*best));
	for (size_t k = 1; k <= all->known_count; k++) {
		for (size_t i = 1; i < width; i++) {
			float *at = &best[k * width + i];
			float paired = *(at - width - 1) +
				       score(a, &shifts, &all->known[k - 1], &all->seen[i - 1]);
			*at = EP_MAX(paired, EP_MAX(at[-1], *(at - width)));
		}
	}
	for (size_t k = all->known_count, i = all->seen_count; k && i;) {
		const float *at = &best[k * width + i];
		if (*at == at[-1])
			i--;
		else if (*at == *(at - width))
			k--;
		else
			match(a, &all->known[--k], &all->seen[--i]);
	}
}

static void match_plainly(struct aligner *a, const struct namesakes *all, bool may_have_moved)
{
	bool by_order = may_have_moved && all->known_count == all->seen_count;
	for (size_t k = 0, i = 0; k < all->known_count && i < all->seen_count;) {
		int order =
			by_order ? 0 : EP_COMPARE(all->known[k].position, all->seen[i].position);
		if (!order)
			match(a, &all->known[k], &all->seen[i]);
		k += order <= 0;
		i += order >= 0;
	}
}

static bool are_all_unmoved(const struct namesakes *all)
{
	size_t k = 0;
	for (size_t i = 0; i < all->seen_count; i++) {
		while (k < all->known_count && all->known[k].position < all->seen[i].position)
			k++;
		if (k == all->known_count || all->known[k].position != all->seen[i].position)
			return false;
	}
	return true;
}

/* Two matched namesakes, by their indexes. Past the last pair, these are the counts. */
struct pair {
	size_t known, seen;
};

static struct pair next_pair(const struct namesakes *all, struct pair from)
{
	while (from.seen < all->seen_count && !all->seen[from.seen].identity)
		from.seen++;
	while (from.known < all->known_count &&
	       (from.seen == all->seen_count ||
		all->known[from.known].identity != all->seen[from.seen].identity))
		from.known++;
	return from;
}

static uint64_t shift_of(const struct namesakes *all, struct pair pair)
{
	return all->seen[pair.seen].position - all->known[pair.known].position;
}

/* A function that is inserted takes the place of the one after it, and one that is removed leaves
 * its place to it. So next to a namesake without a match, a pair is sure only if what lies beyond
 * that namesake has moved as the pair did, or else the next named function. */
static void find_doubts(const struct aligner *a, const struct namesakes *all)
{
	struct pair from = { 0 }, at = next_pair(all, from);
	uint64_t last_shift = 0;
	while (at.seen < all->seen_count) {
		struct pair after = { at.known + 1, at.seen + 1 }, next = next_pair(all, after);
		uint64_t shift = shift_of(all, at);
		size_t anchor = anchor_after(a, all->known[at.known].position);
		bool is_pinned =
			anchor < a->anchors.count && a->anchors.items[anchor].shift == shift;
		bool is_open_before = (at.known > from.known || at.seen > from.seen) &&
				      shift != last_shift &&
				      shift != a->anchors.items[anchor - 1].shift;
		bool is_open_after = (next.known > after.known || next.seen > after.seen) &&
				     (next.seen == all->seen_count || shift_of(all, next) != shift);
		all->seen[at.seen].is_in_doubt = !is_pinned && (is_open_before || is_open_after);
		last_shift = shift;
		from = after;
		at = next;
	}
}

static void move_known(const struct aligner *a, ep_placed_vec *known)
{
	ep_vec_sort(known, by_position);
	uint64_t shift = 0;
	ep_vec_for(function, known) {
		uint64_t now = ep_map_get(&a->positions, function->identity);
		shift = now ? now - 1 - function->position : shift;
		function->position += shift;
	}
}

void ep_align(ep_placed_vec *known, ep_placed_vec *seen, bool is_same_build)
{
	if (!known->count)
		return;
	ep_vec_sort(known, by_name);
	ep_vec_sort(seen, by_name);
	struct aligner a = { 0 };
	find_names(&a, known, seen);
	bool is_unedited = true;
	ep_vec_for(all, &a.names)
		is_unedited &= are_all_unmoved(all);
	find_anchors(&a);
	ep_vec_for(all, &a.names)
		if (is_same_build || is_unedited || is_anchor(all) || are_too_many(all))
			match_plainly(&a, all, !is_same_build);
		else
			match_by_score(&a, all);
	ep_vec_for(all, &a.names)
		if (!is_same_build)
			find_doubts(&a, all);
	move_known(&a, known);
	ep_vec_free(&a.names);
	ep_vec_free(&a.anchors);
	ep_map_free(&a.positions);
}
