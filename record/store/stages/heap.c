#include "lib/base/text.h"
#include "lib/profile/stack_copy.h"
#include "record/store/stages/stages.h"

#define CHANGE_FIELDS                                                                     \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT)

/* A sampled block that is live. */
struct block {
	uint64_t number, size;
	double scale; /* The bytes that each of its bytes stands for. */
	uint32_t tid, comm, stack;
	bool is_kept;		   /* Its comm and its stack are in the stage's own catalog. */
	struct block *prev, *next; /* Among all the live ones, oldest first. */
	uint32_t pid;
};

/* What is left of a mapping may be several of these. */
struct extent {
	uint64_t start, end;
	struct block *block;
};

struct process {
	struct ep_map blocks;	       /* By address. */
	EP_VEC(struct extent) extents; /* In order. */
	uint64_t began;		       /* Its present program. */
	uint64_t resident, anonymous;
	uint32_t pid;
};

struct heap {
	struct ep_stage stage;
	struct ep_catalog *catalog;
	const struct ep_evsel *allocated, *live;
	struct ep_map processes; /* By pid. */
	struct ep_map threads;	 /* 1 + how many a process has, by pid, if that is known. */
	struct block all;	 /* The head of the list. */
	uint64_t numbers, time, counts_from;
	struct ep_catalog kept; /* The live blocks' stacks, for the next file. */
};

static void pass_record(struct heap *heap, struct ep_heap_record record)
{
	EP_AUTO_BUFFER ep_buffer bytes = { 0 };
	ep_build_heap(
		&(struct ep_record_builder){ &bytes,
					     &heap->stage.context->evlist->evsels.items[0]->attr,
					     { heap->time, .pid = record.pid, .tid = record.pid } },
		&record);
	ep_stage_pass_records(&heap->stage, &bytes);
}

/* Says what size the block has now. With `restates`, also all else that a reader needs of it. */
static void pass_change(struct heap *heap, const struct block *block, bool restates)
{
	struct ep_sample sample = { .evsel = heap->live,
				    .fields = CHANGE_FIELDS,
				    .id = heap->live->ids.items[0],
				    .pid = block->pid,
				    .tid = restates ? block->tid : block->pid,
				    .misc = PERF_RECORD_MISC_USER,
				    .time = heap->time,
				    .period = (int64_t)((double)block->size * block->scale + 0.5),
				    .is_sum = true,
				    .stack = restates ? block->stack : EP_DAMAGED_NODE,
				    .comm = restates ? block->comm : 0,
				    .addr = block->number,
				    .weight = block->size };
	sample.ip = ep_node_frame(heap->catalog, sample.stack)->address;
	ep_stage_pass(&heap->stage,
		      &(struct ep_stage_message){ EP_STAGE_SAMPLE, .sample = &sample });
}

static void drop(struct block *block)
{
	block->prev->next = block->next;
	block->next->prev = block->prev;
	free(block);
}

static void shrink(struct heap *heap, struct block *block, uint64_t bytes, bool tells)
{
	block->size -= bytes;
	if (tells)
		pass_change(heap, block, false);
	if (!block->size)
		drop(block);
}

static struct block *take_block(struct process *process, uint64_t address)
{
	struct block *block = ep_map_get_pointer(&process->blocks, address);
	if (block)
		ep_map_remove(&process->blocks, address);
	return block;
}

static void free_block(struct heap *heap, struct process *process, uint64_t address)
{
	struct block *block = take_block(process, address);
	if (block)
		shrink(heap, block, block->size, true);
}

/* If the address is taken, its earlier block was freed by some way that has no hook. */
static void place_block(struct heap *heap, struct process *process, uint64_t address,
			struct block *block)
{
	free_block(heap, process, address);
	ep_map_set_pointer(&process->blocks, address, block);
}

static void insert_extent(struct process *process, size_t at, struct extent extent)
{
	ep_vec_push(&process->extents, extent);
	struct extent *place = process->extents.items + at;
	memmove(place + 1, place, (process->extents.count - 1 - at) * sizeof(*place));
	*place = extent;
}

/* Returns where an extent for the range would go. */
static size_t unmap(struct heap *heap, struct process *process, uint64_t start, uint64_t end)
{
	size_t at = 0;
	for (size_t high = process->extents.count, middle; at < high;) {
		middle = (at + high) / 2;
		if (process->extents.items[middle].end <= start)
			at = middle + 1;
		else
			high = middle;
	}
	while (start < end && at < process->extents.count &&
	       process->extents.items[at].start < end) {
		struct extent *place = process->extents.items + at, old = *place;
		memmove(place, place + 1, (--process->extents.count - at) * sizeof(*place));
		if (old.start < start)
			insert_extent(process, at++,
				      (struct extent){ old.start, start, old.block });
		if (old.end > end)
			insert_extent(process, at, (struct extent){ end, old.end, old.block });
		shrink(heap, old.block, EP_MIN(old.end, end) - EP_MAX(old.start, start), true);
	}
	return at;
}

static void drop_blocks(struct heap *heap, struct process *process)
{
	ep_map_for(struct block, block, &process->blocks)
		drop(block);
	ep_vec_for(extent, &process->extents)
		shrink(heap, extent->block, extent->end - extent->start, false);
	ep_map_free(&process->blocks);
	ep_vec_free(&process->extents);
}

static struct process *process_for(struct heap *heap, uint32_t pid)
{
	uint64_t *slot = ep_map_at(&heap->processes, pid);
	if (!*slot)
		*slot = (uintptr_t)ep_memdup(&(struct process){ .began = heap->time, .pid = pid },
					     sizeof(struct process));
	return (struct process *)(uintptr_t)*slot;
}

static void end_process(struct heap *heap, uint32_t pid)
{
	struct process *process = ep_map_get_pointer(&heap->processes, pid);
	if (!process)
		return;
	drop_blocks(heap, process);
	free(process);
	ep_map_remove(&heap->processes, pid);
	pass_record(heap, (struct ep_heap_record){ EP_HEAP_RECORD_EXIT, pid });
}

/* The source finds out later by itself that a process has gone, and by then the next may have
 * filled its own heap. So threads are counted, and the process ends with its last. */
static void count_threads(struct heap *heap, const struct ep_record *record)
{
	struct ep_comm_record comm;
	struct ep_task_record task;
	if (record->type == PERF_RECORD_LOST) {
		ep_map_free(&heap->threads);
	} else if (record->type == PERF_RECORD_COMM && ep_parse_comm(record, &comm) && comm.exec) {
		uint64_t *count = ep_map_at(&heap->threads, comm.pid);
		*count = EP_MAX(*count, 2);
	} else if (record->type == PERF_RECORD_FORK && ep_parse_task(record, &task)) {
		if (task.pid == task.tid)
			*ep_map_at(&heap->threads, task.pid) = 2;
		else if (ep_map_get(&heap->threads, task.pid))
			++*ep_map_at(&heap->threads, task.pid);
	}
}

static void end_thread(struct heap *heap, uint32_t pid)
{
	if (ep_map_get(&heap->threads, pid) < 2 || --*ep_map_at(&heap->threads, pid) > 1)
		return;
	if (!ep_map_get(&heap->processes, pid))
		ep_map_remove(&heap->threads, pid);
	end_process(heap, pid);
}

static void begin_program(struct heap *heap, struct process *process)
{
	if (process->blocks.used || process->extents.count)
		pass_record(heap, (struct ep_heap_record){ EP_HEAP_RECORD_EXEC, process->pid });
	drop_blocks(heap, process);
	process->began = heap->time;
}

/* A stack ends in the function that asked for the memory. */
static uint32_t without_allocator(const struct ep_catalog *catalog, uint32_t node)
{
	for (uint32_t parent; !ep_node_is_root(parent = catalog->nodes.items[node].parent);
	     node = parent) {
		const struct ep_frame *frame = ep_node_frame(catalog, node);
		const char *name =
			ep_catalog_string(catalog, ep_frame_function(catalog, frame)->name);
		if (!ep_ends_with(ep_catalog_string(catalog, ep_frame_object(catalog, frame)->name),
				  "libevprof-heap.so") &&
		    !ep_starts_with(name, "operator new"))
			break;
	}
	return node;
}

/* Returns whether the sample goes on. */
static bool add_block(struct heap *heap, struct ep_sample *sample)
{
	struct process *process = process_for(heap, sample->pid);
	uint64_t address = sample->addr & ~EP_HEAP_IS_MAPPING, size = sample->weight;
	bool is_mapping = sample->addr & EP_HEAP_IS_MAPPING;
	if (is_mapping && (!size || address + size < address))
		return false;
	sample->stack = without_allocator(heap->catalog, sample->stack);
	sample->ip = ep_node_frame(heap->catalog, sample->stack)->address;
	sample->addr = ++heap->numbers;
	struct block *block = ep_new(struct block);
	*block = (struct block){ sample->addr,
				 size,
				 size ? (double)sample->period / (double)size : 1,
				 sample->tid,
				 sample->comm,
				 sample->stack,
				 .prev = heap->all.prev,
				 .next = &heap->all,
				 .pid = sample->pid };
	block->prev->next = heap->all.prev = block;
	if (is_mapping)
		insert_extent(process, unmap(heap, process, address, address + size),
			      (struct extent){ address, address + size, block });
	else
		place_block(heap, process, address, block);
	if (sample->time < heap->counts_from && size)
		pass_change(heap, block, true);
	return sample->time >= heap->counts_from;
}

/* Returns whether the record goes on. */
static bool apply(struct heap *heap, const struct ep_heap_record *record)
{
	if (record->kind == EP_HEAP_RECORD_LOSS) {
		ep_map_for(struct process, process, &heap->processes)
			drop_blocks(heap, process);
		return true;
	}
	if (record->kind == EP_HEAP_RECORD_EXIT && record->first) {
		end_thread(heap, record->pid);
		return false;
	}
	/* A resident size may have been read just as the process ended. */
	if (record->kind == EP_HEAP_RECORD_EXIT || (record->kind == EP_HEAP_RECORD_RESIDENT &&
						    ep_map_get(&heap->threads, record->pid) == 1)) {
		ep_map_remove(&heap->threads, record->pid);
		end_process(heap, record->pid);
		return false;
	}
	struct process *process = process_for(heap, record->pid);
	struct block *moved;
	switch (record->kind) {
	case EP_HEAP_RECORD_HELLO:
		begin_program(heap, process);
		return false;
	case EP_HEAP_RECORD_FREE:
		free_block(heap, process, record->first);
		return false;
	case EP_HEAP_RECORD_UNMAP:
		unmap(heap, process, record->first,
		      ep_add_saturating(record->first, record->second));
		return false;
	case EP_HEAP_RECORD_MOVE:
		if ((moved = take_block(process, record->first)))
			place_block(heap, process, record->second, moved);
		return false;
	case EP_HEAP_RECORD_RESIDENT:
		process->resident = record->first;
		process->anonymous = record->second;
		return true;
	default:
		return true;
	}
}

static bool add_record(struct heap *heap, const struct ep_record *record)
{
	uint64_t time = ep_record_time(heap->stage.context->evlist, record);
	struct ep_heap_record change;
	if (record->type == EP_RECORD_HEAP && ep_parse_heap(record, &change)) {
		heap->time = EP_MAX(heap->time, time);
		return apply(heap, &change);
	}
	count_threads(heap, record);
	/* A new program may not have the library, and a new process may have an old number. */
	struct ep_comm_record comm = { 0 };
	struct ep_task_record task = { 0 };
	if (!(record->type == PERF_RECORD_COMM && ep_parse_comm(record, &comm) && comm.exec) &&
	    !(record->type == PERF_RECORD_FORK && ep_parse_task(record, &task) &&
	      task.pid != task.parent_pid))
		return true;
	struct process *process = ep_map_get_pointer(&heap->processes, comm.pid ?: task.pid);
	if (!process || time <= process->began)
		return true;
	heap->time = EP_MAX(heap->time, time);
	if (comm.exec)
		begin_program(heap, process);
	else if (time > process->began + EP_NS_PER_SECOND)
		end_process(heap, task.pid);
	return true;
}

/* Moves the live blocks' stacks to `to`, from either catalog. */
static void move_stacks(struct heap *heap, struct ep_catalog *to)
{
	struct ep_stack_copier copiers[] = { { heap->catalog, to }, { &heap->kept, to } };
	for (struct block *block = heap->all.next; block != &heap->all; block = block->next) {
		struct ep_stack_copier *copier = &copiers[block->is_kept];
		block->stack = ep_copy_stack(copier, block->stack);
		block->comm = ep_pool_add_string(&to->strings,
						 ep_catalog_string(copier->from, block->comm));
		block->is_kept = to != heap->catalog;
	}
	ep_stack_copier_free(&copiers[0]);
	ep_stack_copier_free(&copiers[1]);
	ep_catalog_free(&heap->kept);
}

static void keep_stacks(struct heap *heap)
{
	struct ep_catalog kept;
	ep_catalog_init(&kept);
	move_stacks(heap, &kept);
	heap->kept = kept;
}

/* Each file can be read by itself, so it begins with all that is live. */
static void restate(struct heap *heap, uint64_t time)
{
	heap->time = EP_MAX(heap->time, time);
	move_stacks(heap, heap->catalog);
	pass_record(heap, (struct ep_heap_record){ EP_HEAP_RECORD_RESTATE });
	ep_map_for(struct process, process, &heap->processes)
		pass_record(heap, (struct ep_heap_record){ EP_HEAP_RECORD_RESIDENT, process->pid,
							   process->resident, process->anonymous });
	for (struct block *block = heap->all.next; block != &heap->all; block = block->next)
		if (block->size)
			pass_change(heap, block, true);
}

static void destroy(struct ep_stage *stage)
{
	struct heap *heap = (struct heap *)stage;
	ep_map_for(struct process, process, &heap->processes) {
		drop_blocks(heap, process);
		free(process);
	}
	ep_map_free(&heap->processes);
	ep_map_free(&heap->threads);
	ep_catalog_free(&heap->kept);
}

static void take(struct ep_stage *stage, struct ep_stage_message *message)
{
	struct heap *heap = (struct heap *)stage;
	struct ep_sample *sample = message->sample;
	if (message->kind == EP_STAGE_SAMPLE && sample->evsel == heap->allocated) {
		heap->time = EP_MAX(heap->time, sample->time);
		if (!add_block(heap, sample))
			return;
	}
	if (message->kind == EP_STAGE_RECORD && !add_record(heap, &message->record))
		return;
	if (message->kind == EP_STAGE_BEGIN_SAMPLING)
		heap->counts_from = message->time;
	if (message->kind == EP_STAGE_NAME_FRAMES && stage->context->options->files.switches)
		keep_stacks(heap);
	if (message->kind == EP_STAGE_END_RUN) {
		destroy(stage);
		heap->counts_from = UINT64_MAX;
	}
	ep_stage_pass(stage, message);
	if (message->kind == EP_STAGE_FILE_BEGUN)
		restate(heap, message->time);
}

struct ep_stage *ep_heap_stage_new(const struct ep_store_context *context,
				   struct ep_catalog *catalog)
{
	if (!context->sampling->heap.is_wanted)
		return NULL;
	struct heap *heap = ep_new(struct heap);
	*heap = (struct heap){ { take, destroy, context },
			       catalog,
			       ep_evlist_find_blocks(context->evlist, EP_BLOCKS_ALLOCATED),
			       ep_evlist_find_blocks(context->evlist, EP_BLOCKS_LIVE),
			       .all = { .prev = &heap->all, .next = &heap->all },
			       .counts_from = UINT64_MAX };
	return &heap->stage;
}
