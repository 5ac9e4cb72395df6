#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/libc.h"
#include "lib/base/reaper.h"
#include "record/session/session.h"

#define FIELD(member) offsetof(struct ep_record_settings, member)

static const struct ep_command command = {
	.name = "record",
	.usage = "[OPTIONS] -- COMMAND [ARGUMENT...]\n"
		 "[OPTIONS] -p PID|-t TID|-u USER|-a|-C CPUS [-- COMMAND [ARGUMENT...]]",
	.description =
		"Samples a command with its threads and children, or running processes, or the "
		"whole machine. The file holds its own stacks, names and lines, so it can be read "
		"anywhere.\n"
		"By default it samples cycles, or cpu-clock where there is no PMU, 999 times a "
		"second. Where perf events are refused it samples by ptrace, 250 times a second. "
		"The exit status is the command's; 125 if evprof fails, 126 if the command cannot "
		"be run, and 127 if it is not found.",
	.examples = "evprof record -- ./program\n"
		    "evprof record -F 4000 -o build.evp -- make -j8\n"
		    "evprof record -e cpu-clock,page-faults/period=1/ -- ./program\n"
		    "evprof record --runtime python -- python3 job.py\n"
		    "evprof record -p 1234 --duration 10 --off-cpu\n"
		    "evprof record -a --switch-output=1h --switch-max-files 24\n"
		    "evprof record -o - -- ./program | evprof report -i -",
	.groups =
		(const struct ep_option_group[]){
			{ "Events", ep_event_option_table, FIELD(events) },
			{ "Sampling", ep_sampling_option_table, FIELD(sampling) },
			{ "Target", ep_target_option_table, FIELD(target) },
			{ "Control", ep_record_control_option_table },
			{ "Output", ep_record_output_option_table },
			{ 0 },
		},
	.runs_program = true,
};

/* Each event on each CPU and each object needs a descriptor, and the rings need locked memory. */
static void raise_limit(int resource)
{
	struct rlimit limit;
	if (getrlimit(resource, &limit) == 0)
		setrlimit(resource, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

/* Batches come and go by the hundred each second. Left to itself, malloc would hand each one back
 * to the kernel, and take a page fault for every page of the next. */
static void keep_freed_memory(void)
{
#ifdef __GLIBC__
	mallopt(M_MMAP_THRESHOLD, 32 * EP_MIB);
	mallopt(M_TRIM_THRESHOLD, 128 * EP_MIB);
#endif
}

/* When memory runs out, the command must still run on and be waited for. An exec allows that from
 * any thread: it ends the other threads, closes the events and the file, and frees all memory. */
#define OUT_OF_MEMORY_NAME "evprof (out of memory)"

void ep_out_of_memory(void)
{
	fputs("evprof: out of memory, so recording has stopped; what was written can be read; "
	      "free some, or raise the limit (ulimit -v)\n",
	      stderr);
	execl("/proc/self/exe", OUT_OF_MEMORY_NAME, (char *)NULL);
	_exit(EP_EXIT_OWN_FAILURE);
}

static int outlast_command(void)
{
	close(STDOUT_FILENO);
	closefrom(STDERR_FILENO + 1);
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	while (wait(NULL) > 0)
		;
	return EP_EXIT_OWN_FAILURE;
}

int main(int argc, char **argv)
{
	if (argc && strcmp(argv[0], OUT_OF_MEMORY_NAME) == 0)
		return outlast_command();
	ep_reap_if_first_process();
	EP_AUTO_FREE struct ep_inherited_state *inherited = ep_inherited_state_save();
	raise_limit(RLIMIT_NOFILE);
	raise_limit(RLIMIT_MEMLOCK);
	keep_freed_memory();

	struct ep_record_settings settings = { .output = EP_DEFAULT_OUTPUT, .argv = argv + 1 };
	int first = ep_command_parse(&command, argc, argv, &settings);
	settings.sampling.off_cpu |= settings.sampling.wakers;
	settings.sampling.start_disabled = settings.delay_ns;

	struct ep_error err = { 0 };
	int status = ep_record_settings_take_command(&settings, argv + first, &err) < 0 ||
				     ep_record_settings_check(&settings, &err) < 0
			     ? EP_EXIT_OWN_FAILURE
			     : ep_record(&settings, inherited, &err);
	if (err.kind)
		ep_command_fail(&command, &err);
	ep_record_settings_free(&settings);
	return status;
}
