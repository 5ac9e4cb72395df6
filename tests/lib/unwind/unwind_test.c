/* Steps a real program from its first instruction to its last, notes each call as it is made, and
 * so knows the right stack at every point: in the loader, the PLT, prologues and start-up stubs. */
#include "lib/unwind/unwind.h"

#include "tests/support/unit.h"

#ifdef __x86_64__
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/sysmacros.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/symbol/dso/dsos.h"
#include "lib/unwind/scan.h"
#include "lib/unwind/x86_64.h"

struct mapping {
	uint64_t start, end, offset;
	struct ep_dso *dso;
};

struct call {
	uint64_t slot, return_address;
};

struct tracee {
	pid_t pid;
	int memory;
	struct user_regs_struct regs;
	struct ep_dsos *dsos;
	EP_VEC(struct mapping) mappings;
	struct ep_code_place found;
	uint32_t rule;
	EP_VEC(struct call) calls;
	struct ep_map visits;
	EP_VEC(struct ep_scanner) scanners;
	size_t checked, scanned;
};

static void read_mappings(struct tracee *tracee)
{
	EP_AUTO_FREE char *name = ep_format("/proc/%d/maps", tracee->pid);
	FILE *file = fopen(name, "r");
	ck_assert_ptr_nonnull(file);
	tracee->mappings.count = 0;
	for (char line[4096]; fgets(line, sizeof(line), file);) {
		line[strcspn(line, "\n")] = '\0';
		struct ep_mmap_record record = { .pid = (uint32_t)tracee->pid,
						 .path = strpbrk(line, "/["),
						 .executable = true };
		char *at = line;
		record.start = strtoull(at, &at, 16);
		uint64_t end = strtoull(at + 1, &at, 16);
		if (!record.path || strncmp(at, " r-xp ", 6) != 0)
			continue;
		record.length = end - record.start;
		record.offset = strtoull(at + 6, &at, 16);
		record.major = (uint32_t)strtoul(at, &at, 16);
		record.minor = (uint32_t)strtoul(at + 1, &at, 16);
		record.inode = strtoull(at, NULL, 10);
		ep_vec_push(&tracee->mappings, { record.start, end, record.offset,
						 ep_dsos_for_mapping(tracee->dsos, &record) });
	}
	fclose(file);
}

static struct ep_code_place *code_at(struct tracee *tracee, uint64_t address)
{
	ep_vec_for(mapping, &tracee->mappings) {
		if (address < mapping->start || address >= mapping->end)
			continue;
		uint64_t offset = address - mapping->start + mapping->offset;
		tracee->found =
			(struct ep_code_place){ mapping->dso,
						ep_dso_address(mapping->dso, address, offset, 0) };
		return &tracee->found;
	}
	return NULL;
}

static uint32_t *find_code(void *context, uint64_t address, bool is_return,
			   struct ep_code_place *place)
{
	struct tracee *tracee = context;
	if (!code_at(tracee, address - is_return))
		return NULL;
	*place = tracee->found;
	tracee->rule = 0;
	return &tracee->rule;
}

static void start(struct tracee *tracee, const char *program)
{
	tracee->pid = fork();
	if (!tracee->pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execle(program, program, NULL, (char *[]){ NULL });
		_exit(127);
	}
	int status;
	ck_assert_int_eq(waitpid(tracee->pid, &status, 0), tracee->pid);
	ck_assert_msg(WIFSTOPPED(status), "cannot trace %s", program);
	EP_AUTO_FREE char *name = ep_format("/proc/%d/mem", tracee->pid);
	tracee->memory = open(name, O_RDONLY);
	ptrace(PTRACE_GETREGS, tracee->pid, NULL, &tracee->regs);
	tracee->dsos = ep_dsos_new(&(struct ep_dsos_options){ .live = true });
}

/* False once the program has ended. A call is known by its effect, not by decoding it. */
static bool step(struct tracee *tracee)
{
	struct user_regs_struct before = tracee->regs, *now = &tracee->regs;
	int status;
	ptrace(PTRACE_SINGLESTEP, tracee->pid, NULL, NULL);
	if (waitpid(tracee->pid, &status, 0) < 0 || !WIFSTOPPED(status))
		return false;
	ptrace(PTRACE_GETREGS, tracee->pid, NULL, now);
	while (tracee->calls.count && ep_vec_last(&tracee->calls)->slot < now->rsp)
		tracee->calls.count--;
	if (now->rsp == before.rsp - EP_WORD_SIZE) {
		uint64_t pushed = (uint64_t)ptrace(PTRACE_PEEKDATA, tracee->pid, now->rsp, NULL);
		if (pushed - before.rip <= EP_MAX_INSTRUCTION_SIZE && pushed != now->rip)
			ep_vec_push(&tracee->calls, { now->rsp, pushed });
	}
	return true;
}

static void check_stack(struct tracee *tracee, struct ep_unwinder *unwinder, const char *place)
{
	static uint8_t stack[64 * EP_KIB];
	static struct ep_unwound_frame frames[EP_MAX_STACK_DEPTH];
	const struct user_regs_struct *r = &tracee->regs;
	const uint64_t values[] = { r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi,
				    r->rbp, r->rsp, r->rip, r->r8,  r->r9,  r->r10,
				    r->r11, r->r12, r->r13, r->r14, r->r15 };
	ssize_t size = pread(tracee->memory, stack, sizeof(stack), (off_t)r->rsp);
	ck_assert_int_gt(size, 0);
	struct ep_unwind_input input = {
		.register_mask = ep_arch_register_mask(&ep_arch_x86_64),
		.registers = { PERF_SAMPLE_REGS_ABI_64,
			       { (const void *)values, EP_ARRAY_LEN(values) } },
		.stack = { stack, (size_t)size },
		.find_code = find_code,
		.context = tracee,
	};
	size_t count, depth = tracee->calls.count;
	bool is_right = ep_unwind(unwinder, &input, frames, &count) == EP_STACK_COMPLETE &&
			count == depth + 1;
	for (size_t i = 1; is_right && i < count; i++)
		is_right = frames[i].address == tracee->calls.items[depth - i].return_address;
	ck_assert_msg(is_right, "wrong stack at %s: %zu frames of %zu", place, count, depth + 1);
	tracee->checked++;
}

/* The scan is right wherever it has an answer, also where the tables make it unneeded. */
static void check_scan(struct tracee *tracee, struct ep_dso *dso, uint64_t address,
		       const char *place)
{
	struct ep_rule rule;
	struct ep_scanner *scanner = ep_vec_at(&tracee->scanners, ep_dso_info(dso)->serial);
	struct ep_code code = { &ep_arch_x86_64, dso };
	if (!tracee->calls.count || !ep_scan_rule(scanner, &code, address, false, &rule))
		return;
	uint64_t base = rule.cfa.base == EP_RSP ? tracee->regs.rsp : tracee->regs.rbp;
	uint64_t slot = base + (uint64_t)(rule.cfa.operand + rule.return_address.operand);
	ck_assert_msg(slot == ep_vec_last(&tracee->calls)->slot, "wrong scan at %s", place);
	tracee->scanned++;
}

static void check(struct tracee *tracee, struct ep_unwinder *unwinder)
{
	if (!code_at(tracee, tracee->regs.rip)) {
		read_mappings(tracee);
		ck_assert(code_at(tracee, tracee->regs.rip));
	}
	struct ep_dso *dso = tracee->found.dso;
	uint64_t address = tracee->found.address;
	EP_AUTO_FREE char *place = ep_format("%s+%#" PRIx64, ep_dso_info(dso)->name, address);
	check_stack(tracee, unwinder, place);
	check_scan(tracee, dso, address, place);
}

EP_TEST(every_instruction_of_a_real_program_has_its_true_callers)
{
	struct tracee tracee = { 0 };
	start(&tracee, "/bin/true");
	struct ep_unwinder *unwinder = ep_unwinder_new(&ep_arch_x86_64);
	do {
		if (!(*ep_map_at(&tracee.visits, tracee.regs.rip))++)
			check(&tracee, unwinder);
	} while (step(&tracee));
	ck_assert_uint_gt(tracee.checked, 1000);
	ck_assert_uint_gt(tracee.scanned, tracee.checked / 2);

	ep_unwinder_free(unwinder);
	ep_dsos_free(tracee.dsos);
	ep_vec_free(&tracee.mappings);
	ep_vec_free(&tracee.calls);
	ep_map_free(&tracee.visits);
	ep_vec_for(scanner, &tracee.scanners)
		ep_scanner_free(scanner);
	ep_vec_free(&tracee.scanners);
	close(tracee.memory);
}
#endif

EP_TEST(an_architecture_is_chosen_by_name)
{
	ck_assert_uint_eq(ep_arch_register_mask(ep_arch_find("x86_64")), 0xff01ff);
	ck_assert_uint_eq(ep_arch_register_mask(ep_arch_find("aarch64")), 0x1ffffffff);
	ck_assert_ptr_null(ep_arch_find("riscv64"));
}
