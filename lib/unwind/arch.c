#include "lib/unwind/arch.h"

static const struct {
	const char *machine;
	const struct ep_arch *arch;
} machines[] = {
	{ "x86_64", &ep_arch_x86_64 },
	{ "aarch64", &ep_arch_aarch64 },
	{ "arm64", &ep_arch_aarch64 },
};

const struct ep_arch *ep_arch_find(const char *machine)
{
	for (size_t i = 0; machine && i < EP_ARRAY_LEN(machines); i++)
		if (strcmp(machines[i].machine, machine) == 0)
			return machines[i].arch;
	return NULL;
}

/* Every general register can hold the CFA or the return address: realigned prologues, stack probes,
 * longjmp, vfork and OpenSSL's assembly between them use all. Flags and segments never do. */
uint64_t ep_arch_register_mask(const struct ep_arch *arch)
{
	uint64_t mask = UINT64_C(1) << arch->perf_pc;
	for (unsigned i = 0; i < arch->register_count; i++)
		mask |= UINT64_C(1) << arch->perf_numbers[i];
	return mask;
}

size_t ep_arch_bare_registers(const struct ep_arch *arch, uint64_t mask, uint64_t pc, uint64_t sp,
			      uint64_t values[64])
{
	size_t count = 0;
	for (unsigned i = 0; i < 64; i++)
		if (mask >> i & 1)
			values[count++] = i == arch->perf_pc		      ? pc
					  : i == arch->perf_numbers[arch->sp] ? sp
									      : 0;
	return count;
}

struct ep_rule ep_frame_pointer_rule(const struct ep_arch *arch)
{
	struct ep_rule rule = {
		.flags = EP_RULE_HAS_RECORD | EP_RULE_ONLY_RECORD,
		.cfa = ep_location(EP_IS_REGISTER, arch->fp, 2 * EP_WORD_SIZE),
		.return_address = ep_at_cfa(-EP_WORD_SIZE),
	};
	ep_rule_save(&rule, arch->fp, ep_at_cfa(-2 * EP_WORD_SIZE));
	return rule;
}

struct ep_rule ep_entry_rule(const struct ep_arch *arch)
{
	bool is_linked = arch->has_link_register;
	return (struct ep_rule){
		.cfa = ep_location(EP_IS_REGISTER, arch->sp, is_linked ? 0 : EP_WORD_SIZE),
		.return_address = is_linked ? ep_location(EP_IS_REGISTER, arch->link, 0)
					    : ep_at_cfa(-EP_WORD_SIZE),
	};
}

struct ep_rule ep_signal_rule(const struct ep_arch *arch)
{
	struct ep_rule rule = {
		.flags = EP_RULE_SIGNAL | EP_RULE_NOT_CALLED,
		.cfa = ep_location(EP_IS_REGISTER, arch->sp, 0),
		.return_address = ep_at_cfa(arch->signal_pc_offset),
	};
	for (unsigned i = 0; i < arch->register_count; i++)
		ep_rule_save(&rule, i, ep_at_cfa(arch->signal_offsets[i]));
	return rule;
}
