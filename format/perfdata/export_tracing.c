/* Rebuilds tracing data from the formats that the events carry. See tracing.c. */
#include "format/perfdata/export_header.h"

/* These describe ftrace's own buffers. There are none, but perf refuses an empty page header. */
#define PAGE_SIZE_OF_FTRACE 4096
#define PAGE_HEADER                                                 \
	"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"  \
	"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n" \
	"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n"

struct output {
	ep_buffer *bytes;
	bool big_endian; /* The order of the samples' raw data, which the container declares. */
};

static void put_number(const struct output *out, uint64_t value, size_t size)
{
	uint64_t ordered = ep_perf_load((const uint8_t *)&value, size, out->big_endian);
	ep_buffer_put(out->bytes, &ordered, size);
}

static void put_name(const struct output *out, const char *name, size_t length)
{
	ep_buffer_put(out->bytes, name, length);
	ep_buffer_u8(out->bytes, 0);
}

static void put_header(const struct output *out, const char *name, const char *text)
{
	put_name(out, name, strlen(name));
	put_number(out, strlen(text), 8);
	ep_buffer_text(out->bytes, text);
}

static void put_preamble(const struct output *out, const char *machine)
{
	bool is_64_bit = !machine || strstr(machine, "64") || strcmp(machine, "s390x") == 0;
	ep_buffer_text(out->bytes, EP_PERF_TRACING_MAGIC);
	put_name(out, "0.6", 3);
	ep_buffer_u8(out->bytes, out->big_endian);
	ep_buffer_u8(out->bytes, is_64_bit ? 8 : 4);
	put_number(out, PAGE_SIZE_OF_FTRACE, 4);
	put_header(out, "header_page", PAGE_HEADER);
	put_header(out, "header_event", "");
	put_number(out, 0, 4); /* ftrace's own formats. */
}

/* As a system of its own; a name may repeat. */
static void put_format(const struct output *out, const struct ep_evsel *evsel)
{
	put_name(out, evsel->name, strcspn(evsel->name, ":"));
	put_number(out, 1, 4);
	put_number(out, strlen(evsel->tracepoint_format), 8);
	ep_buffer_text(out->bytes, evsel->tracepoint_format);
}

void ep_perf_put_tracing_data(ep_buffer *bytes, const struct ep_perf_description *description)
{
	const struct output out = { bytes, description->header->big_endian };
	uint64_t count = 0;
	ep_vec_for(evsel, &description->evlist->evsels)
		count += (*evsel)->tracepoint_format != NULL;
	if (!count)
		return;
	put_preamble(&out, description->header->machine);
	put_number(&out, count, 4);
	ep_vec_for(evsel, &description->evlist->evsels)
		if ((*evsel)->tracepoint_format)
			put_format(&out, *evsel);
	put_number(&out, 0, 4); /* Kernel symbols, */
	put_number(&out, 0, 4); /* printk formats, */
	put_number(&out, 0, 8); /* and saved command names. */
}
