#include "lib/resolve/namer.h"

#include "lib/base/text.h"
#include "lib/symbol/demangle.h"

static uint32_t add_function(struct ep_namer *namer, uint32_t object, struct ep_symbol symbol)
{
	struct ep_catalog *catalog = namer->catalog;
	uint32_t name = ep_pool_add_string(&catalog->strings, symbol.name);
	uint64_t key[] = { ep_map_key(object, name), symbol.start, symbol.size };
	uint32_t *known =
		ep_vec_at(&namer->functions, ep_pool_add(&namer->function_keys, key, sizeof(key)));
	if (!*known) {
		*known = ep_catalog_add_function(catalog, object, name, symbol.start, symbol.size);
		struct ep_function *added = ep_vec_last(&catalog->functions);
		added->parameters = ep_pool_add_string(&catalog->strings, symbol.parameters);
		added->linkage_name = ep_pool_add_string(&catalog->strings, symbol.linkage_name);
		added->unit = ep_pool_add_string(&catalog->strings, symbol.unit);
		added->folded = ep_pool_add_string(&catalog->strings, symbol.folded);
	}
	return *known;
}

/* Fills namer->clean if it is generated code with a name in some runtime's style. */
static bool clean_name(struct ep_namer *namer, struct ep_dso *dso, const struct ep_symbol *symbol)
{
	return symbol->name && ep_dso_info(dso)->kind == EP_OBJECT_JIT &&
	       ep_runtime_clean_name(symbol->name, &namer->clean);
}

static uint32_t add_demangled(struct ep_namer *namer, uint32_t object, struct ep_dso *dso,
			      struct ep_symbol symbol)
{
	ep_dso_demangle(dso, &symbol);
	if (clean_name(namer, dso, &symbol)) {
		symbol.name = ep_buffer_string(&namer->clean.name);
		symbol.parameters = ep_buffer_string(&namer->clean.parameters);
	}
	return add_function(namer, object, symbol);
}

uint32_t ep_namer_function(struct ep_namer *namer, uint32_t object, struct ep_dso *dso,
			   uint64_t address)
{
	enum ep_object_kind kind = namer->catalog->objects.items[object].kind;
	struct ep_symbol symbol;
	if (!dso || !ep_dso_function(dso, address, &symbol))
		return add_function(namer, object,
				    (struct ep_symbol){ kind == EP_OBJECT_UNKNOWN ? 0 : address });
	if (!symbol.name || kind == EP_OBJECT_JIT) /* These may have another name later. */
		return add_demangled(namer, object, dso, symbol);
	uint64_t *known = ep_map_at(ep_vec_at(&namer->by_start, object), symbol.start);
	if (!*known || namer->catalog->functions.items[*known].size != symbol.size)
		*known = add_demangled(namer, object, dso, symbol);
	return (uint32_t)*known;
}

static uint32_t add_location(struct ep_namer *namer, uint32_t caller,
			     const struct ep_srcline *place)
{
	struct ep_catalog *catalog = namer->catalog;
	struct ep_location location = { .caller = caller,
					.line = place->line,
					.function_line = place->function_line };
	const char *inlined = place->function && *place->function ? place->function : "[unknown]";
	location.function = caller ? ep_pool_add_string(&catalog->strings, inlined) : 0;
	location.parameters = caller ? ep_pool_add_string(&catalog->strings, place->parameters) : 0;
	location.file = ep_pool_add_string(&catalog->strings, place->file);
	uint32_t *known = ep_vec_at(
		&namer->locations, ep_pool_add(&namer->location_keys, &location, sizeof(location)));
	if (!*known) {
		*known = (uint32_t)catalog->locations.count;
		ep_vec_push(&catalog->locations, location);
	}
	return *known;
}

static uint32_t interpreted_object(struct ep_namer *namer, const char *path)
{
	uint64_t *known = ep_map_at(&namer->interpreted_objects,
				    ep_pool_add_string(&namer->catalog->strings, path));
	if (!*known)
		*known = ep_catalog_add_object(
			namer->catalog, &(struct ep_dso_info){ EP_OBJECT_INTERPRETED, .path = path,
							       .name = ep_basename(path) });
	return (uint32_t)*known;
}

uint32_t ep_namer_interp_frame(struct ep_namer *namer, const char *runtime,
			       const struct ep_interp_frame *frame)
{
	uint32_t *known =
		ep_vec_at(&namer->interp_frames,
			  ep_pool_add(&namer->interp_keys, frame->key.data, frame->key.size));
	if (*known)
		return *known;
	EP_AUTO_FREE char *no_file = ep_format("[%s]", runtime);
	struct ep_symbol symbol = { frame->first_line,
				    .name = *frame->name ? frame->name : "[unreadable frame]" };
	struct ep_frame made = {
		frame->line,
		add_function(namer, interpreted_object(namer, *frame->file ? frame->file : no_file),
			     symbol)
	};
	if (*frame->file)
		made.location = add_location(
			namer, 0, &(struct ep_srcline){ NULL, frame->file, frame->line });
	ep_vec_push(&namer->catalog->frames, made);
	return *known = (uint32_t)namer->catalog->frames.count - 1;
}

struct wanted_frame {
	uint32_t object, frame;
	uint64_t address;
};

static int compare_wanted(const void *left, const void *right)
{
	const struct wanted_frame *a = left, *b = right;
	return a->object != b->object ? EP_COMPARE(a->object, b->object)
				      : EP_COMPARE(a->address, b->address);
}

/* One object's distinct addresses, and what was found for each. */
struct batch {
	struct ep_namer *namer;
	ep_u64_vec addresses;
	ep_u32_vec locations;
	struct ep_map closures; /* By index: the name of a Rust closure, with its number. */
	struct ep_progress *progress;
	uint64_t done;
};

static void take_places(void *context, size_t index, const struct ep_srcline *places, size_t depth)
{
	struct batch *batch = context;
	uint32_t location = 0;
	for (size_t i = 0; i < depth && i < EP_MAX_INLINE_DEPTH; i++) {
		struct ep_srcline place = places[i];
		if (place.file && ep_is_data_url(place.file))
			place.file = EP_DATA_URL;
		location = add_location(batch->namer, location, &place);
	}
	batch->locations.items[index] = location;
	if (depth && places->function && strstr(places->function, "::{closure#"))
		*ep_map_at(&batch->closures, index) =
			ep_pool_add_string(&batch->namer->catalog->strings, places->function);
	ep_progress_set(batch->progress, ++batch->done);
}

/* Generated code without a table of lines may still have its file in its name. */
static void take_files_from_names(struct batch *batch, struct ep_dso *dso)
{
	struct ep_namer *namer = batch->namer;
	struct ep_symbol symbol;
	for (size_t i = 0; i < batch->addresses.count; i++)
		if (!batch->locations.items[i] &&
		    ep_dso_function(dso, batch->addresses.items[i], &symbol) &&
		    clean_name(namer, dso, &symbol) && namer->clean.file.count)
			batch->locations.items[i] =
				add_location(namer, 0,
					     &(struct ep_srcline){ .file = ep_buffer_string(
									   &namer->clean.file) });
}

/* A symbol may lack the number of a closure, which the debug information has. */
static void number_closure(struct ep_namer *namer, struct ep_frame *frame, uint32_t name)
{
	const struct ep_catalog *catalog = namer->catalog;
	const struct ep_function *old = ep_frame_function(catalog, frame);
	if (ep_ends_with(ep_catalog_string(catalog, old->name), EP_RUST_CLOSURE))
		frame->function = add_function(
			namer, old->object,
			(struct ep_symbol){ old->start, old->size, ep_catalog_string(catalog, name),
					    .linkage_name =
						    ep_catalog_string(catalog, old->linkage_name),
					    .folded = ep_catalog_string(catalog, old->folded) });
}

static void look_up(struct batch *batch, struct ep_dso *dso, const struct wanted_frame *wanted,
		    size_t count)
{
	batch->addresses.count = batch->locations.count = 0;
	for (size_t i = 0; i < count; i++)
		if (!i || wanted[i].address != wanted[i - 1].address)
			ep_vec_push(&batch->addresses, wanted[i].address);
	ep_vec_resize(&batch->locations, batch->addresses.count);
	ep_dso_lines(dso, batch->addresses.items, batch->addresses.count, take_places, batch);
	if (ep_dso_info(dso)->kind == EP_OBJECT_JIT)
		take_files_from_names(batch, dso);

	for (size_t i = 0, index = 0; i < count; i++) {
		index += i && wanted[i].address != wanted[i - 1].address;
		struct ep_frame *frame = &batch->namer->catalog->frames.items[wanted[i].frame];
		if (batch->locations.items[index])
			frame->location = batch->locations.items[index];
		uint32_t closure = (uint32_t)ep_map_get(&batch->closures, index);
		if (closure)
			number_closure(batch->namer, frame, closure);
	}
	ep_map_free(&batch->closures);
}

void ep_namer_add_lines(struct ep_namer *namer, const ep_u32_vec *frames,
			struct ep_dso *(*dso_of)(const void *context, uint32_t object),
			const void *context, struct ep_progress *progress)
{
	const struct ep_catalog *catalog = namer->catalog;
	EP_VEC(struct wanted_frame) wanted = { 0 };
	ep_vec_for(number, frames) {
		const struct ep_frame *frame = &catalog->frames.items[*number];
		ep_vec_push(&wanted,
			    { ep_frame_function(catalog, frame)->object, *number, frame->address });
	}
	ep_vec_sort(&wanted, compare_wanted);

	struct batch batch = { .namer = namer, .progress = progress };
	ep_progress_begin(progress, "Finding lines", wanted.count);
	for (size_t start = 0, end = 0; start < wanted.count; batch.done = start = end) {
		while (end < wanted.count && wanted.items[end].object == wanted.items[start].object)
			end++;
		struct ep_dso *dso = dso_of(context, wanted.items[start].object);
		if (dso)
			look_up(&batch, dso, wanted.items + start, end - start);
	}
	ep_progress_end(progress);
	ep_vec_free(&batch.addresses);
	ep_vec_free(&batch.locations);
	ep_vec_free(&wanted);
}

size_t ep_namer_bytes(const struct ep_namer *namer)
{
	size_t by_start = namer->functions.count * 2 * sizeof(struct ep_map_slot);
	return by_start + ep_pool_bytes(&namer->function_keys) +
	       ep_pool_bytes(&namer->location_keys) + ep_vec_bytes(&namer->functions) +
	       ep_vec_bytes(&namer->locations) + ep_pool_bytes(&namer->interp_keys) +
	       ep_vec_bytes(&namer->interp_frames);
}

void ep_namer_free(struct ep_namer *namer)
{
	ep_pool_free(&namer->function_keys);
	ep_pool_free(&namer->location_keys);
	ep_vec_free(&namer->functions);
	ep_vec_free(&namer->locations);
	ep_pool_free(&namer->interp_keys);
	ep_vec_free(&namer->interp_frames);
	ep_map_free(&namer->interpreted_objects);
	ep_vec_for(functions, &namer->by_start)
		ep_map_free(functions);
	ep_vec_free(&namer->by_start);
	ep_code_name_free(&namer->clean);
}
