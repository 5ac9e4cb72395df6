#include "format/evp/packer.h"

#include "lib/base/clock.h"

static uint64_t expected_step(const struct ep_evsel *evsel)
{
	const struct perf_event_attr *attr = &evsel->attr;
	if (attr->freq && attr->sample_freq)
		return EP_NS_PER_SECOND / attr->sample_freq;
	return ep_evsel_counts_time(evsel) ? attr->sample_period : 0;
}

/* The ID that leads back to the sample's event. A sample that a tool made may carry none. */
static uint64_t stored_id(const struct ep_sample *sample)
{
	const struct ep_evsel *evsel = sample->evsel;
	return !sample->id && evsel->index && evsel->ids.count ? evsel->ids.items[0] : sample->id;
}

static struct ep_lane *put_context(struct ep_packer *packer, const struct ep_sample *sample,
				   uint64_t step)
{
	uint64_t *lane = ep_map_at(&packer->lane_numbers, stored_id(sample));
	if (!*lane) {
		ep_vec_push(&packer->lanes, { 0 });
		*lane = packer->lanes.count;
	}
	const uint64_t context[EP_CONTEXT_PARTS + 1] = {
		[EP_CONTEXT_ID] = stored_id(sample),
		[EP_CONTEXT_STREAM_ID] = sample->stream_id,
		[EP_CONTEXT_FIELDS] = sample->fields,
		[EP_CONTEXT_MISC] = sample->misc,
		[EP_CONTEXT_PID] = sample->pid,
		[EP_CONTEXT_TID] = sample->tid,
		[EP_CONTEXT_CPU] = sample->cpu,
		[EP_CONTEXT_LANE] = *lane - 1,
		[EP_CONTEXT_STEP] = step,
		[EP_CONTEXT_PARTS] = sample->comm,
	};
	size_t known = ep_pool_count(&packer->contexts);
	uint32_t number = ep_pool_add(&packer->contexts, context, sizeof(context));
	ep_buffer_varint(&packer->columns[EP_COLUMN_CONTEXT], number == known ? 0 : number);
	if (number == known) {
		ep_buffer *out = &packer->columns[EP_COLUMN_CONTEXTS];
		size_t before = out->count;
		for (size_t i = 0; i < EP_CONTEXT_PARTS; i++)
			ep_buffer_delta(out, context[i] - packer->last_context[i]);
		memcpy(packer->last_context, context, sizeof(packer->last_context));
		const char *comm = ep_catalog_string(packer->definitions->catalog, sample->comm);
		ep_buffer_blob(out, comm, strlen(comm));
		packer->variable_bytes += out->count - before;
	}
	return &packer->lanes.items[*lane - 1];
}

/* A timer's jitter fills the low byte with noise. Set apart, it does not spoil the rest. */
static void put_time(struct ep_packer *packer, struct ep_lane *lane, uint64_t time, uint64_t step)
{
	uint64_t residual = ep_zigzag(time - lane->time - step);
	ep_buffer_u8(&packer->columns[EP_COLUMN_TIME_LOW], (uint8_t)residual);
	ep_buffer_varint(&packer->columns[EP_COLUMN_TIME_HIGH], residual >> 8);
	lane->time = time;
}

/* The address is the innermost frame's, plus a bias that holds for its object in its process. */
static void put_ip(struct ep_packer *packer, const struct ep_sample *sample)
{
	const struct ep_catalog *catalog = packer->definitions->catalog;
	const struct ep_frame *leaf = ep_node_frame(catalog, sample->stack);
	uint32_t object = ep_frame_function(catalog, leaf)->object;
	uint64_t bias = sample->ip - leaf->address;
	uint64_t *known = ep_map_at(&packer->biases, ep_map_key(sample->pid, object));
	ep_buffer *out = &packer->columns[EP_COLUMN_IP];
	/* The map holds bias + 1, so that 0 can stand for none. */
	bool same = *known && *known == bias + 1;
	ep_buffer_u8(out, !same);
	if (!same)
		ep_buffer_u64(out, bias);
	*known = bias + 1;
}

static void put_words(ep_buffer *out, struct ep_words words, uint64_t *last)
{
	ep_buffer_varint(out, words.count);
	for (size_t i = 0; i < words.count; i++) {
		ep_buffer_delta(out, ep_word(words, i) - last[i]);
		last[i] = ep_word(words, i);
	}
}

static void put_branches(struct ep_packer *packer, ep_buffer *out, const struct ep_sample *sample)
{
	struct ep_words words = sample->branches;
	ep_buffer_varint(out, words.count / EP_WORDS_PER_BRANCH);
	for (size_t i = 0; i < words.count; i++)
		ep_buffer_delta(out, ep_word(words, i) -
					     (i < EP_WORDS_PER_BRANCH
						      ? 0
						      : ep_word(words, i - EP_WORDS_PER_BRANCH)));
	size_t ends = words.count / EP_WORDS_PER_BRANCH * 2;
	for (size_t i = 0; i < ends; i++)
		ep_put_reference(
			&packer->columns[EP_COLUMN_BRANCH_FRAMES], &packer->highest_frame,
			ep_definition_writer_frame(packer->definitions, sample->branch_frames[i]));
	packer->variable_bytes += ends * sizeof(uint32_t);
}

static void put_optional(struct ep_packer *packer, struct ep_lane *lane,
			 const struct ep_sample *sample, size_t index)
{
	const void *member = (const char *)sample + ep_optional_fields[index].offset;
	const struct ep_words *words = member;
	const struct ep_bytes *bytes = member;
	ep_buffer *out = &packer->columns[EP_COLUMN_FIRST_OPTIONAL + index];
	size_t before = out->count;
	switch (ep_optional_fields[index].shape) {
	case EP_FIELD_NUMBER: {
		uint64_t *last = ep_lane_last(lane, index, 1);
		ep_buffer_delta(out, *(const uint64_t *)member - *last);
		*last = *(const uint64_t *)member;
		break;
	}
	case EP_FIELD_WORDS:
		put_words(out, *words, ep_lane_last(lane, index, words->count));
		break;
	case EP_FIELD_BRANCHES:
		put_branches(packer, out, sample);
		break;
	case EP_FIELD_BYTES:
		ep_buffer_blob(out, bytes->data, bytes->size);
		break;
	}
	packer->variable_bytes += out->count - before;
}

/* Once a block has one summed sample, all its samples are stored as sums. So are blocks of memory,
 * which the first releases would misread. */
static void put_count(struct ep_packer *packer, const struct ep_sample *sample)
{
	ep_buffer *counts = &packer->columns[EP_COLUMN_COUNT];
	if (!counts->count && ep_sample_count(sample) == 1 && sample->period >= 0 &&
	    !ep_evsel_has_blocks(sample->evsel))
		return;
	while (counts->count < packer->samples)
		ep_buffer_varint(counts, 1);
	ep_buffer_varint(counts, ep_sample_count(sample));
}

void ep_packer_add_sample(struct ep_packer *packer, const struct ep_sample *sample)
{
	uint64_t step = sample->time ? expected_step(sample->evsel) : 0;
	if (sample->time % EP_TIME_GRAIN_NS == 0)
		step -= step % EP_TIME_GRAIN_NS;
	struct ep_lane *lane = put_context(packer, sample, step);
	ep_put_reference(&packer->columns[EP_COLUMN_STACK], &packer->highest_node,
			 ep_definition_writer_node(packer->definitions, sample->stack));
	ep_buffer_delta(&packer->columns[EP_COLUMN_PERIOD],
			(uint64_t)sample->period - lane->period);
	lane->period = (uint64_t)sample->period;
	put_count(packer, sample);
	put_time(packer, lane, sample->time, step);
	put_ip(packer, sample);
	for (size_t i = 0; sample->fields & EP_OPTIONAL_BITS && i < EP_OPTIONAL_FIELDS; i++)
		if (sample->fields & ep_optional_fields[i].bit)
			put_optional(packer, lane, sample, i);

	packer->first_time =
		packer->samples ? EP_MIN(packer->first_time, sample->time) : sample->time;
	packer->first_start =
		EP_MIN(packer->samples ? packer->first_start : UINT64_MAX, ep_sample_start(sample));
	packer->last_time = EP_MAX(packer->last_time, sample->time);
	packer->samples++;
}

void ep_packer_add_record(struct ep_packer *packer, const struct ep_record *record)
{
	ep_buffer_varint(&packer->columns[EP_COLUMN_RECORD_PLACES],
			 packer->samples - packer->samples_before_record);
	ep_buffer_put(&packer->columns[EP_COLUMN_RECORDS], record->data, record->size);
	packer->samples_before_record = packer->samples;
	packer->variable_bytes += record->size;
}

int ep_packer_flush(struct ep_packer *packer, struct ep_error *err)
{
	if (!packer->samples && !packer->variable_bytes)
		return 0;
	if (ep_definition_writer_flush(packer->definitions, err) < 0)
		return -1;
	bool has_sums = packer->columns[EP_COLUMN_COUNT].count;
	EP_CLEANUP(ep_payload_free) struct ep_payload payload = { 0 };
	ep_buffer_varint(&payload.bytes, packer->definitions->generation);
	ep_buffer_varint(&payload.bytes, packer->samples);
	for (size_t column = 0; column < EP_COLUMNS; column++) {
		if (!packer->columns[column].count)
			continue;
		ep_buffer_varint(&payload.bytes, column);
		ep_payload_column(&payload, &packer->columns[column]);
	}
	struct ep_block block = {
		has_sums ? EP_BLOCK_SUMS : EP_BLOCK_PACKED,
		EP_BLOCK_REQUIRED | ep_block_reach_flags(packer->first_time - packer->first_start),
		.first_time = packer->first_time, .last_time = packer->last_time
	};
	ep_packer_free(packer);
	return ep_block_write(packer->definitions->blocks, block, &payload, err);
}

void ep_packer_free(struct ep_packer *packer)
{
	for (size_t column = 0; column < EP_COLUMNS; column++)
		ep_buffer_free(&packer->columns[column]);
	ep_pool_free(&packer->contexts);
	ep_map_free(&packer->lane_numbers);
	ep_lanes_clear(&packer->lanes);
	ep_map_free(&packer->biases);
	*packer = (struct ep_packer){ .definitions = packer->definitions };
}
