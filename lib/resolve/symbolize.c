#include "lib/resolve/symbolize.h"

#include "lib/resolve/namer.h"
#include "lib/symbol/build_id.h"

struct object {
	struct ep_frame_counts counts;
	struct ep_dso *dso; /* NULL if it needs nothing, or cannot be found. */
	bool gained_names;
};

static void count_frame(const struct ep_catalog *catalog, const struct ep_frame *frame,
			struct ep_frame_counts *counts)
{
	counts->all++;
	counts->named += ep_frame_function(catalog, frame)->name != 0;
	counts->with_lines += frame->location != 0;
}

struct ep_frame_counts ep_catalog_count_frames(const struct ep_catalog *catalog)
{
	struct ep_frame_counts counts = { 0 };
	for (size_t i = EP_DAMAGED + 1; i < catalog->frames.count; i++)
		count_frame(catalog, &catalog->frames.items[i], &counts);
	return counts;
}

static void open_object(const struct ep_catalog *catalog, uint32_t number, struct object *object,
			struct ep_dsos *dsos, bool no_lines)
{
	const struct ep_frame_counts *has = &object->counts;
	struct ep_dso_info stored = ep_catalog_object_info(catalog, number);
	if (stored.kind == EP_OBJECT_JIT
		    ? has->named < has->all
		    : stored.id.size &&
			      (has->named < has->all || (!no_lines && has->with_lines < has->all)))
		object->dso = ep_dsos_for_stored(dsos, &stored);
}

static void name_frame(struct ep_namer *namer, struct ep_frame *frame, struct object *object)
{
	struct ep_catalog *catalog = namer->catalog;
	const struct ep_function old = *ep_frame_function(catalog, frame);
	bool moves = catalog->objects.items[old.object].flags & EP_OBJECT_FILE_OFFSETS;
	if (moves) {
		frame->address = ep_dso_address(object->dso, 0, frame->address, 0);
		moves = !(ep_dso_info(object->dso)->flags & EP_OBJECT_FILE_OFFSETS);
	}
	if (old.name && !moves)
		return;
	uint32_t function = ep_namer_function(namer, old.object, object->dso, frame->address);
	const struct ep_function *found = &catalog->functions.items[function];
	if (moves || found->name || (found->size && !old.size))
		frame->function = function;
	object->gained_names |= found->name != 0;
	object->counts.named += found->name && !old.name;
}

static void update_object(struct ep_catalog *catalog, uint32_t number, const struct object *object)
{
	struct ep_object *stored = &catalog->objects.items[number];
	const struct ep_dso_info *info = ep_dso_info(object->dso);
	if (object->gained_names) {
		stored->problem = ep_pool_add_string(&catalog->strings, info->problem);
		stored->flags |= info->flags & EP_OBJECT_UNCHECKED;
	}
	if (stored->flags & ~info->flags & EP_OBJECT_FILE_OFFSETS) {
		stored->flags = info->flags;
		stored->base = info->base;
	}
}

static void note_unnamed(const struct ep_catalog *catalog, uint32_t number,
			 const struct object *object, struct ep_notes *notes)
{
	struct ep_dso_info stored = ep_catalog_object_info(catalog, number);
	if (object->counts.named == object->counts.all || object->gained_names ||
	    (stored.kind != EP_OBJECT_FILE && stored.kind != EP_OBJECT_JIT &&
	     !ep_object_is_kernel(stored.kind)))
		return;
	const char *problem = object->dso ? ep_dso_info(object->dso)->problem : NULL;
	if (stored.kind == EP_OBJECT_JIT) {
		if (problem && !object->counts.named)
			ep_note(notes, "names are still missing for %s: %s", stored.name, problem);
	} else if (stored.id.kind != EP_ID_BUILD)
		ep_note(notes, "names are still missing for %s: it has no build ID to find it by",
			stored.path);
	else if (problem || stored.kind == EP_OBJECT_FILE)
		ep_note(notes, "names are still missing for %s (build ID %s): %s", stored.path,
			ep_id_text(&stored.id).text,
			problem ? problem : "no file with more symbols was found");
}

static struct ep_dso *dso_of(const void *objects, uint32_t number)
{
	return ((const struct object *)objects)[number].dso;
}

void ep_catalog_symbolize(struct ep_catalog *catalog, const struct ep_symbolize_options *options)
{
	struct ep_dsos *dsos = ep_dsos_new(&(struct ep_dsos_options){
		.paths = options->paths,
		.kernel_release = options->kernel_release,
		.notes = options->notes,
		.hostname = options->hostname,
		.recorded_at_ns = options->recorded_at_ns,
		.reads_jit_files = true,
		.keeps_problems_quiet = true,
	});
	EP_AUTO_FREE struct object *objects =
		ep_alloc_zeroed(catalog->objects.count, sizeof(*objects));
	ep_vec_for(frame, &catalog->frames)
		count_frame(catalog, frame,
			    &objects[ep_frame_function(catalog, frame)->object].counts);
	for (uint32_t i = 0; i < catalog->objects.count; i++)
		open_object(catalog, i, &objects[i], dsos, options->no_lines);

	struct ep_namer namer = { .catalog = catalog };
	ep_u32_vec without_lines = { 0 };
	ep_progress_begin(options->progress, "Finding names", catalog->frames.count);
	for (uint32_t i = 0; i < catalog->frames.count; i++) {
		struct ep_frame *frame = &catalog->frames.items[i];
		struct object *object = &objects[ep_frame_function(catalog, frame)->object];
		if (!object->dso)
			continue;
		ep_progress_set(options->progress, i);
		name_frame(&namer, frame, object);
		if (!frame->location && !options->no_lines)
			ep_vec_push(&without_lines, i);
	}
	ep_progress_end(options->progress);
	ep_namer_add_lines(&namer, &without_lines, dso_of, objects, options->progress);

	for (uint32_t i = 0; i < catalog->objects.count; i++) {
		if (objects[i].dso)
			update_object(catalog, i, &objects[i]);
		if (!options->keeps_misses_quiet)
			note_unnamed(catalog, i, &objects[i], options->notes);
	}
	ep_vec_free(&without_lines);
	ep_namer_free(&namer);
	ep_dsos_free(dsos);
}
