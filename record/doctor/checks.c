#include "record/doctor/checks.h"

#include <sys/resource.h>
#include <unistd.h>

#include "format/json.h"
#include "lib/base/file.h"
#include "lib/base/number.h"
#include "lib/base/terminal.h"
#include "lib/base/text.h"
#include "record/doctor/probe.h"
#include "record/events/diagnose.h"
#include "record/events/tracefs.h"
#include "record/session/sampler.h"
#include "record/source/ptrace/attach.h"

/* A ring of this size and its control page hold the largest stack dumps at the default rate. */
#define AMPLE_RING (4 * EP_MIB)

#define NAME_COLUMNS 18
#define STATE_COLUMNS 9
#define PROSE_COLUMNS 100

struct machine {
	const struct ep_system *system;
	struct ep_access access;
};

/* Takes the finding, and copies the remedy. */
static struct ep_check verdict(enum ep_check_state state, char *finding, const char *remedy)
{
	return (struct ep_check){ NULL, state, finding,
				  remedy && *remedy ? ep_strdup(remedy) : NULL };
}

static struct ep_check try_event(const struct machine *m, const char *event, bool cpu_wide,
				 const char *if_it_opens)
{
	EP_CLEANUP(ep_probe_free) struct ep_probe probe = { event };
	ep_probes_run(m->system, (struct ep_probe *[]){ &probe }, 1, cpu_wide);
	return probe.result == EP_PROBE_REFUSED
		       ? verdict(EP_CHECK_MISSING, ep_strdup(probe.cause), probe.remedy)
		       : verdict(EP_CHECK_OK, ep_strdup(if_it_opens), NULL);
}

static struct ep_check check_programs(const struct machine *m)
{
	struct ep_error why;
	switch (ep_sampler_choose(m->system, &why)) {
	case EP_SAMPLER_PERF:
		return try_event(m, "cpu-clock:u", false,
				 "you can profile your own programs, by perf events");
	case EP_SAMPLER_PTRACE:
		return verdict(
			EP_CHECK_LIMITED,
			ep_format("you can profile your own programs, by ptrace, as %s", why.cause),
			why.remedy);
	default:
		return verdict(EP_CHECK_MISSING, ep_strdup(why.cause), why.remedy);
	}
}

static struct ep_check check_ptrace(const struct machine *m)
{
	struct ep_error err;
	if (ep_attach_probe(&err) < 0)
		return verdict(EP_CHECK_MISSING, ep_strdup(err.cause), err.remedy);
	if (ep_read_number(0, "%s/proc/sys/kernel/yama/ptrace_scope", m->system->root) && getuid())
		return verdict(
			EP_CHECK_LIMITED,
			ep_strdup(
				"--sampler ptrace works on a command, but Yama forbids it with -p"),
			"run as root");
	return verdict(EP_CHECK_OK, ep_strdup("--sampler ptrace works"), NULL);
}

static struct ep_check check_kernel(const struct machine *m)
{
	return try_event(m, "cpu-clock:k", false, "time in the kernel and off-CPU stacks are seen");
}

static struct ep_check check_machine(const struct machine *m)
{
	return try_event(m, "cpu-clock:u", true, "-a, -C and -G are allowed");
}

static struct ep_check check_pmu(const struct machine *m)
{
	return try_event(m, "cycles", false, "hardware events such as cycles open");
}

static struct ep_check check_paranoid(const struct machine *m)
{
	int level = m->access.paranoid;
	bool exempt = level > 2 ? m->access.has_sys_admin : m->access.has_perfmon;
	const char *meaning = exempt	   ? "which does not bind you, as you have privilege"
			      : level <= 0 ? "which allows whole CPUs and the kernel"
			      : level == 1 ? "which allows your own processes, with the kernel"
			      : level == 2
				      ? "which allows your own processes, without the kernel"
				      : "which on Debian's and Ubuntu's kernels can forbid all";
	bool ok = exempt || level <= 0;
	return verdict(ok ? EP_CHECK_OK : EP_CHECK_LIMITED,
		       ep_format("kernel.perf_event_paranoid is %d, %s", level, meaning),
		       ok ? NULL : "to keep a lower level, set it in a file in /etc/sysctl.d");
}

static struct ep_check check_seccomp(const struct machine *m)
{
	if (!m->access.has_seccomp_filter)
		return verdict(EP_CHECK_OK, ep_strdup("there is no filter"), NULL);
	return m->access.blocked_with
		       ? try_event(m, "cpu-clock:u", false, "")
		       : verdict(EP_CHECK_OK, ep_strdup("the filter allows perf_event_open"), NULL);
}

static struct ep_check check_locked_memory(const struct machine *m)
{
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (m->access.has_ipc_lock || m->access.paranoid < 0 || limit.rlim_max == RLIM_INFINITY)
		return verdict(EP_CHECK_OK, ep_strdup("rings may be of any size"), NULL);
	uint64_t cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
	uint64_t each = (uint64_t)ep_system_setting(m->system, "mlock_kb", 0) * EP_KIB +
			limit.rlim_max / cpus;
	if (each > AMPLE_RING)
		return verdict(EP_CHECK_OK,
			       ep_format("%s for each CPU's ring", ep_show_size(each).text), NULL);
	return verdict(EP_CHECK_LIMITED,
		       ep_format("%s for each CPU's ring, so deep stacks may be cut",
				 ep_show_size(each).text),
		       "raise 'ulimit -Hl', or run 'sudo sysctl kernel.perf_event_mlock_kb=4100'");
}

static struct ep_check check_tracefs(const struct machine *m)
{
	struct ep_error err;
	EP_AUTO_FREE char *directory = ep_tracefs_find(m->system, &err);
	return directory ? verdict(EP_CHECK_OK, ep_format("tracepoints are in %s", directory), NULL)
			 : verdict(EP_CHECK_MISSING, ep_strdup(err.cause), err.remedy);
}

/* Hidden addresses read as 0. So do those of some per-CPU variables, but never a function's. */
static bool shows_addresses(FILE *kallsyms)
{
	char line[1024], *end;
	while (fgets(line, sizeof(line), kallsyms)) {
		uint64_t address = strtoull(line, &end, 16);
		if (ep_starts_with(end, " T ") || ep_starts_with(end, " t "))
			return address;
	}
	return false;
}

static struct ep_check check_kernel_symbols(const struct machine *m)
{
	EP_AUTO_FREE char *path = ep_format("%s/proc/kallsyms", m->system->root);
	FILE *kallsyms = fopen(path, "re");
	if (!kallsyms)
		return verdict(EP_CHECK_MISSING, ep_format("cannot read /proc/kallsyms: %m"),
			       "use a kernel with CONFIG_KALLSYMS, and a /proc that shows it");
	bool shown = shows_addresses(kallsyms);
	fclose(kallsyms);
	if (shown)
		return verdict(EP_CHECK_OK, ep_strdup("the kernel's functions get names"), NULL);
	long level = ep_read_number(0, "%s/proc/sys/kernel/kptr_restrict", m->system->root);
	return verdict(
		EP_CHECK_MISSING,
		ep_format("/proc/kallsyms shows you no addresses (kernel.kptr_restrict is %ld)",
			  level),
		level > 1 ? "run 'sudo sysctl kernel.kptr_restrict=1', and record as root"
			  : "run as root, or run 'sudo sysctl kernel.kptr_restrict=0 "
			    "kernel.perf_event_paranoid=1'");
}

static struct ep_check check_rate(const struct machine *m)
{
	long most = ep_system_setting(m->system, "max_sample_rate", -1);
	if (most < 0)
		return verdict(EP_CHECK_MISSING,
			       ep_strdup("cannot read kernel.perf_event_max_sample_rate"), NULL);
	bool ok = most >= EP_DEFAULT_FREQUENCY;
	return verdict(ok ? EP_CHECK_OK : EP_CHECK_LIMITED,
		       ep_format("up to %s samples a second", ep_show_count((uint64_t)most).text),
		       ok ? NULL : "run 'sudo sysctl kernel.perf_event_max_sample_rate=10000'");
}

ep_checks ep_checks_run(const struct ep_system *system)
{
	static const struct {
		const char *name;
		struct ep_check (*run)(const struct machine *m);
	} all[] = {
		{ "own programs", check_programs },
		{ "kernel samples", check_kernel },
		{ "whole machine", check_machine },
		{ "PMU", check_pmu },
		{ "paranoid level", check_paranoid },
		{ "seccomp", check_seccomp },
		{ "locked memory", check_locked_memory },
		{ "tracefs", check_tracefs },
		{ "kernel symbols", check_kernel_symbols },
		{ "sample rate", check_rate },
		{ "ptrace", check_ptrace },
	};
	const struct machine machine = { system, ep_access_read(system) };
	ep_checks checks = { 0 };
	for (size_t i = 0; i < EP_ARRAY_LEN(all); i++)
		ep_vec_push(&checks, all[i].run(&machine))->name = all[i].name;
	return checks;
}

void ep_checks_free(ep_checks *checks)
{
	ep_vec_for(check, checks) {
		free(check->finding);
		free(check->remedy);
	}
	ep_vec_free(checks);
}

static const struct {
	const char *word;
	enum ep_style style;
} states[] = {
	[EP_CHECK_OK] = { "ok", EP_STYLE_GREEN },
	[EP_CHECK_LIMITED] = { "limited", EP_STYLE_YELLOW },
	[EP_CHECK_MISSING] = { "missing", EP_STYLE_RED },
};

void ep_checks_print_text(const ep_checks *checks, FILE *out)
{
	struct ep_terminal terminal = ep_terminal_of(out);
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_vec_for(check, checks) {
		EP_AUTO_FREE char *line =
			check->remedy ? ep_format("%s; %s", check->finding, check->remedy)
				      : ep_strdup(check->finding);
		EP_AUTO_FREE char *safe = ep_text_safe(line);
		ep_buffer_printf(&text, "%-*s%s%-*s%s", NAME_COLUMNS, check->name,
				 ep_style(&terminal, states[check->state].style), STATE_COLUMNS,
				 states[check->state].word, ep_style(&terminal, EP_STYLE_PLAIN));
		ep_text_wrap(&text, safe, NAME_COLUMNS + STATE_COLUMNS,
			     EP_MIN(terminal.width, PROSE_COLUMNS));
	}
	fputs(ep_buffer_string(&text), out);
}

void ep_checks_print_json(const ep_checks *checks, FILE *out)
{
	json_t *array = json_array();
	ep_vec_for(check, checks)
		json_array_append_new(array, json_pack("{s:s, s:s, s:o, s:o}", "name", check->name,
						       "state", states[check->state].word,
						       "finding", ep_json_text(check->finding),
						       "remedy", ep_json_text(check->remedy)));
	static const char *const samplers[] = {
		[EP_CHECK_OK] = "perf", [EP_CHECK_LIMITED] = "ptrace", [EP_CHECK_MISSING] = NULL
	};
	ep_json_print(json_pack("{s:s?, s:o}", "sampler", samplers[checks->items[0].state],
				"checks", array),
		      out);
}
