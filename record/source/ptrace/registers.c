#include "record/source/ptrace/registers.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "lib/base/file.h"

#if defined(__x86_64__)

/* clang-format off */
enum {
	R15, R14, R13, R12, FP, RBX, R11, R10, R9, R8, RAX, RCX, RDX, RSI, RDI, ORIG_RAX,
	PC, CS, FLAGS, SP, SS, FS_BASE, RESULT = RAX, STOP_KIND = RAX
};
/* clang-format on */

static const uint8_t argument_words[] = { RDI, RSI, RDX, R10, R8, R9 };
static const uint8_t call_instruction[] = { 0x0f, 0x05 };

static size_t word_of_perf_number(unsigned number)
{
	static const uint8_t words[] = { RAX, RBX,   RCX, RDX, RSI, RDI, FP,  SP,
					 PC,  FLAGS, CS,  SS,  SS,  SS,	 SS,  SS,
					 R8,  R9,    R10, R11, R12, R13, R14, R15 };
	return words[number];
}

bool ep_regs_at_entry(const struct ep_user_regs *regs)
{
	return ep_regs_result(regs) == -ENOSYS;
}

static long call_number(const struct ep_user_regs *regs)
{
	return (long)regs->words[ORIG_RAX];
}

static bool may_be_in_call(const struct ep_user_regs *regs)
{
	return call_number(regs) >= 0;
}

static void set_call_number(struct ep_user_regs *regs, long number)
{
	regs->words[RAX] = (uint64_t)number;
	regs->words[ORIG_RAX] = UINT64_MAX; /* So that the kernel does not step back too. */
}

struct ep_bytes ep_regs_prepare_exec(struct ep_user_regs *regs, uint64_t path, uint64_t argv,
				     uint64_t envp)
{
	static const uint8_t code[] = {
		0xb8, SYS_execve,
		0,    0,
		0,	    /* mov $SYS_execve, %eax */
		0x0f, 0x05, /* syscall */
		0xbf, 126,
		0,    0,
		0, /* mov $126, %edi */
		0xb8, SYS_exit_group,
		0,    0,
		0,	    /* mov $SYS_exit_group, %eax */
		0x0f, 0x05, /* syscall */
	};
	regs->words[RDI] = path;
	regs->words[RSI] = argv;
	regs->words[RDX] = envp;
	return (struct ep_bytes){ code, sizeof(code) };
}

uint64_t ep_thread_pointer(pid_t tid, const struct ep_user_regs *regs)
{
	return regs->words[FS_BASE];
}

#elif defined(__aarch64__)

enum {
	RESULT = 0,
	STOP_KIND = 7, /* At a syscall-stop, the kernel shows 0 here for the entry. */
	NUMBER = 8,
	FP = 29,
	SP = 31,
	PC = 32
};

static const uint8_t argument_words[] = { 0, 1, 2, 3, 4, 5 };
static const uint8_t call_instruction[] = { 0x01, 0x00, 0x00, 0xd4 };

static size_t word_of_perf_number(unsigned number)
{
	return number;
}

bool ep_regs_at_entry(const struct ep_user_regs *regs)
{
	return !regs->words[STOP_KIND];
}

static long call_number(const struct ep_user_regs *regs)
{
	return (long)regs->words[NUMBER];
}

static bool may_be_in_call(const struct ep_user_regs *regs)
{
	return true; /* The kernel forgets the call before it stops the thread. */
}

static void set_call_number(struct ep_user_regs *regs, long number)
{
	regs->words[NUMBER] = (uint64_t)number;
}

struct ep_bytes ep_regs_prepare_exec(struct ep_user_regs *regs, uint64_t path, uint64_t argv,
				     uint64_t envp)
{
	static const uint32_t code[] = {
		0xaa0303e0,			  /* mov x0, x3: x0 takes the first exec's result */
		0xd4000001,			  /* svc #0 */
		0xd2800000 | 126 << 5,		  /* mov x0, #126 */
		0xd2800008 | SYS_exit_group << 5, /* mov x8, #SYS_exit_group */
		0xd4000001,			  /* svc #0 */
	};
	regs->words[3] = path;
	regs->words[1] = argv;
	regs->words[2] = envp;
	regs->words[NUMBER] = SYS_execve;
	return (struct ep_bytes){ (const uint8_t *)code, sizeof(code) };
}

uint64_t ep_thread_pointer(pid_t tid, const struct ep_user_regs *regs)
{
	uint64_t pointer = 0;
	ptrace(PTRACE_GETREGSET, tid, NT_ARM_TLS, &(struct iovec){ &pointer, sizeof(pointer) });
	return pointer;
}

#else /* Nothing is traced here: see EP_CAN_TRACE. */

uint64_t ep_thread_pointer(pid_t tid, const struct ep_user_regs *regs)
{
	return 0;
}

enum {
	RESULT,
	STOP_KIND = 0,
	FP = 0,
	SP = 0,
	PC = 0
};

static const uint8_t argument_words[EP_CALL_ARGUMENTS], call_instruction[1];

#define word_of_perf_number(number) 0
#define call_number(regs) (-1)
#define may_be_in_call(regs) false
#define set_call_number(regs, number)

bool ep_regs_at_entry(const struct ep_user_regs *regs)
{
	return false;
}

struct ep_bytes ep_regs_prepare_exec(struct ep_user_regs *regs, uint64_t path, uint64_t argv,
				     uint64_t envp)
{
	return (struct ep_bytes){ 0 };
}

#endif

bool ep_regs_get(pid_t tid, struct ep_user_regs *regs)
{
	struct iovec room = { regs, sizeof(*regs) };
	if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &room) < 0)
		return false;
	errno = ENOEXEC;
	return room.iov_len == sizeof(*regs);
}

void ep_regs_set(pid_t tid, const struct ep_user_regs *regs)
{
	ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &(struct iovec){ (void *)regs, sizeof(*regs) });
}

struct ep_user_regs ep_regs_from(uint64_t pc, uint64_t sp)
{
	struct ep_user_regs regs = { .words[PC] = pc };
	regs.words[SP] = sp;
	return regs;
}

uint64_t ep_regs_pc(const struct ep_user_regs *regs)
{
	return regs->words[PC];
}

uint64_t ep_regs_sp(const struct ep_user_regs *regs)
{
	return regs->words[SP];
}

uint64_t ep_regs_fp(const struct ep_user_regs *regs)
{
	return regs->words[FP];
}

size_t ep_regs_for_perf(const struct ep_user_regs *regs, uint64_t mask, uint64_t *values)
{
	size_t count = 0;
	for (; mask; mask &= mask - 1)
		values[count++] = regs->words[word_of_perf_number((unsigned)__builtin_ctzll(mask))];
	return count;
}

struct ep_syscall ep_regs_entered_call(const struct ep_user_regs *regs)
{
	struct ep_syscall call = { call_number(regs) };
	for (size_t i = 0; i < EP_CALL_ARGUMENTS; i++)
		call.args[i] = regs->words[argument_words[i]];
	return call;
}

/* The instruction tells a native call from int $0x80, whose numbers differ. */
bool ep_regs_leave_call(const struct ep_user_regs *regs, int memory_fd)
{
	uint8_t before[sizeof(call_instruction)];
	return may_be_in_call(regs) &&
	       ep_pread_full(memory_fd, before, sizeof(before), regs->words[PC] - sizeof(before)) ==
		       sizeof(before) &&
	       memcmp(before, call_instruction, sizeof(before)) == 0;
}

long ep_regs_result(const struct ep_user_regs *regs)
{
	return (long)regs->words[RESULT];
}

void ep_regs_set_result(struct ep_user_regs *regs, long result)
{
	regs->words[RESULT] = (uint64_t)result;
}

void ep_regs_undo(struct ep_user_regs *regs, const struct ep_user_regs *original)
{
	/* What a syscall-stop showed in aarch64's x7 was not the program's. */
	uint64_t kept = (EP_REGS_KEEP_CALL ? original : regs)->words[STOP_KIND];
	*regs = *original;
	regs->words[STOP_KIND] = kept;
}

void ep_regs_repeat_call(struct ep_user_regs *regs, const struct ep_syscall *call)
{
	regs->words[PC] -= sizeof(call_instruction);
	set_call_number(regs, call->number);
	for (size_t i = 0; i < EP_CALL_ARGUMENTS; i++)
		regs->words[argument_words[i]] = call->args[i];
}

/* gVisor and hardened kernels let nobody write to /proc/PID/mem. */
bool ep_write_memory(pid_t tid, uint64_t address, const void *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(long)) {
		long word = 0;
		memcpy(&word, (const char *)bytes + at, EP_MIN(size - at, sizeof(word)));
		if (ptrace(PTRACE_POKEDATA, tid, address + at, word) < 0)
			return false;
	}
	return true;
}

bool ep_blocked_call(pid_t tid, struct ep_syscall *call, uint64_t *sp, uint64_t *pc)
{
	EP_AUTO_FREE char *line = ep_read_line("/proc/%d/task/%d/syscall", tid, tid);
	char *rest = line;
	*call = (struct ep_syscall){ line ? strtol(line, &rest, 10) : 0 };
	if (rest == line) /* "running" */
		return false;
	for (size_t i = 0; call->number >= 0 && i < EP_CALL_ARGUMENTS; i++)
		call->args[i] = strtoull(rest, &rest, 16);
	*sp = strtoull(rest, &rest, 16);
	*pc = strtoull(rest, &rest, 16);
	return *pc;
}
