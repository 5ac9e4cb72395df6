#include "report/annotate/annotator.h"

#include <stdarg.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/profile/function_name.h"
#include "lib/profile/histogram.h"
#include "lib/runtime/runtime.h"
#include "report/annotate/rows.h"

#define MAX_FUNCTION_SIZE (2 * EP_MIB)

const struct ep_option ep_annotate_option_table[] = {
	{ 0, "source-dir", "DIR", ep_set_directories,
	  offsetof(struct ep_annotate_options, source_dirs),
	  "look for source files under DIR; may be repeated" },
	{ 'M', "disassembler-style", "att|intel", ep_set_choice,
	  offsetof(struct ep_annotate_options, syntax), "the syntax of x86 code (default: att)" },
	{ 0 },
};

struct ep_annotator {
	const struct ep_profile *profile;
	const struct ep_annotate_options *options;
	const struct ep_header *header;
	struct ep_dsos *dsos;
	EP_VEC(struct ep_object_code) objects; /* By the catalog's number. */
	struct ep_srcfiles sources;
	struct ep_costs costs;
	uint32_t event; /* That the costs are of. */
};

struct ep_annotator *ep_annotator_new(const struct ep_profile *profile,
				      const struct ep_annotate_options *options)
{
	struct ep_annotator *annotator = ep_new(struct ep_annotator);
	const struct ep_header *header = &profile->files.items[0].recording->header;
	*annotator = (struct ep_annotator){ profile, options, header, .event = UINT32_MAX };
	annotator->sources = (struct ep_srcfiles){ &profile->catalog, &options->source_dirs };
	annotator->dsos = ep_dsos_new(&(struct ep_dsos_options){
		.paths = options->symbol_paths,
		.hostname = header->hostname,
		.kernel_release = header->kernel_release,
		.recorded_at_ns = header->started_wall_ns,
	});
	return annotator;
}

void ep_annotator_free(struct ep_annotator *annotator)
{
	if (!annotator)
		return;
	ep_vec_for(code, &annotator->objects)
		ep_object_code_free(code);
	ep_vec_free(&annotator->objects);
	ep_srcfiles_free(&annotator->sources);
	ep_costs_free(&annotator->costs);
	ep_dsos_free(annotator->dsos);
	free(annotator);
}

static const struct ep_costs *costs_of(struct ep_annotator *annotator, uint32_t event)
{
	if (annotator->event != event) {
		ep_costs_free(&annotator->costs);
		ep_costs_build(&annotator->costs, annotator->profile, event);
		annotator->event = event;
	}
	return &annotator->costs;
}

typedef bool function_test(const struct ep_catalog *catalog, struct ep_sites sites,
			   const char *name);

static bool is_called(const struct ep_catalog *catalog, struct ep_sites sites, const char *name)
{
	const struct ep_function *function = &catalog->functions.items[sites.items[0].function];
	const char *label = ep_catalog_string(catalog, ep_function_code_label(catalog, function));
	return !name || ep_function_match(label, name) == EP_MATCH_WHOLE;
}

static bool is_clone_of(const struct ep_catalog *catalog, struct ep_sites sites, const char *name)
{
	return ep_function_has_name(catalog, &catalog->functions.items[sites.items[0].function],
				    name);
}

static bool has_inlined(const struct ep_catalog *catalog, struct ep_sites sites, const char *name)
{
	const struct ep_location *locations = catalog->locations.items;
	for (size_t i = 0; i < sites.count; i++) {
		uint32_t at = catalog->frames.items[sites.items[i].frame].location;
		for (; locations[at].caller; at = locations[at].caller)
			if (ep_function_is_called(
				    ep_catalog_string(catalog, locations[at].label
								       ?: locations[at].function),
				    name))
				return true;
	}
	return false;
}

static void find_by(const struct ep_catalog *catalog, const struct ep_costs *costs,
		    function_test *test, const char *name, ep_function_costs *found)
{
	for (size_t at = 0; at < costs->sites.count;) {
		uint32_t function = costs->sites.items[at].function;
		struct ep_sites sites = ep_costs_of(costs, function);
		if (test(catalog, sites, name))
			ep_vec_push(found, { function, ep_sites_cost(sites) });
		at += sites.count;
	}
}

static int costlier_first(const void *left, const void *right, void *context)
{
	const struct ep_catalog *catalog = context;
	const struct ep_function_cost *a = left, *b = right;
	int order = ep_heavier_first(a->cost.self, b->cost.self);
	if (!order)
		order = ep_heavier_first(a->cost.called, b->cost.called);
	return order ? order
		     : strcmp(ep_catalog_string(catalog,
						catalog->functions.items[a->function].label),
			      ep_catalog_string(catalog,
						catalog->functions.items[b->function].label));
}

void ep_annotator_find(struct ep_annotator *annotator, uint32_t event, const char *name,
		       ep_function_costs *found)
{
	const struct ep_catalog *catalog = &annotator->profile->catalog;
	size_t first = found->count;
	find_by(catalog, costs_of(annotator, event), is_called, name, found);
	if (found->count == first && name)
		find_by(catalog, costs_of(annotator, event), has_inlined, name, found);
	if (found->count == first && name)
		find_by(catalog, costs_of(annotator, event), is_clone_of, name, found);
	if (found->count > first)
		qsort_r(found->items + first, found->count - first, sizeof(*found->items),
			costlier_first, (void *)catalog);
}

EP_PRINTF(2) static void note(struct ep_annotation *annotation, const char *format, ...)
{
	char text[2048];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	ep_vec_push(&annotation->notes, ep_text_safe(text));
}

static void note_missing_code(struct ep_annotation *annotation, const struct ep_catalog *catalog,
			      const struct ep_function *function)
{
	const struct ep_object *object = &catalog->objects.items[function->object];
	const char *path = ep_catalog_string(catalog, object->path);
	if (object->kind == EP_OBJECT_INTERPRETED)
		return;
	if (object->kind == EP_OBJECT_JIT || object->kind == EP_OBJECT_UNKNOWN)
		note(annotation, "no instructions: the code is in no file");
	else if (object->flags & EP_OBJECT_FILE_OFFSETS || !function->size)
		note(annotation, "no instructions: where the function begins and ends is unknown");
	else if (function->size > MAX_FUNCTION_SIZE)
		note(annotation, "no instructions: the function is larger than %zu MiB",
		     MAX_FUNCTION_SIZE / EP_MIB);
	else if (ep_object_is_kernel(object->kind))
		note(annotation, "no instructions: give the directory of this kernel's vmlinux and "
				 "modules with --debug-dir");
	else if (!object->id.size)
		note(annotation, "no instructions: the recording has no build ID for %s", path);
	else
		note(annotation,
		     "no instructions: the build of %s that was recorded is not here; give its "
		     "directory with --debug-dir, or record with --embed-code",
		     path);
}

/* Returns whether the binary is at hand. */
static bool add_instructions(struct ep_annotator *annotator, struct ep_row_maker *maker,
			     const struct ep_function *function)
{
	struct ep_annotation *annotation = maker->annotation;
	EP_AUTO_BUFFER ep_buffer code = { 0 };
	bool has_binary = function->size && function->size <= MAX_FUNCTION_SIZE &&
			  ep_object_code_read(maker->code, function, &code);
	const char *machine = has_binary ? ep_object_code_machine(maker->code) : NULL;
	if (!machine)
		machine = annotator->header->machine ? annotator->header->machine
						     : "an unknown machine";

	struct ep_error err;
	bool intel = annotator->options->syntax == EP_SYNTAX_INTEL;
	struct ep_disassembler *disassembler =
		code.count ? ep_disassembler_new(machine, intel, &err) : NULL;
	if (disassembler)
		ep_instructions_decode(maker, disassembler,
				       (struct ep_bytes){ code.items, code.count });
	else if (code.count)
		note(annotation, "no instructions: %s; %s", err.cause, err.remedy);
	else
		note_missing_code(annotation, maker->catalog, function);
	annotation->is_disassembled = disassembler;
	ep_disassembler_free(disassembler);

	ep_instructions_add_costs(maker);
	return has_binary;
}

/* No binary can confirm that these paths are source files. They are trusted if they are named like
 * sources and were recorded on this host. */
static void trust_interpreted_files(const struct ep_annotator *annotator,
				    struct ep_row_maker *maker)
{
	struct utsname host;
	if (uname(&host) < 0 || strcmp(annotator->header->hostname ?: "", host.nodename) != 0)
		return;
	ep_vec_for(listed, &maker->instructions)
		if (ep_runtime_has_source(
			    ep_pool_string(&maker->annotation->strings, listed->place.file)))
			*ep_map_at(&maker->trusted_files, listed->place.file) = true;
}

/* A source that changed after this may not be what was compiled. */
static int64_t built_by(const struct ep_annotator *annotator, const struct ep_function *function)
{
	const struct ep_catalog *catalog = &annotator->profile->catalog;
	uint64_t recorded = annotator->header->started_wall_ns;
	int64_t latest = recorded ? (int64_t)(recorded / EP_NS_PER_SECOND) : INT64_MAX;
	struct stat binary;
	if (stat(ep_catalog_string(catalog, catalog->objects.items[function->object].path),
		 &binary) == 0)
		latest = EP_MIN(latest, binary.st_mtime);
	return latest;
}

static void note_sources(struct ep_row_maker *maker, int64_t built)
{
	struct ep_annotation *annotation = maker->annotation;
	EP_CLEANUP(ep_map_free) struct ep_map seen = { 0 };
	const char *first_missing = NULL;
	size_t missing = 0;
	const struct ep_object *object = &maker->catalog->objects.items[maker->code->object];
	ep_vec_for(listed, &maker->instructions) {
		if (!listed->place.file || ep_cost_is_zero(listed->row.cost) ||
		    (*ep_map_at(&seen, listed->place.file))++)
			continue;
		const struct ep_srcfile *file = ep_rows_source_file(maker, listed->place.file);
		const char *path = ep_pool_string(&annotation->strings, listed->place.file);
		if (file->origin == EP_SRCFILE_MISSING && !missing++)
			first_missing = path;
		if (file->origin == EP_SRCFILE_AT_PATH && file->changed_at > built)
			note(annotation, "%s is newer than the %s, and may not match", path,
			     object->kind == EP_OBJECT_FILE ? "binary" : "recording");
	}
	if (missing)
		note(annotation,
		     "no source for %s%s; give its directory with --source-dir, or record with "
		     "--embed-source",
		     first_missing, missing > 1 ? " and others" : "");
	if (!seen.used && object->kind == EP_OBJECT_FILE && !ep_cost_is_zero(annotation->cost))
		note(annotation, "no lines: build with -g, or give the debug file's directory with "
				 "--debug-dir");
}

static struct ep_row_maker begin_rows(struct ep_annotator *annotator, uint32_t event,
				      uint32_t function, struct ep_annotation *annotation)
{
	const struct ep_catalog *catalog = &annotator->profile->catalog;
	const struct ep_function *held = &catalog->functions.items[function];
	struct ep_row_maker maker = {
		.annotation = annotation,
		.catalog = catalog,
		.sites = ep_costs_of(costs_of(annotator, event), function),
		.code = ep_vec_at(&annotator->objects, held->object),
		.sources = &annotator->sources,
	};
	if (!maker.code->dso)
		ep_object_code_init(maker.code, catalog, held->object, annotator->dsos);
	*annotation = (struct ep_annotation){ .start = held->start,
					      .size = held->size,
					      .cost = ep_sites_cost(maker.sites) };
	annotation->name = ep_rows_keep(
		&maker, ep_catalog_string(catalog, ep_function_code_label(catalog, held)));
	annotation->object = ep_rows_keep(
		&maker, ep_catalog_string(catalog, catalog->objects.items[held->object].label));
	return maker;
}

static void end_rows(struct ep_row_maker *maker)
{
	ep_vec_free(&maker->instructions);
	ep_map_free(&maker->trusted_files);
	ep_buffer_free(&maker->scratch);
}

void ep_annotator_expect(struct ep_annotator *annotator, uint32_t event,
			 const ep_function_costs *functions)
{
	const struct ep_catalog *catalog = &annotator->profile->catalog;
	ep_vec_for(each, functions) {
		EP_CLEANUP(ep_annotation_free) struct ep_annotation annotation;
		struct ep_row_maker maker =
			begin_rows(annotator, event, each->function, &annotation);
		if (add_instructions(annotator, &maker, &catalog->functions.items[each->function]))
			ep_instructions_want_lines(&maker);
		end_rows(&maker);
	}
}

void ep_annotate(struct ep_annotator *annotator, uint32_t event, uint32_t function,
		 struct ep_annotation *annotation)
{
	const struct ep_catalog *catalog = &annotator->profile->catalog;
	const struct ep_function *held = &catalog->functions.items[function];
	struct ep_row_maker maker = begin_rows(annotator, event, function, annotation);
	if (add_instructions(annotator, &maker, held))
		ep_instructions_add_lines(&maker);
	enum ep_object_kind kind = catalog->objects.items[held->object].kind;
	if (kind == EP_OBJECT_INTERPRETED || kind == EP_OBJECT_JIT)
		trust_interpreted_files(annotator, &maker);
	ep_rows_add_source(&maker);
	if (kind != EP_OBJECT_INTERPRETED && (kind != EP_OBJECT_JIT || !annotation->source.count))
		ep_rows_add_code(&maker);
	note_sources(&maker, built_by(annotator, held));
	if (annotation->is_disassembled &&
	    catalog->objects.items[held->object].flags & EP_OBJECT_UNCHECKED)
		note(annotation,
		     "the recording has no build ID to prove that this is the code that ran");
	end_rows(&maker);
}
