/* The public API: a view of the reader whose layout stays put while the inner types change. */
#include "format/api/evprof.h"
#include "format/reader.h"
#include "lib/base/version.h"

#define NO_STACK UINT32_MAX

struct evprof_recording {
	char *path, *symfs;
	struct ep_symbol_paths symbol_paths;
	struct ep_notes notes;
	struct ep_catalog catalog;
	struct ep_reader *reader;
	size_t frames_with_lines;
	uint32_t expanded_stack;
	ep_stack_entries entries; /* Of that stack. */

	/* What is handed out: */
	EP_VEC(const char *) command;
	struct evprof_info info;
	struct evprof_event *events;
	struct evprof_sample sample;
	struct evprof_frame frame;
};

struct owned_error {
	struct evprof_error shown; /* First, so that freeing it frees the texts. */
	struct ep_error texts;
};

const char *evprof_version(void)
{
	return EP_VERSION;
}

static void hand_out_error(const struct ep_error *err, struct evprof_error **error)
{
	static const enum evprof_error_kind kinds[] = {
		[EP_ERR_USAGE] = EVPROF_ERROR_ARGUMENT,
		[EP_ERR_SYSTEM] = EVPROF_ERROR_SYSTEM,
		[EP_ERR_PERMISSION] = EVPROF_ERROR_PERMISSION,
		[EP_ERR_NOT_FOUND] = EVPROF_ERROR_NOT_FOUND,
		[EP_ERR_UNSUPPORTED] = EVPROF_ERROR_UNSUPPORTED,
		[EP_ERR_FORMAT] = EVPROF_ERROR_FORMAT,
		[EP_ERR_LIMIT] = EVPROF_ERROR_LIMIT,
	};
	if (!error)
		return;
	struct owned_error *owned = ep_new(struct owned_error);
	owned->texts = *err;
	owned->shown = (struct evprof_error){ kinds[err->kind], err->os_errno, owned->texts.cause,
					      owned->texts.remedy };
	*error = &owned->shown;
}

void evprof_error_free(struct evprof_error *error)
{
	free(error);
}

/* A newer caller's struct is longer, which is fine as long as it leaves the rest zero. */
static int take_options(struct evprof_recording *recording, const struct evprof_options *options,
			struct ep_error *err)
{
	if (!options)
		return 0;
	if (options->size < offsetof(struct evprof_options, symfs) + sizeof(options->symfs))
		return ep_fail(err, EP_ERR_USAGE, 0, "start from EVPROF_OPTIONS_INIT",
			       "the options have the size %zu", options->size);
	for (size_t i = sizeof(*options); i < options->size; i++)
		if (((const char *)options)[i])
			return ep_fail(err, EP_ERR_UNSUPPORTED, 0, "install a newer one",
				       "an option is unknown to libevprof " EP_VERSION);
	if (options->symfs)
		recording->symbol_paths.symfs = recording->symfs = ep_strdup(options->symfs);
	return 0;
}

static int open_reader(struct evprof_recording *recording, const char *path, struct ep_error *err)
{
	if (!path)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "the path is NULL");
	const struct ep_reader_options options = { .symbol_paths = &recording->symbol_paths,
						   .notes = &recording->notes };
	recording->path = ep_strdup(path);
	ep_catalog_init(&recording->catalog);
	recording->reader = ep_reader_open(recording->path, &recording->catalog, &options, err);
	return recording->reader ? 0 : -1;
}

struct evprof_recording *evprof_open(const char *path, const struct evprof_options *options,
				     struct evprof_error **error)
{
	struct ep_error err;
	struct evprof_recording *recording = ep_new(struct evprof_recording);
	if (take_options(recording, options, &err) < 0 || open_reader(recording, path, &err) < 0) {
		hand_out_error(&err, error);
		evprof_close(recording);
		return NULL;
	}
	const struct ep_recording *inner = ep_reader_recording(recording->reader);
	ep_vec_for(word, &inner->header.command)
		ep_vec_push(&recording->command, *word);
	ep_vec_push(&recording->command, NULL);
	recording->events = ep_alloc_zeroed(inner->evlist.evsels.count, sizeof(*recording->events));
	recording->expanded_stack = NO_STACK;
	return recording;
}

void evprof_close(struct evprof_recording *recording)
{
	if (!recording)
		return;
	ep_reader_free(recording->reader);
	ep_catalog_free(&recording->catalog);
	ep_notes_free(&recording->notes);
	ep_vec_free(&recording->entries);
	ep_vec_free(&recording->command);
	free(recording->events);
	free(recording->symfs);
	free(recording->path);
	free(recording);
}

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

const struct evprof_info *evprof_get_info(struct evprof_recording *recording)
{
	static const enum evprof_file_state states[] = {
		[EP_FILE_COMPLETE] = EVPROF_FILE_COMPLETE,
		[EP_FILE_TRUNCATED] = EVPROF_FILE_TRUNCATED,
		[EP_FILE_DAMAGED] = EVPROF_FILE_DAMAGED,
	};
	const struct ep_recording *inner = ep_reader_recording(recording->reader);
	recording->info = (struct evprof_info){
		.state = states[inner->state],
		.format = inner->format,
		.recorder = or_empty(inner->header.recorder),
		.hostname = or_empty(inner->header.hostname),
		.kernel_release = or_empty(inner->header.kernel_release),
		.machine = or_empty(inner->header.machine),
		.command = recording->command.items,
		.events = (uint32_t)inner->evlist.evsels.count,
		.runs = (uint32_t)inner->runs.count,
	};
	return &recording->info;
}

const struct evprof_event *evprof_get_event(struct evprof_recording *recording, uint32_t index)
{
	const struct ep_recording *inner = ep_reader_recording(recording->reader);
	if (index >= inner->evlist.evsels.count)
		return NULL;
	const struct ep_evsel *evsel = inner->evlist.evsels.items[index];
	const struct ep_event_totals *totals = &inner->totals.items[index];
	recording->events[index] = (struct evprof_event){
		.name = evsel->name,
		.type = evsel->attr.type,
		.config = evsel->attr.config,
		.period_is_time = ep_evsel_counts_time(evsel),
		.samples = totals->samples,
		.period = (uint64_t)EP_MAX(totals->period, 0),
		.lost = totals->lost,
		.value = totals->period,
		.unit = ep_unit_name(evsel),
		.scale = ep_value_scale(evsel),
		.kind = ep_measure_kind_name(ep_measure(evsel).kind),
		.precision = ep_precision_name(ep_measure(evsel).precision),
		.losses_unknown = ep_measure(evsel).losses_unknown,
	};
	return &recording->events[index];
}

static struct evprof_sample public_sample(const struct ep_catalog *catalog,
					  const struct ep_sample *sample)
{
	static const enum evprof_stack_state states[EP_STACK_STATES] = {
		[EP_STACK_COMPLETE] = EVPROF_STACK_COMPLETE,
		[EP_STACK_TRUNCATED] = EVPROF_STACK_TRUNCATED,
		[EP_STACK_BROKEN] = EVPROF_STACK_BROKEN,
		[EP_STACK_ABSENT] = EVPROF_STACK_ABSENT,
		[EP_STACK_DAMAGED] = EVPROF_STACK_DAMAGED,
	};
	return (struct evprof_sample){
		.event = sample->evsel->index,
		.run = sample->run,
		.pid = sample->pid,
		.tid = sample->tid,
		.cpu = sample->cpu,
		.comm = ep_catalog_string(catalog, sample->comm),
		.time = sample->time,
		.period = (uint64_t)EP_MAX(sample->period, 0),
		.ip = sample->ip,
		.addr = sample->addr,
		.stack = sample->stack,
		.stack_state = states[catalog->nodes.items[sample->stack].state],
		.count = ep_sample_count(sample),
		.value = sample->period,
	};
}

int evprof_next(struct evprof_recording *recording, const struct evprof_sample **sample,
		struct evprof_error **error)
{
	struct ep_error err;
	struct ep_item item;
	int got;
	do
		got = ep_reader_next(recording->reader, &item, &err);
	while (got > 0 && item.kind != EP_ITEM_SAMPLE);
	if (got < 0)
		hand_out_error(&err, error);
	if (got > 0)
		recording->sample = public_sample(&recording->catalog, item.sample);
	*sample = got > 0 ? &recording->sample : NULL;
	return got;
}

static void expand(struct evprof_recording *recording, uint32_t stack)
{
	if (recording->frames_with_lines != recording->catalog.frames.count) {
		ep_reader_add_lines(recording->reader);
		recording->frames_with_lines = recording->catalog.frames.count;
	}
	ep_catalog_expand_stack(&recording->catalog, stack, true, &recording->entries);
	recording->expanded_stack = stack;
}

const struct evprof_frame *evprof_get_frame(struct evprof_recording *recording, uint32_t stack,
					    size_t depth)
{
	const struct ep_catalog *catalog = &recording->catalog;
	if (stack >= catalog->nodes.count)
		return NULL;
	if (stack != recording->expanded_stack)
		expand(recording, stack);
	if (depth >= recording->entries.count)
		return NULL;
	const struct ep_stack_entry *entry = &recording->entries.items[depth];
	const struct ep_frame *frame = &catalog->frames.items[entry->frame];
	const struct ep_object *object = ep_frame_object(catalog, frame);
	recording->frame = (struct evprof_frame){
		.function = ep_catalog_string(catalog, entry->label),
		.object = ep_catalog_string(catalog, object->label),
		.path = ep_catalog_string(catalog, object->path),
		.file = ep_catalog_string(catalog, entry->file),
		.line = entry->line,
		.address = ep_frame_address(catalog, frame),
		.inlined = entry->inlined,
		.in_kernel = ep_object_is_kernel(object->kind),
	};
	return &recording->frame;
}

const char *evprof_get_note(struct evprof_recording *recording, size_t index)
{
	return index < recording->notes.lines.count ? recording->notes.lines.items[index] : NULL;
}
