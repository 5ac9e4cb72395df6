#include "report/sort.h"

#include <inttypes.h>
#include <strings.h>

#include "lib/base/text.h"

/* The kernel's -1 stays -1. */
static uint64_t widen(uint32_t number)
{
	return (uint64_t)(int64_t)(int32_t)number;
}

static uint64_t comm_of(const struct ep_sample *sample)
{
	return sample->comm;
}

static uint64_t pid_of(const struct ep_sample *sample)
{
	return widen(sample->pid);
}

static uint64_t tid_of(const struct ep_sample *sample)
{
	return widen(sample->tid);
}

static uint64_t cpu_of(const struct ep_sample *sample)
{
	return widen(sample->fields & PERF_SAMPLE_CPU ? sample->cpu : UINT32_MAX);
}

static uint64_t run_of(const struct ep_sample *sample)
{
	return sample->run + 1;
}

static uint64_t dso_of(const struct ep_catalog *catalog, const struct ep_stack_entry *entry)
{
	return ep_frame_object(catalog, &catalog->frames.items[entry->frame])->name;
}

static uint64_t symbol_of(const struct ep_catalog *catalog, const struct ep_stack_entry *entry)
{
	return ep_frame_function(catalog, &catalog->frames.items[entry->frame])->label;
}

static uint64_t inline_of(const struct ep_catalog *catalog, const struct ep_stack_entry *entry)
{
	return entry->label;
}

static uint64_t file_of(const struct ep_catalog *catalog, const struct ep_stack_entry *entry)
{
	return entry->file;
}

static uint64_t line_of(const struct ep_catalog *catalog, const struct ep_stack_entry *entry)
{
	return entry->file ? ep_map_key(entry->file, entry->line) : 0;
}

static void show_string(ep_buffer *out, const struct ep_catalog *catalog, uint64_t string)
{
	ep_buffer_text(out, string ? ep_catalog_string(catalog, (uint32_t)string) : "[unknown]");
}

static void show_line(ep_buffer *out, const struct ep_catalog *catalog, uint64_t place)
{
	show_string(out, catalog, place >> 32);
	if (place)
		ep_buffer_printf(out, ":%" PRIu32, (uint32_t)place);
}

static const struct ep_sort_key sort_keys[] = {
	{ "comm", "command", "Command", .of_sample = comm_of, .show = show_string },
	{ "pid", NULL, "Pid", .of_sample = pid_of, .fields = PERF_SAMPLE_TID },
	{ "tid", NULL, "Tid", .of_sample = tid_of, .fields = PERF_SAMPLE_TID },
	{ "cpu", NULL, "CPU", .of_sample = cpu_of, .fields = PERF_SAMPLE_CPU },
	{ "run", NULL, "Run", .of_sample = run_of },
	{ "dso", NULL, "Object", .of_entry = dso_of, .show = show_string },
	{ "symbol", "sym", "Function", .of_entry = symbol_of, .show = show_string },
	{ "inline", NULL, "Inlined function", .of_entry = inline_of, .show = show_string,
	  .needs_lines = true },
	{ "srcfile", NULL, "Source file", .of_entry = file_of, .show = show_string,
	  .needs_lines = true },
	{ "srcline", NULL, "Source line", .of_entry = line_of, .show = show_line,
	  .needs_lines = true },
};

static const struct ep_sort_key *find_key(const char *name, struct ep_error *err)
{
	EP_AUTO_BUFFER ep_buffer remedy = { 0 };
	for (const struct ep_sort_key *key = sort_keys; key < sort_keys + EP_ARRAY_LEN(sort_keys);
	     key++) {
		if (strcasecmp(name, key->name) == 0 ||
		    (key->alias && strcasecmp(name, key->alias) == 0))
			return key;
		ep_buffer_printf(&remedy, "%s %s", key == sort_keys ? "choose from" : ",",
				 key->name);
	}
	ep_fail(err, EP_ERR_USAGE, 0, ep_buffer_string(&remedy), "'%s' is not a sort key", name);
	return NULL;
}

int ep_sort_parse(struct ep_sort *sort, const char *text, struct ep_error *err)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec names = { 0 };
	ep_text_split(&names, text, ',');
	if (!names.count || names.count > EP_MAX_SORT_KEYS)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "give from 1 to %d sort keys",
			       EP_MAX_SORT_KEYS);
	sort->count = 0;
	ep_vec_for(name, &names) {
		const struct ep_sort_key *key = find_key(*name, err);
		if (!key)
			return -1;
		size_t at = 0;
		while (at < sort->count && sort->keys[at] != key)
			at++;
		if (at == sort->count)
			sort->keys[sort->count++] = key;
	}
	return 0;
}

uint64_t ep_sort_fields(const struct ep_sort *sort)
{
	uint64_t fields = 0;
	for (size_t i = 0; i < sort->count; i++)
		fields |= sort->keys[i]->fields;
	return fields;
}

bool ep_sort_needs_lines(const struct ep_sort *sort)
{
	bool needs = false;
	for (size_t i = 0; i < sort->count; i++)
		needs |= sort->keys[i]->needs_lines;
	return needs;
}

void ep_sort_key_show(const struct ep_sort_key *key, ep_buffer *out,
		      const struct ep_catalog *catalog, uint64_t value)
{
	if (key->show)
		key->show(out, catalog, value);
	else
		ep_buffer_printf(out, "%" PRId64, (int64_t)value);
}
