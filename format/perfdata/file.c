#include "format/perfdata/file.h"

#include <inttypes.h>

#include "format/perfdata/swap.h"

#define BIG_ENDIAN_MAGIC "2ELIFREP"
#define OLD_MAGIC "PERFFILE" /* Before Linux 3.4, in either byte order. */
#define HEADER_SIZE_WITHOUT_FEATURES 72

static bool starts_with(struct ep_bytes start, const char *magic)
{
	return start.size >= EP_PERF_MAGIC_SIZE && !memcmp(start.data, magic, EP_PERF_MAGIC_SIZE);
}

bool ep_perf_file_recognizes(struct ep_bytes start)
{
	return starts_with(start, EP_PERF_MAGIC) || starts_with(start, BIG_ENDIAN_MAGIC) ||
	       starts_with(start, OLD_MAGIC);
}

void ep_perf_set_text(char **field, const char *text)
{
	if (!*text)
		return;
	free(*field);
	*field = ep_strdup(text);
}

static uint64_t bytes_from(const struct ep_perf_file *file, uint64_t offset)
{
	return file->input->size - EP_MIN(offset, file->input->size);
}

int ep_perf_file_read(const struct ep_perf_file *file, struct ep_perf_section section,
		      ep_buffer *out, struct ep_error *err)
{
	uint64_t size = EP_MIN(section.size, bytes_from(file, section.offset));
	if (!size || size > EP_PERF_MAX_FEATURE_BYTES)
		return !section.size;
	ep_vec_reserve(out, out->count + size);
	int64_t got =
		ep_input_read(file->input, section.offset, out->items + out->count, size, err);
	if (got < 0)
		return -1;
	out->count += (size_t)got;
	return (uint64_t)got == section.size;
}

void ep_perf_file_add_ids(struct ep_perf_file *file, struct ep_evsel *evsel,
			  struct ep_perf_cursor *ids, uint64_t count)
{
	while (ep_perf_more(ids, &count)) {
		uint64_t id = ep_perf_u64(ids);
		/* `perf stat` leaves 0 for each descriptor that did not open. */
		if (!id || ep_perf_file_event(file, id) || file->id_count >= EP_PERF_MAX_IDS)
			continue;
		file->id_count++;
		ep_evlist_add_id(&file->recording->evlist, evsel, id);
	}
}

int ep_perf_file_add_event(struct ep_perf_file *file, struct ep_bytes attr,
			   struct ep_perf_cursor ids, struct ep_error *err)
{
	struct ep_evlist *evlist = &file->recording->evlist;
	if (evlist->evsels.count == EP_MAX_EVENTS)
		return ep_fail(err, EP_ERR_LIMIT, 0, NULL, "it has more than %d events",
			       EP_MAX_EVENTS);
	if (attr.size < PERF_ATTR_SIZE_VER0)
		return ep_fail(err, EP_ERR_FORMAT, 0, NULL,
			       "the description of event %zu is damaged", evlist->evsels.count + 1);
	struct ep_evsel *evsel = ep_evlist_add(evlist, "");
	size_t size = EP_MIN(attr.size, EP_MAX_ATTR_SIZE);
	memcpy(evsel->attr_bytes, attr.data, size);
	if (file->big_endian)
		ep_perf_swap_attr(evsel->attr_bytes);
	evsel->attr.size = (uint32_t)size;
	ep_perf_file_add_ids(file, evsel, &ids, ids.bytes.left / 8);
	return 0;
}

static int fail_cut(struct ep_error *err, const char *what)
{
	return ep_fail(err, EP_ERR_FORMAT, 0, "no sample can be read without it",
		       "it is cut short or damaged in its %s", what);
}

/* Each entry is an attr, then the section that holds its IDs. */
static int read_attrs(struct ep_perf_file *file, struct ep_perf_section section,
		      uint64_t entry_size, struct ep_error *err)
{
	EP_AUTO_BUFFER ep_buffer table = { 0 }, ids = { 0 };
	int whole = ep_perf_file_read(file, section, &table, err);
	if (whole < 0)
		return -1;
	if (!whole || entry_size < PERF_ATTR_SIZE_VER0 + EP_PERF_SECTION_SIZE)
		return fail_cut(err, "list of events");

	uint64_t id_bytes_left = file->input->size; /* So that sections cannot repeat. */
	for (struct ep_perf_cursor c = ep_perf_file_cursor(file, &table);
	     c.bytes.left >= entry_size;) {
		struct ep_bytes attr = ep_cursor_bytes(&c.bytes, entry_size - EP_PERF_SECTION_SIZE);
		struct ep_perf_section id_section = ep_perf_section(&c);
		if (id_section.size > id_bytes_left)
			return fail_cut(err, "list of event IDs");
		id_bytes_left -= id_section.size;
		ids.count = 0;
		if (ep_perf_file_read(file, id_section, &ids, err) < 0 ||
		    ep_perf_file_add_event(file, attr, ep_perf_file_cursor(file, &ids), err) < 0)
			return -1;
	}
	return 0;
}

/* The bitmap is an array of the writer's longs. Of the two big-endian readings, the wrong one puts
 * the features that every writer sets into bits 32 to 63. */
static void read_feature_bits(struct ep_perf_file *file, struct ep_perf_cursor *c)
{
	struct ep_perf_cursor ahead = *c;
	uint64_t first = ep_perf_u64(&ahead);
	size_t width = file->big_endian && (uint32_t)first < first >> 32 ? 32 : 64;
	for (size_t base = 0; base < EP_FEATURE_COUNT; base += width) {
		uint64_t word = ep_perf_number(c, width / 8);
		for (size_t bit = 0; bit < width; bit++)
			file->has_feature[base + bit] = word >> bit & 1;
	}
}

/* The others can be large (BPF type information, whole binaries), and are never read. */
static bool is_used(uint64_t feature)
{
	return feature <= EP_FEATURE_SAMPLE_TIME || feature == EP_FEATURE_CLOCK_DATA ||
	       feature == EP_FEATURE_SIMPLEPERF_FILES || feature == EP_FEATURE_SIMPLEPERF_META ||
	       feature == EP_FEATURE_SIMPLEPERF_FILES2;
}

static bool admit_feature(struct ep_perf_file *file, uint64_t feature, uint64_t size)
{
	if (!is_used(feature) || size > EP_PERF_MAX_FEATURE_BYTES - file->feature_bytes)
		return false;
	file->feature_bytes += size;
	return true;
}

void ep_perf_file_extend_feature(struct ep_perf_file *file, uint64_t feature,
				 struct ep_bytes payload)
{
	if (admit_feature(file, feature, payload.size))
		ep_buffer_put(&file->features[feature], payload.data, payload.size);
}

static int read_features(struct ep_perf_file *file, struct ep_error *err)
{
	EP_AUTO_BUFFER ep_buffer table = { 0 };
	struct ep_perf_section place = { file->data.offset + file->data.size,
					 (uint64_t)EP_FEATURE_COUNT * EP_PERF_SECTION_SIZE };
	if (ep_perf_file_read(file, place, &table, err) < 0)
		return -1;
	struct ep_perf_cursor c = ep_perf_file_cursor(file, &table);
	unsigned lost = 0;
	for (size_t feature = 0; feature < EP_FEATURE_COUNT; feature++) {
		if (!file->has_feature[feature])
			continue;
		struct ep_perf_section section = ep_perf_section(&c);
		if (c.bytes.overrun || section.size > bytes_from(file, section.offset))
			lost++;
		else if (feature == EP_FEATURE_SIMPLEPERF_INITIAL_MAPS)
			file->initial_maps = section;
		else if (admit_feature(file, feature, section.size) &&
			 ep_perf_file_read(file, section, &file->features[feature], err) < 0)
			return -1;
	}
	if (lost)
		ep_recording_add_damage(file->recording, EP_FILE_TRUNCATED,
					(struct ep_damage){ .offset = file->input->size },
					"%u of the sections that describe the recording %s cut off",
					lost, lost == 1 ? "is" : "are");
	return 0;
}

static int open_file_layout(struct ep_perf_file *file, struct ep_perf_cursor *c, bool has_features,
			    struct ep_error *err)
{
	uint64_t entry_size = ep_perf_u64(c);
	struct ep_perf_section attrs = ep_perf_section(c);
	file->data = ep_perf_section(c);
	ep_perf_section(c); /* Event types: obsolete. */
	if (has_features)
		read_feature_bits(file, c);
	if (c->bytes.overrun || file->data.offset < HEADER_SIZE_WITHOUT_FEATURES)
		return fail_cut(err, "header");
	if (read_attrs(file, attrs, entry_size, err) < 0)
		return -1;

	/* The size is written last, so a killed writer leaves 0. */
	uint64_t present = bytes_from(file, file->data.offset);
	file->unfinished = !file->data.size || file->data.size > present;
	if (!file->unfinished)
		return read_features(file, err);
	file->data = (struct ep_perf_section){ file->input->size - present, present };
	return 0;
}

int ep_perf_file_open(struct ep_perf_file *file, struct ep_error *err)
{
	EP_AUTO_BUFFER ep_buffer header = { 0 };
	struct ep_perf_section place = { 0, EP_PERF_FILE_HEADER_SIZE };
	if (ep_perf_file_read(file, place, &header, err) < 0)
		return -1;
	if (header.count < EP_PERF_PIPE_HEADER_SIZE)
		return fail_cut(err, "header");

	/* The header's size is small, so it tells the byte order under either magic. */
	file->big_endian = ep_load(header.items + EP_PERF_MAGIC_SIZE, 8) > UINT32_MAX;
	struct ep_perf_cursor c = ep_perf_file_cursor(file, &header);
	bool is_old = starts_with(ep_cursor_bytes(&c.bytes, EP_PERF_MAGIC_SIZE), OLD_MAGIC);
	file->recording->version = is_old ? 1 : 2;
	uint64_t size = ep_perf_u64(&c);
	if (size >= HEADER_SIZE_WITHOUT_FEATURES)
		return open_file_layout(file, &c, size >= EP_PERF_FILE_HEADER_SIZE, err);
	if (size != EP_PERF_PIPE_HEADER_SIZE)
		return ep_fail(err, EP_ERR_FORMAT, 0, NULL,
			       "its header is damaged: it claims a size of %" PRIu64, size);
	file->is_pipe = true;
	file->data = (struct ep_perf_section){ size, bytes_from(file, size) };
	return 0;
}

void ep_perf_file_close(struct ep_perf_file *file)
{
	for (size_t feature = 0; feature < EP_FEATURE_COUNT; feature++)
		ep_buffer_free(&file->features[feature]);
}
