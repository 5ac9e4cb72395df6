#include "lib/symbol/stem.h"
#include "report/diff/match.h"
#include "tests/support/unit.h"

EP_TEST(only_what_a_compiler_added_is_taken_from_a_name)
{
	static const char *const cases[][2] = {
		{ "parse.constprop.0", "parse" },
		{ "parse.part.0.isra.12.cold", "parse" },
		{ "parse.cold.1", "parse" },
		{ "parse.lto_priv.0", "parse" },
		{ "parse.__uniq.2077.llvm.1234567890", "parse" },
		{ "ns::f(int) [clone .isra.0] [clone .cold]", "ns::f(int)" },
		{ "core::fmt::write::h0123456789abcdef", "core::fmt::write" },
		{ "hash::h0123", "hash::h0123" },
		{ "sha256", "sha256" },
		{ "main.main.func1.2", "main.main.func1.2" },
		{ "main.part", "main.part" },
		{ "parse.part.", "parse.part." },
		{ ".cold", ".cold" },
		{ "", "" },
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(cases); i++) {
		EP_AUTO_FREE char *stem =
			ep_strndup(cases[i][0], ep_function_stem_length(cases[i][0]));
		ck_assert_str_eq(stem, cases[i][1]);
	}
}

struct sides {
	struct ep_catalog base, new;
};

static void init_sides(struct sides *sides)
{
	ep_catalog_init(&sides->base);
	ep_catalog_init(&sides->new);
}

static void free_sides(struct sides *sides)
{
	ep_catalog_free(&sides->base);
	ep_catalog_free(&sides->new);
}

static void match(struct sides *sides, struct ep_notes *notes)
{
	struct ep_identities *identities = ep_identities_new();
	ep_identities_add(identities, &sides->base);
	ep_identities_add(identities, &sides->new);
	ep_u32_vec details[2] = { 0 };
	ep_match_catalogs(identities, &sides->base, &sides->new, details, notes);
	ep_vec_free(&details[0]);
	ep_vec_free(&details[1]);
	ep_identities_free(identities);
}

/* A function at 0x40, in an object of its own entry. */
static uint32_t add(struct ep_catalog *catalog, const char *object, uint8_t build, const char *name)
{
	struct ep_dso_info info = { .kind = build ? EP_OBJECT_FILE : EP_OBJECT_JIT,
				    .path = object,
				    .name = object,
				    .id = { EP_ID_BUILD, 1, { build } } };
	return ep_catalog_add_function(catalog, ep_catalog_add_object(catalog, &info),
				       ep_pool_add_string(&catalog->strings, name), 0x40, 8);
}

static void expect(const struct ep_catalog *catalog, uint32_t number, const char *object,
		   const char *label)
{
	const struct ep_function *function = &catalog->functions.items[number];
	ck_assert_str_eq(ep_catalog_string(catalog, catalog->objects.items[function->object].label),
			 object);
	ck_assert_str_eq(ep_catalog_string(catalog, function->label), label);
}

EP_TEST(an_address_names_a_function_only_within_one_build)
{
	EP_CLEANUP(free_sides) struct sides s;
	init_sides(&s);
	uint32_t kept = add(&s.base, "libz.so.1", 1, NULL), rebuilt = add(&s.base, "app", 2, NULL);
	add(&s.new, "libz.so.1", 1, NULL);
	add(&s.new, "app", 3, NULL);
	match(&s, NULL);
	for (int side = 0; side < 2; side++) {
		expect(side ? &s.new : &s.base, kept, "libz.so.1", "libz.so.1+0x40");
		expect(side ? &s.new : &s.base, rebuilt, "app", "[unknown]");
	}
}

EP_TEST(an_object_is_followed_to_its_new_name)
{
	static const char *const cases[][5] = {
		/* The base's object and function, the new side's, and what the base's becomes. */
		{ "libz.so.1.2.13", NULL, "libz.so.1.3", NULL, "libz.so.1.3" },
		{ "libc-2.31.so", NULL, "libc.so.6", NULL, "libc.so.6" },
		{ "t-0123456789abcdef", NULL, "t-fedcba9876543210", NULL, "t-fedcba9876543210" },
		{ "old", "parse", "new", "parse.isra.0", "new" },
		{ "grep", "main", "sed", "main", "grep" },
		{ "libx264.so", NULL, "libx265.so", NULL, "libx264.so" },
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(cases); i++) {
		EP_CLEANUP(free_sides) struct sides s;
		EP_CLEANUP(ep_notes_free) struct ep_notes notes = { 0 };
		init_sides(&s);
		add(&s.base, cases[i][0], 1, cases[i][1]);
		add(&s.new, cases[i][2], 2, cases[i][3]);
		match(&s, &notes);
		ck_assert_str_eq(ep_catalog_string(&s.base, s.base.objects.items[1].label),
				 cases[i][4]);
		ck_assert_uint_eq(notes.lines.count, strcmp(cases[i][0], cases[i][4]) != 0);
	}
}

EP_TEST(objects_on_both_sides_stay_apart_whatever_they_share)
{
	EP_CLEANUP(free_sides) struct sides s;
	init_sides(&s);
	uint32_t in_client = add(&s.base, "client", 1, "parse");
	add(&s.new, "client", 1, "parse");
	add(&s.new, "server", 2, "parse");
	match(&s, NULL);
	expect(&s.base, in_client, "client", "parse");
}

EP_TEST(generated_code_is_matched_whatever_its_process)
{
	EP_CLEANUP(free_sides) struct sides s;
	init_sides(&s);
	uint32_t function = add(&s.base, "[JIT] tid 10", 0, "fib");
	add(&s.new, "[JIT] tid 20", 0, "fib");
	match(&s, NULL);
	expect(&s.base, function, "[JIT]", "fib");
	expect(&s.new, function, "[JIT]", "fib");
}
