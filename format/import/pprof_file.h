/* Finds the parts of a pprof file without unpacking them, as a whole Profile takes many times the
 * memory of its bytes. */
#pragma once
#include "lib/base/cursor.h"
#include "lib/base/map.h"
#include "lib/base/vec.h"
#include "pprof.pb-c.h"

/* The numbers of a Profile's fields. */
enum ep_pprof_field {
	EP_PPROF_MEASURES = 1,
	EP_PPROF_SAMPLES,
	EP_PPROF_MAPPINGS,
	EP_PPROF_LOCATIONS,
	EP_PPROF_FUNCTIONS,
	EP_PPROF_STRINGS,
	EP_PPROF_DROP_FRAMES,
	EP_PPROF_KEEP_FRAMES,
	EP_PPROF_START_NS,
	EP_PPROF_DURATION_NS,
	EP_PPROF_PERIOD_MEASURE,
	EP_PPROF_PERIOD,
	EP_PPROF_COMMENTS,
	EP_PPROF_DEFAULT_MEASURE,
	EP_PPROF_FIELDS = 32,
};

/* Set `bytes`, which are fewer than 4 GiB, and zero the rest. */
struct ep_pprof_file {
	struct ep_bytes bytes;
	int64_t numbers[EP_PPROF_FIELDS]; /* The last value of each field that is a number. */
	/* Offsets of blobs: */
	ep_u32_vec measures, strings;
	uint32_t period_measure, first_mapping;
	ep_u64_vec comments;			     /* Strings. */
	struct ep_map by_id[EP_PPROF_FUNCTIONS + 1]; /* By field. */
};

/* Takes one field of a message. Its value is a number, or else the offset of a blob from `start`.
 * Returns its number, or 0 if it is malformed. */
uint32_t ep_pprof_take_field(struct ep_cursor *c, const uint8_t *start, uint64_t *value,
			     bool *is_blob);
/* False if the bytes are no Profile. */
bool ep_pprof_file_index(struct ep_pprof_file *file);
struct ep_bytes ep_pprof_string(const struct ep_pprof_file *file, int64_t index);
/* NULL if the offset is 0, or the message is malformed or too large. */
void *ep_pprof_unpack(const struct ep_pprof_file *file, const ProtobufCMessageDescriptor *type,
		      uint64_t offset);
void ep_pprof_file_free(struct ep_pprof_file *file);

static inline void ep_pprof_message_free(void *pointer)
{
	protobuf_c_message_free_unpacked(*(ProtobufCMessage **)pointer, NULL);
}

#define EP_AUTO_MESSAGE EP_CLEANUP(ep_pprof_message_free)
