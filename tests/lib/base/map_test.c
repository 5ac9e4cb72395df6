#include "lib/base/map.h"

#include "lib/base/pool.h"
#include "tests/support/unit.h"

EP_TEST(map_agrees_with_an_array_under_random_changes)
{
	enum {
		KEYS = 500
	};
	uint64_t expected[KEYS] = { 0 }, seed = 1;
	struct ep_map map = { 0 };
	for (int step = 0; step < 20000; step++) {
		uint64_t key = ep_test_random(&seed) % KEYS;
		expected[key] = ep_test_random(&seed) % 3;
		if (expected[key])
			*ep_map_at(&map, key) = expected[key];
		else
			ep_map_remove(&map, key);
	}
	size_t present = 0, position = 0;
	for (uint64_t key = 0; key < KEYS; key++) {
		ck_assert_uint_eq(ep_map_get(&map, key), expected[key]);
		present += expected[key] != 0;
	}
	for (struct ep_map_slot entry; ep_map_next(&map, &position, &entry); present--)
		ck_assert_uint_eq(entry.value, expected[entry.key]);
	ck_assert_uint_eq(present, 0);
	ep_map_free(&map);
}

EP_TEST(pool_numbers_equal_bytes_equally)
{
	struct ep_pool pool = { 0 };
	ck_assert_uint_eq(ep_pool_add_string(&pool, ""), 0);
	ck_assert_uint_eq(ep_pool_add_string(&pool, "main"), 1);
	ck_assert_uint_eq(ep_pool_add(&pool, "main\0x", 6), 2);
	ck_assert_uint_eq(ep_pool_add(&pool, "mainly", 4), 1);
	ck_assert_str_eq(ep_pool_string(&pool, 1), "main");
	ck_assert_uint_eq(ep_pool_get(&pool, 2).size, 6);
	ep_pool_free(&pool);
}
