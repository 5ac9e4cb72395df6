#include "format/evp/unpacker.h"

static void find_next_record(struct ep_unpacker *unpacker)
{
	struct ep_cursor *places = &unpacker->columns[EP_COLUMN_RECORD_PLACES];
	unpacker->samples_until_record = places->left ? ep_cursor_varint(places) : UINT64_MAX;
}

void ep_unpacker_start(struct ep_unpacker *unpacker, struct ep_cursor payload,
		       const struct ep_block *block)
{
	unpacker->contexts.count = unpacker->bundle.patterns.count = 0;
	ep_lanes_clear(&unpacker->lanes);
	ep_map_free(&unpacker->biases);
	unpacker->highest_node = unpacker->highest_frame = 0;
	unpacker->sample.run = block->run;
	unpacker->has_sums = block->type == EP_BLOCK_SUMS;
	for (size_t i = 0; i < EP_COLUMNS; i++)
		unpacker->columns[i] = ep_cursor_over(NULL, 0);

	unpacker->generation = (uint32_t)ep_cursor_varint(&payload);
	unpacker->samples_left = ep_cursor_varint(&payload);
	while (payload.left) {
		uint64_t column = ep_cursor_varint(&payload);
		struct ep_cursor bytes = ep_cursor_split(&payload, ep_cursor_varint(&payload));
		if (column < EP_COLUMNS)
			unpacker->columns[column] = bytes;
	}
	unpacker->malformed = payload.overrun || unpacker->samples_left > EP_MAX_BLOCK_SAMPLES;
	find_next_record(unpacker);
}

static const struct ep_unpacked_context *take_new_context(struct ep_unpacker *unpacker)
{
	struct ep_cursor *c = &unpacker->columns[EP_COLUMN_CONTEXTS];
	struct ep_unpacked_context context = { 0 };
	if (unpacker->contexts.count)
		context = *ep_vec_last(&unpacker->contexts);
	for (size_t i = 0; i < EP_CONTEXT_PARTS; i++)
		context.parts[i] += ep_cursor_delta(c);
	struct ep_bytes comm = ep_cursor_blob(c);
	if (c->overrun || context.parts[EP_CONTEXT_LANE] > unpacker->lanes.count ||
	    comm.size > EP_MAX_STRING_SIZE)
		return NULL;
	if (context.parts[EP_CONTEXT_LANE] == unpacker->lanes.count)
		ep_vec_push(&unpacker->lanes, { 0 });
	context.comm = ep_pool_add(&unpacker->definitions->catalog->strings, comm.data,
				   strnlen((const char *)comm.data, comm.size));
	context.evsel = ep_evlist_find(unpacker->evlist, context.parts[EP_CONTEXT_ID]);
	return ep_vec_push(&unpacker->contexts, context);
}

/* 0 if the innermost frame was lost, and with it what the address is told from. */
static uint64_t take_ip(struct ep_unpacker *unpacker, const struct ep_sample *sample)
{
	struct ep_definition_reader *definitions = unpacker->definitions;
	struct ep_cursor *c = &unpacker->columns[EP_COLUMN_IP];
	struct ep_loaded_frame leaf = *ep_vec_at(
		&definitions->frames, definitions->catalog->nodes.items[sample->stack].frame);
	bool is_new = ep_cursor_u8(c);
	uint64_t bias = is_new ? ep_cursor_u64(c) : 0;
	if (leaf.object == EP_DAMAGED) {
		if (is_new) /* Any object's may have changed. */
			ep_map_free(&unpacker->biases);
		return 0;
	}
	uint64_t *known = ep_map_at(&unpacker->biases, ep_map_key(sample->pid, leaf.object));
	if (is_new)
		*known = bias + 1;
	return is_new || *known ? leaf.address + *known - 1 : 0;
}

static size_t take_count(struct ep_cursor *c, size_t words_each)
{
	uint64_t count = ep_cursor_varint(c);
	if (count <= EP_MAX_COLUMN_WORDS / words_each && count * words_each <= c->left)
		return count * words_each;
	ep_cursor_fail(c);
	return 0;
}

static struct ep_words take_words(struct ep_cursor *c, struct ep_lane *lane, size_t index)
{
	size_t count = take_count(c, 1);
	uint64_t *last = ep_lane_last(lane, index, count);
	for (size_t i = 0; i < count; i++)
		last[i] += ep_cursor_delta(c);
	return (struct ep_words){ (const uint8_t *)last, count };
}

static struct ep_words take_branches(struct ep_unpacker *unpacker, struct ep_cursor *c)
{
	size_t count = take_count(c, EP_WORDS_PER_BRANCH);
	ep_vec_resize(&unpacker->branches, count);
	uint64_t *words = unpacker->branches.items;
	for (size_t i = 0; i < count; i++)
		words[i] = ep_cursor_delta(c) +
			   (i < EP_WORDS_PER_BRANCH ? 0 : words[i - EP_WORDS_PER_BRANCH]);

	struct ep_cursor *frames = &unpacker->columns[EP_COLUMN_BRANCH_FRAMES];
	ep_vec_resize(&unpacker->branch_frames, count / EP_WORDS_PER_BRANCH * 2);
	ep_vec_for(frame, &unpacker->branch_frames)
		*frame = ep_definition_reader_find(
			unpacker->definitions, EP_SECTION_FRAMES, unpacker->generation,
			ep_take_reference(frames, &unpacker->highest_frame));
	unpacker->sample.branch_frames = unpacker->branch_frames.items;
	unpacker->malformed |= frames->overrun;
	return (struct ep_words){ (const uint8_t *)words, count };
}

static void take_optional(struct ep_unpacker *unpacker, struct ep_lane *lane, size_t index)
{
	void *member = (char *)&unpacker->sample + ep_optional_fields[index].offset;
	struct ep_cursor *c = &unpacker->columns[EP_COLUMN_FIRST_OPTIONAL + index];
	switch (ep_optional_fields[index].shape) {
	case EP_FIELD_NUMBER:
		*(uint64_t *)member = *ep_lane_last(lane, index, 1) += ep_cursor_delta(c);
		break;
	case EP_FIELD_WORDS:
		*(struct ep_words *)member = take_words(c, lane, index);
		break;
	case EP_FIELD_BRANCHES:
		*(struct ep_words *)member = take_branches(unpacker, c);
		break;
	case EP_FIELD_BYTES:
		*(struct ep_bytes *)member = ep_cursor_blob(c);
		unpacker->malformed |= ((struct ep_bytes *)member)->size > UINT16_MAX;
		break;
	}
	unpacker->malformed |= c->overrun;
}

static void apply_context(struct ep_sample *sample, const struct ep_unpacked_context *context)
{
	/* Most samples have no optional field, and so none to clear. */
	if (sample->fields & EP_OPTIONAL_BITS)
		*sample = (struct ep_sample){ .run = sample->run };
	sample->evsel = context->evsel;
	sample->comm = context->comm;
	sample->id = context->parts[EP_CONTEXT_ID];
	sample->stream_id = context->parts[EP_CONTEXT_STREAM_ID];
	sample->fields = context->parts[EP_CONTEXT_FIELDS];
	sample->misc = (uint16_t)context->parts[EP_CONTEXT_MISC];
	sample->pid = (uint32_t)context->parts[EP_CONTEXT_PID];
	sample->tid = (uint32_t)context->parts[EP_CONTEXT_TID];
	sample->cpu = (uint32_t)context->parts[EP_CONTEXT_CPU];
}

static bool take_sample(struct ep_unpacker *unpacker)
{
	struct ep_cursor *columns = unpacker->columns;
	struct ep_sample *sample = &unpacker->sample;
	uint64_t number = ep_cursor_varint(&columns[EP_COLUMN_CONTEXT]);
	if (number > unpacker->contexts.count)
		return false;
	const struct ep_unpacked_context *context =
		number ? &unpacker->contexts.items[number - 1] : take_new_context(unpacker);
	if (!context)
		return false;
	unpacker->context = (uint32_t)(context - unpacker->contexts.items);
	apply_context(sample, context);

	struct ep_lane *lane = &unpacker->lanes.items[context->parts[EP_CONTEXT_LANE]];
	sample->stack = ep_definition_reader_find(
		unpacker->definitions, EP_SECTION_NODES, unpacker->generation,
		ep_take_reference(&columns[EP_COLUMN_STACK], &unpacker->highest_node));
	lane->period += ep_cursor_delta(&columns[EP_COLUMN_PERIOD]);
	sample->is_sum = unpacker->has_sums;
	sample->count = sample->is_sum ? ep_cursor_varint(&columns[EP_COLUMN_COUNT]) : 1;
	sample->period = sample->is_sum ? (int64_t)lane->period : ep_to_signed(lane->period);
	uint64_t wanted = ~unpacker->unused_fields;
	if (wanted & PERF_SAMPLE_TIME) {
		uint64_t residual = ep_cursor_varint(&columns[EP_COLUMN_TIME_HIGH]) << 8 |
				    ep_cursor_u8(&columns[EP_COLUMN_TIME_LOW]);
		sample->time = lane->time +=
			context->parts[EP_CONTEXT_STEP] + ep_unzigzag(residual);
	}
	if (wanted & PERF_SAMPLE_IP)
		sample->ip = take_ip(unpacker, sample);
	wanted &= sample->fields & EP_OPTIONAL_BITS;
	for (size_t i = 0; wanted && i < EP_OPTIONAL_FIELDS; i++)
		if (wanted & ep_optional_fields[i].bit)
			take_optional(unpacker, lane, i);

	bool overrun = columns[EP_COLUMN_COUNT].overrun;
	for (size_t i = EP_COLUMN_CONTEXT; i <= EP_COLUMN_IP; i++)
		overrun |= columns[i].overrun;
	return !overrun && !unpacker->malformed && !ep_node_is_root(sample->stack);
}

/* Takes samples for as long as they have a known context and a stack in the last range of nodes,
 * with all its state in registers. Returns how many. */
static size_t take_usual_samples(struct ep_unpacker *unpacker, struct ep_bundled *samples,
				 size_t most)
{
	struct ep_cursor *columns = unpacker->columns;
	const struct ep_number_range nodes = ep_definition_reader_last_range(
		unpacker->definitions, EP_SECTION_NODES, unpacker->generation);
	const uint8_t *number = columns[EP_COLUMN_CONTEXT].pos,
		      *stack = columns[EP_COLUMN_STACK].pos,
		      *period = columns[EP_COLUMN_PERIOD].pos;
	for (size_t column = EP_COLUMN_CONTEXT; column <= EP_COLUMN_PERIOD; column++)
		most = EP_MIN(most, columns[column].left / EP_SHORT_VARINT_SIZE);
	const struct ep_unpacked_context *contexts = unpacker->contexts.items;
	const size_t context_count = unpacker->contexts.count;
	struct ep_lane *lanes = unpacker->lanes.items;
	uint64_t highest = unpacker->highest_node;
	size_t count = 0;
	for (; count < most; count++) {
		struct ep_short_varint context = ep_short_varint(number),
				       code = ep_branchless_short_varint(stack),
				       change = ep_short_varint(period);
		uint64_t next_highest = highest;
		uint64_t node = ep_follow_reference(code.value, &next_highest) - nodes.first;
		if (context.value - 1 >= context_count || node >= nodes.count || !code.size ||
		    !change.size)
			break;
		struct ep_lane *lane = &lanes[contexts[context.value - 1].parts[EP_CONTEXT_LANE]];
		if (change.value)
			lane->period += ep_unzigzag(change.value);
		samples[count] = (struct ep_bundled){ (uint32_t)context.value - 1,
						      nodes.target + (uint32_t)node,
						      ep_to_signed(lane->period) };
		highest = next_highest;
		number += context.size;
		stack += code.size;
		period += change.size;
	}
	ep_cursor_skip_to(&columns[EP_COLUMN_CONTEXT], number);
	ep_cursor_skip_to(&columns[EP_COLUMN_STACK], stack);
	ep_cursor_skip_to(&columns[EP_COLUMN_PERIOD], period);
	unpacker->highest_node = highest;
	return count;
}

static void drop_unknown_events(struct ep_unpacker *unpacker, struct ep_bundle *bundle)
{
	size_t kept = 0;
	ep_vec_for(sample, &bundle->samples)
		if (bundle->patterns.items[sample->pattern].evsel)
			bundle->samples.items[kept++] = *sample;
	unpacker->of_unknown_events += bundle->samples.count - kept;
	bundle->samples.count = kept;
}

/* Takes the block's next samples, or those before a fault. Its records follow the last. */
static void take_bundle(struct ep_unpacker *unpacker, struct ep_bundle *bundle)
{
	/* Whoever takes a bundle works through all its patterns. */
	size_t most =
		EP_MIN(unpacker->samples_left, EP_BUNDLE_SIZE + 16 * unpacker->contexts.count);
	ep_vec_reserve(&bundle->samples, most);
	struct ep_bundled *samples = bundle->samples.items;
	size_t count = 0;
	while ((count += take_usual_samples(unpacker, samples + count, most - count)) < most) {
		unpacker->malformed = !take_sample(unpacker);
		if (unpacker->malformed)
			break;
		samples[count++] = (struct ep_bundled){ unpacker->context, unpacker->sample.stack,
							unpacker->sample.period };
	}
	bundle->samples.count = count;
	unpacker->samples_left -= count;

	while (bundle->patterns.count < unpacker->contexts.count) {
		const struct ep_unpacked_context *context =
			&unpacker->contexts.items[bundle->patterns.count];
		apply_context(ep_vec_push(&bundle->patterns, { .run = unpacker->sample.run }),
			      context);
		unpacker->has_unknown_events |= !context->evsel;
	}
	if (unpacker->has_unknown_events)
		drop_unknown_events(unpacker, bundle);
}

static bool take_record(struct ep_unpacker *unpacker, struct ep_record *record)
{
	find_next_record(unpacker);
	return ep_record_next(&unpacker->columns[EP_COLUMN_RECORDS], record) &&
	       record->type != PERF_RECORD_SAMPLE;
}

bool ep_unpacker_next(struct ep_unpacker *unpacker, struct ep_item *item)
{
	bool bundles = unpacker->may_bundle && !unpacker->has_sums &&
		       ep_bundles_suffice(unpacker->unused_fields);
	while (!unpacker->malformed) {
		if (bundles && unpacker->samples_left) {
			take_bundle(unpacker, &unpacker->bundle);
			item->kind = EP_ITEM_BUNDLE;
			item->bundle = &unpacker->bundle;
			return true;
		}
		if (bundles ? unpacker->columns[EP_COLUMN_RECORDS].left
			    : !unpacker->samples_until_record) {
			item->kind = EP_ITEM_RECORD;
			unpacker->malformed = !take_record(unpacker, &item->record);
			return !unpacker->malformed;
		}
		if (!unpacker->samples_left) {
			unpacker->malformed = unpacker->columns[EP_COLUMN_RECORDS].left;
			return false;
		}
		unpacker->samples_left--;
		unpacker->samples_until_record--;
		unpacker->malformed = !take_sample(unpacker);
		if (!unpacker->malformed && unpacker->sample.evsel) {
			item->kind = EP_ITEM_SAMPLE;
			item->sample = &unpacker->sample;
			return true;
		}
		unpacker->of_unknown_events += !unpacker->malformed;
	}
	return false;
}

void ep_unpacker_free(struct ep_unpacker *unpacker)
{
	ep_vec_free(&unpacker->contexts);
	ep_lanes_clear(&unpacker->lanes);
	ep_map_free(&unpacker->biases);
	ep_vec_free(&unpacker->branches);
	ep_vec_free(&unpacker->branch_frames);
	ep_vec_free(&unpacker->bundle.patterns);
	ep_vec_free(&unpacker->bundle.samples);
}
