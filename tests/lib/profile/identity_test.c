#include "lib/profile/identity.h"

#include "lib/base/text.h"
#include "tests/support/unit.h"

#define MOST 8

/* A path that ends in .py is interpreted, and `detail` is then the line. With no path, the code is
 * generated. Any other path is the source file of a function in a binary. */
struct function {
	const char *path, *name, *detail;
	const char *row; /* "OBJECT LABEL", once all recordings are known. */
};

static void add(struct ep_catalog *catalog, const struct function *function)
{
	bool is_python = function->path && ep_ends_with(function->path, ".py");
	struct ep_dso_info info = { EP_OBJECT_JIT, .name = "[JIT] tid 7" };
	if (is_python)
		info = (struct ep_dso_info){ EP_OBJECT_INTERPRETED, .path = function->path,
					     .name = ep_basename(function->path) };
	else if (function->path)
		info = (struct ep_dso_info){ EP_OBJECT_FILE, .name = "app" };
	uint32_t object = 1;
	while (object < catalog->objects.count &&
	       (is_python || catalog->objects.items[object].kind != info.kind))
		object++;
	if (object == catalog->objects.count)
		ep_catalog_add_object(catalog, &info);
	struct ep_pool *strings = &catalog->strings;
	ep_catalog_add_function(catalog, object, ep_pool_add_string(strings, function->name),
				is_python ? strtoul(function->detail, NULL, 10) : 0, 0);
	if (!is_python) {
		ep_vec_last(&catalog->functions)->parameters =
			ep_pool_add_string(strings, function->detail);
		ep_vec_last(&catalog->functions)->file =
			ep_pool_add_string(strings, function->path);
	}
}

static void expect_rows(const struct function recordings[2][MOST])
{
	struct ep_identities *identities = ep_identities_new();
	struct ep_catalog catalogs[2];
	for (size_t i = 0; i < 2; i++) {
		ep_catalog_init(&catalogs[i]);
		for (const struct function *each = recordings[i]; each->name; each++)
			add(&catalogs[i], each);
		ep_identities_add(identities, &catalogs[i]);
	}
	for (size_t i = 0; i < 2; i++) {
		struct ep_catalog *catalog = &catalogs[i];
		ep_identities_label(identities, catalog);
		for (size_t k = 0; recordings[i][k].name; k++) {
			const struct ep_function *function = &catalog->functions.items[k + 1];
			EP_AUTO_FREE char *row = ep_format(
				"%s %s",
				ep_catalog_string(catalog,
						  catalog->objects.items[function->object].label),
				ep_catalog_string(catalog, function->label));
			ck_assert_str_eq(row, recordings[i][k].row);
		}
		ep_catalog_free(catalog);
	}
	ep_identities_free(identities);
}

#define EXPECT_ROWS(...) expect_rows((const struct function[2][MOST]){ __VA_ARGS__ })

EP_TEST(files_of_one_name_are_followed_into_another_checkout)
{
	EXPECT_ROWS({ { "/1/a/views.py", "get", "1", "a/views.py get" },
		      { "/1/b/views.py", "get", "1", "b/views.py get" },
		      { "/1/views.py", "get", "1", "2/views.py get" },
		      { "/1/main.py", "run", "1", "main.py run" } },
		    { { "/x/2/views.py", "get", "1", "2/views.py get" },
		      { "/x/2/b/views.py", "get", "7", "b/views.py get" },
		      { "/x/2/main.py", "run", "2", "main.py run" } });
}

EP_TEST(a_file_is_not_taken_for_its_namesake_in_another_package)
{
	EXPECT_ROWS({ { "/1/main.py", "run", "1", "main.py run" },
		      { "/1/a/views.py", "get", "1", "a/views.py get" } },
		    { { "/2/main.py", "run", "1", "main.py run" },
		      { "/2/b/views.py", "get", "1", "b/views.py get" } });
}

EP_TEST(lambdas_keep_their_rows_when_one_moves_to_the_line_of_another)
{
	EXPECT_ROWS({ { "/a.py", "<lambda>", "10", "a.py <lambda>(a.py:11)" },
		      { "/a.py", "<lambda>", "11", "a.py <lambda>(a.py:12)" } },
		    { { "/a.py", "<lambda>", "11", "a.py <lambda>(a.py:11)" },
		      { "/a.py", "<lambda>", "12", "a.py <lambda>(a.py:12)" } });
}

EP_TEST(lambdas_keep_their_rows_through_two_edits)
{
	EXPECT_ROWS({ { "/a.py", "<lambda>", "10", "a.py <lambda>(a.py:15)" },
		      { "/a.py", "<lambda>", "20", "a.py <lambda>(a.py:40)" } },
		    { { "/a.py", "<lambda>", "15", "a.py <lambda>(a.py:15)" },
		      { "/a.py", "<lambda>", "40", "a.py <lambda>(a.py:40)" } });
}

EP_TEST(a_named_neighbour_tells_which_lambda_has_moved)
{
	EXPECT_ROWS({ { "/a.py", "f", "5", "a.py f" },
		      { "/a.py", "<lambda>", "10", "a.py <lambda>(a.py:17)" },
		      { "/a.py", "<lambda>", "20", "a.py <lambda>(a.py:27)" } },
		    { { "/a.py", "f", "12", "a.py f" },
		      { "/a.py", "<lambda>", "17", "a.py <lambda>(a.py:17)" } });
}

EP_TEST(lambdas_of_an_unedited_file_are_not_paired_for_lack_of_samples)
{
	EXPECT_ROWS({ { "/a.py", "<lambda>", "10", "a.py <lambda>(a.py:10)" },
		      { "/a.py", "main", "30", "a.py main" } },
		    { { "/a.py", "<lambda>", "20", "a.py <lambda>(a.py:20)" },
		      { "/a.py", "main", "30", "a.py main" } });
}

EP_TEST(javascript_functions_are_told_apart_by_file_and_column)
{
	EXPECT_ROWS(
		{ { NULL, "get", "(/1/a/i.js:3:1)", "[JIT] get(a/i.js:4)" },
		  { NULL, "get", "(/1/b/i.js:3:1)", "[JIT] get(b/i.js:3)" },
		  { NULL, "[anonymous at m.js:1]", "(/1/m.js:1:9)", "[JIT] [anonymous at m.js:1]" },
		  { NULL, "[anonymous at m.js:1]", "(/1/m.js:1:50)",
		    "[JIT] [anonymous at m.js:2]" },
		  { NULL, "hot", "(/1/m.js:7:1)", "[JIT] hot" } },
		{ { NULL, "get", "(/2/a/i.js:4:1)", "[JIT] get(a/i.js:4)" },
		  { NULL, "[anonymous at m.js:2]", "(/2/m.js:2:50)",
		    "[JIT] [anonymous at m.js:2]" },
		  { NULL, "hot", "(/2/m.js:8:1)", "[JIT] hot" } });
}

EP_TEST(namesakes_on_one_line_show_their_columns)
{
	EXPECT_ROWS({ { NULL, "f", "(/m.js:1:9)", "[JIT] f(m.js:1:9)" },
		      { NULL, "f", "(/m.js:1:50)", "[JIT] f(m.js:1:50)" } },
		    { { NULL, "f", "(/m.js:1:50)", "[JIT] f(m.js:1:50)" } });
}

EP_TEST(a_place_without_its_path_and_column_is_matched_too)
{
	EXPECT_ROWS(
		{ { NULL, "[anonymous at m.js:1]", "", "[JIT] [anonymous at m.js:2]" },
		  { NULL, "hot", "(m.js:7)", "[JIT] hot" } },
		{ { NULL, "[anonymous at m.js:2]", "(/2/m.js:2:5)", "[JIT] [anonymous at m.js:2]" },
		  { NULL, "hot", "(/2/m.js:8:1)", "[JIT] hot" } });
}

EP_TEST(java_lambdas_are_known_whatever_their_addresses_and_counters)
{
	EXPECT_ROWS({ { NULL, "A$$Lambda/0x7f001400.run", "()", "[JIT] A$$Lambda.run#2" },
		      { NULL, "A$$Lambda/0x7f001000.run", "()", "[JIT] A$$Lambda.run#1" },
		      { NULL, "B$$Lambda$14/0x0800.get", "()", "[JIT] B$$Lambda.get" },
		      { NULL, "A.lambda$main$0", "()", "[JIT] A.lambda$main$1" } },
		    { { NULL, "A$$Lambda/0x7e552000.run", "()", "[JIT] A$$Lambda.run#1" },
		      { NULL, "A$$Lambda/0x7e552400.run", "()", "[JIT] A$$Lambda.run#2" },
		      { NULL, "B$$Lambda$17/0x0900.get", "()", "[JIT] B$$Lambda.get" },
		      { NULL, "A.lambda$main$1", "()", "[JIT] A.lambda$main$1" } });
}

EP_TEST(closures_keep_their_rows_when_one_is_added_before_them)
{
	EXPECT_ROWS({ { "/a.go", "x/p.Run.func1", "", "app x/p.Run.func2" },
		      { "/a.go", "x/p.Run.func2", "", "app x/p.Run.func3" },
		      { "/a.go", "x/p.Run.func2.1", "", "app x/p.Run.func3.1" },
		      { "/a.cc", "f()::{lambda(int)#1}::operator() [clone .isra.0]", "(int) const",
			"app f()::{lambda(int)#2}::operator()" },
		      { NULL, "N.C+<>c::<Main>b__0_0", "()", "[JIT] N.C+<>c::<Main>b__1_0" },
		      { "/a.c", "sub__1", "", "app sub__1" },
		      { "/a.go", "p.func1go", "", "app p.func1go" } },
		    { { "/a.go", "x/p.Run.func2", "", "app x/p.Run.func2" },
		      { "/a.go", "x/p.Run.func3", "", "app x/p.Run.func3" },
		      { "/a.go", "x/p.Run.func3.1", "", "app x/p.Run.func3.1" },
		      { "/a.cc", "f()::{lambda(int)#2}::operator()", "(int) const",
			"app f()::{lambda(int)#2}::operator()" },
		      { NULL, "N.C+<>c::<Main>b__1_0", "()", "[JIT] N.C+<>c::<Main>b__1_0" },
		      { "/a.c", "sub__2", "", "app sub__2" },
		      { "/a.go", "p.func2go", "", "app p.func2go" } });
}

EP_TEST(static_namesakes_get_their_files_and_a_lone_function_may_move)
{
	EXPECT_ROWS({ { "/1/a.c", "init", "", "app init(a.c)" },
		      { "/1/b.c", "init.isra.0", "", "app init(b.c)" },
		      { "/1/a.c", "parse.constprop.0", "", "app parse" },
		      { "/1/a.c", "f", "(int)", "app f" } },
		    { { "/2/b.c", "init", "", "app init(b.c)" },
		      { "/2/c.c", "parse.constprop.3", "", "app parse" },
		      { "/2/a.c", "f", "(long)", "app f" } });
}
