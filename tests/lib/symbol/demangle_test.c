#include "lib/symbol/demangle.h"

#include "lib/base/text.h"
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

static void assert_demangled(const char *mangled, const char *expected)
{
	EP_AUTO_BUFFER ep_buffer name = { 0 }, parameters = { 0 };
	ep_demangle(&name, mangled);
	ep_demangle_parameters(&parameters, mangled, ep_buffer_string(&name));
	ep_buffer_text(&name, ep_buffer_string(&parameters));
	/* A newer libiberty knows the mark, and shows it. */
	char *mark = strstr(ep_buffer_string(&name), "this ");
	if (mark)
		memmove(mark, mark + strlen("this "), strlen(mark + strlen("this ")) + 1);
	ck_assert_str_eq((char *)name.items, expected);
}

EP_TEST(newer_cpp_is_demangled)
{
	assert_demangled("_ZNH5Wheel4spinERS_", "Wheel::spin(Wheel&)");
	assert_demangled("_ZNH2NH4spinIRS_EEvOT_", "NH::spin<NH&>(NH&)");
	assert_demangled("_ZZ4mainENHUlT_iE_clIS0_EEiS_i",
			 "main::{lambda(auto:1, int)#1}::operator()<{lambda(auto:1, int)#1}>"
			 "({lambda(auto:1, int)#1}, int)");
	assert_demangled("_Z3sumITkSt8integraliET_S0_", "sum<int>(int)");
}

EP_TEST(a_constraint_never_costs_the_name)
{
	static const char *const cases[][2] = {
		{ "_ZN2ns3sumIiQsr3stdE8integralIT_EEES1_S1_", "ns::sum<int>" },
		{ "_ZN3BoxIcE3putITkSt14convertible_toIiElEEvT_", "Box<char>::put<" },
		{ "_Z4fillIiTnNSt9enable_ifIXsr3stdE13is_integral_vIT_EEiE4typeELi0EEvS1_",
		  "fill<" },
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(cases); i++) {
		EP_AUTO_BUFFER ep_buffer name = { 0 };
		ep_demangle(&name, cases[i][0]);
		ck_assert_msg(ep_starts_with(ep_buffer_string(&name), cases[i][1]), "%s",
			      name.items);
	}
}

EP_TEST(fortran_and_ocaml_are_demangled)
{
	assert_demangled("__shape_parts_MOD_hot", "shape_parts::hot");
	assert_demangled("__m_MOD_hot.constprop.0", "m::hot.constprop.0");
	assert_demangled("_QMpartsFouterPhot", "parts::outer::hot");
	assert_demangled("camlStdlib__List__map_482", "Stdlib.List.map#482");
	assert_demangled("camlShape.add__all_12", "Shape.add__all#12");
	assert_demangled("camlShape$add_1", "Shape.add#1");
	assert_demangled("camlShape__$2b$2b_7", "Shape.++#7");
	assert_demangled("camlShape__entry", "Shape.entry");
	static const char *const others[] = { "caml_alloc", "camlFoo",	   "_Qsort",
					      "__MOD_x",    "uv__io_poll", "__CPU_MOD_init" };
	for (size_t i = 0; i < EP_ARRAY_LEN(others); i++)
		assert_demangled(others[i], others[i]);
}
