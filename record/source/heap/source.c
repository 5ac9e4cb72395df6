#include "record/source/heap/source.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "record/process/procfs.h"
#include "record/source/heap/library.h"
#include "record/source/heap/reader.h"

/* The library wakes nobody, as a system call could end a sandboxed program. */
#define SHORTEST_WAIT_NS EP_NS_PER_MS
#define LONGEST_WAIT_NS (16 * EP_NS_PER_MS)
#define BUSY_BYTES (256 * EP_KIB)
/* Past this backlog the lanes are left to fill, and the program waits. */
#define MOST_BACKLOG (48 * EP_MIB)
#define PATIENCE_MS 500
#define PATIENCE_FOR_ALL_MS 30000
/* Resident sizes are read this many times in the run so far, within these bounds. */
#define READINGS 200
#define SHORTEST_READING_NS (4 * EP_NS_PER_MS)
#define LONGEST_READING_NS (200 * EP_NS_PER_MS)
#define READING_NS_PER_PROCESS EP_NS_PER_MS
#define LEAST_CHANGE_SHIFT 8

struct heap_source {
	struct ep_source source; /* First, so that a pointer to one is a pointer to the other. */
	struct ep_source_ops ops;
	bool wants_maps;
	int fd;
	char name[48];
	struct ep_heap_reader reader;
	bool follows_tasks;		     /* The sampler's task records are all the command's. */
	EP_VEC(struct ep_task_record) exits; /* They wait for the threads' last messages. */
	bool has_lost;
	clockid_t clock;
	uint64_t began_ns, drained_ns, read_at_ns;
	struct robust_list_head robust_head;
	struct robust_list robust_entry;
};

/* The kernel walks this list when the thread dies. It lies where the program cannot write. */
static void hold_robust_futex(struct heap_source *heap, _Atomic uint32_t *word)
{
	heap->robust_entry.next = &heap->robust_head.list;
	heap->robust_head = (struct robust_list_head){
		{ &heap->robust_entry }, (long)((uintptr_t)word - (uintptr_t)&heap->robust_entry)
	};
	*word = (uint32_t)syscall(SYS_gettid);
	syscall(SYS_set_robust_list, &heap->robust_head, sizeof(heap->robust_head));
}

/* Each run has new memory under the same descriptor, so what an earlier run left running is not
 * heard. The seals keep the program from cutting it short, which would kill its reader. */
static struct ep_heap_shared *map_shared(struct heap_source *heap)
{
	EP_AUTO_CLOSE int fd = memfd_create(heap->name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0 || ftruncate(fd, sizeof(struct ep_heap_shared)) < 0 ||
	    dup3(fd, heap->fd, O_CLOEXEC) < 0)
		return NULL;
	fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
	/* Populated, so that the pages do not count against the program's cgroup. */
	void *shared = mmap(NULL, sizeof(struct ep_heap_shared), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_POPULATE, fd, 0);
	return shared == MAP_FAILED ? NULL : shared;
}

static int open_memory(struct ep_source *source, struct ep_target *target, struct ep_error *err)
{
	struct heap_source *heap = (struct heap_source *)source;
	const struct ep_evlist *evlist = ep_events_evlist(source->events);
	const struct ep_evsel *allocated = ep_evlist_find_blocks(evlist, EP_BLOCKS_ALLOCATED);
	struct ep_heap_choice choice = source->options.sampling->heap;
	struct ep_heap_shared *shared = map_shared(heap);
	if (!shared)
		return ep_fail(err, EP_ERR_SYSTEM, errno,
			       "check the limits on memory and on the size of files (ulimit -a)",
			       "cannot make the memory that --heap shares with the command");
	heap->clock = allocated->attr.clockid;
	heap->follows_tasks = !target->cpu_wide && target->is_command;
	heap->began_ns = heap->drained_ns = heap->read_at_ns = ep_now_ns();
	heap->ops.longest_wait_ns = SHORTEST_WAIT_NS;
	uint64_t offset = ep_kernel_clock_ns(heap->clock) - ep_clock_ns(heap->clock);
	/* Without a time namespace, it is only the moment between the two readings. */
	offset = ep_magnitude((int64_t)offset) < 100 * EP_NS_PER_MS ? 0 : offset;
	heap->reader = (struct ep_heap_reader){ shared, evlist, allocated, offset,
						.time = ep_kernel_clock_ns(heap->clock) };
	shared->protocol = EP_HEAP_PROTOCOL;
	shared->clock = heap->clock;
	shared->interval = choice.interval;
	shared->patience_ms = choice.takes_all ? PATIENCE_FOR_ALL_MS : PATIENCE_MS;
	shared->takes_all = choice.takes_all;
	shared->wants_maps = heap->wants_maps;
	shared->wants_frames = source->options.interpreters >> EP_RUNTIME_python & 1;
	shared->passes = 1;
	hold_robust_futex(heap, &shared->recorder);
	return 0;
}

/* A process without the library has a resident size too. Returns whether one may have ended. */
static bool follow_tasks(struct heap_source *heap, const struct ep_batch *batch)
{
	bool has_exit = false;
	ep_vec_for(part, &batch->parts) {
		struct ep_cursor c = ep_cursor_over(part->items, part->count);
		struct ep_comm_record comm;
		struct ep_task_record task;
		for (struct ep_record record; ep_record_next(&c, &record);) {
			if (record.type == PERF_RECORD_COMM && ep_parse_comm(&record, &comm) &&
			    comm.exec && heap->follows_tasks)
				ep_heap_reader_process(&heap->reader, comm.pid);
			if ((record.type != PERF_RECORD_FORK && record.type != PERF_RECORD_EXIT) ||
			    !ep_parse_task(&record, &task))
				continue;
			task.time = ep_record_time(heap->reader.evlist, &record);
			if (record.type == PERF_RECORD_EXIT && task.tid)
				ep_vec_push(&heap->exits, task);
			if (task.pid != task.tid)
				continue;
			if (record.type == PERF_RECORD_FORK && heap->follows_tasks)
				ep_heap_reader_process(&heap->reader, task.pid);
			has_exit |= record.type == PERF_RECORD_EXIT;
		}
	}
	return has_exit;
}

struct reading {
	uint32_t pid;
	bool has_ended;
	uint64_t resident, anonymous;
};

typedef EP_VEC(struct reading) reading_vec;

/* A leader that has ended shows no memory, even while other threads run. */
static struct reading read_process(uint32_t pid)
{
	EP_AUTO_FREE char *line = ep_read_line("/proc/%u/statm", pid);
	bool is_gone = !line && (errno == ENOENT || errno == ESRCH);
	char *rest = line;
	uint64_t pages[3] = { 0 }, page = (uint64_t)getpagesize(); /* All, resident, shared. */
	for (size_t i = 0; line && i < EP_ARRAY_LEN(pages); i++)
		pages[i] = strtoull(rest, &rest, 10);
	bool has_ended =
		is_gone || (line && !pages[0] && ep_status_number((pid_t)pid, "Threads") <= 1);
	return (struct reading){ pid, has_ended, pages[1] * page,
				 (pages[1] - EP_MIN(pages[1], pages[2])) * page };
}

static void read_processes(struct heap_source *heap, uint64_t now, reading_vec *readings)
{
	ep_map_for(struct ep_heap_process, process, &heap->reader.processes)
		ep_vec_push(readings, read_process(process->pid));
	uint64_t step = EP_MIN((now - heap->began_ns) / READINGS, LONGEST_READING_NS);
	heap->read_at_ns =
		now + EP_MAX(step, SHORTEST_READING_NS) + readings->count * READING_NS_PER_PROCESS;
}

static void add_reading(struct ep_heap_reader *reader, const struct reading *reading, uint64_t time)
{
	struct ep_heap_process *process = ep_heap_reader_process(reader, reading->pid);
	uint64_t change = ep_magnitude((int64_t)(reading->resident - process->resident));
	if (reading->has_ended) {
		ep_heap_reader_end_process(reader, reading->pid, time);
	} else if (reading->resident && change > process->resident >> LEAST_CHANGE_SHIFT) {
		process->resident = reading->resident;
		ep_heap_reader_add(reader,
				   (struct ep_heap_record){ EP_HEAP_RECORD_RESIDENT, reading->pid,
							    reading->resident, reading->anonymous },
				   time);
	}
}

static void relieve_pressure(struct heap_source *heap, uint64_t now)
{
	_Atomic int64_t *pressure = &heap->reader.shared->usage.pressure;
	int64_t relief = (int64_t)((now - heap->drained_ns) / EP_NS_PER_US *
				   EP_HEAP_RELIEF_PER_SECOND / (EP_NS_PER_SECOND / EP_NS_PER_US));
	if (atomic_fetch_sub(pressure, relief) < relief)
		*pressure = 0;
	heap->drained_ns = now;
}

static void drain(struct ep_source *source, size_t backlog, bool snapshot, struct ep_batch *batch)
{
	struct heap_source *heap = (struct heap_source *)source;
	struct ep_heap_reader *reader = &heap->reader;
	bool has_exit = !batch->has_only_samples && follow_tasks(heap, batch);
	if (backlog >= EP_MIN(MOST_BACKLOG, source->options.backlog_limit / 2) && !snapshot &&
	    !batch->action)
		return;
	uint64_t now = ep_now_ns();
	reading_vec readings = { 0 };
	if (has_exit)
		heap->read_at_ns = EP_MIN(heap->read_at_ns,
					  now + reader->processes.used * READING_NS_PER_PROCESS);
	if (now >= heap->read_at_ns || snapshot)
		read_processes(heap, now, &readings);
	uint64_t time = ep_kernel_clock_ns(heap->clock);
	ep_heap_reader_drain(reader, time);
	ep_vec_for(task, &heap->exits)
		ep_heap_reader_end_thread(reader, task->pid, task->tid, task->time);
	heap->exits.count = 0;
	ep_vec_for(reading, &readings)
		add_reading(reader, reading, time);
	ep_vec_free(&readings);
	relieve_pressure(heap, now);

	uint64_t *wait_ns = &heap->ops.longest_wait_ns;
	*wait_ns = reader->records.count > BUSY_BYTES
			   ? SHORTEST_WAIT_NS
			   : EP_MIN(*wait_ns + *wait_ns / 4, LONGEST_WAIT_NS);
	batch->has_only_samples &= !reader->has_mappings;
	reader->has_mappings = false;
	ep_batch_add(batch, &reader->records);
	if (batch->action && reader->lost) {
		*ep_vec_at(&batch->lost, reader->allocated->index) += reader->lost;
		heap->has_lost = true;
		reader->lost = 0;
	}
}

static void note_losses(const struct heap_source *heap, struct ep_notes *notes)
{
	if (heap->has_lost)
		ep_note(notes, "heap samples were dropped, so the heap's figures are too low; give "
			       "--heap a larger interval, or write to a faster place");
	if (heap->reader.has_lost_frees)
		ep_note(notes, "frees were lost because storing them fell behind, so the blocks "
			       "from before then no longer count as live");
	if (heap->reader.was_overwritten)
		ep_note(notes, "the program wrote over the memory that it shares with evprof, so "
			       "the blocks from before then no longer count as live");
}

static void close_memory(struct ep_source *source)
{
	struct heap_source *heap = (struct heap_source *)source;
	struct ep_heap_shared *shared = heap->reader.shared;
	if (!shared)
		return;
	shared->recorder = 0;
	syscall(SYS_set_robust_list, NULL, sizeof(heap->robust_head));
	note_losses(heap, source->options.notes);
	ep_heap_reader_free(&heap->reader);
	ep_vec_free(&heap->exits);
	munmap(shared, sizeof(*shared));
	heap->reader = (struct ep_heap_reader){ 0 };
}

/* Ours comes first, so that it stands in front of an allocator that the user preloads. */
static void add_variables(const struct heap_source *heap, const char *library, const char *self,
			  ep_string_vec *variables)
{
	const char *own = getenv("LD_PRELOAD") ?: "";
	ep_vec_push(variables, ep_format("LD_PRELOAD=%s%s%s", library, *own ? ":" : "", own));
	ep_vec_push(variables, ep_format(EP_HEAP_VARIABLE "=/proc/%s/fd/%d /memfd:%s", self,
					 heap->fd, heap->name));
}

struct ep_source *ep_heap_source_new(const struct ep_source *sampler, ep_string_vec *variables,
				     struct ep_error *err)
{
	EP_AUTO_FREE char *library = ep_heap_library_path(err);
	if (!library)
		return NULL;
	struct heap_source *heap = ep_new(struct heap_source);
	heap->ops = (struct ep_source_ops){
		.name = "heap", .open = open_memory, .drain = drain, .close = close_memory
	};
	heap->source = (struct ep_source){ &heap->ops, sampler->options, sampler->events };
	heap->wants_maps = !(sampler->ops->abilities & EP_SOURCE_SEES_ALL_MAPPINGS);
	heap->fd = open("/", O_PATH | O_CLOEXEC); /* It keeps the number until evprof ends. */
	snprintf(heap->name, sizeof(heap->name), "evprof-heap-%" PRIx64,
		 ep_clock_ns(CLOCK_REALTIME));
	char self[16] = "";
	if (readlink("/proc/self", self, sizeof(self) - 1) > 0)
		add_variables(heap, library, self, variables);
	return &heap->source;
}
