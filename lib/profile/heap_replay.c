#include "lib/profile/heap_replay.h"

#define MADE_FIELDS                                                                         \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | \
	 PERF_SAMPLE_WEIGHT | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_IP)

struct block {
	uint64_t number, size;
	int64_t bytes;
	uint64_t born;	 /* 0 if that was before this file. */
	uint64_t serial; /* Counts the blocks as they are read. */
	uint64_t ip;
	uint32_t tid, comm, stack;
};

typedef EP_VEC(struct block) block_vec;

struct process {
	uint32_t pid;
	block_vec live;
	struct ep_map places; /* 1 + the index in `live`, by number. */
	struct ep_heap_level level;
	uint64_t since; /* When the level last changed. */
	/* What was live at the peak is the live blocks up to that serial, and those gone since. */
	double peak;
	uint64_t peak_serial, peak_time;
	block_vec gone_since_peak;
};

/* Blocks that wait to be given out, each as a sample. */
struct batch {
	const struct ep_evsel *evsel;
	uint32_t pid, run;
	uint64_t time;
	int sign; /* Of a change; otherwise 0. */
	bool is_free;
	size_t end; /* In `pending`. */
};

struct queue {
	EP_VEC(struct batch) batches;
	block_vec pending;
};

struct ep_heap_replay {
	const struct ep_recording *recording;
	const struct ep_evsel *peak, *live;
	bool tells_changes;
	struct ep_map processes; /* By pid. */
	uint32_t run;
	uint64_t serials, time;
	uint64_t end; /* Of the run's last window. Later changes are not followed. */
	struct queue ready;
	size_t next_batch, next_block;
	/* What ended processes left. It counts only if the windows reach the end of the run. */
	struct queue left_behind;
	struct ep_sample sample;
	struct ep_block_change change;
	struct ep_event_totals added[2]; /* To the peak's totals, and the live ones. */
};

static void begin_run(struct ep_heap_replay *r, uint32_t run)
{
	const ep_windows *windows = &r->recording->windows;
	r->run = run;
	r->time = 0;
	r->end = windows->count ? 0 : UINT64_MAX;
	ep_vec_for(window, windows)
		if (ep_window_has_run(window, run))
			r->end = EP_MAX(r->end, window->last);
}

struct ep_heap_replay *ep_heap_replay_new(const struct ep_recording *recording, bool tells_changes)
{
	const struct ep_evsel *peak = ep_evlist_find_blocks(&recording->evlist, EP_BLOCKS_AT_PEAK),
			      *live = ep_evlist_find_blocks(&recording->evlist, EP_BLOCKS_LIVE);
	if (!peak || !live)
		return NULL;
	struct ep_heap_replay *r = ep_new(struct ep_heap_replay);
	*r = (struct ep_heap_replay){ recording, peak, live, tells_changes };
	begin_run(r, 0);
	return r;
}

/* The first moment from `time` on that lies in a window; UINT64_MAX if there is none. Nothing is
 * known of a window that begins after the recording. */
static uint64_t next_chosen(const struct ep_heap_replay *r, uint64_t time)
{
	uint64_t next = r->recording->windows.count ? UINT64_MAX : time;
	uint64_t known = EP_MAX(r->time, EP_MAX(r->recording->last_time, r->recording->end_time));
	ep_vec_for(window, &r->recording->windows)
		if (ep_window_has_run(window, r->run) && time <= window->last &&
		    window->first <= known)
			next = EP_MIN(next, EP_MAX(time, window->first));
	return next;
}

/* Makes a batch of the blocks that were pushed since the last one. */
static void end_batch(struct ep_heap_replay *r, struct queue *queue, struct batch batch)
{
	batch.run = r->run;
	batch.end = queue->pending.count;
	ep_vec_push(&queue->batches, batch);
}

static void tell_change(struct ep_heap_replay *r, const struct process *p, struct block block,
			int sign, bool is_free)
{
	if (!r->tells_changes || next_chosen(r, r->time) == UINT64_MAX)
		return;
	ep_vec_push(&r->ready.pending, block);
	end_batch(r, &r->ready,
		  (struct batch){ r->live, p->pid, .time = next_chosen(r, r->time), sign,
				  is_free && next_chosen(r, r->time) == r->time });
}

/* Call it before the level changes. */
static void consider_peak(struct ep_heap_replay *r, struct process *p, uint64_t until)
{
	uint64_t moment = next_chosen(r, p->since);
	double height = ep_heap_level_at_least(p->level);
	if (moment <= until && moment != UINT64_MAX && p->live.count &&
	    (!p->peak_serial || height > p->peak)) {
		p->peak = height;
		p->peak_serial = r->serials;
		p->peak_time = moment;
		p->gone_since_peak.count = 0;
	}
	p->since = r->time;
}

static void add_block(struct ep_heap_replay *r, struct process *p, struct block block)
{
	block.serial = ++r->serials;
	ep_vec_push(&p->live, block);
	*ep_map_at(&p->places, block.number) = p->live.count;
	ep_heap_level_add(&p->level, block.bytes, block.size);
	tell_change(r, p, block, 1, false);
}

static struct block remove_block(struct ep_heap_replay *r, struct process *p, size_t index,
				 bool is_free)
{
	struct block block = p->live.items[index], last = p->live.items[--p->live.count];
	p->live.items[index] = last;
	*ep_map_at(&p->places, last.number) = index + 1;
	ep_map_remove(&p->places, block.number);
	ep_heap_level_add(&p->level, -block.bytes, block.size);
	if (block.serial <= p->peak_serial)
		ep_vec_push(&p->gone_since_peak, block);
	tell_change(r, p, block, -1, is_free);
	return block;
}

static void remove_all(struct ep_heap_replay *r, struct process *p)
{
	consider_peak(r, p, r->time);
	while (p->live.count)
		remove_block(r, p, p->live.count - 1, false);
	p->level = (struct ep_heap_level){ 0 };
}

static void free_process(struct process *p)
{
	ep_vec_free(&p->live);
	ep_vec_free(&p->gone_since_peak);
	ep_map_free(&p->places);
	free(p);
}

static void give_live(struct ep_heap_replay *r, const struct process *p, struct queue *queue,
		      uint64_t time)
{
	if (time == UINT64_MAX)
		return;
	ep_vec_for(block, &p->live)
		ep_vec_push(&queue->pending, *block);
	end_batch(r, queue, (struct batch){ r->live, p->pid, .time = time });
}

static void give_peak(struct ep_heap_replay *r, struct process *p)
{
	ep_vec_for(block, &p->gone_since_peak)
		ep_vec_push(&r->ready.pending, *block);
	ep_vec_for(block, &p->live)
		if (block->serial <= p->peak_serial)
			ep_vec_push(&r->ready.pending, *block);
	end_batch(r, &r->ready, (struct batch){ r->peak, p->pid, .time = p->peak_time });
	free_process(p);
}

static void end_process(struct ep_heap_replay *r, struct process *p)
{
	ep_map_remove(&r->processes, p->pid);
	if (next_chosen(r, r->time) == r->time)
		give_live(r, p, r->recording->windows.count ? &r->left_behind : &r->ready, r->time);
	remove_all(r, p);
	give_peak(r, p);
}

static void end_run(struct ep_heap_replay *r)
{
	uint64_t until = EP_MIN(r->end, EP_MAX(r->time, r->recording->last_time));
	uint64_t moment = r->recording->runs.count > 1 ? EP_MIN(r->end, r->time) : until;
	moment = next_chosen(r, moment);
	ep_map_for(struct process, p, &r->processes) {
		consider_peak(r, p, r->end);
		give_live(r, p, &r->ready, moment);
		give_peak(r, p);
	}
	ep_map_free(&r->processes);
	size_t next = 0;
	ep_vec_for(batch, &r->left_behind.batches) {
		for (; r->time <= r->end && next < batch->end; next++)
			ep_vec_push(&r->ready.pending, r->left_behind.pending.items[next]);
		end_batch(r, &r->ready, *batch);
	}
	r->left_behind.batches.count = r->left_behind.pending.count = 0;
}

/* False if the change comes too late to matter. */
static bool advance(struct ep_heap_replay *r, uint32_t run, uint64_t time)
{
	if (run != r->run) {
		end_run(r);
		begin_run(r, run);
	}
	r->time = EP_MAX(r->time, time);
	return r->time <= r->end;
}

static void take_change(struct ep_heap_replay *r, const struct ep_sample *sample, bool is_birth)
{
	uint64_t *slot = ep_map_at(&r->processes, sample->pid);
	if (!*slot)
		*slot = (uintptr_t)ep_memdup(&(struct process){ sample->pid },
					     sizeof(struct process));
	struct process *p = (struct process *)(uintptr_t)*slot;
	struct block block = { sample->addr,	 .born = is_birth ? r->time : 0,
			       .ip = sample->ip, sample->tid,
			       sample->comm,	 sample->stack };
	uint64_t place = ep_map_get(&p->places, sample->addr);
	if (!place && !is_birth && (!sample->weight || sample->stack == EP_DAMAGED_NODE))
		return;
	consider_peak(r, p, r->time);
	if (place)
		block = remove_block(r, p, place - 1, !sample->weight);
	block.size = sample->weight;
	block.bytes = EP_MAX(sample->period, 0);
	if (block.size || is_birth)
		add_block(r, p, block);
}

const struct ep_sample *ep_heap_replay_sample(struct ep_heap_replay *r,
					      const struct ep_sample *sample)
{
	enum ep_blocks blocks = ep_evsel_blocks(sample->evsel);
	if (!blocks || !(sample->fields & PERF_SAMPLE_ADDR))
		return sample;
	bool is_birth = blocks == EP_BLOCKS_ALLOCATED;
	if (advance(r, sample->run, sample->time))
		take_change(r, sample, is_birth);
	if (!is_birth) {
		r->added[1].period = ep_add_signed(r->added[1].period, -EP_MAX(sample->period, 0));
		return NULL;
	}
	r->sample = *sample;
	r->sample.fields &= ~(uint64_t)PERF_SAMPLE_ADDR;
	r->sample.addr = 0;
	return &r->sample;
}

void ep_heap_replay_record(struct ep_heap_replay *r, const struct ep_heap_record *record,
			   uint32_t run, uint64_t time)
{
	if (record->kind == EP_HEAP_RECORD_UNSEEN || !advance(r, run, time))
		return;
	struct process *p = ep_map_get_pointer(&r->processes, record->pid);
	if (p && record->kind == EP_HEAP_RECORD_EXIT)
		end_process(r, p);
	else if (p && record->kind == EP_HEAP_RECORD_EXEC)
		remove_all(r, p);
	else if (record->kind == EP_HEAP_RECORD_LOSS || record->kind == EP_HEAP_RECORD_RESTATE)
		ep_map_for(struct process, each, &r->processes)
			remove_all(r, each);
}

void ep_heap_replay_end(struct ep_heap_replay *r)
{
	end_run(r);
}

const struct ep_sample *ep_heap_replay_next(struct ep_heap_replay *r)
{
	struct queue *ready = &r->ready;
	if (r->next_block == ready->pending.count) {
		r->next_batch = r->next_block = ready->batches.count = ready->pending.count = 0;
		return NULL;
	}
	while (r->next_block == ready->batches.items[r->next_batch].end)
		r->next_batch++;
	const struct batch *batch = &ready->batches.items[r->next_batch];
	const struct block *block = &ready->pending.items[r->next_block++];
	const struct ep_evsel *evsel = batch->evsel;
	r->change = (struct ep_block_change){ batch->is_free && block->born,
					      batch->time - block->born };
	r->sample = (struct ep_sample){ .evsel = evsel,
					.fields = MADE_FIELDS,
					.id = evsel->ids.count ? evsel->ids.items[0] : 0,
					.pid = batch->pid,
					.tid = block->tid,
					.misc = PERF_RECORD_MISC_USER,
					.ip = block->ip,
					.time = batch->time,
					.period = batch->sign < 0 ? -block->bytes : block->bytes,
					.is_sum = batch->sign,
					.stack = block->stack,
					.comm = block->comm,
					.run = batch->run,
					.change = batch->sign ? &r->change : NULL,
					.weight = block->size };
	if (!batch->sign)
		ep_totals_add(&r->added[evsel == r->live], &r->sample);
	return &r->sample;
}

void ep_heap_replay_correct_totals(const struct ep_heap_replay *r, struct ep_recording *recording)
{
	for (size_t i = 0; i < EP_ARRAY_LEN(r->added); i++) {
		struct ep_event_totals *totals =
			&recording->totals.items[(i ? r->live : r->peak)->index];
		totals->samples = ep_add_saturating(totals->samples, r->added[i].samples);
		totals->period = ep_add_signed(totals->period, r->added[i].period);
	}
}

void ep_heap_replay_free(struct ep_heap_replay *r)
{
	if (!r)
		return;
	ep_map_for(struct process, p, &r->processes)
		free_process(p);
	ep_map_free(&r->processes);
	struct queue *queues[] = { &r->ready, &r->left_behind };
	for (size_t i = 0; i < EP_ARRAY_LEN(queues); i++) {
		ep_vec_free(&queues[i]->batches);
		ep_vec_free(&queues[i]->pending);
	}
	free(r);
}
