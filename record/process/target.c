#include "record/process/target.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/map.h"
#include "lib/base/number.h"
#include "lib/base/text.h"
#include "record/process/family.h"

#define ONLINE_CPUS "/sys/devices/system/cpu/online"

#define FIELD(name) offsetof(struct ep_target_options, name)
#define ANY_USER ((uid_t)-1)

const struct ep_option ep_target_option_table[] = {
	{ 'p', "pid", "PID|NAME,...", ep_set_list, FIELD(pids),
	  "observe running processes, with all their threads; a name is all that have it" },
	{ 0, "tree", NULL, ep_set_true, FIELD(tree),
	  "add the descendants that those already have" },
	{ 't', "tid", "TID,...", ep_set_list, FIELD(tids), "observe only these running threads" },
	{ 'u', "uid", "USER", ep_set_string, FIELD(user), "observe every process of a user" },
	{ 'a', "all-cpus", NULL, ep_set_true, FIELD(all_cpus), "observe the whole machine" },
	{ 'C', "cpu", "LIST", ep_set_string, FIELD(cpus), "observe only these CPUs, as in 0,2-5" },
	{ 'i', "no-inherit", NULL, ep_set_true, FIELD(no_inherit),
	  "do not follow new threads and children" },
	{ 0, "per-thread", NULL, ep_set_true, FIELD(per_thread),
	  "open events for each thread instead of each CPU" },
	{ 0 },
};

/* Adds each thread to a target once. */
struct thread_set {
	struct ep_target *target;
	struct ep_map known;
};

static void thread_set_free(struct thread_set *set)
{
	ep_map_free(&set->known);
}

static void add_thread(struct thread_set *set, pid_t pid, pid_t tid)
{
	if ((*ep_map_at(&set->known, tid))++ == 0)
		ep_vec_push(&set->target->threads, { pid, tid });
}

static void add_process(struct thread_set *set, pid_t pid)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec tids = { 0 };
	ep_list_directory(&tids, "/proc/%d/task", pid);
	ep_vec_for(tid, &tids)
		add_thread(set, pid, (pid_t)strtol(*tid, NULL, 10));
}

/* Leaves out this process: sampling it would make more work to sample. */
static void add_processes_of(struct thread_set *set, uid_t user)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec names = { 0 };
	ep_list_directory(&names, "/proc");
	ep_vec_for(name, &names) {
		pid_t pid = (pid_t)strtol(*name, NULL, 10);
		if (pid > 0 && pid != getpid() &&
		    (user == ANY_USER || ep_status_number(pid, "Uid") == user))
			add_process(set, pid);
	}
}

static int find_user(const char *name, uid_t *user, struct ep_error *err)
{
	const struct passwd *entry = getpwnam(name);
	uint64_t number = entry ? entry->pw_uid : 0;
	if (!entry && (ep_parse_u64(name, &number, err) < 0 || number >= ANY_USER))
		return ep_fail(err, EP_ERR_NOT_FOUND, 0, "give a login name or a number",
			       "there is no user '%s'", name);
	*user = (uid_t)number;
	return 0;
}

static int find_task(const char *text, const char *noun, struct ep_thread_id *task,
		     struct ep_error *err)
{
	uint64_t number;
	if (ep_parse_u64(text, &number, err) < 0 || !number || number > INT_MAX)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "'%s' is not a %s ID", text, noun);
	task->tid = (pid_t)number;
	task->pid = (pid_t)ep_status_number(task->tid, "Tgid");
	if (task->pid <= 0)
		return ep_fail(err, EP_ERR_NOT_FOUND, 0,
			       "it has ended, or is in another PID namespace; see 'ps -eL'",
			       "there is no %s %d", noun, task->tid);
	return 0;
}

static int find_processes(const char *text, ep_pid_vec *pids, struct ep_error *err)
{
	struct ep_thread_id task;
	size_t before = pids->count;
	uint64_t number;
	if (ep_parse_u64(text, &number, err) < 0 && text[strspn(text, "0123456789-")])
		ep_find_processes(text, pids);
	else if (find_task(text, "process", &task, err) < 0)
		return -1;
	else
		ep_vec_push(pids, task.pid);
	if (pids->count == before)
		return ep_fail(err, EP_ERR_NOT_FOUND, 0,
			       "give a process ID, or a name as 'ps -e' shows it",
			       "no process is called '%s'", text);
	return 0;
}

/* Goes on past a task that is missing, but fails for it. */
static int add_threads(struct ep_target *target, const struct ep_target_options *options,
		       struct ep_error *err)
{
	EP_CLEANUP(thread_set_free) struct thread_set set = { target };
	ep_vec_for(thread, &target->threads)
		*ep_map_at(&set.known, thread->tid) = 1;

	int result = 0;
	struct ep_thread_id task;
	ep_pid_vec pids = { 0 };
	ep_vec_for(pid, &options->pids)
		result |= find_processes(*pid, &pids, err);
	if (options->tree)
		ep_add_descendants(&pids);
	ep_vec_for(pid, &pids)
		add_process(&set, *pid);
	ep_vec_free(&pids);
	ep_vec_for(tid, &options->tids) {
		if (find_task(*tid, "thread", &task, err) < 0)
			result = -1;
		else
			add_thread(&set, task.pid, task.tid);
	}
	uid_t user = ANY_USER;
	if (options->user && find_user(options->user, &user, err) < 0)
		return -1;
	if (target->is_wildcard)
		add_processes_of(&set, user);
	return result;
}

static int choose_cpus(struct ep_target *target, const struct ep_target_options *options,
		       struct ep_error *err)
{
	const char *chosen = options->cpus;
	static const char path[] = ONLINE_CPUS;
	EP_AUTO_FREE char *online = ep_read_line("%s", path);
	/* An empty container has no sysfs. Only -a could then miss a CPU that matters. */
	if (!online && !options->all_cpus)
		online = ep_cpu_list_reachable();
	if (!online)
		return ep_fail(err, EP_ERR_SYSTEM, errno, "mount sysfs on /sys", "cannot read %s",
			       path);
	target->cpus_chosen = chosen;
	if (ep_cpu_list_parse(&target->online, online, err) < 0 ||
	    ep_cpu_list_parse(&target->cpus, chosen ? chosen : online, err) < 0)
		return -1;
	EP_AUTO_FREE char *remedy = ep_format("choose among %s", online);
	if (!target->cpus.count)
		return ep_fail(err, EP_ERR_USAGE, 0, remedy, "the list of CPUs is empty");
	ep_vec_for(cpu, &target->cpus)
		if (!ep_cpu_list_has(&target->online, *cpu))
			return ep_fail(err, EP_ERR_USAGE, 0, remedy, "CPU %d is not online", *cpu);
	return 0;
}

static const char *find_conflict(const struct ep_target_options *options, bool has_cgroup)
{
	bool named = options->pids.count || options->tids.count;
	if (options->tree && !options->pids.count)
		return "--tree needs -p";
	if (named && options->user)
		return "-u cannot be combined with -p or -t";
	if ((named || options->user) && options->all_cpus)
		return "-a cannot be combined with -p, -t or -u";
	if ((named || options->user || options->per_thread) && has_cgroup)
		return "-G observes CPUs, and cannot be combined with -p, -t, -u or --per-thread";
	if (options->per_thread && options->cpus)
		return "--per-thread follows threads to any CPU, and cannot be combined with -C";
	return NULL;
}

static void describe_list(ep_buffer *text, const char *noun, const ep_string_vec *items)
{
	for (size_t i = 0; i < items->count; i++)
		ep_buffer_printf(text, "%s%s%s",
				 i	       ? ","
				 : text->count ? " and "
					       : "",
				 i ? "" : noun, items->items[i]);
}

static char *describe(const struct ep_target *target, const struct ep_target_options *options)
{
	ep_buffer text = { 0 };
	describe_list(&text,
		      options->pids.count && !isdigit((unsigned char)*options->pids.items[0])
			      ? "processes called "
			      : "pid ",
		      &options->pids);
	ep_buffer_text(&text, options->tree ? " with descendants" : "");
	describe_list(&text, "tid ", &options->tids);
	if (options->user)
		ep_buffer_printf(&text, "user %s", options->user);
	if (options->cpus)
		ep_buffer_printf(&text, "%sCPU%s %s", text.count ? " on " : "",
				 target->cpus.count > 1 ? "s" : "", options->cpus);
	if (!text.count)
		ep_buffer_text(&text, target->cpu_wide ? "all CPUs" : "all threads");
	return ep_buffer_string(&text);
}

int ep_target_resolve(struct ep_target *target, const struct ep_target_options *options,
		      pid_t command, bool has_cgroup, struct ep_error *err)
{
	*target = (struct ep_target){ .per_thread = options->per_thread };
	const char *conflict = find_conflict(options, has_cgroup);
	if (conflict)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "%s", conflict);
	if (choose_cpus(target, options, err) < 0)
		return -1;

	target->is_wildcard = options->user || (options->all_cpus && options->per_thread);
	bool attaches = options->pids.count || options->tids.count || target->is_wildcard;
	bool only_threads = options->tids.count && !options->pids.count;
	target->cpu_wide = !attaches && (options->all_cpus || options->cpus || has_cgroup);
	target->is_command = !attaches && !target->cpu_wide;
	target->inherit =
		!options->no_inherit && !options->per_thread && !only_threads && !target->cpu_wide;
	if (target->is_command && !command)
		return ep_fail(err, EP_ERR_USAGE, 0, "give a command after --, or -p PID, or -a",
			       "there is nothing to observe");
	if (target->is_command) {
		ep_vec_push(&target->threads, { command, command });
		return 0;
	}
	target->description = describe(target, options);
	if (attaches && access("/proc/self", F_OK) < 0)
		return ep_fail(err, EP_ERR_SYSTEM, 0, "mount procfs on /proc",
			       "cannot find the threads of %s without /proc", target->description);
	if (attaches && add_threads(target, options, err) < 0)
		return -1;
	if (attaches && !target->threads.count)
		return ep_fail(err, EP_ERR_NOT_FOUND, 0, "start one first",
			       "no process is running for %s", target->description);
	return 0;
}

size_t ep_target_find_new_threads(struct ep_target *target, const struct ep_target_options *options)
{
	struct ep_error ignored; /* A process may have ended since. */
	size_t before = target->threads.count;
	add_threads(target, options, &ignored);
	return target->threads.count - before;
}

void ep_target_free(struct ep_target *target)
{
	ep_vec_free(&target->online);
	ep_vec_free(&target->cpus);
	ep_vec_free(&target->threads);
	free(target->description);
	*target = (struct ep_target){ 0 };
}

void ep_target_options_free(struct ep_target_options *options)
{
	ep_string_vec_free(&options->pids);
	ep_string_vec_free(&options->tids);
}

int ep_target_new_cpu(const struct ep_target *target)
{
	EP_AUTO_FREE char *text = ep_read_line(ONLINE_CPUS);
	ep_cpu_vec online = { 0 };
	ep_cpu_list_parse(&online, text ?: "", &(struct ep_error){ 0 });
	int found = -1;
	ep_vec_for(cpu, &online)
		if (!ep_cpu_list_has(&target->online, *cpu))
			found = *cpu;
	ep_vec_free(&online);
	return found;
}
