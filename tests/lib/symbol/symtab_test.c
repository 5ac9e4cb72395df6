#include "lib/symbol/symtab.h"

#include "tests/support/unit.h"

#define AUTO_SYMTAB EP_CLEANUP(ep_symtab_free)

static const char *name_at(const struct ep_symtab *symtab, uint64_t address)
{
	const struct ep_symtab_entry *entry = ep_symtab_find(symtab, address);
	return entry ? entry->name : "";
}

EP_TEST(an_address_gets_the_innermost_function_and_never_a_neighbour)
{
	AUTO_SYMTAB struct ep_symtab symtab = { 0 };
	ep_symtab_add(&symtab, (struct ep_symtab_entry){ 20, 30, "inner" });
	ep_symtab_add(&symtab, (struct ep_symtab_entry){ 10, 50, "outer" });
	ep_symtab_add(&symtab, (struct ep_symtab_entry){ 40, 99, "label", .unsized = true });
	ep_symtab_sort(&symtab);
	ck_assert_str_eq(name_at(&symtab, 9), "");
	ck_assert_str_eq(name_at(&symtab, 29), "inner");
	ck_assert_str_eq(name_at(&symtab, 30), "outer");
	ck_assert_str_eq(name_at(&symtab, 45), "outer");
	ck_assert_str_eq(name_at(&symtab, 50), "");
}

EP_TEST(aliases_rank_as_the_manual_says)
{
	static const struct ep_symtab_entry best_first[] = {
		{ .name = "free", .binding = EP_BINDING_GLOBAL },
		{ .name = "free_it", .binding = EP_BINDING_GLOBAL },
		{ .name = "f", .binding = EP_BINDING_WEAK },
		{ .name = "__libc_free", .binding = EP_BINDING_GLOBAL },
		{ .name = "cfree", .binding = EP_BINDING_OBSOLETE },
	};
	for (size_t i = 1; i < EP_ARRAY_LEN(best_first); i++)
		ck_assert_int_lt(ep_compare_aliases(&best_first[i - 1], &best_first[i]), 0);
}

EP_TEST(functions_are_found_in_whatever_order_they_came)
{
	AUTO_SYMTAB struct ep_symtab symtab = { 0 };
	const uint64_t scatter = 0x9e3779b97f4a7c10;
	for (uint64_t i = 1; i <= 1000; i++) {
		ep_symtab_add(&symtab,
			      (struct ep_symtab_entry){ i * scatter, i * scatter + 8, "_f" });
		ep_symtab_add(&symtab,
			      (struct ep_symtab_entry){ i * scatter, i * scatter + 4, "f" });
	}
	ep_symtab_sort(&symtab);
	for (uint64_t i = 1; i <= 1000; i++) {
		ck_assert_str_eq(name_at(&symtab, i * scatter + 7), "f");
		ck_assert_str_eq(name_at(&symtab, i * scatter + 8), "");
	}
}
