/* What to observe: a command, existing tasks, or CPUs. Shared by `record` and `stat`. */
#pragma once
#include "lib/base/options.h"
#include "record/process/cpu_list.h"
#include "record/process/procfs.h"

/* As typed. Zero observes a command and its children. */
struct ep_target_options {
	ep_string_vec pids, tids; /* -p, -t */
	const char *user;	  /* -u */
	bool all_cpus;		  /* -a */
	const char *cpus;	  /* -C */
	bool tree;		  /* With the descendants that -p's have. */
	bool no_inherit;
	bool per_thread; /* One descriptor per thread, for any CPU. */
};

/* -p, -t, -u, -a, -C, -i and --per-thread. */
extern const struct ep_option ep_target_option_table[];

struct ep_target {
	ep_cpu_vec online;
	ep_cpu_vec cpus;		     /* Those of -C, else all that are online. */
	bool cpus_chosen;		     /* By -C. */
	EP_VEC(struct ep_thread_id) threads; /* Empty if cpu_wide. */
	bool cpu_wide;			     /* Whatever runs on the CPUs. */
	bool is_command;  /* The one thread is a command that is held before exec. */
	bool is_wildcard; /* The threads were not named one by one: some may be out of reach. */
	bool inherit;	  /* Never with per_thread, whose rings cannot be shared with children. */
	bool per_thread;
	char *description; /* "pid 12", "all CPUs"; NULL for a command. */
};

/* command is the held command's pid, or 0. With other targets, a command only sets how long to
 * observe them. has_cgroup makes the target CPU-wide. */
int ep_target_resolve(struct ep_target *target, const struct ep_target_options *options,
		      pid_t command, bool has_cgroup, struct ep_error *err);
/* Lists the attached processes again, and appends the threads that are new. Returns how many. */
size_t ep_target_find_new_threads(struct ep_target *target,
				  const struct ep_target_options *options);
void ep_target_free(struct ep_target *target);
void ep_target_options_free(struct ep_target_options *options);
/* A CPU that has come online since the target was chosen, or -1. */
int ep_target_new_cpu(const struct ep_target *target);
