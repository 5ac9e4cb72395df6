#include "lib/profile/processes.h"

#include "lib/base/text.h"

static struct ep_process_life *find(const struct ep_processes *processes, uint32_t run,
				    uint32_t pid)
{
	uint64_t number = ep_map_get(&processes->numbers, ep_map_key(run, pid));
	return number ? &processes->all.items[number - 1] : NULL;
}

static struct ep_process_life *add(struct ep_processes *processes, struct ep_process_life process)
{
	*ep_map_at(&processes->numbers, ep_map_key(process.run, process.pid)) =
		processes->all.count + 1;
	return ep_vec_push(&processes->all, process);
}

static struct ep_process_life *process_for(struct ep_processes *processes, uint32_t run,
					   uint32_t pid, uint64_t time)
{
	return find(processes, run, pid)
		       ?: add(processes,
			      (struct ep_process_life){ pid, .run = run, .start = time });
}

void ep_processes_add_sample(struct ep_processes *processes, const struct ep_catalog *catalog,
			     const struct ep_sample *sample, uint32_t run)
{
	const struct ep_evsel *evsel = sample->evsel;
	if (!processes->event && ep_measure(evsel).activity == EP_ACTIVITY_WORKING)
		processes->event = evsel;
	if (!processes->event || strcmp(processes->event->name, evsel->name) != 0)
		return;
	struct ep_process_life *process = process_for(processes, run, sample->pid, sample->time);
	if (!process->comm)
		process->comm = ep_pool_add_string(&processes->strings,
						   ep_catalog_string(catalog, sample->comm));
	ep_weight_add(&process->own, ep_sample_weight(sample));
}

static void add_task(struct ep_processes *processes, const struct ep_record *record, uint32_t run)
{
	struct ep_task_record task;
	if (!ep_parse_task(record, &task))
		return;
	if (record->type == PERF_RECORD_EXIT) {
		struct ep_process_life *process = process_for(processes, run, task.pid, task.time);
		process->ppid = process->ppid ?: task.pid == task.parent_pid ? 0 : task.parent_pid;
		process->has_ended |= task.pid == task.tid;
		process->end = task.time; /* Its last thread's. */
	} else if (task.pid == task.tid) {
		struct ep_process_life child = { task.pid, task.parent_pid, run,
						 .start = task.time };
		const struct ep_process_life *parent = find(processes, run, task.parent_pid);
		if (parent)
			child.parent = (uint32_t)(parent - processes->all.items) + 1;
		if (parent && task.time) { /* One that was running already has its own. */
			child.comm = parent->comm;
			child.argv = parent->argv;
			child.argv_is_cut = parent->argv_is_cut;
		}
		add(processes, child);
	}
}

void ep_processes_add_record(struct ep_processes *processes, const struct ep_evlist *evlist,
			     const struct ep_record *record, uint32_t run)
{
	struct ep_comm_record comm;
	struct ep_argv_record argv;
	uint64_t time = ep_record_time(evlist, record);
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
		add_task(processes, record, run);
	} else if (record->type == PERF_RECORD_COMM && ep_parse_comm(record, &comm) &&
		   comm.pid == comm.tid) {
		struct ep_process_life *process = process_for(processes, run, comm.pid, time);
		process->comm = ep_pool_add_string(&processes->strings, comm.name);
		process->argv = comm.exec ? 0 : process->argv;
	} else if (record->type == EP_RECORD_ARGV && ep_parse_argv(record, &argv)) {
		struct ep_process_life *process = process_for(processes, run, argv.pid, time);
		process->argv = ep_pool_add(&processes->strings, argv.words.data, argv.words.size);
		process->argv_is_cut = argv.is_cut;
	}
}

void ep_processes_end_file(struct ep_processes *processes, const struct ep_recording *recording,
			   uint32_t first_run)
{
	uint64_t origin = recording->start_time;
	for (size_t i = processes->all.count; i-- > processes->done;) {
		struct ep_process_life *process = &processes->all.items[i];
		uint64_t end = process->has_ended ? process->end : recording->end_time;
		const struct ep_header *header = ep_run_header(recording, process->run - first_run);
		if (ep_has_time_of_day(header))
			process->instant = ep_instant_of(header, EP_MAX(process->start, origin));
		process->start -= EP_MIN(process->start, origin);
		process->end = EP_MAX(end - EP_MIN(end, origin), process->start);
		process->total_period = ep_add_signed(process->total_period, process->own.period);
		if (!process->parent)
			continue;
		int64_t *sum = &processes->all.items[process->parent - 1].total_period;
		*sum = ep_add_signed(*sum, process->total_period);
	}
	processes->done = processes->all.count;
}

void ep_process_show(ep_buffer *out, const struct ep_processes *processes,
		     const struct ep_process_life *process)
{
	struct ep_bytes argv = ep_pool_get(&processes->strings, process->argv);
	EP_VEC(char *) words = { 0 };
	for (size_t at = 0; at < argv.size; at += strlen((const char *)argv.data + at) + 1)
		ep_vec_push(&words, (char *)argv.data + at);
	ep_text_shell_words(out, words.items, words.count);
	if (!words.count)
		ep_text_escape(out,
			       process->comm ? ep_pool_string(&processes->strings, process->comm)
					     : "[unknown]",
			       "");
	ep_buffer_text(out, words.count && process->argv_is_cut ? " [cut]" : "");
	ep_vec_free(&words);
}

void ep_processes_free(struct ep_processes *processes)
{
	ep_pool_free(&processes->strings);
	ep_vec_free(&processes->all);
	ep_map_free(&processes->numbers);
}
