#include "record/source/ptrace/kernel/linux.h"

#include <elf.h>
#include <errno.h>
#include <fnmatch.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "record/source/ptrace/kernel/descriptors.h"
#include "record/source/ptrace/kernel/trampoline.h"

#define SYSCALL_STOP (SIGTRAP | 0x80)
/* Requests that not every C library knows. */
#define SYSEMU 31
#define GET_RSEQ_CONFIGURATION 0x420f
#define ARCH_PRCTL 30
#define STATUS_SIZE (8 * EP_KIB)

static struct ep_linux *host_of(struct ep_kernel *kernel)
{
	return (struct ep_linux *)kernel;
}

static uint64_t now(struct ep_kernel *kernel)
{
	return ep_now_ns();
}

static void consume(pid_t tid)
{
	waitpid(tid, NULL, __WALL | WNOHANG);
}

static pid_t event_message(pid_t tid)
{
	unsigned long message = 0;
	ptrace(PTRACE_GETEVENTMSG, tid, 0, &message);
	return (pid_t)message;
}

/* Returns the thread, or 0. *code is 0 if it has died, and else has the signal and the event. */
static pid_t peek(pid_t tid, int *code)
{
	siginfo_t info = { 0 };
	waitid(tid ? P_PID : P_ALL, (id_t)tid, &info,
	       WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL);
	*code = info.si_code == CLD_TRAPPED || info.si_code == CLD_STOPPED ? info.si_status : 0;
	return info.si_pid;
}

/* The same for gVisor, whose waitid does not tell of stops as Linux does. */
static pid_t take(pid_t tid, int *code)
{
	int status = 0;
	tid = waitpid(tid ?: -1, &status, __WALL | WNOHANG);
	*code = WIFSTOPPED(status) ? status >> 8 : 0;
	return EP_MAX(tid, 0);
}

bool ep_linux_next_stop(const struct ep_linux *host, pid_t tid, struct ep_stop *stop)
{
	int code;
	*stop = (struct ep_stop){ (host->kernel.has_accounts ? peek : take)(tid, &code),
				  EP_AT_DEATH };
	if (!stop->tid || !code)
		return stop->tid;
	int signal = code & 0xff;
	switch (code >> 8) {
	case 0:
		stop->kind = signal == SYSCALL_STOP ? EP_AT_SYSCALL : EP_AT_SIGNAL;
		stop->signal = signal == SYSCALL_STOP ? 0 : signal;
		break;
	case PTRACE_EVENT_STOP:
		stop->kind = signal == SIGTRAP ? EP_AT_INTERRUPT : EP_AT_GROUP_STOP;
		break;
	case PTRACE_EVENT_EXIT:
		stop->kind = EP_AT_EXIT;
		break;
	case PTRACE_EVENT_EXEC:
		consume(stop->tid); /* ptrace refuses a thread whose ID has changed, until then. */
		stop->kind = EP_AT_EXEC;
		stop->other = event_message(stop->tid);
		break;
	default:
		stop->kind = EP_AT_CLONE;
		stop->is_vfork = code >> 8 == PTRACE_EVENT_VFORK;
		stop->other = event_message(stop->tid);
	}
	return true;
}

static void resume(struct ep_kernel *kernel, pid_t tid, enum ep_resumption how, int signal)
{
	static const int requests[] = { [EP_RESUME_FREE] = PTRACE_CONT,
					[EP_RESUME_WATCHED] = PTRACE_SYSCALL,
					[EP_RESUME_SKIPPING] = SYSEMU,
					[EP_RESUME_LISTEN] = PTRACE_LISTEN,
					[EP_RESUME_DETACH] = PTRACE_DETACH };
	struct ep_linux *host = host_of(kernel);
	bool is_neighbour = tid == host->neighbour;
	host->neighbour = is_neighbour ? 0 : host->neighbour;
	if (how == EP_RESUME_LATER) {
		consume(tid);
	} else if (is_neighbour && !host->put_off.tid && !signal && how != EP_RESUME_DETACH) {
		waitid(P_PID, (id_t)tid, &(siginfo_t){ 0 }, WSTOPPED | WNOHANG | __WALL);
		host->put_off.tid = tid;
		host->put_off.request = requests[how];
	} else {
		ptrace(requests[how], tid, 0, signal);
	}
}

void ep_linux_resume_neighbour(struct ep_linux *host)
{
	if (host->put_off.tid)
		ptrace(host->put_off.request, host->put_off.tid, 0, 0);
	host->put_off.tid = 0;
}

static void interrupt(struct ep_kernel *kernel, pid_t tid)
{
	ptrace(PTRACE_INTERRUPT, tid, 0, 0);
}

static bool get_regs(struct ep_kernel *kernel, pid_t tid, struct ep_user_regs *regs)
{
	struct iovec room = { regs, sizeof(*regs) };
	if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &room) < 0)
		return false;
	errno = ENOEXEC;
	return room.iov_len == sizeof(*regs);
}

static void set_regs(struct ep_kernel *kernel, pid_t tid, const struct ep_user_regs *regs,
		     bool renumbers)
{
	ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &(struct iovec){ (void *)regs, sizeof(*regs) });
	int number = (int)ep_regs_call(regs).number;
	if (renumbers && !EP_REGS_KEEP_CALL)
		ptrace(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL,
		       &(struct iovec){ &number, sizeof(number) });
}

static bool get_mask(struct ep_kernel *kernel, pid_t tid, ep_signal_set *mask)
{
	return ptrace(PTRACE_GETSIGMASK, tid, sizeof(*mask), mask) == 0;
}

static void set_mask(struct ep_kernel *kernel, pid_t tid, ep_signal_set mask)
{
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask);
}

static bool timer_signal(struct ep_kernel *kernel, pid_t tid, struct ep_timer_signal *signal)
{
	siginfo_t info;
	if (ptrace(PTRACE_GETSIGINFO, tid, 0, &info) < 0 || info.si_code != SI_TIMER ||
	    (uintptr_t)info.si_value.sival_ptr != EP_TIMER_COOKIE)
		return false;
	*signal = (struct ep_timer_signal){ info.si_timerid, (uint64_t)info.si_overrun + 1 };
	return true;
}

static int memory_fd(struct ep_kernel *kernel, struct ep_thread_id id)
{
	return ep_proc_fd(&host_of(kernel)->files, id, EP_PROC_MEM);
}

static bool read_memory(struct ep_kernel *kernel, struct ep_thread_id id, uint64_t address,
			void *bytes, size_t size)
{
	return ep_pread_full(memory_fd(kernel, id), bytes, size, address) == (ssize_t)size;
}

/* gVisor and hardened kernels let nobody write to /proc/PID/mem. size is a multiple of a word's. */
static bool write_memory(struct ep_kernel *kernel, struct ep_thread_id id, uint64_t address,
			 const void *bytes, size_t size)
{
	if (pwrite(memory_fd(kernel, id), bytes, size, (off_t)address) == (ssize_t)size)
		return true;
	for (size_t at = 0; at < size; at += sizeof(long))
		if (ptrace(PTRACE_POKEDATA, id.tid, address + at,
			   ep_load((const uint8_t *)bytes + at, sizeof(long))) < 0)
			return false;
	return true;
}

static bool is_in_rseq(struct ep_kernel *kernel, struct ep_thread_id id)
{
	uint64_t configuration[3], section = 0; /* The address of its struct rseq comes first. */
	if (ptrace(GET_RSEQ_CONFIGURATION, id.tid, sizeof(configuration), configuration) < 0)
		return true;
	return configuration[0] &&
	       (!read_memory(kernel, id, configuration[0] + 8, &section, sizeof(section)) ||
		section);
}

static uint64_t vdso_end(struct ep_kernel *kernel, struct ep_thread_id id)
{
	uint64_t start = ep_auxv_entry(id.tid, AT_SYSINFO_EHDR), size = host_of(kernel)->vdso_size;
	char magic[SELFMAG];
	bool is_there = start && size && read_memory(kernel, id, start, magic, SELFMAG) &&
			memcmp(magic, ELFMAG, SELFMAG) == 0;
	return is_there ? start + size : 0;
}

static bool read_stat(struct ep_kernel *kernel, struct ep_thread_id id, struct ep_thread_stat *stat)
{
	char text[1024];
	if (!ep_proc_read(&host_of(kernel)->files, id, EP_PROC_STAT, text, sizeof(text)) ||
	    !ep_parse_thread_stat(text, stat))
		return false;
	if (kernel->has_accounts && stat->state == 't' && stat->cpu == (uint32_t)sched_getcpu())
		host_of(kernel)->neighbour = id.tid;
	return true;
}

static void count_ticks(struct ep_kernel *kernel, pid_t pid, struct ep_task_totals *totals)
{
	clockid_t all = (clockid_t)(~(unsigned)pid << 3),
		  user = all | 1; /* CPUCLOCK_PROF and _VIRT */
	totals->user_ns = ep_clock_ns(user);
	totals->cpu_ns = ep_clock_ns(all);
}

static bool read_schedstat(struct ep_kernel *kernel, struct ep_thread_id id,
			   struct ep_account *account)
{
	char text[80], *rest = text;
	if (!ep_proc_read(&host_of(kernel)->files, id, EP_PROC_SCHEDSTAT, text, sizeof(text)))
		return false;
	account->cpu_ns = strtoull(rest, &rest, 10);
	account->queued_ns = strtoull(rest, &rest, 10);
	account->timeslices = strtoull(rest, &rest, 10);
	return true;
}

static bool read_coarse_account(struct ep_kernel *kernel, struct ep_thread_id id,
				struct ep_account *account)
{
	struct ep_thread_stat stat;
	if (!read_stat(kernel, id, &stat))
		return false;
	*account = (struct ep_account){ .cpu_ns = stat.own.cpu_ns };
	return true;
}

static uint64_t number_in(const char *status, const char *key, int base)
{
	return strtoull(ep_status_value(status, key) ?: "", NULL, base);
}

/* The last of the line's IDs is that of the innermost namespace. */
static pid_t innermost_id(const char *status, pid_t tid)
{
	char *ids = (char *)ep_status_value(status, "NSpid");
	while (ids && *ids == '\t')
		tid = (pid_t)strtol(ids, &ids, 10);
	return tid;
}

/* The trampoline returns to an address that no call has pushed. */
static bool has_shadow_stack(const char *status)
{
	const char *features = ep_status_value(status, "x86_Thread_features");
	return features && memmem(features, strcspn(features, "\n"), "shstk", strlen("shstk"));
}

static bool read_status(struct ep_kernel *kernel, struct ep_thread_id id,
			struct ep_thread_status *status)
{
	struct ep_linux *host = host_of(kernel);
	char text[STATUS_SIZE];
	if (!ep_proc_read(&host->files, id, EP_PROC_STATUS, text, sizeof(text)))
		return false;
	ep_signal_set caught = number_in(text, "SigCgt", 16);
	*status = (struct ep_thread_status){
		.pid = (pid_t)number_in(text, "Tgid", 10),
		.parent = (pid_t)number_in(text, "PPid", 10),
		.own_tid = innermost_id(text, id.tid),
		.has_other_tracer = (pid_t)number_in(text, "TracerPid", 10) != host->tracer,
		.shows_signals = ep_status_value(text, "SigCgt"),
		.blocked = number_in(text, "SigBlk", 16),
		.pending = number_in(text, "SigPnd", 16) | number_in(text, "ShdPnd", 16),
		.caught = caught,
		.ignored = number_in(text, "SigIgn", 16) | (EP_IGNORED_BY_DEFAULT & ~caught),
		.allows_own_calls = !has_shadow_stack(text) &&
				    ep_seccomp_allows_own_calls(&host->seccomp, id.tid, text),
		.code_size = ep_status_code_size(text),
	};
	return true;
}

static bool blocked_call(struct ep_kernel *kernel, struct ep_thread_id id, struct ep_syscall *call,
			 struct ep_user_regs *regs)
{
	char text[256];
	struct ep_thread_wait wait;
	if (!ep_proc_read(&host_of(kernel)->files, id, EP_PROC_SYSCALL, text, sizeof(text)) ||
	    !ep_parse_thread_wait(text, &wait))
		return false;
	ep_trampoline_see_through(id.tid, &wait.pc, &wait.sp);
	call->number = wait.call;
	memcpy(call->args, wait.args, sizeof(call->args));
	*regs = ep_regs_from(wait.pc, wait.sp);
	return true;
}

static bool shows_mask(struct ep_kernel *kernel, struct ep_thread_id id, int fd)
{
	char link[48], name[64] = "";
	snprintf(link, sizeof(link), "/proc/%d/fd/%d", id.tid, fd);
	return readlink(link, name, sizeof(name) - 1) > 0 && fnmatch("/proc/*/stat*", name, 0) == 0;
}

static enum ep_fd_kind fd_kind(struct ep_kernel *kernel, struct ep_thread_id id, int fd)
{
	return ep_descriptor_kind(id.tid, fd);
}

static struct ep_program_traits inspect_program(struct ep_kernel *kernel, struct ep_thread_id id)
{
	return ep_program_inspect(&host_of(kernel)->programs, id);
}

static bool exec_gives_privilege(struct ep_kernel *kernel, struct ep_thread_id id, uint64_t path)
{
	return ep_program_gives_privilege(&host_of(kernel)->programs, id, path);
}

static bool library_uses_ptrace(struct ep_kernel *kernel, struct ep_thread_id id)
{
	return ep_library_uses_ptrace(&host_of(kernel)->programs, id);
}

static void open_process(struct ep_kernel *kernel, struct ep_thread_id id)
{
	struct ep_proc_files *files = &host_of(kernel)->files;
	ep_proc_close_process(files, id);
	ep_proc_fd(files, id, EP_PROC_MEM);
	ep_proc_fd(files, id, EP_PROC_MAPS);
}

static void close_thread(struct ep_kernel *kernel, struct ep_thread_id id, bool is_last)
{
	ep_proc_close_thread(&host_of(kernel)->files, id);
	if (is_last)
		ep_proc_close_process(&host_of(kernel)->files, id);
}

uint64_t ep_linux_thread_pointer(pid_t tid)
{
	uint64_t pointer = 0;
	size_t size;
#if defined(__x86_64__)
	const int get_fs = 0x1003;
	ptrace(ARCH_PRCTL, tid, &pointer, get_fs);
#elif defined(__aarch64__)
	ptrace(PTRACE_GETREGSET, tid, NT_ARM_TLS, &(struct iovec){ &pointer, sizeof(pointer) });
#endif
	if (!pointer) /* It is not stopped. glibc keeps this list's head in the structure. */
		syscall(SYS_get_robust_list, tid, &pointer, &size);
	return pointer;
}

/* CONFIG_POSIX_CPU_TIMERS_TASK_WORK, which is on wherever the architecture has it. */
static bool defers_timers(void)
{
	struct utsname names;
	unsigned major = 0, minor = 0;
	if (uname(&names) == 0)
		sscanf(names.release, "%u.%u", &major, &minor);
	return 100 * major + minor >= (EP_REGS_KEEP_CALL ? 510 : 517);
}

/* Every process has the same one. */
static uint64_t own_vdso_size(struct ep_linux *host)
{
	EP_AUTO_FREE char *maps = ep_read_maps((struct ep_thread_id){ host->tracer, host->tracer });
	struct ep_mmap_record mapping;
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));)
		if (ep_parse_maps_line(line, &mapping) &&
		    mapping.start == getauxval(AT_SYSINFO_EHDR))
			return mapping.length;
	return 0;
}

void ep_linux_init(struct ep_linux *host)
{
	struct timespec tick = { 0 };
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	*host = (struct ep_linux){
		.kernel = { .tick_ns = (uint64_t)tick.tv_nsec,
			    .defers_timers = defers_timers(),
			    .hides_privilege = ep_path_has_unreadable_setuid(),
			    .now = now,
			    .resume = resume,
			    .interrupt = interrupt,
			    .get_regs = get_regs,
			    .set_regs = set_regs,
			    .get_mask = get_mask,
			    .set_mask = set_mask,
			    .timer_signal = timer_signal,
			    .is_in_rseq = is_in_rseq,
			    .read = read_memory,
			    .write = write_memory,
			    .vdso_end = vdso_end,
			    .stat = read_stat,
			    .count_ticks = count_ticks,
			    .status = read_status,
			    .blocked_call = blocked_call,
			    .fd_kind = fd_kind,
			    .shows_mask = shows_mask,
			    .inspect_program = inspect_program,
			    .exec_gives_privilege = exec_gives_privilege,
			    .library_uses_ptrace = library_uses_ptrace,
			    .open_process = open_process,
			    .close_thread = close_thread },
		.programs.files = &host->files,
		.tracer = getpid(),
	};
	host->vdso_size = own_vdso_size(host);
	/* Some kernels have the file, and leave it at zero. */
	struct ep_account own = { 0 };
	read_schedstat(&host->kernel, (struct ep_thread_id){ host->tracer, host->tracer }, &own);
	host->kernel.has_accounts = own.timeslices;
	host->kernel.account = own.timeslices ? read_schedstat : read_coarse_account;
}
