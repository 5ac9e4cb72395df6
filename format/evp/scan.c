#include "format/evp/scan.h"

#include <inttypes.h>

#define MAGIC_SIZE 8
#define SEARCH_WINDOW (16 * EP_KIB)
#define NEWER "it was written by a newer evprof; upgrade to read it"

struct scan {
	const struct ep_input *input;
	struct ep_recording *recording;
	ep_block_vec *blocks;
	uint64_t next_sequence;
	uint64_t payload_bytes, definition_bytes;
	uint64_t last_time; /* Of the samples so far. */
	/* Damage from this index on has no end time yet. The next samples give it one. */
	size_t open_damage;
};

bool ep_evp_recognizes(struct ep_bytes start)
{
	uint8_t expected[EP_EVP_START_SIZE];
	ep_evp_start(expected, EP_EVP_VERSION);
	/* Either half will do, in case the other is damaged. */
	return memcmp(start.data, expected, EP_MIN(start.size, MAGIC_SIZE)) == 0 ||
	       (start.size == EP_EVP_START_SIZE &&
		memcmp(start.data + MAGIC_SIZE, expected + MAGIC_SIZE,
		       EP_EVP_START_SIZE - MAGIC_SIZE) == 0);
}

static int check_start(struct scan *scan, struct ep_error *err)
{
	uint8_t start[EP_EVP_START_SIZE] = { 0 }, expected[EP_EVP_START_SIZE];
	if (ep_input_read(scan->input, 0, start, sizeof(start), err) < 0)
		return -1;
	uint32_t version = (uint32_t)ep_load(start + MAGIC_SIZE, 4);
	ep_evp_start(expected, version);
	scan->recording->version = EP_EVP_VERSION;
	if (memcmp(start, expected, sizeof(start)) != 0)
		ep_recording_add_damage(scan->recording, EP_FILE_DAMAGED,
					(struct ep_damage){ .size = sizeof(start) },
					"the file's first bytes are wrong");
	else if (version != EP_EVP_VERSION)
		return ep_fail(err, EP_ERR_UNSUPPORTED, 0, NEWER,
			       "%s has format version %u, and this evprof reads version %d",
			       scan->input->name, version, EP_EVP_VERSION);
	return 0;
}

/* Moves *offset to the next sound header, or to the file's end. Returns whether there is one. */
static int find_header(const struct scan *scan, uint64_t *offset, struct ep_block *block,
		       struct ep_error *err)
{
	uint8_t window[SEARCH_WINDOW];
	/* In a sound file the header is right here. Search wider only while it is not. */
	for (size_t size = EP_BLOCK_HEADER_SIZE;; size = EP_MIN(2 * size, sizeof(window))) {
		int64_t got = ep_input_read(scan->input, *offset, window, size, err);
		if (got < EP_BLOCK_HEADER_SIZE) {
			*offset = scan->input->size;
			return got < 0 ? -1 : 0;
		}
		for (size_t at = 0; at + EP_BLOCK_HEADER_SIZE <= (size_t)got; at++, ++*offset) {
			block->offset = *offset;
			if (window[at] == (uint8_t)EP_BLOCK_SYNC[0] &&
			    ep_block_parse(window + at, block) &&
			    block->sequence >= scan->next_sequence)
				return 1;
		}
	}
}

static int check_claims(struct scan *scan, const struct ep_block *block, struct ep_error *err)
{
	const char *name = scan->input->name,
		   *remedy = "no evprof writes such a file; record it again";
	if (!ep_block_type_name(block->type) && block->flags & EP_BLOCK_REQUIRED)
		return ep_fail(err, EP_ERR_UNSUPPORTED, 0, NEWER,
			       "%s has a required block of unknown type %u", name, block->type);
	if (block->size > EP_MAX_BLOCK_SIZE || block->stored_size > EP_MAX_STORED_SIZE)
		return ep_fail(err, EP_ERR_LIMIT, 0, remedy,
			       "%s has a block of %u bytes, past the limit of %zu MiB", name,
			       EP_MAX(block->size, block->stored_size), EP_MAX_BLOCK_SIZE / EP_MIB);
	if (block->run > EP_MAX_RUNS || block->run > block->sequence)
		return ep_fail(err, EP_ERR_LIMIT, 0, remedy,
			       "%s claims an impossible run number, %u", name, block->run);
	scan->definition_bytes += block->type == EP_BLOCK_DEFINITIONS ? block->size : 0;
	if (scan->definition_bytes > ep_definition_allowance(scan->input->size))
		return ep_fail(err, EP_ERR_LIMIT, 0, remedy,
			       "%s claims definitions past the limit of %d times its own size",
			       name, EP_DEFINITION_RATIO);
	scan->payload_bytes += block->size;
	if (scan->payload_bytes > ep_payload_allowance(scan->input->size))
		return ep_fail(err, EP_ERR_LIMIT, 0, remedy,
			       "%s would expand past the limit of %d times its own size", name,
			       EP_PAYLOAD_RATIO);
	return 0;
}

/* What lay here is unknown, so it may have held any samples between its neighbours'. */
static struct ep_damage gap(const struct scan *scan, uint64_t from, uint64_t to)
{
	return (struct ep_damage){ from, to - from, .from_time = scan->last_time,
				   .holds_samples = true };
}

static void accept_block(struct scan *scan, const struct ep_block *block)
{
	struct ep_recording *recording = scan->recording;
	ep_vec_push(scan->blocks, *block);
	scan->next_sequence = (uint64_t)block->sequence + 1;
	if (!ep_block_holds_samples(block) || !block->last_time)
		return;
	for (; scan->open_damage < recording->damage.count; scan->open_damage++)
		recording->damage.items[scan->open_damage].to_time = block->first_time;
	scan->last_time = block->last_time;
	recording->first_time = recording->last_time
					? EP_MIN(recording->first_time, block->first_time)
					: block->first_time;
	recording->last_time = EP_MAX(recording->last_time, block->last_time);
}

int ep_evp_scan(const struct ep_input *input, ep_block_vec *blocks, struct ep_recording *recording,
		struct ep_error *err)
{
	struct scan scan = { input, recording, blocks };
	if (check_start(&scan, err) < 0)
		return -1;
	for (uint64_t expected = EP_MIN(EP_EVP_START_SIZE, input->size);;) {
		struct ep_block block;
		uint64_t offset = expected;
		int found = find_header(&scan, &offset, &block, err);
		if (found < 0 || (found && check_claims(&scan, &block, err) < 0))
			return -1;
		if (offset - expected >= (found ? 1 : EP_BLOCK_HEADER_SIZE)) {
			ep_recording_add_damage(recording, EP_FILE_DAMAGED,
						gap(&scan, expected, offset),
						"no sound block header");
			expected = offset;
		} else if (found && block.sequence != scan.next_sequence) {
			ep_recording_add_damage(recording, EP_FILE_DAMAGED,
						gap(&scan, offset, offset),
						"blocks %" PRIu64 " to %u are missing",
						scan.next_sequence, block.sequence - 1);
		}
		if (!found || offset + EP_BLOCK_HEADER_SIZE + block.stored_size > input->size) {
			ep_recording_add_damage(recording, EP_FILE_TRUNCATED,
						gap(&scan, expected, input->size),
						"no end block: the recorder was killed or still "
						"runs, or the file was cut");
			return 0;
		}
		accept_block(&scan, &block);
		expected = offset + EP_BLOCK_HEADER_SIZE + block.stored_size;
		if (block.type != EP_BLOCK_END)
			continue;
		if (expected < input->size)
			ep_recording_add_damage(
				recording, EP_FILE_DAMAGED,
				(struct ep_damage){ expected, input->size - expected },
				"other data follows the end block");
		return 0;
	}
}
