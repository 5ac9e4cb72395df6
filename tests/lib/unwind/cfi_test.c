#include "lib/unwind/cfi.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdio.h>

#include "lib/base/file.h"
#include "tests/support/stack_rig.h"
#include "tests/support/unit.h"

#define STRIDE 37

static const char *c_library(void)
{
	Dl_info info;
	ck_assert(dladdr(stdout, &info));
	return info.dli_fname;
}

static const struct ep_arch *arch_of(const struct ep_elf *file)
{
	return file->header.e_machine == EM_X86_64 ? &ep_arch_x86_64 : &ep_arch_aarch64;
}

/* 0 unless libdw says that the register is saved at a fixed distance from the CFA. */
static int64_t slot_by_libdw(Dwarf_Frame *row, int number)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	ck_assert_int_eq(dwarf_frame_register(row, number, room, &ops, &count), 0);
	return count == 2 && ops[1].atom == DW_OP_plus_uconst ? (int64_t)ops[1].number : 0;
}

static int64_t slot_of(const struct ep_value_rule *saved)
{
	return saved && saved->kind == EP_AT_CFA ? saved->operand : 0;
}

static bool agrees(const struct ep_arch *arch, const struct ep_rule *rule, uint64_t row_end,
		   Dwarf_Frame *row)
{
	Dwarf_Addr end;
	Dwarf_Op *cfa;
	size_t count;
	bool is_signal;
	int64_t returns = slot_by_libdw(row, dwarf_frame_info(row, NULL, &end, &is_signal));
	if (rule->flags & EP_RULE_OUTERMOST)
		return !returns;
	bool same = end == row_end && is_signal == !!(rule->flags & EP_RULE_SIGNAL) &&
		    returns == slot_of(&rule->return_address) &&
		    dwarf_frame_cfa(row, &cfa, &count) == 0;
	for (int number = 0; number < arch->register_count; number++)
		same &= !(arch->callee_saved & EP_REGISTER_BIT(number)) ||
			slot_by_libdw(row, number) == slot_of(ep_rule_find(rule, (unsigned)number));
	return same &&
	       (count == 1 && cfa->atom == DW_OP_bregx
			? rule->cfa.kind == EP_IS_REGISTER && rule->cfa.base == cfa->number &&
				  rule->cfa.operand == (int64_t)cfa->number2
			: rule->cfa.kind == EP_IS_EXPRESSION);
}

/* The table must give what libdw finds in the original, all over its code. */
static void compare_with_libdw(struct ep_frame_table table, const struct ep_elf *original)
{
	GElf_Shdr text;
	ck_assert(ep_elf_section(original, ".text", &text));
	Dwarf_CFI *cfi = dwarf_getcfi_elf(original->elf);
	EP_CLEANUP(ep_pool_free) struct ep_pool expressions = { 0 };
	size_t found = 0;
	for (uint64_t at = text.sh_addr, end; at < text.sh_addr + text.sh_size; at += STRIDE) {
		Dwarf_Frame *row = NULL;
		struct ep_fde fde;
		struct ep_rule rule;
		bool is_covered = dwarf_cfi_addrframe(cfi, at, &row) == 0;
		if (ep_frame_table_find(&table, at, &fde) != is_covered ||
		    (is_covered &&
		     !(ep_cfi_rule(arch_of(original), &fde, at, &expressions, &rule, &end) &&
		       agrees(arch_of(original), &rule, end, row))))
			ck_abort_msg("they differ at %#llx", (unsigned long long)at);
		found += is_covered;
		free(row);
	}
	ck_assert_uint_gt(found, 1000);
	dwarf_cfi_end(cfi);
	ep_frame_table_free(&table);
}

EP_TEST(the_c_librarys_rules_are_libdws)
{
	EP_AUTO_ELF struct ep_elf *file = ep_elf_open(c_library());
	ck_assert(ep_frame_table_of_file(file).sorted.size);
	compare_with_libdw(ep_frame_table_of_file(file), file);
}

EP_TEST(and_so_without_the_linkers_index)
{
	EP_AUTO_ELF struct ep_elf *file = ep_elf_open(c_library());
	compare_with_libdw(ep_frame_table_of_section(file, ".eh_frame"), file);
}

EP_TEST(and_so_without_section_headers)
{
	EP_AUTO_ELF struct ep_elf *file = ep_elf_open(c_library());
	size_t size = (size_t)file->status.st_size;
	EP_AUTO_FREE Elf64_Ehdr *image = ep_alloc(size);
	ck_assert_int_eq(ep_pread_full(file->fd, image, size, 0), size);
	image->e_shoff = image->e_shnum = image->e_shstrndx = 0;
	EP_AUTO_ELF struct ep_elf *bare = ep_elf_open(ep_test_write("bare", image, size));
	compare_with_libdw(ep_frame_table_of_file(bare), file);
}

static bool rule_at(uint64_t address, struct ep_bytes program, struct ep_rule *rule)
{
	static const uint8_t initial[] = { DW_CFA_def_cfa, 7, 8, DW_CFA_offset | 16, 1 };
	EP_CLEANUP(ep_pool_free) struct ep_pool expressions = { 0 };
	uint64_t end;
	struct ep_fde fde = { { program, 0, 2 }, 0x100, 0x100,	      { initial, sizeof(initial) },
			      program,		 1,	(uint64_t)-8, 16 };
	return ep_cfi_rule(&ep_arch_x86_64, &fde, address, &expressions, rule, &end);
}

EP_TEST(a_row_may_start_at_an_absolute_address)
{
	struct ep_rule rule;
	struct ep_bytes program =
		EP_RIG_BYTES(DW_CFA_set_loc, 0x80, 1, DW_CFA_def_cfa_offset_sf, 0x7c);
	ck_assert(rule_at(0x17f, program, &rule) && rule.cfa.operand == 8);
	ck_assert(rule_at(0x180, program, &rule) && rule.cfa.operand == 32);
}

EP_TEST(a_huge_register_number_costs_nothing)
{
	struct ep_rule rule;
	ck_assert(rule_at(0x100, EP_RIG_BYTES(DW_CFA_offset_extended, 0xff, 0xff, 0xff, 0x7f, 2),
			  &rule));
	ck_assert_uint_eq(rule.count, 0);
}

EP_TEST(a_malformed_program_gives_no_rule)
{
	struct ep_rule rule;
	uint8_t remembers[100];
	memset(remembers, DW_CFA_remember_state, sizeof(remembers));
	ck_assert(!rule_at(0x100, (struct ep_bytes){ remembers, sizeof(remembers) }, &rule));
	ck_assert(!rule_at(0x100, EP_RIG_BYTES(DW_CFA_restore_state), &rule));
	ck_assert(!rule_at(0x100, EP_RIG_BYTES(DW_CFA_def_cfa, 7), &rule));
	ck_assert(!rule_at(0x100, EP_RIG_BYTES(DW_CFA_low_user, 0, 0), &rule));
}
