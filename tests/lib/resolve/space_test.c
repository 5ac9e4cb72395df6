#include "lib/resolve/space.h"

#include "tests/support/unit.h"

enum {
	SPACES = 4,
	PAGES = 64
};

EP_TEST(spaces_agree_with_page_tables_under_random_maps_and_forks)
{
	struct ep_space spaces[SPACES] = { 0 };
	uint64_t offsets[SPACES][PAGES] = {
		0
	}; /* Each page's offset in its file; 0 if unmapped. */
	uint64_t seed = 4;
	for (uint64_t step = 1; step < 3000; step++) {
		size_t which = ep_test_random(&seed) % SPACES,
		       parent = ep_test_random(&seed) % SPACES;
		if (step % 10 == 0 && parent != which) {
			ep_space_free(&spaces[which]);
			spaces[which] = ep_space_copy(&spaces[parent]);
			memcpy(offsets[which], offsets[parent], sizeof(offsets[0]));
		}
		uint64_t start = ep_test_random(&seed) % PAGES,
			 end = start + ep_test_random(&seed) % 12;
		end = EP_MIN(end, PAGES);
		ep_space_map(&spaces[which], (struct ep_mapping){ start, end, step * 1000 });
		for (uint64_t page = start; page < end; page++)
			offsets[which][page] = step * 1000 + page - start;

		for (size_t i = 0; i < (size_t)SPACES * PAGES; i++) {
			const struct ep_mapping *found =
				ep_space_find(&spaces[i / PAGES], i % PAGES);
			if ((found ? found->offset + i % PAGES - found->start : 0) !=
			    offsets[i / PAGES][i % PAGES])
				ck_abort_msg("page %zu of space %zu is wrong", i % PAGES,
					     i / PAGES);
		}
	}
	for (size_t i = 0; i < SPACES; i++)
		ep_space_free(&spaces[i]);
}
