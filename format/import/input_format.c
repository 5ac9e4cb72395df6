/* pprof and folded stacks, gzipped or not, behind the reader's interface. Neither has a mark of its
 * own, so this takes whatever no other format does. */
#include <zlib.h>

#include "format/import/sums.h"
#include "lib/base/number.h"

#define MAX_SIZE (512 * EP_MIB)
#define SNIFF_SIZE (4 * EP_MIB)
#define MAX_EXPANSION 200

struct source {
	struct ep_sums sums;
	size_t next;
	struct ep_sample sample;
};

static bool recognizes(struct ep_bytes start)
{
	return true;
}

static bool starts_with(const ep_buffer *bytes, const char *two)
{
	return bytes->count >= 2 && memcmp(bytes->items, two, 2) == 0;
}

static int fail_unknown(const struct ep_input *input, struct ep_error *err)
{
	return ep_fail(err, EP_ERR_FORMAT, 0,
		       "name a file made by 'evprof record' or 'perf record', unpacked if it was "
		       "archived, or one of pprof or folded stacks",
		       "%s is not an evprof recording or a perf.data file", input->name);
}

static int fail_size(const struct ep_input *input, size_t limit, struct ep_error *err)
{
	return ep_fail(err, EP_ERR_LIMIT, 0, "unpack or split it",
		       "%s holds more than %s, the limit for such a file", input->name,
		       ep_show_size(limit).text);
}

static int read_start(const struct ep_input *input, size_t size, ep_buffer *bytes,
		      struct ep_error *err)
{
	ep_vec_reserve(bytes, EP_MIN(size, input->size));
	int64_t got = ep_input_read(input, 0, bytes->items, size, err);
	bytes->count = (size_t)EP_MAX(got, 0);
	return got < 0 ? -1 : 0;
}

static int gunzip(const struct ep_input *input, ep_buffer *bytes, struct ep_error *err)
{
	EP_AUTO_BUFFER ep_buffer packed = *bytes;
	*bytes = (ep_buffer){ 0 };
	size_t limit = EP_MIN(MAX_SIZE, EP_MIB + MAX_EXPANSION * packed.count);
	z_stream z = { .next_in = packed.items, .avail_in = (uInt)packed.count };
	int result = inflateInit2(&z, 16 + MAX_WBITS);
	while (result == Z_OK && bytes->count <= limit) {
		ep_vec_reserve(bytes, bytes->count + EP_MIB);
		z.next_out = bytes->items + bytes->count;
		z.avail_out = EP_MIB;
		result = inflate(&z, Z_NO_FLUSH);
		bytes->count += EP_MIB - z.avail_out;
		if (result == Z_STREAM_END && z.avail_in) /* Files were joined. */
			result = inflateReset(&z);
	}
	inflateEnd(&z);
	if (bytes->count > limit)
		return fail_size(input, limit, err);
	return result == Z_STREAM_END
		       ? 0
		       : ep_fail(err, EP_ERR_FORMAT, 0, "copy it again",
				 "%s is a gzip file that is cut short or damaged", input->name);
}

static int import(struct ep_sums *sums, struct ep_error *err)
{
	const struct ep_input *input = sums->context.input;
	EP_AUTO_BUFFER ep_buffer bytes = { 0 };
	if (read_start(input, SNIFF_SIZE, &bytes, err) < 0)
		return -1;
	bool is_gzip = starts_with(&bytes, "\x1f\x8b");
	if (starts_with(&bytes, "\xff\xfe") || starts_with(&bytes, "\xfe\xff"))
		return ep_fail(err, EP_ERR_FORMAT, 0, "save it as UTF-8", "%s is text in UTF-16",
			       input->name);
	/* A large pprof file is always gzipped. */
	if (input->size > 16 * SNIFF_SIZE && !is_gzip &&
	    !ep_looks_folded((struct ep_bytes){ bytes.items, bytes.count }))
		return fail_unknown(input, err);
	if (input->size > MAX_SIZE)
		return fail_size(input, MAX_SIZE, err);
	if (read_start(input, input->size, &bytes, err) < 0 ||
	    (is_gzip && gunzip(input, &bytes, err) < 0))
		return -1;
	struct ep_bytes all = { bytes.items, bytes.count };
	int status = ep_import_pprof(sums, all, err);
	if (status <= 0)
		return status;
	return ep_looks_folded(all) ? ep_import_folded(sums, all, err) : fail_unknown(input, err);
}

static void free_source(void *opaque)
{
	ep_sums_free(&((struct source *)opaque)->sums);
	free(opaque);
}

static void *open_source(const struct ep_format_context *context, struct ep_error *err)
{
	struct source *source = ep_new(struct source);
	source->sums.context = *context;
	struct ep_recording *recording = context->recording;
	if (import(&source->sums, err) < 0 || ep_evlist_finish(&recording->evlist, err) < 0) {
		free_source(source);
		return NULL;
	}
	recording->header.sampler = ep_strdup(recording->format);
	ep_vec_push(&recording->header.notes,
		    ep_format("%s does not tell of lost samples or cut stacks", recording->format));
	return source;
}

static int next(void *opaque, struct ep_piece *piece, struct ep_error *err)
{
	struct source *source = opaque;
	const struct ep_format_context *context = &source->sums.context;
	while (source->next < source->sums.all.count &&
	       !source->sums.all.items[source->next].samples)
		source->next++;
	if (source->next == source->sums.all.count)
		return 0;
	struct ep_stack_sum *sum = &source->sums.all.items[source->next];
	struct ep_sample *sample = &source->sample;
	sample->evsel = context->recording->evlist.evsels.items[sum->event];
	sample->fields = sample->evsel->attr.sample_type;
	sample->id = sample->evsel->ids.items[0];
	sample->misc = PERF_RECORD_MISC_USER;
	sample->pid = sum->pid;
	sample->tid = sum->tid;
	sample->comm = sum->comm;
	sample->stack = sum->stack;
	sample->ip = ep_node_frame(context->catalog, sum->stack)->address;
	sample->period = ep_to_signed(sum->period);
	sample->is_sum = true;
	sample->count = sum->samples;
	source->next++;
	piece->kind = EP_PIECE_ITEM;
	piece->item = (struct ep_item){ EP_ITEM_SAMPLE, .sample = sample };
	return 1;
}

const struct ep_input_format ep_imported_format = {
	.recognizes = recognizes,
	.open = open_source,
	.next = next,
	.free = free_source,
};
