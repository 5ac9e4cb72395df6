#include "lib/profile/identity.h"

#include <inttypes.h>

#include "lib/base/text.h"
#include "lib/profile/alignment.h"
#include "lib/profile/function_name.h"
#include "lib/profile/name_parts.h"
#include "lib/profile/source_files.h"
#include "lib/symbol/stem.h"

/* What may tell a linked function from its namesakes. */
enum detail {
	PARAMETERS,
	SOURCE_FILE,
	DETAILS
};

/* All the functions of one stem. */
struct group {
	bool differs[DETAILS]; /* Within one build, so that it is no mere edit. */
	bool lacks[DETAILS];
	uint32_t plain;	 /* The identity without details. */
	uint32_t placed; /* How many of its identities have a place and are not interpreted. */
};

struct identity {
	enum ep_name_form form;
	bool is_interpreted; /* Its file is shown as its object. */
	uint32_t stem;	     /* Strings are those of the identities. */
	uint32_t details[DETAILS];
	uint32_t name; /* The latest, if it is shown whole. */
	uint64_t position;
	uint32_t ordinal; /* Among the namesakes in its file, from 1. */
	bool shares_line; /* With one of those. */
	uint32_t folded;  /* The functions that share its code in some build. */
	uint32_t family;  /* With a place: the identity of all its namesakes in its file. */
	bool is_family;
	bool is_in_doubt; /* Of a family: its members may be paired wrongly. */
};

struct ep_identities {
	struct ep_pool strings, keys;
	EP_VEC(struct identity) all; /* From 1. */
	EP_VEC(struct group) groups; /* By stem. */
	ep_u32_vec by_key;
	struct ep_source_files files;
	EP_VEC(ep_placed_vec) placed; /* By file. */
	struct ep_map namesakes;      /* By stem and file: how many. */
	struct ep_map builds;	      /* By file: the last that had functions of it. */
	uint32_t catalogs;
};

/* A function of the catalog that is being added, in one of the recordings that it holds. */
struct sighting {
	uint64_t batch; /* Those of one batch come from one version of the sources. */
	uint32_t function;
	struct identity parts; /* Its file is first a number among the batch's paths. */
	uint32_t process;      /* For a position that holds in only one. */
};

/* Hashing a long name once for each location would take most of the time. */
struct translator {
	struct ep_identities *identities;
	struct ep_catalog *catalog;
	ep_u32_vec strings; /* By the catalog's number: that of the identities, once it is known. */
};

struct adding {
	struct ep_identities *identities;
	struct ep_catalog *catalog;
	EP_VEC(struct sighting) sightings;
	ep_u32_vec frames; /* By function: how many. */
	ep_u32_vec builds; /* By object. */
	struct ep_name_parts parts;
};

struct ep_identities *ep_identities_new(void)
{
	struct ep_identities *identities = ep_new(struct ep_identities);
	ep_vec_resize(&identities->all, 1);
	return identities;
}

void ep_identities_free(struct ep_identities *identities)
{
	if (!identities)
		return;
	ep_pool_free(&identities->strings);
	ep_pool_free(&identities->keys);
	ep_vec_free(&identities->all);
	ep_vec_free(&identities->groups);
	ep_vec_free(&identities->by_key);
	ep_source_files_free(&identities->files);
	ep_vec_for(functions, &identities->placed)
		ep_vec_free(functions);
	ep_vec_free(&identities->placed);
	ep_map_free(&identities->namesakes);
	ep_map_free(&identities->builds);
	free(identities);
}

static uint32_t keep(struct ep_identities *identities, const ep_buffer *text)
{
	return ep_pool_add(&identities->strings, text->items, text->count);
}

static uint32_t translate(struct translator *t, uint32_t string)
{
	uint32_t *known = ep_vec_at(&t->strings, string);
	struct ep_bytes text = ep_pool_get(&t->catalog->strings, string);
	return *known = *known ?: ep_pool_add(&t->identities->strings, text.data, text.size);
}

/* The place of a number that is kept under four others. */
static uint32_t *keyed(struct ep_identities *identities, uint32_t a, uint32_t b, uint32_t c,
		       uint32_t d)
{
	uint32_t key[] = { a, b, c, d };
	return ep_vec_at(&identities->by_key, ep_pool_add(&identities->keys, key, sizeof(key)));
}

static uint32_t linked_identity(struct ep_identities *identities, struct identity parts)
{
	uint32_t *known = keyed(identities, DETAILS, parts.stem, parts.details[PARAMETERS],
				parts.details[SOURCE_FILE]);
	if (!*known) {
		*known = (uint32_t)identities->all.count;
		ep_vec_push(&identities->all, parts);
	}
	return *known;
}

static struct group *group_of(struct ep_identities *identities, uint32_t stem)
{
	struct group *group = ep_vec_at(&identities->groups, stem);
	if (!group->plain)
		group->plain = linked_identity(identities, (struct identity){ .stem = stem });
	return group;
}

/* Returns the value, or else the first that the build has for this stem. */
static uint32_t note_detail(struct ep_identities *identities, uint32_t build, uint32_t stem,
			    enum detail detail, uint32_t value)
{
	struct group *group = group_of(identities, stem);
	if (!value && detail == PARAMETERS)
		return 0;
	uint32_t *first = keyed(identities, detail, stem, build, 0);
	group->differs[detail] |= value && *first && *first != value;
	*first = *first ?: value;
	return value ?: *first;
}

/* Objects of one build get one number, in all catalogs. */
static void number_builds(struct adding *a)
{
	struct ep_identities *identities = a->identities;
	identities->catalogs++;
	ep_vec_for(object, &a->catalog->objects) {
		uint32_t own[] = { identities->catalogs,
				   object->kind == EP_OBJECT_JIT ? 0 : (uint32_t)a->builds.count };
		ep_vec_push(&a->builds,
			    object->id.size ? ep_pool_add(&identities->strings, object->id.bytes,
							  object->id.size)
					    : ep_pool_add(&identities->strings, own, sizeof(own)));
	}
}

/* A line table may give a few of a function's addresses to a header, so its file is that of most of
 * its frames. */
static void find_files(struct adding *a)
{
	struct ep_catalog *catalog = a->catalog;
	EP_AUTO_FREE uint32_t *leads = ep_alloc_zeroed(catalog->functions.count, sizeof(*leads));
	ep_vec_resize(&a->frames, catalog->functions.count);
	ep_vec_for(frame, &catalog->frames) {
		struct ep_function *function = &catalog->functions.items[frame->function];
		const struct ep_location *at = &catalog->locations.items[frame->location];
		a->frames.items[frame->function]++;
		while (at->caller)
			at = &catalog->locations.items[at->caller];
		if (!at->file || catalog->objects.items[function->object].kind == EP_OBJECT_JIT)
			continue;
		if (!leads[frame->function])
			function->file = at->file;
		leads[frame->function] += function->file == at->file ? 1 : -1u;
	}
}

static void note_inlined_overloads(struct adding *a)
{
	const struct ep_catalog *catalog = a->catalog;
	struct translator t = { a->identities, a->catalog };
	EP_AUTO_FREE bool *seen = ep_alloc_zeroed(catalog->locations.count, sizeof(*seen));
	ep_vec_for(frame, &catalog->frames) {
		uint32_t build = a->builds.items[ep_frame_function(catalog, frame)->object];
		for (uint32_t at = frame->location; at && !seen[at];
		     at = catalog->locations.items[at].caller) {
			const struct ep_location *inlined = &catalog->locations.items[at];
			seen[at] = true;
			if (inlined->parameters)
				note_detail(a->identities, build, translate(&t, inlined->function),
					    PARAMETERS, translate(&t, inlined->parameters));
		}
	}
	ep_vec_free(&t.strings);
}

static void add_sighting(struct adding *a, uint32_t recording, uint32_t number)
{
	struct ep_identities *identities = a->identities;
	const struct ep_function *function = &a->catalog->functions.items[number];
	if (!function->name)
		return;
	ep_function_split(&a->parts, a->catalog, function);
	struct identity parts = {
		a->parts.form,
		a->catalog->objects.items[function->object].kind == EP_OBJECT_INTERPRETED,
		keep(identities, &a->parts.stem),
		{ keep(identities, &a->parts.parameters), keep(identities, &a->parts.file) },
		.position = a->parts.position,
	};
	const char *name = ep_catalog_string(a->catalog, function->name);
	if (parts.form == EP_NAME_COUNTED || parts.form == EP_NAME_TRAMPOLINE)
		parts.name = ep_pool_add(&identities->strings, name, ep_function_stem_length(name));
	ep_vec_push(&a->sightings,
		    { parts.form == EP_NAME_LINKED ? a->builds.items[function->object]
						   : ep_map_key(recording + 1, 0),
		      number, parts, parts.form == EP_NAME_HIDDEN ? function->object : 0 });
}

static int compare_sightings(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;
	int order = EP_COMPARE(a->batch, b->batch);
	order = order ? order
		      : EP_COMPARE(ep_map_key(a->parts.details[SOURCE_FILE], a->process),
				   ep_map_key(b->parts.details[SOURCE_FILE], b->process));
	order = order ? order : EP_COMPARE(a->parts.position, b->parts.position);
	order = order ? order : EP_COMPARE(a->parts.stem, b->parts.stem);
	return order ? order : EP_COMPARE(a->function, b->function);
}

static void gather_sightings(struct adding *a)
{
	const struct ep_catalog *catalog = a->catalog;
	EP_AUTO_FREE bool *is_listed = ep_alloc_zeroed(catalog->functions.count, sizeof(bool));
	ep_vec_for(seen, &catalog->sightings) {
		add_sighting(a, seen->recording + 1, seen->function);
		is_listed[seen->function] = true;
	}
	for (uint32_t i = 0; i < catalog->functions.count; i++)
		if (!is_listed[i])
			add_sighting(a, 0, i);
	ep_vec_sort(&a->sightings, compare_sightings);
}

static void number_files(struct ep_identities *identities, struct sighting *first,
			 const struct sighting *end)
{
	struct ep_pool paths = { 0 };
	ep_u32_vec files = { 0 };
	for (struct sighting *each = first; each < end; each++) {
		uint32_t *file = &each->parts.details[SOURCE_FILE];
		*file = ep_pool_add_string(&paths, ep_pool_string(&identities->strings, *file));
	}
	ep_source_files_add(&identities->files, &paths, &files);
	for (struct sighting *each = first; each < end; each++)
		each->parts.details[SOURCE_FILE] = files.items[each->parts.details[SOURCE_FILE]];
	ep_pool_free(&paths);
	ep_vec_free(&files);
}

/* Those without a file come first, so going backwards they can take that of their other pieces. */
static void add_linked(struct adding *a, const struct sighting *first, const struct sighting *end)
{
	struct ep_identities *identities = a->identities;
	while (end-- > first) {
		struct identity parts = end->parts;
		/* An address tells nothing of another build. */
		group_of(identities, parts.stem)->lacks[PARAMETERS] |= ep_starts_with(
			ep_pool_string(&identities->strings, parts.details[PARAMETERS]),
			EP_AT_ADDRESS);
		for (enum detail detail = 0; detail < DETAILS; detail++) {
			/* Overloads may well be in different files. */
			uint32_t scope = (uint32_t)end->batch;
			if (detail == SOURCE_FILE && parts.details[PARAMETERS])
				scope = ep_pool_add(
					&identities->strings,
					(uint32_t[]){ 0, scope, parts.details[PARAMETERS] },
					3 * sizeof(uint32_t));
			parts.details[detail] = note_detail(identities, scope, parts.stem, detail,
							    parts.details[detail]);
			group_of(identities, parts.stem)->lacks[detail] |= !parts.details[detail];
		}
		a->catalog->functions.items[end->function].identity =
			linked_identity(identities, parts);
	}
}

static uint32_t family_of(struct ep_identities *identities, struct identity parts)
{
	uint32_t *known = keyed(identities, DETAILS + 1, parts.stem, parts.details[SOURCE_FILE], 0);
	if (!*known) {
		parts.is_family = true;
		parts.name = 0;
		*known = (uint32_t)identities->all.count;
		ep_vec_push(&identities->all, parts);
	}
	return *known;
}

static uint32_t new_placed_identity(struct ep_identities *identities, struct identity parts)
{
	parts.family = family_of(identities, parts);
	parts.ordinal =
		(uint32_t)++ * ep_map_at(&identities->namesakes,
					 ep_map_key(parts.stem, parts.details[SOURCE_FILE]));
	group_of(identities, parts.stem)->placed += !parts.is_interpreted;
	ep_vec_push(&identities->all, parts);
	return (uint32_t)identities->all.count - 1;
}

static int compare_places(const void *left, const void *right)
{
	const struct ep_placed *a = left, *b = right;
	return a->position != b->position ? EP_COMPARE(a->position, b->position)
					  : EP_COMPARE(a->name, b->name);
}

static bool has_place(const struct sighting *sighting, const struct ep_placed *place)
{
	return sighting->parts.stem == place->name && sighting->parts.position == place->position;
}

static void update_positions(struct ep_identities *identities, const ep_placed_vec *known)
{
	EP_CLEANUP(ep_map_free) struct ep_map counts = { 0 }; /* By name and line. */
	for (int pass = 0; pass < 2; pass++) {
		ep_vec_for(place, known) {
			struct identity *parts = &identities->all.items[place->identity];
			uint32_t line = (uint32_t)(place->position >> EP_COLUMN_BITS);
			uint64_t *count = ep_map_at(&counts, ep_map_key(place->name, line));
			*count += !pass;
			parts->position = place->position;
			parts->shares_line = *count > 1;
		}
	}
}

/* They are of one file, and in the order of compare_places(). */
static void add_placed(struct adding *a, const struct sighting *first, const struct sighting *end)
{
	struct ep_identities *identities = a->identities;
	ep_placed_vec seen = { 0 };
	for (const struct sighting *each = first; each < end; each++) {
		const char *stem = ep_pool_string(&identities->strings, each->parts.stem);
		if (!seen.count || !has_place(each, ep_vec_last(&seen)))
			ep_vec_push(&seen,
				    { each->parts.stem, .position = each->parts.position,
				      .is_anonymous = each->parts.form == EP_NAME_ANONYMOUS ||
						      ep_ends_with(stem, "<lambda>") });
		ep_vec_last(&seen)->frames += a->frames.items[each->function];
	}
	ep_placed_vec *known = ep_vec_at(&identities->placed, first->parts.details[SOURCE_FILE]);
	uint64_t *build = ep_map_at(&identities->builds, first->parts.details[SOURCE_FILE]);
	uint32_t object = a->catalog->functions.items[first->function].object;
	uint32_t own_build = a->builds.items[object];
	bool is_compiled = first->parts.form == EP_NAME_COUNTED ||
			   a->catalog->objects.items[object].kind == EP_OBJECT_FILE;
	ep_align(known, &seen, is_compiled && *build == own_build);
	*build = own_build;
	ep_vec_sort(&seen, compare_places);
	ep_vec_for(place, &seen) {
		if (!place->identity) {
			place->identity = new_placed_identity(identities, first->parts);
			ep_vec_push(known, *place);
		}
		struct identity *own = &identities->all.items[place->identity];
		own->name = first->parts.name;
		identities->all.items[own->family].is_in_doubt |= place->is_in_doubt;
		for (; first < end && has_place(first, place); first++)
			a->catalog->functions.items[first->function].identity = place->identity;
	}
	update_positions(identities, known);
	ep_vec_free(&seen);
}

static void add_batch(struct adding *a, struct sighting *first, struct sighting *end)
{
	number_files(a->identities, first, end);
	if (first->parts.form == EP_NAME_LINKED) {
		add_linked(a, first, end);
		return;
	}
	for (struct sighting *next = first; first < end; first = next) {
		while (next < end && next->process == first->process &&
		       next->parts.details[SOURCE_FILE] == first->parts.details[SOURCE_FILE])
			next++;
		add_placed(a, first, next);
	}
}

static void note_folded(struct adding *a)
{
	ep_vec_for(function, &a->catalog->functions)
		if (function->folded && function->identity)
			a->identities->all.items[function->identity].folded =
				ep_pool_add_string(&a->identities->strings,
						   ep_catalog_string(a->catalog, function->folded));
}

void ep_identities_add(struct ep_identities *identities, struct ep_catalog *catalog)
{
	struct adding a = { identities, catalog };
	number_builds(&a);
	find_files(&a);
	note_inlined_overloads(&a);
	gather_sightings(&a);
	for (size_t first = 0, end = 0; first < a.sightings.count; first = end) {
		struct sighting *all = a.sightings.items;
		while (end < a.sightings.count && all[end].batch == all[first].batch)
			end++;
		add_batch(&a, all + first, all + end);
	}
	note_folded(&a);
	ep_vec_free(&a.sightings);
	ep_vec_free(&a.frames);
	ep_vec_free(&a.builds);
	ep_name_parts_free(&a.parts);
}

const char *ep_identity_file(struct ep_identities *identities, uint32_t identity)
{
	return ep_source_file_label(&identities->files,
				    identities->all.items[identity].details[SOURCE_FILE]);
}

uint32_t ep_identity_of_name(const struct ep_identities *identities, uint32_t identity)
{
	const struct identity *parts = &identities->all.items[identity];
	return identity && (parts->form == EP_NAME_PLACED || parts->form == EP_NAME_LINKED)
		       ? identities->groups.items[parts->stem].plain
		       : identity;
}

uint32_t ep_identity_plain(const struct ep_identities *identities, uint32_t identity)
{
	const struct identity *parts = &identities->all.items[identity];
	return parts->family ?: ep_identity_of_name(identities, identity);
}

bool ep_identity_is_vague(const struct ep_identities *identities, uint32_t identity)
{
	const struct identity *parts = &identities->all.items[identity];
	if (!identity || parts->form != EP_NAME_LINKED)
		return identities->all.items[parts->family].is_in_doubt;
	const struct group *group = &identities->groups.items[parts->stem];
	return (group->differs[PARAMETERS] && group->lacks[PARAMETERS]) ||
	       (group->differs[SOURCE_FILE] && group->lacks[SOURCE_FILE]);
}

/* "FILE:LINE", with the column if the line has a namesake too. */
static void put_place(ep_buffer *out, struct ep_identities *identities, uint32_t identity)
{
	const struct identity *parts = &identities->all.items[identity];
	const char *file = ep_identity_file(identities, identity);
	uint64_t line = parts->position >> EP_COLUMN_BITS;
	uint64_t column = parts->position % (1u << EP_COLUMN_BITS);
	ep_buffer_printf(out, "%s:", parts->is_interpreted ? ep_basename(file) : file);
	if (parts->is_family)
		ep_buffer_u8(out, '*');
	else
		ep_buffer_printf(out, "%" PRIu64, line);
	if (column && parts->shares_line)
		ep_buffer_printf(out, ":%" PRIu64, column);
}

/* In a stem, each counter is a '#', which may follow one that the name itself has. */
static void put_any_counter(ep_buffer *out, const char *stem)
{
	for (; *stem; stem++)
		ep_buffer_u8(out, *stem == '#' && stem[1] != '#' ? '*' : (uint8_t)*stem);
}

void ep_identity_put_label(ep_buffer *out, struct ep_identities *identities, uint32_t identity)
{
	const struct identity *parts = &identities->all.items[identity];
	const struct group *group = group_of(identities, parts->stem);
	bool has_namesake = ep_map_get(&identities->namesakes,
				       ep_map_key(parts->stem, parts->details[SOURCE_FILE])) > 1;
	const char *name = ep_pool_string(&identities->strings, parts->name ?: parts->stem);
	if (parts->is_family && parts->form == EP_NAME_COUNTED)
		put_any_counter(out, name);
	else
		ep_buffer_text(out, name);
	switch (parts->form) {
	case EP_NAME_LINKED:
		if (group->differs[PARAMETERS])
			ep_buffer_text(out, ep_pool_string(&identities->strings,
							   parts->details[PARAMETERS]));
		if (group->differs[SOURCE_FILE] && parts->details[SOURCE_FILE])
			ep_buffer_printf(out, "(%s)", ep_identity_file(identities, identity));
		break;
	case EP_NAME_PLACED:
		if (parts->is_interpreted ? has_namesake : group->placed > 1) {
			ep_buffer_u8(out, '(');
			put_place(out, identities, identity);
			ep_buffer_u8(out, ')');
		}
		break;
	case EP_NAME_ANONYMOUS:
		put_place(out, identities, identity);
		ep_buffer_u8(out, ']');
		break;
	case EP_NAME_TOP_LEVEL:
		ep_buffer_printf(out, "%s]", ep_identity_file(identities, identity));
		break;
	case EP_NAME_HIDDEN:
		if (parts->is_family)
			ep_buffer_text(out, "#*");
		else if (has_namesake)
			ep_buffer_printf(out, "#%" PRIu32, parts->ordinal);
		break;
	case EP_NAME_COUNTED:
	case EP_NAME_TRAMPOLINE:
		break;
	}
	if (parts->folded)
		ep_buffer_printf(out, EP_FOLDED_WITH "%s]",
				 ep_pool_string(&identities->strings, parts->folded));
}

/* Only if the function that was inlined has namesakes does its label differ from its name. */
static void label_inlined(struct translator *t, struct ep_location *at, ep_buffer *text)
{
	struct ep_identities *identities = t->identities;
	struct ep_catalog *catalog = t->catalog;
	struct identity parts = { .stem = translate(t, at->function) };
	struct group group = *ep_vec_at(&identities->groups, parts.stem);
	at->label = 0;
	if (!group.differs[PARAMETERS] && !group.differs[SOURCE_FILE])
		return;
	parts.details[PARAMETERS] = translate(t, at->parameters);
	parts.details[SOURCE_FILE] =
		ep_source_file_find(&identities->files, ep_catalog_string(catalog, at->file));
	text->count = 0;
	ep_identity_put_label(text, identities, linked_identity(identities, parts));
	at->label = ep_pool_add(&catalog->strings, text->items, text->count);
}

static void make_long_labels(struct ep_catalog *catalog, ep_buffer *text)
{
	const uint32_t several = UINT32_MAX;
	EP_AUTO_FREE uint32_t *holders = /* By label: that of its object. */
		ep_alloc_zeroed(ep_pool_count(&catalog->strings), sizeof(*holders));
	ep_vec_for(function, &catalog->functions) {
		uint32_t *holder = &holders[function->label];
		uint32_t object = catalog->objects.items[function->object].label;
		*holder = !*holder || *holder == object ? object : several;
	}
	ep_vec_for(function, &catalog->functions) {
		const struct ep_object *object = &catalog->objects.items[function->object];
		function->long_label = 0;
		function->is_programs = ep_object_is_program(catalog, object);
		if (!function->name || holders[function->label] != several ||
		    object->kind == EP_OBJECT_UNKNOWN ||
		    ep_every_binary_has(ep_catalog_string(catalog, function->label)))
			continue;
		text->count = 0;
		ep_buffer_printf(text, "%s (%.255s)", ep_catalog_string(catalog, function->label),
				 ep_catalog_string(catalog, object->label));
		function->long_label = ep_pool_add(&catalog->strings, text->items, text->count);
	}
}

void ep_identities_label(struct ep_identities *identities, struct ep_catalog *catalog)
{
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_vec_for(function, &catalog->functions) {
		if (!function->identity)
			continue;
		text.count = 0;
		ep_identity_put_label(&text, identities, function->identity);
		if (strcmp(ep_buffer_string(&text), ep_catalog_string(catalog, function->label)) !=
		    0)
			function->label = ep_pool_add(&catalog->strings, text.items, text.count);
		if (identities->all.items[function->identity].is_interpreted)
			catalog->objects.items[function->object].label = ep_pool_add_string(
				&catalog->strings,
				ep_identity_file(identities, function->identity));
	}
	struct translator t = { identities, catalog };
	ep_vec_for(at, &catalog->locations)
		if (at->caller)
			label_inlined(&t, at, &text);
	ep_vec_free(&t.strings);
	make_long_labels(catalog, &text);
}

void ep_catalog_identify(struct ep_catalog *catalog)
{
	struct ep_identities *identities = ep_identities_new();
	ep_identities_add(identities, catalog);
	ep_identities_label(identities, catalog);
	ep_identities_free(identities);
	ep_vec_for(function, &catalog->functions)
		function->identity = 0;
}

bool ep_catalog_has_static_namesakes(const struct ep_catalog *catalog)
{
	EP_CLEANUP(ep_map_free) struct ep_map starts = { 0 }; /* By object and name; plus 1. */
	ep_vec_for(function, &catalog->functions) {
		/* A generic function of Rust has many instances, all from one file. */
		if (!function->name || function->parameters ||
		    strstr(ep_catalog_string(catalog, function->name), "::") ||
		    catalog->objects.items[function->object].kind != EP_OBJECT_FILE)
			continue;
		uint64_t *start = ep_map_at(&starts, ep_map_key(function->object, function->name));
		if (*start && *start != function->start + 1)
			return true;
		*start = function->start + 1;
	}
	return false;
}
