#include "lib/symbol/demangle.h"

#include "tests/support/unit.h"

EP_TEST(only_cpp_names_have_parameters)
{
	static const char *const cases[][2] = {
		{ "_ZNK6shapes3BoxIcE3hotEPci", "(char*, int) const" },
		{ "_Z4sortIiEPT_S1_", "(int*)" },
		{ "_Z6crunchi.constprop.0.cold", "(int)" },
		{ "_ZNSo3putEc@@GLIBCXX_3.4", "(char)" },
		{ "_ZZ4mainENKUliE_clEi", "(int) const" },
		{ "_ZN5named3hot17h0123456789abcdefE", "" },
		{ "_ZN99cut", "" },
		{ "main.(*T).f", "" },
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(cases); i++) {
		EP_AUTO_BUFFER ep_buffer name = { 0 }, parameters = { 0 };
		ep_demangle(&name, cases[i][0]);
		ep_demangle_parameters(&parameters, cases[i][0], ep_buffer_string(&name));
		ck_assert_str_eq(ep_buffer_string(&parameters), cases[i][1]);
	}
}

EP_TEST(names_lose_their_parameters_versions_and_hashes)
{
	static const char *const cases[][2] = {
		{ "_ZN6shapes3BoxIcE3hotEPc", "shapes::Box<char>::hot" },
		{ "_ZN5named3hot17h0123456789abcdefE", "named::hot" },
		{ "_RNvCs1234_5named3hot", "named::hot" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "main.(*T).f", "main.(*T).f" },
		{ "_ZN99cut", "_ZN99cut" },
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(cases); i++) {
		EP_AUTO_BUFFER ep_buffer name = { 0 };
		ep_demangle(&name, cases[i][0]);
		ck_assert_str_eq(ep_buffer_string(&name), cases[i][1]);
	}
}
