/* Tracing data: copies of tracefs's format files, in a container with a byte order of its own. */
#include <limits.h>

#include "format/perfdata/features.h"

#define MAX_FORMAT_SIZE (64 * EP_KIB)

struct format {
	const char *system;
	struct ep_bytes text;
};

struct formats {
	EP_VEC(struct format) list;
	struct ep_map by_id; /* Its place in the list, from 1. */
};

/* What follows `key` in the text, as a new string that ends with the line; "" if it is absent. */
static char *value_of(struct ep_bytes text, const char *key)
{
	const char *found = memmem(text.data, text.size, key, strlen(key));
	if (!found)
		return ep_strdup("");
	found += strlen(key);
	size_t left = text.size - (size_t)(found - (const char *)text.data);
	const char *end = memchr(found, '\n', left);
	return ep_strndup(found, end ? (size_t)(end - found) : left);
}

static void read_system(struct ep_perf_cursor *c, const char *system, struct formats *formats)
{
	for (uint64_t count = ep_perf_u32(c); ep_perf_more(c, &count);) {
		struct ep_bytes text = ep_cursor_bytes(&c->bytes, ep_perf_u64(c));
		EP_AUTO_FREE char *id = value_of(text, "\nID: ");
		if (!*id || text.size > MAX_FORMAT_SIZE || strnlen(system, NAME_MAX) == NAME_MAX)
			continue;
		ep_vec_push(&formats->list, (struct format){ system, text });
		*ep_map_at(&formats->by_id, strtoull(id, NULL, 10)) = formats->list.count;
	}
}

static void read_formats(struct ep_perf_cursor *c, struct formats *formats)
{
	struct ep_bytes magic = ep_cursor_bytes(&c->bytes, strlen(EP_PERF_TRACING_MAGIC));
	if (!magic.size || memcmp(magic.data, EP_PERF_TRACING_MAGIC, magic.size) != 0)
		return;
	ep_cursor_string(&c->bytes); /* The version. */
	c->big_endian = ep_cursor_u8(&c->bytes);
	ep_cursor_u8(&c->bytes); /* The size of a long, */
	ep_perf_u32(c);		 /* and of a page. */
	for (int header = 0; header < 2; header++) {
		ep_cursor_string(&c->bytes);
		ep_cursor_bytes(&c->bytes, ep_perf_u64(c));
	}
	read_system(c, "ftrace", formats);
	for (uint64_t count = ep_perf_u32(c); ep_perf_more(c, &count);)
		read_system(c, ep_cursor_string(&c->bytes), formats);
}

static void describe(struct ep_evsel *evsel, const struct format *format)
{
	evsel->tracepoint_format = ep_strndup((const char *)format->text.data, format->text.size);
	EP_AUTO_FREE char *name = value_of(format->text, "name: ");
	if (*evsel->name || !*name)
		return;
	free(evsel->name);
	evsel->name = ep_format("%s:%s", format->system, name);
}

void ep_perf_read_tracing_data(const struct ep_perf_file *file)
{
	struct ep_perf_cursor c = ep_perf_file_feature(file, EP_FEATURE_TRACING_DATA);
	struct formats formats = { 0 };
	read_formats(&c, &formats);
	size_t room = EP_PERF_MAX_FEATURE_BYTES; /* Any number of events can name one format. */
	ep_vec_for(each, &file->recording->evlist.evsels) {
		uint64_t place = ep_map_get(&formats.by_id, (*each)->attr.config);
		if ((*each)->attr.type != PERF_TYPE_TRACEPOINT || !place || room < MAX_FORMAT_SIZE)
			continue;
		describe(*each, &formats.list.items[place - 1]);
		room -= formats.list.items[place - 1].text.size;
	}
	ep_vec_free(&formats.list);
	ep_map_free(&formats.by_id);
}
