/* The input is what a program writes to the memory that it shares with the recorder: runs of a
 * lane, a u16 size and that many bytes. A lane of 0x80 or more writes over the header instead. The
 * records go through the store's stages, and what those let through is replayed. */
#include "lib/profile/heap_replay.h"
#include "record/source/heap/reader.h"
#include "record/store/stages/stages.h"
#include "tests/fuzz/fuzz.h"

#define NOW 1000000000

struct sink {
	struct ep_stage stage;
	struct ep_heap_replay *replay;
};

static void take(struct ep_stage *stage, struct ep_stage_message *message)
{
	struct ep_heap_replay *replay = ((struct sink *)stage)->replay;
	struct ep_heap_record record;
	if (message->kind == EP_STAGE_SAMPLE)
		ep_heap_replay_sample(replay, message->sample);
	if (message->kind == EP_STAGE_RECORD && message->record.type == EP_RECORD_HEAP) {
		ep_fuzz_require(ep_parse_heap(&message->record, &record) &&
				record.kind <= EP_HEAP_RECORD_UNSEEN);
		ep_heap_replay_record(replay, &record, 0, 0);
	}
	if (message->kind == EP_STAGE_END_RUN)
		ep_heap_replay_end(replay);
	for (const struct ep_sample *made; (made = ep_heap_replay_next(replay));)
		ep_fuzz_require(made->change || made->period >= 0);
}

static void add_events(struct ep_evlist *evlist)
{
	for (enum ep_blocks blocks = EP_BLOCKS_ALLOCATED; blocks <= EP_BLOCKS_LIVE; blocks++) {
		struct ep_evsel *evsel = ep_evlist_add(evlist, "heap");
		evsel->attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
					  PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
					  PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT |
					  PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		evsel->attr.sample_regs_user = EP_HEAP_REGISTER_MASK;
		evsel->attr.sample_id_all = 1;
		evsel->flags = EP_EVSEL_INTERP_FRAMES;
		ep_evsel_set_measure(evsel, (struct ep_measure){ EP_UNIT_BYTES, .blocks = blocks });
		ep_evlist_add_id(evlist, evsel, blocks);
	}
	ep_fuzz_require(ep_evlist_finish(evlist, &(struct ep_error){ 0 }) == 0);
}

static void write_run(struct ep_heap_shared *shared, uint8_t lane, struct ep_bytes bytes)
{
	if (lane >= 0x80) {
		size_t end = offsetof(struct ep_heap_shared, bytes),
		       at = (lane - 0x80u) * end / 0x80;
		memcpy((uint8_t *)shared + at, bytes.data, EP_MIN(bytes.size, end - at));
		return;
	}
	lane %= EP_HEAP_LANES;
	for (size_t i = 0; i < bytes.size; i++)
		shared->bytes[lane][shared->lanes[lane].head++ % EP_HEAP_LANE_SIZE] = bytes.data[i];
}

static void read_all(struct ep_heap_reader *reader, struct ep_cursor input)
{
	struct ep_heap_shared *shared = reader->shared;
	memset(shared, 0, offsetof(struct ep_heap_shared, bytes));
	shared->sequence = 1000;
	for (size_t lane = 0; lane < EP_HEAP_LANES; lane++) /* So that messages wrap. */
		shared->lanes[lane].head = reader->tails[lane] = EP_HEAP_LANE_SIZE - 40 * lane;
	while (input.left) {
		uint8_t lane = ep_cursor_u8(&input);
		struct ep_bytes bytes = ep_cursor_bytes(&input, ep_cursor_u16(&input));
		if (bytes.size)
			write_run(shared, lane, bytes);
		else
			ep_heap_reader_drain(reader, NOW);
	}
	ep_heap_reader_drain(reader, NOW);
}

static void store(const ep_buffer *records, struct ep_recording *recording)
{
	const struct ep_store_context context = {
		&(struct ep_store_options){ .files.switches = true },
		&(struct ep_sampling_options){ .heap.is_wanted = true }, &(struct ep_target){ 0 },
		&recording->evlist
	};
	EP_CLEANUP(ep_catalog_free) struct ep_catalog catalog;
	ep_catalog_init(&catalog);
	struct ep_dsos *dsos = ep_dsos_new(&(struct ep_dsos_options){
		.paths = &(struct ep_symbol_paths){ .symfs = EP_FUZZ_SYMFS } });
	struct ep_resolver *resolver = ep_resolver_new(
		&(struct ep_resolver_options){ &recording->evlist, &catalog, dsos });
	struct sink sink = { { take }, ep_heap_replay_new(recording, true) };
	struct ep_stage head = { .next = ep_resolve_stage_new(&context, resolver) };
	struct ep_stage *heap = head.next->next = ep_heap_stage_new(&context, &catalog);
	heap->next = &sink.stage;

	ep_stage_pass(&head, &(struct ep_stage_message){ EP_STAGE_BEGIN_SAMPLING });
	struct ep_cursor c = ep_cursor_over(records->items, records->count);
	uint64_t last = 0;
	for (struct ep_record record; ep_record_next(&c, &record);) {
		uint64_t time = ep_record_time(&recording->evlist, &record);
		ep_fuzz_require(time > last);
		last = time;
		ep_stage_pass(&head,
			      &(struct ep_stage_message){ EP_STAGE_RECORD, .record = record });
	}
	ep_fuzz_require(!c.overrun && !ep_resolver_rejected(resolver));
	ep_stage_pass(head.next, &(struct ep_stage_message){ EP_STAGE_NAME_FRAMES });
	ep_stage_pass(&head, &(struct ep_stage_message){ EP_STAGE_FILE_BEGUN });
	ep_stage_pass(&head, &(struct ep_stage_message){ EP_STAGE_END_RUN });

	heap->next = NULL;
	ep_stages_free(head.next);
	ep_heap_replay_free(sink.replay);
	ep_resolver_free(resolver);
	ep_dsos_free(dsos);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct ep_heap_shared shared;
	EP_CLEANUP(ep_recording_free) struct ep_recording recording = { 0 };
	add_events(&recording.evlist);
	EP_CLEANUP(ep_heap_reader_free)
	struct ep_heap_reader reader = { &shared, &recording.evlist,
					 recording.evlist.evsels.items[0] };
	read_all(&reader, ep_cursor_over(data, size));
	store(&reader.records, &recording);
	return 0;
}
