#include "lib/profile/function_name.h"

#include "lib/base/text.h"
#include "tests/support/unit.h"

#define MAP_FIND "std::map<int, std::vector<std::pair<int, long> > >::find(int const&) const"

static const struct {
	const char *name;
	size_t width;
	const char *shown;
} shortenings[] = {
	{ MAP_FIND, 74, MAP_FIND },
	{ MAP_FIND, 70, "std::map<int, std::vector<std::pair<int, long> > >::find(…) const" },
	{ MAP_FIND, 50, "std::map<int, std::vector<…> >::find(…) const" },
	{ MAP_FIND, 30, "std::map<…>::find(…) const" },
	{ MAP_FIND, 20, "…::find(…) const" },
	{ MAP_FIND, 8, "…::find…" },
	{ "std::operator<< <char>(std::ostream&, char)", 25, "std::operator<< <char>(…)" },
	{ "(anonymous namespace)::Less::operator()(int, int)", 45,
	  "(anonymous namespace)::Less::operator()(…)" },
	{ "<alloc::vec::Vec<T,A> as core::ops::Drop>::drop", 46,
	  "<alloc::vec::Vec<…> as core::ops::Drop>::drop" },
	{ "net/http.(*conn).serve_forever", 22, "net/http.(*conn).serv…" },
	{ "unbalanced<<<((", 12, "unbalanced<…" },
	{ "main", 0, "" },
};

EP_TEST(shortening_keeps_what_tells_most)
{
	ep_text_init();
	for (size_t i = 0; i < EP_ARRAY_LEN(shortenings); i++) {
		EP_AUTO_BUFFER ep_buffer out = { 0 };
		size_t used = ep_function_shorten(&out, shortenings[i].name, shortenings[i].width);
		ck_assert_str_eq(ep_buffer_string(&out), shortenings[i].shown);
		ck_assert_uint_eq(used, ep_text_width(shortenings[i].shown));
	}
	EP_AUTO_BUFFER ep_buffer path = { 0 };
	ep_path_shorten(&path, "/usr/include/c++/12/bits/regex.h:77", 20);
	ck_assert_str_eq(ep_buffer_string(&path), "…/12/bits/regex.h:77");
}

EP_TEST(a_name_can_be_typed_without_its_brackets)
{
	ck_assert(ep_function_is_called(MAP_FIND, MAP_FIND));
	ck_assert(ep_function_is_called(MAP_FIND, "std::map::find"));
	ck_assert(ep_function_is_called("void sort<int>(int*)", "sort"));
	ck_assert(!ep_function_is_called("void resort<int>(int*)", "sort"));
	ck_assert(!ep_function_is_called("sorted", "sort"));
}
