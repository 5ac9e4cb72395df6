/* pprof's protocol buffer, as Go's runtime and many other profilers write it. */
#include "format/evp/definitions.h"
#include "format/import/sums.h"
#include "lib/base/text.h"
#include "lib/profile/labels.h"
#include "pprof.pb-c.h"

#define NO_COLUMN SIZE_MAX

/* Where an event stands among a sample's values. */
struct columns {
	size_t samples, period;
};

struct import {
	struct ep_sums *sums;
	struct ep_catalog *catalog;
	const Pprof__Profile *profile;
	EP_VEC(struct columns) events;
	struct ep_map objects, functions, locations; /* By ID; the last two are pointers. */
	uint32_t unknown_object;
	ep_u32_vec strings; /* In the catalog, once they are used. */
};

static const char *text_of(const struct import *in, int64_t index)
{
	return (uint64_t)index < in->profile->n_strings ? in->profile->strings[index] : "";
}

static uint32_t string_of(struct import *in, int64_t index)
{
	const char *text = text_of(in, index);
	uint32_t *known = *text ? ep_vec_at(&in->strings, (size_t)index) : &(uint32_t){ 0 };
	if (!*known)
		*known =
			ep_pool_add(&in->catalog->strings, text, strnlen(text, EP_MAX_STRING_SIZE));
	return *known;
}

/* A count of samples goes with the measure after it. Any other measure is an event by itself. */
static void add_events(struct import *in)
{
	Pprof__Measure **measures = in->profile->measures;
	for (size_t i = 0; i < in->profile->n_measures; i++) {
		const char *name = text_of(in, measures[i]->name);
		bool counts = strcmp(name, "samples") == 0 || ep_ends_with(name, "_samples");
		struct columns columns = { counts ? i : NO_COLUMN };
		columns.period = i += counts && i + 1 < in->profile->n_measures;
		name = text_of(in, measures[i]->name);
		bool is_time = strcmp(text_of(in, measures[i]->unit), "nanoseconds") == 0;
		EP_AUTO_FREE char *kept =
			ep_strndup(is_time && strcmp(name, "cpu") == 0 ? "cpu-clock" : name, 255);
		ep_sums_add_event(in->sums, kept, is_time);
		ep_vec_push(&in->events, columns);
	}
}

static void add_object(struct import *in, const Pprof__Mapping *mapping)
{
	EP_AUTO_FREE char *path = ep_strndup(text_of(in, mapping->path), 4095);
	struct ep_dso_info info = { EP_OBJECT_FILE, .path = path, .name = ep_basename(path) };
	const char *hex = text_of(in, mapping->build_id);
	size_t digits = strnlen(hex, 2 * EP_MAX_OBJECT_ID_SIZE + 1);
	if (digits && digits % 2 == 0 && strspn(hex, "0123456789abcdef") == digits) {
		info.id = (struct ep_object_id){ EP_ID_BUILD, (uint8_t)(digits / 2) };
		for (size_t i = 0; i < info.id.size; i++)
			info.id.bytes[i] = (uint8_t)strtoul(
				(char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
	}
	*ep_map_at(&in->objects, mapping->id) = ep_sums_add_object(in->sums, info);
}

static const Pprof__Function *function_of(const struct import *in, const Pprof__Line *line)
{
	static const Pprof__Function unknown = { 0 };
	return ep_map_get_pointer(&in->functions, line->function) ?: &unknown;
}

static uint32_t add_frame(struct import *in, const Pprof__Location *location)
{
	struct ep_catalog *catalog = in->catalog;
	uint32_t object =
		(uint32_t)ep_map_get(&in->objects, location->mapping) ?: in->unknown_object;
	uint32_t name = 0, place = 0;
	for (size_t depth = 0; depth < EP_MIN(location->n_lines, EP_MAX_INLINE_DEPTH); depth++) {
		const Pprof__Line *line = location->lines[location->n_lines - 1 - depth];
		const Pprof__Function *function = function_of(in, line);
		uint32_t own_name = string_of(in, function->name);
		name = depth ? name : own_name;
		if (depth && !own_name)
			break;
		ep_vec_push(&catalog->locations,
			    { place, depth ? own_name : 0, string_of(in, function->file),
			      (uint32_t)line->number });
		place = (uint32_t)catalog->locations.count - 1;
	}
	uint32_t function =
		name ? ep_sums_function(in->sums, object, name)
		     : ep_catalog_add_function(catalog, object, 0, location->address, 0);
	ep_vec_push(&catalog->frames, { location->address, function, place });
	return (uint32_t)catalog->frames.count - 1;
}

static uint32_t frame_of(struct import *in, uint64_t id)
{
	static const Pprof__Location unknown = { 0 };
	uint64_t *known = ep_map_at(&in->sums->frames, id);
	if (!*known)
		*known = add_frame(in, ep_map_get_pointer(&in->locations, id) ?: &unknown);
	return (uint32_t)*known;
}

static uint32_t stack_of(struct import *in, const Pprof__Sample *sample)
{
	if (!sample->n_locations)
		return ep_sums_node(in->sums, EP_STACK_ABSENT, frame_of(in, 0));
	size_t count = EP_MIN(sample->n_locations, EP_MAX_NODE_DEPTH);
	const Pprof__Location *outermost =
		ep_map_get_pointer(&in->locations, sample->locations[count - 1]);
	uint32_t node = count < sample->n_locations ? EP_STACK_TRUNCATED : EP_STACK_COMPLETE;
	if (!node && count > 1 && outermost && outermost->n_lines == 1) {
		node = ep_state_of_marker(text_of(in, function_of(in, outermost->lines[0])->name));
		count -= node != EP_STACK_COMPLETE;
	}
	while (count--)
		node = ep_sums_node(in->sums, node, frame_of(in, sample->locations[count]));
	return node;
}

/* Those that every sample has become the run's. */
static void take_labels(struct import *in, const Pprof__Sample *sample, struct ep_stack_sum *sum)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec others = { 0 };
	ep_string_vec *common = &in->sums->context.recording->header.labels;
	bool is_first = sample == in->profile->samples[0];
	for (size_t i = 0; i < sample->n_labels; i++) {
		const Pprof__Label *label = sample->labels[i];
		const char *key = text_of(in, label->key);
		if (strcmp(key, "comm") == 0) {
			sum->comm = string_of(in, label->text);
		} else if (strcmp(key, "pid") == 0 || strcmp(key, "tid") == 0) {
			*(*key == 'p' ? &sum->pid : &sum->tid) = (uint32_t)label->number;
		} else if (is_first || common->count) {
			EP_AUTO_FREE char *text =
				ep_format("%.*s=%.*s", EP_MAX_LABEL_KEY, key, EP_MAX_LABEL_VALUE,
					  text_of(in, label->text));
			ep_set_label(&others, text, NULL, &(struct ep_error){ 0 });
		}
	}
	is_first ? ep_labels_update(common, &others) : ep_labels_intersect(common, &others);
}

static int add_sample(struct import *in, const Pprof__Sample *sample, struct ep_error *err)
{
	const char *name = in->sums->context.input->name;
	if (sample->n_values != in->profile->n_measures)
		return ep_fail(err, EP_ERR_FORMAT, 0, "check it with 'go tool pprof'",
			       "a sample of %s has %zu values for %zu measures", name,
			       sample->n_values, in->profile->n_measures);
	struct ep_stack_sum sum = { 0, stack_of(in, sample), .pid = UINT32_MAX, .tid = UINT32_MAX };
	take_labels(in, sample, &sum);
	for (; sum.event < in->events.count; sum.event++) {
		struct columns at = in->events.items[sum.event];
		int64_t period = sample->values[at.period];
		int64_t samples = at.samples == NO_COLUMN ? 0 : sample->values[at.samples];
		if (period < 0 || samples < 0)
			return ep_fail(err, EP_ERR_UNSUPPORTED, 0,
				       "give the two profiles to 'evprof diff' instead",
				       "%s has negative values, as a difference of profiles does",
				       name);
		sum.period = (uint64_t)period;
		sum.samples = samples ? (uint64_t)samples : period != 0;
		if (sum.samples)
			ep_vec_push(&in->sums->all, sum);
	}
	return 0;
}

static int add_profile(struct import *in, struct ep_error *err)
{
	const Pprof__Profile *profile = in->profile;
	struct ep_recording *recording = in->sums->context.recording;
	recording->format = "pprof";
	recording->header.started_wall_ns = (uint64_t)EP_MAX(profile->start_ns, 0);
	ep_vec_push(&recording->runs,
		    { .ended = true, .wall_ns = (uint64_t)EP_MAX(profile->duration_ns, 0) });
	if (profile->n_mappings && *text_of(in, profile->mappings[0]->path))
		ep_vec_push(&recording->header.command,
			    ep_strdup(text_of(in, profile->mappings[0]->path)));
	add_events(in);
	in->unknown_object = ep_sums_add_object(in->sums, (struct ep_dso_info){ 0 });
	for (size_t i = 0; i < profile->n_mappings; i++)
		add_object(in, profile->mappings[i]);
	for (size_t i = 0; i < profile->n_functions; i++)
		ep_map_set_pointer(&in->functions, profile->functions[i]->id,
				   profile->functions[i]);
	for (size_t i = 0; i < profile->n_locations; i++)
		ep_map_set_pointer(&in->locations, profile->locations[i]->id,
				   profile->locations[i]);
	for (size_t i = 0; i < profile->n_samples; i++)
		if (add_sample(in, profile->samples[i], err) < 0)
			return -1;
	return 0;
}

int ep_import_pprof(struct ep_sums *sums, struct ep_bytes bytes, struct ep_error *err)
{
	Pprof__Profile *profile = pprof__profile__unpack(NULL, bytes.size, bytes.data);
	struct import in = { sums, sums->context.catalog, profile };
	bool is_pprof = profile && profile->n_measures && profile->n_measures <= EP_MAX_EVENTS &&
			profile->n_strings && !*profile->strings[0];
	int status = is_pprof ? add_profile(&in, err) : 1;
	if (profile)
		pprof__profile__free_unpacked(profile, NULL);
	ep_vec_free(&in.events);
	ep_vec_free(&in.strings);
	ep_map_free(&in.objects);
	ep_map_free(&in.functions);
	ep_map_free(&in.locations);
	return status;
}
