#include "format/perfdata/parts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "format/perfdata/swap.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/event/build.h"

#define PART_PREFIX "data."
/* There may be one part per CPU, and each holds two blocks. */
#define MERGED_BLOCK_SIZE (32 * EP_KIB)
/* A part that drained several rings is out of order by up to their size, and parts have no rounds
 * that would say more. So ours come this far apart, and the orderer has that much slack. */
#define BYTES_PER_ROUND (32 * EP_MIB)

struct part {
	struct ep_input own_input; /* For the parts beside "data". */
	char *name;
	struct ep_perf_section section;
	struct ep_perf_stream *stream;
	bool unfinished, ended;
	uint64_t last_sample_time;

	/* While merging: */
	struct ep_perf_block block;
	struct ep_cursor rest;
	struct ep_record head;
	uint64_t time; /* The head's. */
	size_t rank;   /* Breaks ties. */
};

struct ep_perf_parts {
	struct ep_perf_file *file;
	EP_VEC(struct part *) all;
	EP_VEC(struct part *) heap; /* Those that have a head, the earliest first. */
	bool merging;
	uint64_t progress, since_round;
};

static struct part *add_part(struct ep_perf_parts *parts, const char *name,
			     struct ep_perf_section section)
{
	struct part *part = ep_new(struct part);
	part->own_input = (struct ep_input){ .fd = -1, .directory_fd = -1 };
	part->name = ep_strdup(name);
	part->section = section;
	part->rank = parts->all.count;
	ep_vec_push(&parts->all, part);
	return part;
}

static int open_part(struct ep_perf_parts *parts, const char *name, struct ep_error *err)
{
	struct part *part = add_part(parts, name, (struct ep_perf_section){ 0 });
	struct ep_input *input = &part->own_input;
	struct stat status;
	input->fd = ep_open_regular(parts->file->input->directory_fd, name, 0);
	if (input->fd < 0 && errno == EINVAL)
		return ep_fail(err, EP_ERR_FORMAT, 0, "copy the directory again",
			       "its part %s is not a regular file", name);
	if (input->fd < 0 || fstat(input->fd, &status) < 0)
		return ep_fail(err, EP_ERR_SYSTEM, errno,
			       errno == EMFILE ? "raise the limit with ulimit -n" : NULL,
			       "cannot open its part %s", name);
	input->name = part->name;
	input->size = part->section.size = (uint64_t)status.st_size;
	parts->file->recording->size += input->size;
	return 0;
}

static bool is_part(const struct dirent *entry)
{
	if (!ep_starts_with(entry->d_name, PART_PREFIX))
		return false;
	const char *number = entry->d_name + strlen(PART_PREFIX);
	return *number && !number[strspn(number, "0123456789")];
}

static int compare_part_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

static int list_parts(int directory_fd, ep_string_vec *names)
{
	int fd = openat(directory_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	if (!directory) {
		ep_close(&fd);
		return -1;
	}
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (is_part(entry))
			ep_vec_push(names, ep_strdup(entry->d_name));
	closedir(directory);
	ep_vec_sort(names, compare_part_names);
	return 0;
}

static int add_directory(struct ep_perf_parts *parts, struct ep_error *err)
{
	struct ep_perf_file *file = parts->file;
	EP_CLEANUP(ep_string_vec_free) ep_string_vec names = { 0 };
	if (list_parts(file->input->directory_fd, &names) < 0)
		return ep_fail(err, EP_ERR_SYSTEM, errno, NULL, "cannot list its parts");
	size_t unbroken = 0; /* Parts are numbered from 0. */
	ep_vec_for(name, &names) {
		unbroken += strtoul(*name + strlen(PART_PREFIX), NULL, 10) == unbroken;
		if (open_part(parts, *name, err) < 0)
			return -1;
	}
	if (unbroken < names.count || (!names.count && file->has_feature[EP_FEATURE_DIRECTORY]))
		ep_recording_add_damage(file->recording, EP_FILE_TRUNCATED,
					(struct ep_damage){ .holds_samples = true },
					"its part " PART_PREFIX "%zu is missing", unbroken);
	return 0;
}

static int find_parts(struct ep_perf_parts *parts, struct ep_error *err)
{
	struct ep_perf_file *file = parts->file;
	if (file->initial_maps.size)
		add_part(parts, "the list of mappings", file->initial_maps);
	add_part(parts, file->is_pipe ? "the stream" : "the data", file->data)->unfinished =
		file->unfinished;
	if (file->input->directory_fd >= 0)
		return add_directory(parts, err);
	if (!file->has_feature[EP_FEATURE_DIRECTORY])
		return 0;
	return ep_fail(err, EP_ERR_FORMAT, 0, "name the directory that holds it",
		       "it is only the header of a recording made with --threads");
}

struct ep_perf_parts *ep_perf_parts_open(struct ep_perf_file *file, struct ep_error *err)
{
	struct ep_perf_parts *parts = ep_new(struct ep_perf_parts);
	parts->file = file;
	if (find_parts(parts, err) < 0) {
		ep_perf_parts_free(parts);
		return NULL;
	}
	ep_vec_for(each, &parts->all) {
		struct part *part = *each;
		part->stream = ep_perf_stream_new(&(struct ep_perf_stream_options){
			.input = part->own_input.fd >= 0 ? &part->own_input : file->input,
			.section = part->section,
			.block_size = parts->all.count > 1 ? MERGED_BLOCK_SIZE : EP_PERF_BLOCK_SIZE,
			.big_endian = file->big_endian,
			.allows_text = file->is_pipe,
		});
	}
	return parts;
}

static void note_ending(const struct ep_perf_parts *parts, const struct part *part)
{
	const struct ep_perf_file *file = parts->file;
	enum ep_perf_ending ending = ep_perf_stream_ending(part->stream);
	uint64_t offset = ep_perf_stream_offset(part->stream);
	struct ep_damage damage = { offset, part->section.offset + part->section.size - offset,
				    .from_time = part->last_sample_time, .holds_samples = true };
	bool has_stated_size = !file->is_pipe && part->own_input.fd < 0;
	if (part->unfinished)
		ep_recording_add_damage(file->recording, EP_FILE_TRUNCATED, damage,
					"it was cut short, or its writer was killed; "
					"event names and build IDs are missing");
	else if (ending == EP_PERF_CUT && !has_stated_size)
		ep_recording_add_damage(file->recording, EP_FILE_TRUNCATED, damage,
					"%s ends inside a record", part->name);
	else if (ending != EP_PERF_WHOLE)
		ep_recording_add_damage(file->recording, EP_FILE_DAMAGED, damage,
					"%s cannot be read past a malformed record", part->name);
}

static bool is_known_tool_type(uint32_t type)
{
	return type <= EP_PERF_LAST_KNOWN_TYPE || ep_perf_is_simpleperf_type(type);
}

static void prepare(const struct ep_perf_file *file, struct part *part, struct ep_perf_block *block)
{
	struct ep_recording *recording = file->recording;
	uint8_t *bytes = block->records.items;
	struct ep_cursor c = ep_cursor_over(bytes, block->records.count);
	struct ep_record record, last_sample = { 0 };
	while (ep_record_next(&c, &record)) {
		if (record.type == PERF_RECORD_SAMPLE)
			last_sample = record;
		if (record.type == EP_PERF_AUXTRACE)
			recording->skipped_aux_bytes += block->payload.size;
		else if (record.type >= EP_RECORD_FIRST_TOOL_TYPE)
			recording->skipped_records += !is_known_tool_type(record.type);
		else if (file->big_endian)
			ep_perf_swap_body(&recording->evlist, &record,
					  bytes + (record.data - bytes));
	}
	if (last_sample.data)
		part->last_sample_time = ep_record_time(&recording->evlist, &last_sample);
}

static int read_block(struct ep_perf_parts *parts, struct part *part, struct ep_perf_block *block,
		      struct ep_error *err)
{
	if (part->ended)
		return 0;
	uint64_t before = ep_perf_stream_offset(part->stream);
	int result = ep_perf_stream_next(part->stream, block, err);
	parts->progress += ep_perf_stream_offset(part->stream) - before;
	part->ended = result == 0;
	if (result > 0)
		prepare(parts->file, part, block);
	if (part->ended)
		note_ending(parts, part);
	return result;
}

/* Moves the head on. Returns 1, 0 if the part has no more, or -1. */
static int advance(struct ep_perf_parts *parts, struct part *part, struct ep_error *err)
{
	while (!ep_record_next(&part->rest, &part->head)) {
		int result = read_block(parts, part, &part->block, err);
		if (result <= 0)
			return result;
		part->rest = ep_cursor_over(part->block.records.items, part->block.records.count);
	}
	uint64_t time = ep_record_time(&parts->file->recording->evlist, &part->head);
	part->time = time == UINT64_MAX ? 0 : time;
	return 1;
}

static int compare_heads(const void *first, const void *second)
{
	const struct part *a = *(struct part *const *)first, *b = *(struct part *const *)second;
	return a->time != b->time ? EP_COMPARE(a->time, b->time) : EP_COMPARE(a->rank, b->rank);
}

static void sift_down(struct part **heap, size_t count)
{
	for (size_t at = 0, child = 1; child < count; at = child, child = 2 * at + 1) {
		if (child + 1 < count && compare_heads(&heap[child + 1], &heap[child]) < 0)
			child++;
		if (compare_heads(&heap[at], &heap[child]) < 0)
			return;
		struct part *sinking = heap[at];
		heap[at] = heap[child];
		heap[child] = sinking;
	}
}

static int begin_merging(struct ep_perf_parts *parts, struct ep_error *err)
{
	parts->merging = true;
	ep_vec_for(part, &parts->all) {
		int result = advance(parts, *part, err);
		if (result < 0)
			return -1;
		if (result)
			ep_vec_push(&parts->heap, *part);
	}
	ep_vec_sort(&parts->heap, compare_heads);
	return 0;
}

static int merge(struct ep_perf_parts *parts, struct ep_perf_block *block, struct ep_error *err)
{
	if (!parts->merging && begin_merging(parts, err) < 0)
		return -1;
	ep_buffer *out = &block->records;
	out->count = 0;
	*block = (struct ep_perf_block){ .records = *out, .offset = parts->progress };
	while (parts->heap.count && out->count < EP_PERF_BLOCK_SIZE - UINT16_MAX) {
		struct part *top = parts->heap.items[0];
		if (top->head.type != EP_RECORD_FINISHED_ROUND)
			ep_buffer_put(out, top->head.data, top->head.size);
		int result = advance(parts, top, err);
		if (result < 0)
			return -1;
		if (!result)
			parts->heap.items[0] = parts->heap.items[--parts->heap.count];
		sift_down(parts->heap.items, parts->heap.count);
	}
	parts->since_round += out->count;
	if (parts->since_round >= BYTES_PER_ROUND) {
		ep_build_round(out);
		parts->since_round = 0;
	}
	return out->count > 0;
}

int ep_perf_parts_next(struct ep_perf_parts *parts, struct ep_perf_block *block,
		       struct ep_error *err)
{
	return parts->all.count == 1 ? read_block(parts, parts->all.items[0], block, err)
				     : merge(parts, block, err);
}

uint64_t ep_perf_parts_progress(const struct ep_perf_parts *parts)
{
	return parts->progress;
}

void ep_perf_parts_free(struct ep_perf_parts *parts)
{
	if (!parts)
		return;
	ep_vec_for(each, &parts->all) {
		struct part *part = *each;
		ep_perf_stream_free(part->stream);
		ep_buffer_free(&part->block.records);
		ep_close(&part->own_input.fd);
		free(part->name);
		free(part);
	}
	ep_vec_free(&parts->all);
	ep_vec_free(&parts->heap);
	free(parts);
}
