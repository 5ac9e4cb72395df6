#include "tests/support/scripted_kernel.h"

#include <sys/syscall.h>

#include "lib/base/clock.h"
#include "lib/base/cursor.h"
#include "record/source/ptrace/kernel/trampoline.h"
#include "tests/support/unit.h"

#define PROGRAM_PC 0x1200
#define TICK_NS (4 * EP_NS_PER_MS)

static struct ep_scripted_kernel *current;
static int next_timer;

#define LOG(...) (ep_buffer_printf(&current->log, __VA_ARGS__), ep_buffer_u8(&current->log, ' '))
#define THREAD(tid) ep_script_thread(current, tid)

struct ep_scripted_thread *ep_script_thread(struct ep_scripted_kernel *k, pid_t tid)
{
	ck_assert_uint_lt((unsigned)(tid - EP_SCRIPT_PID), EP_SCRIPT_THREADS);
	return &k->threads[tid - EP_SCRIPT_PID];
}

static uint64_t now(struct ep_kernel *kernel)
{
	return current->now;
}

static void resume(struct ep_kernel *kernel, pid_t tid, enum ep_resumption how, int signal)
{
	static const char *const names[] = { "free", "watch", "skip", "listen", "detach", "later" };
	LOG(signal ? "%s:%d+%d" : "%s:%d", names[how], tid, signal);
	THREAD(tid)->resumed = how;
	THREAD(tid)->account.timeslices++;
}

static void interrupt(struct ep_kernel *kernel, pid_t tid)
{
	LOG("interrupt:%d", tid);
}

static bool get_regs(struct ep_kernel *kernel, pid_t tid, struct ep_user_regs *regs)
{
	*regs = THREAD(tid)->regs;
	return true;
}

static void set_regs(struct ep_kernel *kernel, pid_t tid, const struct ep_user_regs *regs,
		     bool renumbers)
{
	LOG("regs");
	THREAD(tid)->regs = *regs;
}

static bool get_mask(struct ep_kernel *kernel, pid_t tid, ep_signal_set *mask)
{
	*mask = THREAD(tid)->status.blocked;
	return true;
}

static void set_mask(struct ep_kernel *kernel, pid_t tid, ep_signal_set mask)
{
	LOG("mask");
	THREAD(tid)->status.blocked = mask;
}

static bool timer_signal(struct ep_kernel *kernel, pid_t tid, struct ep_timer_signal *signal)
{
	*signal = THREAD(tid)->timer;
	THREAD(tid)->timer.expiries = 0;
	return signal->expiries;
}

static bool read_memory(struct ep_kernel *kernel, struct ep_thread_id id, uint64_t address,
			void *bytes, size_t size)
{
	ck_assert_uint_le(address + size, EP_SCRIPT_MEMORY);
	memcpy(bytes, current->memory + address, size);
	return true;
}

static bool write_memory(struct ep_kernel *kernel, struct ep_thread_id id, uint64_t address,
			 const void *bytes, size_t size)
{
	ck_assert_uint_le(address + size, EP_SCRIPT_MEMORY);
	memcpy(current->memory + address, bytes, size);
	if (size == sizeof(struct ep_trampoline_frame))
		LOG("frame");
	return true;
}

static uint64_t vdso_end(struct ep_kernel *kernel, struct ep_thread_id id)
{
	return EP_SCRIPT_MEMORY;
}

static bool account(struct ep_kernel *kernel, struct ep_thread_id id, struct ep_account *out)
{
	*out = THREAD(id.tid)->account;
	return true;
}

static bool read_stat(struct ep_kernel *kernel, struct ep_thread_id id, struct ep_thread_stat *out)
{
	*out = THREAD(id.tid)->stat;
	return true;
}

static void count_ticks(struct ep_kernel *kernel, pid_t pid, struct ep_task_totals *totals)
{
	*totals = THREAD(pid)->stat.own;
}

static bool shows_mask(struct ep_kernel *kernel, struct ep_thread_id id, int fd)
{
	return false;
}

static bool status(struct ep_kernel *kernel, struct ep_thread_id id, struct ep_thread_status *out)
{
	*out = THREAD(id.tid)->status;
	return true;
}

static bool blocked_call(struct ep_kernel *kernel, struct ep_thread_id id, struct ep_syscall *call,
			 struct ep_user_regs *regs)
{
	const struct ep_scripted_thread *thread = THREAD(id.tid);
	*call = ep_regs_call(&thread->regs);
	*regs = ep_regs_from(ep_regs_pc(&thread->regs), ep_regs_sp(&thread->regs));
	return thread->stat.state != 'R';
}

static enum ep_fd_kind fd_kind(struct ep_kernel *kernel, struct ep_thread_id id, int fd)
{
	return EP_FD_PIPE;
}

static struct ep_program_traits inspect_program(struct ep_kernel *kernel, struct ep_thread_id id)
{
	return (struct ep_program_traits){ 0 };
}

static bool exec_gives_privilege(struct ep_kernel *kernel, struct ep_thread_id id, uint64_t path)
{
	return false;
}

static bool say_no(struct ep_kernel *kernel, struct ep_thread_id id)
{
	return false;
}

static void open_process(struct ep_kernel *kernel, struct ep_thread_id id)
{
}

static void close_thread(struct ep_kernel *kernel, struct ep_thread_id id, bool is_last)
{
}

static void begin(struct ep_listener *listener, struct ep_thread_id id, struct ep_thread_id parent)
{
	LOG("begin:%d<%d", id.tid, parent.tid);
}

static void see(struct ep_listener *listener, struct ep_thread_id id,
		const struct ep_user_regs *regs)
{
}

static void sample(struct ep_listener *listener, struct ep_thread_id id,
		   const struct ep_user_regs *regs, uint64_t cpu_ns, bool is_in_call)
{
	*(regs ? &current->sampled_ns : &current->unknown_ns) += cpu_ns;
	LOG("sample:%s", !regs ? "unknown" : is_in_call ? "call" : "program");
}

static void end(struct ep_listener *listener, struct ep_thread_id id, uint64_t exit_ns)
{
	current->sampled_ns += exit_ns;
	LOG("end:%d", id.tid);
}

static bool block(struct ep_listener *listener, struct ep_thread_id id,
		  const struct ep_sleep *sleep)
{
	LOG("block:%d@%x-%dms", id.tid, (unsigned)ep_regs_pc(sleep->regs),
	    (int)(sleep->ago_ns / EP_NS_PER_MS));
	return true;
}

static void wake(struct ep_listener *listener, struct ep_thread_id id, uint64_t ago_ns)
{
	LOG("wake:%d", id.tid);
}

static void add_times(struct ep_listener *listener, struct ep_thread_id id, uint64_t running_ns,
		      uint64_t runnable_ns)
{
}

struct ep_scripted_kernel *ep_script_new(struct ep_tracer_options options)
{
	struct ep_scripted_kernel *k = current = ep_new(struct ep_scripted_kernel);
	k->kernel = (struct ep_kernel){ .tick_ns = TICK_NS,
					.has_accounts = true,
					.defers_timers = true,
					.now = now,
					.resume = resume,
					.interrupt = interrupt,
					.get_regs = get_regs,
					.set_regs = set_regs,
					.get_mask = get_mask,
					.set_mask = set_mask,
					.timer_signal = timer_signal,
					.is_in_rseq = say_no,
					.read = read_memory,
					.write = write_memory,
					.vdso_end = vdso_end,
					.account = account,
					.stat = read_stat,
					.count_ticks = count_ticks,
					.status = status,
					.blocked_call = blocked_call,
					.fd_kind = fd_kind,
					.shows_mask = shows_mask,
					.inspect_program = inspect_program,
					.exec_gives_privilege = exec_gives_privilege,
					.library_uses_ptrace = say_no,
					.open_process = open_process,
					.close_thread = close_thread };
	k->listener =
		(struct ep_listener){ begin, see, see, sample, see, end, block, wake, add_times };
	k->now = 1000 * EP_NS_PER_SECOND;
	for (int i = 0; i < EP_SCRIPT_THREADS; i++)
		k->threads[i] = (struct ep_scripted_thread){
			.regs = ep_regs_from(PROGRAM_PC, EP_SCRIPT_SP),
			.status = { EP_SCRIPT_PID, .own_tid = EP_SCRIPT_PID + i,
				    .shows_signals = true, .ignored = EP_IGNORED_BY_DEFAULT,
				    .allows_own_calls = true },
			.account.timeslices = 1,
			.stat = { "program", 'R' }
		};
	memcpy(k->memory + EP_SCRIPT_CALL_PC - ep_call_instruction.size, ep_call_instruction.data,
	       ep_call_instruction.size);
	options.kernel = &k->kernel;
	options.listener = &k->listener;
	options.notes = &k->notes;
	options.period_ns = options.period_ns ?: TICK_NS;
	k->tracer = ep_tracer_new(&options);
	return k;
}

struct ep_scripted_kernel *ep_script_command(struct ep_tracer_options options)
{
	options.is_command = options.starts_at_exec = true;
	struct ep_scripted_kernel *k = ep_script_new(options);
	ep_tracer_add_seized(k->tracer, (struct ep_thread_id){ EP_SCRIPT_PID, EP_SCRIPT_PID });
	ep_script_stop(k, (struct ep_stop){ EP_SCRIPT_PID, EP_AT_EXEC, .other = EP_SCRIPT_PID });
	ep_script_exit(k, EP_SCRIPT_PID, 0);
	ep_script_log(k);
	return k;
}

const char *ep_script_log(struct ep_scripted_kernel *k)
{
	k->taken.count = 0;
	ep_buffer_put(&k->taken, k->log.items, k->log.count - !!k->log.count);
	k->log.count = 0;
	return ep_buffer_string(&k->taken);
}

void ep_script_stop(struct ep_scripted_kernel *k, struct ep_stop stop)
{
	ep_tracer_take_stop(k->tracer, &stop);
}

static void pass_time(struct ep_scripted_kernel *k, struct ep_scripted_thread *running, uint64_t ns)
{
	for (uint64_t end_ns = k->now + ns; k->now < end_ns;) {
		uint64_t deadline_ns = ep_tracer_deadline(k->tracer);
		uint64_t step_ns = EP_MIN(EP_MAX(deadline_ns, k->now + 1), end_ns) - k->now;
		k->now += step_ns;
		if (running) {
			running->account.cpu_ns += step_ns;
			running->stat.own.cpu_ns += step_ns;
			running->stat.own.user_ns +=
				ep_regs_call(&running->regs).number < 0 ? step_ns : 0;
		}
		ep_tracer_take_time(k->tracer);
	}
}

void ep_script_run(struct ep_scripted_kernel *k, pid_t tid, uint64_t ns)
{
	struct ep_scripted_thread *thread = THREAD(tid);
	thread->regs = ep_regs_from(PROGRAM_PC + k->now % 64, EP_SCRIPT_SP);
	ep_regs_change_call(&thread->regs, &(struct ep_syscall){ -1 });
	thread->stat.state = 'R';
	pass_time(k, thread, ns);
}

void ep_script_sleep(struct ep_scripted_kernel *k, pid_t tid, uint64_t ns)
{
	THREAD(tid)->stat.state = 'S';
	pass_time(k, NULL, ns);
	THREAD(tid)->account.timeslices++;
}

void ep_script_place(struct ep_scripted_kernel *k, pid_t tid, struct ep_syscall call)
{
	THREAD(tid)->regs = ep_regs_from(EP_SCRIPT_CALL_PC, EP_SCRIPT_SP);
	ep_regs_change_call(&THREAD(tid)->regs, &call);
}

void ep_script_enter(struct ep_scripted_kernel *k, pid_t tid, struct ep_syscall call)
{
	ep_script_place(k, tid, call);
	ep_script_stop(k, (struct ep_stop){ tid, EP_AT_SYSCALL });
}

long ep_script_reenter(struct ep_scripted_kernel *k, pid_t tid)
{
	struct ep_user_regs *regs = &THREAD(tid)->regs;
	uint64_t pc = ep_regs_pc(regs);
	ck_assert_mem_eq(k->memory + pc, ep_call_instruction.data, ep_call_instruction.size);
	ep_regs_jump(regs, pc + ep_call_instruction.size, ep_regs_sp(regs));
	long number = ep_regs_call(regs).number;
	ep_script_stop(k, (struct ep_stop){ tid, EP_AT_SYSCALL });
	return number;
}

void ep_script_exit(struct ep_scripted_kernel *k, pid_t tid, long result)
{
	THREAD(tid)->stat.state = 'R';
	ep_regs_set_result(&THREAD(tid)->regs, result);
	ep_script_stop(k, (struct ep_stop){ tid, EP_AT_SYSCALL });
}

void ep_script_errands(struct ep_scripted_kernel *k, pid_t tid)
{
	const struct ep_user_regs *regs = &THREAD(tid)->regs;
	while (ep_regs_sp(regs) != EP_SCRIPT_SP) {
		struct ep_syscall call = ep_regs_call(regs);
		if (call.number == SYS_timer_create) {
			pid_t owner = (pid_t)ep_load(k->memory + call.args[1] + 16, sizeof(pid_t));
			THREAD(owner)->timer.id = ++next_timer;
			memcpy(k->memory + call.args[2], &next_timer, sizeof(next_timer));
			LOG("create:%d", owner);
		} else if (call.number == SYS_rt_sigaction) {
			for (int i = 0; i < EP_SCRIPT_THREADS; i++)
				k->threads[i].status.ignored |= EP_SIGNAL_BIT(call.args[0]);
		} else if (call.number == SYS_timer_delete) {
			LOG("delete");
		}
		ep_script_reenter(k, tid);
		ep_script_exit(k, tid, 0);
	}
}
