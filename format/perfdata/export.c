#include "format/perfdata/export.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "format/perfdata/export_header.h"
#include "format/perfdata/export_space.h"
#include "lib/base/output.h"

#define BYTES_PER_ROUND (256 * EP_KIB)
#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

struct writer {
	struct ep_export *job;
	const struct ep_recording *recording;
	struct ep_evlist evlist;
	EP_VEC(const struct ep_evsel *) exported; /* By original index; NULL if left out. */
	struct ep_perf_description description;
	struct ep_perf_space space;
	struct ep_map comms; /* By tid: one more than the string that readers know it by. */

	ep_buffer pending;
	struct ep_record_builder records;
	uint64_t written;
	ep_u64_vec chain, branches;
	bool has_negative_values;
};

static void flush(struct writer *w)
{
	if (w->pending.count)
		fwrite(w->pending.items, 1, w->pending.count, w->job->out);
	w->written += w->pending.count;
	w->pending.count = 0;
}

/* The records that follow are of this event, thread and time. */
static void set_trailer(struct writer *w, const struct ep_evsel *evsel, struct ep_trailer trailer)
{
	w->records.attr = &evsel->attr;
	w->records.trailer = trailer;
	w->records.trailer.id = evsel->ids.items[0];
}

static const struct ep_evsel *exported_or_first(const struct writer *w, const struct ep_evsel *from)
{
	const struct ep_evsel *evsel = from ? w->exported.items[from->index] : NULL;
	return evsel ? evsel : w->evlist.evsels.items[0];
}

static uint64_t marker_of(unsigned cpumode)
{
	switch (cpumode) {
	case PERF_RECORD_MISC_KERNEL:
		return PERF_CONTEXT_KERNEL;
	case PERF_RECORD_MISC_HYPERVISOR:
		return PERF_CONTEXT_HV;
	case PERF_RECORD_MISC_GUEST_KERNEL:
		return PERF_CONTEXT_GUEST_KERNEL;
	case PERF_RECORD_MISC_GUEST_USER:
		return PERF_CONTEXT_GUEST_USER;
	default:
		return PERF_CONTEXT_USER;
	}
}

static uint64_t caller_marker(const struct ep_catalog *catalog, const struct ep_frame *frame,
			      uint64_t callee_marker)
{
	enum ep_object_kind kind = ep_frame_object(catalog, frame)->kind;
	if (kind == EP_OBJECT_UNKNOWN)
		return frame->address >> 63 ? callee_marker : (uint64_t)PERF_CONTEXT_USER;
	return ep_object_is_kernel(kind) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
}

/* perf looks up a caller's address as it stands, and other readers the byte before it. After a call
 * that ends its function, the return address would be another function's for perf. */
static bool next_byte_is_in_function(const struct ep_catalog *catalog, const struct ep_frame *frame)
{
	const struct ep_function *function = ep_frame_function(catalog, frame);
	return frame->address + 1 != function->start + function->size;
}

static void build_chain(struct writer *w, const struct ep_sample *sample, uint64_t ip)
{
	const struct ep_catalog *catalog = w->job->catalog;
	uint64_t marker = marker_of(ep_sample_cpumode(sample));
	w->chain.count = 0;
	ep_vec_push(&w->chain, marker);
	ep_vec_push(&w->chain, ip);
	for (uint32_t node = catalog->nodes.items[sample->stack].parent;
	     !ep_node_is_root(node) && w->chain.count < EP_MAX_STACK_DEPTH;
	     node = catalog->nodes.items[node].parent) {
		const struct ep_frame *frame = ep_node_frame(catalog, node);
		if (ep_frame_object(catalog, frame)->kind == EP_OBJECT_INTERPRETED)
			continue;
		uint64_t callee_marker = marker;
		marker = caller_marker(catalog, frame, marker);
		if (marker != callee_marker)
			ep_vec_push(&w->chain, marker);
		/* After a marker stands where the code was interrupted, which is taken as it is. */
		bool follows_call = marker == callee_marker || frame->is_return;
		uint64_t address = ep_perf_space_address(&w->space, frame) +
				   (follows_call && next_byte_is_in_function(catalog, frame));
		ep_vec_push(&w->chain, address < (uint64_t)PERF_CONTEXT_MAX ? address : 0);
	}
}

static void build_branches(struct writer *w, const struct ep_sample *sample)
{
	const struct ep_frame *frames = w->job->catalog->frames.items;
	ep_vec_resize(&w->branches, sample->branches.count);
	for (size_t i = 0; i < sample->branches.count; i++) {
		size_t branch = i / EP_WORDS_PER_BRANCH, word = i % EP_WORDS_PER_BRANCH;
		w->branches.items[i] =
			word < 2 ? ep_perf_space_address(
					   &w->space,
					   &frames[sample->branch_frames[2 * branch + word]])
				 : ep_word(sample->branches, i);
	}
}

static struct ep_words words_of(const ep_u64_vec *words)
{
	return (struct ep_words){ (const uint8_t *)words->items, words->count };
}

static void name_thread(struct writer *w, const struct ep_sample *sample)
{
	uint64_t *known = ep_map_at(&w->comms, sample->tid);
	if (*known == sample->comm + UINT64_C(1))
		return;
	*known = sample->comm + UINT64_C(1);
	ep_build_comm(&w->records,
		      &(struct ep_comm_record){ sample->pid, sample->tid,
						ep_catalog_string(w->job->catalog, sample->comm) });
}

/* A group member's sample has its leader's fields, whatever the member's own attr says. */
static void drop_unless_laid_out(struct ep_registers *regs, uint64_t mask)
{
	if (regs->values.count != (size_t)__builtin_popcountll(mask))
		*regs = (struct ep_registers){ 0 };
}

static void put_sample(struct writer *w, const struct ep_sample *original)
{
	const struct ep_evsel *evsel = w->exported.items[original->evsel->index];
	if (!evsel)
		return;
	w->has_negative_values |= original->period < 0;
	struct ep_sample sample = *original;
	set_trailer(w, evsel,
		    (struct ep_trailer){ .time = sample.time,
					 .pid = sample.pid,
					 .tid = sample.tid,
					 .cpu = sample.cpu });
	name_thread(w, &sample);
	sample.id = evsel->ids.items[0];
	const struct ep_catalog *catalog = w->job->catalog;
	/* perf.data holds addresses, which an interpreter's frames do not have. */
	if (ep_frame_object(catalog, ep_node_frame(catalog, sample.stack))->kind ==
	    EP_OBJECT_INTERPRETED)
		sample.stack = catalog->nodes.items[sample.stack].parent;
	if (!ep_node_is_root(sample.stack))
		sample.ip = ep_perf_space_address(&w->space,
						  ep_node_frame(w->job->catalog, sample.stack));
	if (evsel->attr.sample_type & PERF_SAMPLE_CALLCHAIN) {
		build_chain(w, &sample, sample.ip);
		sample.callchain = words_of(&w->chain);
	}
	if (evsel->attr.sample_type & PERF_SAMPLE_BRANCH_STACK) {
		build_branches(w, &sample);
		sample.branches = words_of(&w->branches);
	}
	drop_unless_laid_out(&sample.user_regs, evsel->attr.sample_regs_user);
	drop_unless_laid_out(&sample.intr_regs, evsel->attr.sample_regs_intr);
	/* A record holds 64 KiB, so the deepest stacks lose outer frames. */
	while (!ep_build_sample(&w->pending, &evsel->attr, &sample) && sample.callchain.count)
		sample.callchain.count -= (sample.callchain.count + 63) / 64;

	struct ep_perf_description *d = &w->description;
	d->first_time = d->first_time ? EP_MIN(d->first_time, sample.time) : sample.time;
	d->last_time = EP_MAX(d->last_time, sample.time);
}

/* With the exported events' trailer in place of its own. */
static void copy_record(struct writer *w, const struct ep_record *record)
{
	const struct ep_evsel *evsel = ep_record_evsel(&w->recording->evlist, record);
	uint64_t fields = evsel && evsel->attr.sample_id_all ? evsel->attr.sample_type : 0;
	size_t trailer_size = 8 * (size_t)__builtin_popcountll(fields & TRAILER_FIELDS);
	struct ep_cursor body = ep_record_body(record);
	if (!evsel || trailer_size > body.left)
		return;
	size_t start = ep_build_begin(&w->records, record->type, record->misc);
	ep_buffer_put(&w->pending, body.pos, body.left - trailer_size);
	ep_build_end(&w->records, start);
}

static void put_mapping(struct writer *w, const struct ep_record *record)
{
	struct ep_mmap_record mapping;
	if (!ep_parse_mmap(record, &mapping))
		return;
	if (mapping.kernel || !mapping.executable)
		copy_record(w, record);
	else
		ep_perf_space_note_mapping(&w->space, &mapping);
}

static void put_comm(struct writer *w, const struct ep_record *record)
{
	struct ep_comm_record comm;
	if (!ep_parse_comm(record, &comm))
		return;
	ep_build_comm(&w->records, &comm);
	*ep_map_at(&w->comms, comm.tid) =
		ep_pool_add_string(&w->job->catalog->strings, comm.name) + UINT64_C(1);
	if (comm.exec)
		ep_perf_space_reset_process(&w->space, comm.pid);
}

static void put_task(struct writer *w, const struct ep_record *record)
{
	struct ep_task_record task;
	if (!ep_parse_task(record, &task))
		return;
	ep_build_task(&w->records, record->type, record->misc, &task);
	ep_map_remove(&w->comms, task.tid);
	if (task.pid == task.tid)
		ep_perf_space_reset_process(&w->space, task.pid);
}

static void put_throttle(struct writer *w, const struct ep_record *record)
{
	struct ep_cursor c = ep_record_body(record);
	uint64_t time = ep_cursor_u64(&c);
	const struct ep_evsel *from = ep_evlist_find(&w->recording->evlist, ep_cursor_u64(&c));
	if (!from || !w->exported.items[from->index])
		return;
	size_t start = ep_build_begin(&w->records, record->type, record->misc);
	ep_buffer_u64(&w->pending, time);
	for (int id_and_stream = 0; id_and_stream < 2; id_and_stream++)
		ep_buffer_u64(&w->pending, w->exported.items[from->index]->ids.items[0]);
	ep_build_end(&w->records, start);
}

static void put_thread_record(struct writer *w, const struct ep_record *record)
{
	switch (record->type) {
	case PERF_RECORD_COMM:
		put_comm(w, record);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		put_task(w, record);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		put_throttle(w, record);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
	case PERF_RECORD_NAMESPACES:
		copy_record(w, record);
		break;
	default: /* Losses are stated at the end. perf stops at a type that it does not know. */
		break;
	}
}

static void put_record(struct writer *w, const struct ep_record *record)
{
	const struct ep_evlist *original = &w->recording->evlist;
	set_trailer(w, exported_or_first(w, ep_record_evsel(original, record)),
		    ep_record_trailer(original, record));
	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
		put_mapping(w, record);
	else if (record->type == PERF_RECORD_KSYMBOL || record->type == PERF_RECORD_CGROUP)
		copy_record(w, record);
	else
		put_thread_record(w, record);
}

static void put_losses(struct writer *w)
{
	for (size_t i = 0; i < w->exported.count; i++) {
		uint64_t lost = w->recording->totals.items[i].lost;
		if (!lost || !w->exported.items[i])
			continue;
		set_trailer(w, w->exported.items[i], (struct ep_trailer){ 0 });
		size_t start = ep_build_begin(&w->records, PERF_RECORD_LOST_SAMPLES, 0);
		ep_buffer_u64(&w->pending, lost);
		ep_build_end(&w->records, start);
	}
}

static int put_items(struct writer *w, struct ep_error *err)
{
	const struct ep_export *job = w->job;
	struct ep_item item;
	int got;
	while ((got = ep_reader_next(job->reader, &item, err)) > 0) {
		if (item.kind == EP_ITEM_SAMPLE)
			put_sample(w, item.sample);
		else if (item.kind == EP_ITEM_RECORD)
			put_record(w, &item.record);
		if (w->pending.count >= BYTES_PER_ROUND) {
			ep_build_round(&w->pending);
			flush(w);
		}
	}
	put_losses(w);
	ep_build_round(&w->pending);
	flush(w);
	return got;
}

static int write_pipe(struct writer *w, struct ep_error *err)
{
	w->space.build_ids = &w->pending;
	ep_perf_put_pipe_start(&w->pending, &w->description);
	return put_items(w, err);
}

static int write_file(struct writer *w, struct ep_error *err)
{
	w->space.build_ids = &w->description.build_ids;
	ep_perf_put_file_start(&w->pending, &w->description, 0);
	uint64_t data_offset = w->pending.count;
	if (put_items(w, err) < 0)
		return -1;
	uint64_t data_size = w->written - data_offset;
	ep_perf_put_file_end(&w->pending, &w->description, w->written);
	flush(w);
	if (fseeko(w->job->out, 0, SEEK_SET) < 0)
		return ep_fail_write(err, w->job->out_name);
	ep_perf_put_file_start(&w->pending, &w->description, data_size);
	flush(w);
	return 0;
}

/* The file layout's header is written last, at offset 0. */
static bool can_seek_back(FILE *out)
{
	struct stat status;
	return fstat(fileno(out), &status) == 0 && S_ISREG(status.st_mode) && ftello(out) == 0 &&
	       !(fcntl(fileno(out), F_GETFL) & O_APPEND);
}

/* The program in which the most addresses were sampled; NULL if none is known yet. */
static const struct ep_object *main_program(const struct ep_catalog *catalog)
{
	EP_AUTO_FREE uint32_t *frames = ep_alloc_zeroed(catalog->objects.count, sizeof(*frames));
	ep_vec_for(frame, &catalog->frames)
		frames[ep_frame_function(catalog, frame)->object] += !frame->is_return;
	const struct ep_object *objects = catalog->objects.items, *best = NULL;
	ep_vec_for(object, &catalog->objects)
		if (ep_object_is_program(catalog, object) &&
		    (!best || frames[object - objects] > frames[best - objects]))
			best = object;
	return best;
}

/* perf2bolt reads the text of `perf script`, and gives up at the first callchain in it. No file can
 * make perf print those for other readers and not for that one. */
static bool keeps_callchains(const struct ep_export *job)
{
	if (job->callchains != EP_CALLCHAINS_AUTO)
		return job->callchains == EP_CALLCHAINS_YES;
	const struct ep_object *program = main_program(job->catalog);
	if (!program || !(program->flags & EP_OBJECT_KEEPS_RELOCATIONS))
		return true;
	ep_note(job->notes,
		"%s was linked for BOLT, which cannot read stacks, so they are left out; "
		"--callchains yes keeps them",
		ep_catalog_string(job->catalog, program->name));
	return false;
}

static void choose_events(struct writer *w)
{
	uint64_t dropped = keeps_callchains(w->job) ? 0 : PERF_SAMPLE_CALLCHAIN;
	const struct ep_evlist *original = &w->recording->evlist;
	ep_vec_resize(&w->exported, original->evsels.count);
	for (uint32_t i = 0; i < original->evsels.count; i++) {
		if (!ep_export_wants(w->job, i))
			continue;
		struct ep_evsel *evsel = ep_perf_export_event(original, i, &w->evlist);
		evsel->attr.sample_type &= ~dropped;
		if (evsel->has_measure)
			ep_note(w->job->notes, "perf.data keeps the periods of imported stacks, "
					       "but not their units or their numbers of samples");
		const struct ep_evsel *leader =
			w->exported.items[original->evsels.items[i]->leader];
		if (leader)
			evsel->leader = leader->index;
		w->exported.items[i] = evsel;
	}
}

int ep_export_perfdata(struct ep_export *job, struct ep_error *err)
{
	struct writer w = { job, ep_reader_recording(job->reader) };
	choose_events(&w);
	w.description = (struct ep_perf_description){ &w.recording->header, &w.evlist };
	w.records.out = &w.pending;
	w.space = (struct ep_perf_space){ job->catalog, &w.records };
	int result = ep_evlist_finish(&w.evlist, err);
	if (result == 0)
		result = can_seek_back(job->out) ? write_file(&w, err) : write_pipe(&w, err);
	if (result == 0 && w.has_negative_values)
		result = ep_fail(err, EP_ERR_UNSUPPORTED, 0,
				 "choose another event with --event, or convert to .evp or pprof",
				 "perf.data cannot hold negative values");

	ep_perf_space_free(&w.space);
	ep_evlist_free(&w.evlist);
	ep_vec_free(&w.exported);
	ep_buffer_free(&w.description.build_ids);
	ep_map_free(&w.comms);
	ep_buffer_free(&w.pending);
	ep_vec_free(&w.chain);
	ep_vec_free(&w.branches);
	return result;
}
