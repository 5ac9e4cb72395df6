#include "report/diff/match.h"

#include <inttypes.h>

#include "lib/base/text.h"
#include "lib/symbol/stem.h"

#define UNKNOWN "[unknown]"

enum {
	IN_BASE = 1,
	IN_NEW = 2,
	PAIRED = 4,
	SEVERAL_BUILDS = 8,
	NO_BINARY = 16, /* Only binaries are paired. */
};

/* All the objects of one name. */
struct family {
	unsigned flags;
	const struct ep_object_id *id;
	uint32_t renamed_to;
	size_t functions; /* Those with a name; counted only if it is on one side alone. */
};

/* Where a side has functions of some name. */
enum {
	IN_OBJECT = 1,
	IN_NO_OBJECT = 2
};

struct matcher {
	struct ep_catalog *catalogs[2];
	struct ep_pool names; /* Of objects: they number the families. */
	EP_VEC(struct family) families;
	ep_u32_vec members[2]; /* Each object's family. */
	struct ep_identities *identities;
	struct ep_map holders[2]; /* By the identity of a name. */
};

static void gather_families(struct matcher *m, int side)
{
	const struct ep_catalog *catalog = m->catalogs[side];
	ep_vec_reserve(&m->members[side], catalog->objects.count);
	ep_vec_reserve(&m->families, catalog->objects.count);
	ep_vec_for(object, &catalog->objects) {
		uint32_t number =
			ep_pool_add_string(&m->names, ep_catalog_string(catalog, object->label));
		bool is_binary = object->kind != EP_OBJECT_UNKNOWN &&
				 object->kind != EP_OBJECT_INTERPRETED &&
				 object->kind != EP_OBJECT_JIT;
		ep_vec_at(&m->families, number)->flags |=
			(side ? IN_NEW : IN_BASE) | (is_binary ? 0 : NO_BINARY);
		ep_vec_push(&m->members[side], number);
	}
}

static bool is_only(const struct matcher *m, uint32_t family, unsigned side_flag)
{
	return m->families.items[family].flags == side_flag;
}

static void pair(struct matcher *m, uint32_t base, uint32_t new, struct ep_notes *notes)
{
	m->families.items[base].renamed_to = new;
	m->families.items[base].flags |= PAIRED;
	m->families.items[new].flags |= PAIRED;
	ep_note(notes, "%s in the base is taken to be %s", ep_pool_string(&m->names, base),
		ep_pool_string(&m->names, new));
}

static void pair_versions(struct matcher *m, struct ep_notes *notes)
{
	struct ep_pool stems = { 0 };
	struct ep_map new_by_stem = { 0 };
	for (uint32_t family = 1; family < m->families.count; family++)
		if (is_only(m, family, IN_NEW))
			*ep_map_at(&new_by_stem,
				   ep_object_stem(&stems, ep_pool_string(&m->names, family))) =
				family;
	for (uint32_t family = 1; family < m->families.count; family++) {
		uint32_t new = (uint32_t)ep_map_get(
			&new_by_stem, ep_object_stem(&stems, ep_pool_string(&m->names, family)));
		if (new &&is_only(m, family, IN_BASE) && is_only(m, new, IN_NEW))
			pair(m, family, new, notes);
	}
	ep_pool_free(&stems);
	ep_map_free(&new_by_stem);
}

static int compare_numbers(const void *left, const void *right)
{
	return EP_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Lists a pair of families, each on one side alone, once for each function that they share. */
static void find_shared_functions(struct matcher *m, ep_u64_vec *pairs)
{
	struct ep_pool names = { 0 };
	struct ep_map seen = { 0 }, new_by_name = { 0 };
	for (int side = 1; side >= 0; side--) {
		ep_vec_for(function, &m->catalogs[side]->functions) {
			uint32_t family = m->members[side].items[function->object];
			const char *text = ep_catalog_string(m->catalogs[side], function->name);
			if (!is_only(m, family, side ? IN_NEW : IN_BASE) || !*text ||
			    ep_every_binary_has(text))
				continue;
			uint32_t name = ep_pool_add(&names, text, ep_function_stem_length(text));
			if ((*ep_map_at(&seen, ep_map_key(family, name)))++)
				continue;
			m->families.items[family].functions++;
			uint64_t *holder = ep_map_at(&new_by_name, name);
			if (side)
				*holder = family;
			else if (*holder)
				ep_vec_push(pairs, ep_map_key(family, (uint32_t)*holder));
		}
	}
	ep_pool_free(&names);
	ep_map_free(&seen);
	ep_map_free(&new_by_name);
}

/* ./app-old and ./app-new are one program if half the functions seen in one are in the other. */
static void pair_by_functions(struct matcher *m, struct ep_notes *notes)
{
	ep_u64_vec pairs = { 0 };
	find_shared_functions(m, &pairs);
	ep_vec_sort(&pairs, compare_numbers);
	for (size_t start = 0, end = 0; start < pairs.count; start = end) {
		while (end < pairs.count && pairs.items[end] == pairs.items[start])
			end++;
		uint32_t base = (uint32_t)(pairs.items[start] >> 32);
		uint32_t new = (uint32_t)pairs.items[start];
		size_t fewer =
			EP_MIN(m->families.items[base].functions, m->families.items[new].functions);
		if (is_only(m, base, IN_BASE) && is_only(m, new, IN_NEW) &&
		    2 * (end - start) >= fewer)
			pair(m, base, new, notes);
	}
	ep_vec_free(&pairs);
}

static bool is_same_build(const struct ep_object_id *a, const struct ep_object_id *b)
{
	return a->kind == b->kind && a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

static void rename_objects(struct matcher *m, int side)
{
	struct ep_catalog *catalog = m->catalogs[side];
	for (size_t i = 0; i < catalog->objects.count; i++) {
		struct ep_object *object = &catalog->objects.items[i];
		uint32_t *number = &m->members[side].items[i];
		if (m->families.items[*number].renamed_to)
			*number = m->families.items[*number].renamed_to;
		object->label =
			ep_pool_add_string(&catalog->strings, ep_pool_string(&m->names, *number));

		/* Only in a file do addresses last from one run to the next. */
		struct family *family = &m->families.items[*number];
		if (object->kind != EP_OBJECT_FILE || object->id.kind == EP_ID_NONE ||
		    (family->id && !is_same_build(family->id, &object->id)))
			family->flags |= SEVERAL_BUILDS;
		family->id = &object->id;
	}
}

static void find_holders(struct matcher *m, int side)
{
	const struct ep_catalog *catalog = m->catalogs[side];
	ep_vec_for(function, &catalog->functions)
		*ep_map_at(&m->holders[side],
			   ep_identity_of_name(m->identities, function->identity)) |=
			catalog->objects.items[function->object].kind == EP_OBJECT_UNKNOWN
				? IN_NO_OBJECT
				: IN_OBJECT;
}

/* Folded stacks give a function's object only where that side has a namesake. An address holds in
 * every run only within one build. */
static enum ep_key_detail shared_detail(const struct matcher *m, int side,
					const struct ep_function *function)
{
	if (!function->identity) {
		uint32_t family = m->members[side].items[function->object];
		return m->families.items[family].flags & SEVERAL_BUILDS ? EP_KEY_PLAIN
									: EP_KEY_EXACT;
	}
	uint32_t name = ep_identity_of_name(m->identities, function->identity);
	for (int i = 0; i < 2; i++)
		if (ep_map_get(&m->holders[i], name) == IN_NO_OBJECT &&
		    ep_map_get(&m->holders[!i], name) & IN_OBJECT)
			return EP_KEY_NAME;
	return ep_identity_is_vague(m->identities, function->identity) ? EP_KEY_PLAIN
								       : EP_KEY_EXACT;
}

static void relabel_functions(struct matcher *m, int side, ep_u32_vec *details)
{
	struct ep_catalog *catalog = m->catalogs[side];
	uint32_t no_object = ep_catalog_add_object(
		catalog, &(struct ep_dso_info){ .path = UNKNOWN, .name = UNKNOWN });
	EP_AUTO_BUFFER ep_buffer label = { 0 };
	ep_vec_for(function, &catalog->functions) {
		enum ep_key_detail detail = *ep_vec_push(details, shared_detail(m, side, function));
		if (function == &catalog->functions.items[EP_DAMAGED] ||
		    (function->identity && detail == EP_KEY_EXACT))
			continue;
		label.count = 0;
		if (function->identity)
			ep_identity_put_label(
				&label, m->identities,
				(detail == EP_KEY_NAME ? ep_identity_of_name : ep_identity_plain)(
					m->identities, function->identity));
		else if (detail == EP_KEY_PLAIN)
			ep_buffer_text(&label, UNKNOWN);
		else
			ep_buffer_printf(
				&label, "%.255s+0x%" PRIx64,
				ep_pool_string(&m->names, m->members[side].items[function->object]),
				function->start);
		function->label = ep_pool_add(&catalog->strings, label.items, label.count);
		function->object = detail == EP_KEY_NAME ? no_object : function->object;
	}
}

void ep_match_catalogs(struct ep_identities *identities, struct ep_catalog *base,
		       struct ep_catalog *new, ep_u32_vec details[2], struct ep_notes *notes)
{
	struct matcher m = { { base, new }, .identities = identities };
	for (int side = 0; side < 2; side++) {
		ep_identities_label(identities, m.catalogs[side]);
		gather_families(&m, side);
		find_holders(&m, side);
	}
	pair_versions(&m, notes);
	pair_by_functions(&m, notes);
	for (int side = 0; side < 2; side++)
		rename_objects(&m, side);
	for (int side = 0; side < 2; side++)
		relabel_functions(&m, side, &details[side]);
	for (int side = 0; side < 2; side++) {
		ep_vec_free(&m.members[side]);
		ep_map_free(&m.holders[side]);
	}
	ep_pool_free(&m.names);
	ep_vec_free(&m.families);
}
