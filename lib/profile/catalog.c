#include "lib/profile/catalog.h"

#include <inttypes.h>

#include "lib/symbol/stem.h"

#define DAMAGED_LABEL "[damaged]"

void ep_catalog_init(struct ep_catalog *catalog)
{
	*catalog = (struct ep_catalog){ 0 };
	uint32_t damaged = ep_pool_add_string(&catalog->strings, DAMAGED_LABEL);
	ep_vec_push(&catalog->objects, { .path = damaged, .name = damaged, .label = damaged });
	ep_vec_push(&catalog->functions, { .label = damaged });
	ep_vec_push(&catalog->locations, { 0 });
	ep_vec_push(&catalog->frames, { 0 });
	for (uint32_t state = 0; state < EP_STACK_STATES; state++)
		ep_vec_push(&catalog->nodes, { .parent = state, .state = state });
	ep_catalog_add_node(catalog, EP_STACK_DAMAGED, EP_DAMAGED);
}

void ep_catalog_free(struct ep_catalog *catalog)
{
	ep_pool_free(&catalog->strings);
	ep_vec_free(&catalog->objects);
	ep_vec_free(&catalog->functions);
	ep_vec_free(&catalog->locations);
	ep_vec_free(&catalog->frames);
	ep_vec_free(&catalog->nodes);
	ep_vec_free(&catalog->attachments);
	ep_arena_free(&catalog->attached_bytes);
	ep_vec_free(&catalog->sightings);
}

size_t ep_catalog_bytes(const struct ep_catalog *catalog)
{
	return ep_pool_bytes(&catalog->strings) + ep_vec_bytes(&catalog->objects) +
	       ep_vec_bytes(&catalog->functions) + ep_vec_bytes(&catalog->locations) +
	       ep_vec_bytes(&catalog->frames) + ep_vec_bytes(&catalog->nodes) +
	       catalog->attached_bytes.bytes;
}

uint32_t ep_catalog_push_object(struct ep_catalog *catalog, struct ep_object object)
{
	object.label = object.kind == EP_OBJECT_JIT
			       ? ep_pool_add_string(&catalog->strings, EP_JIT_LABEL)
			       : object.name;
	ep_vec_push(&catalog->objects, object);
	return (uint32_t)catalog->objects.count - 1;
}

uint32_t ep_catalog_add_object(struct ep_catalog *catalog, const struct ep_dso_info *info)
{
	struct ep_object object = {
		.kind = info->kind, .flags = info->flags, .base = info->base, .id = info->id
	};
	object.path = ep_pool_add_string(&catalog->strings, info->path);
	object.name = ep_pool_add_string(&catalog->strings, info->name);
	object.problem = ep_pool_add_string(&catalog->strings, info->problem);
	return ep_catalog_push_object(catalog, object);
}

struct ep_dso_info ep_catalog_object_info(const struct ep_catalog *catalog, uint32_t object)
{
	const struct ep_object *stored = &catalog->objects.items[object];
	return (struct ep_dso_info){
		.kind = stored->kind,
		.flags = stored->flags,
		.path = ep_catalog_string(catalog, stored->path),
		.name = ep_catalog_string(catalog, stored->name),
		.id = stored->id,
		.base = stored->base,
		.problem = stored->problem ? ep_catalog_string(catalog, stored->problem) : NULL,
	};
}

static uint32_t label_for_unnamed(struct ep_catalog *catalog, uint32_t object, uint64_t start)
{
	const struct ep_object *holder = &catalog->objects.items[object];
	if (holder->kind == EP_OBJECT_UNKNOWN)
		return holder->name;
	if (holder->kind == EP_OBJECT_JIT) /* Its addresses mean nothing to anyone. */
		return ep_pool_add_string(&catalog->strings, "[unnamed JIT code]");
	/* An object's name is a file's: NAME_MAX bounds what each of its labels can cost. */
	EP_AUTO_FREE char *label =
		ep_format("%.255s+0x%" PRIx64, ep_catalog_string(catalog, holder->name), start);
	return ep_pool_add_string(&catalog->strings, label);
}

uint32_t ep_catalog_add_function(struct ep_catalog *catalog, uint32_t object, uint32_t name,
				 uint64_t start, uint64_t size)
{
	const char *text = ep_catalog_string(catalog, name);
	size_t stem = ep_function_stem_length(text);
	uint32_t label = !name	      ? label_for_unnamed(catalog, object, start)
			 : text[stem] ? ep_pool_add(&catalog->strings, text, stem)
				      : name;
	ep_vec_push(&catalog->functions, { object, name, label, 0, start, size });
	return (uint32_t)catalog->functions.count - 1;
}

uint32_t ep_function_code_label(const struct ep_catalog *catalog,
				const struct ep_function *function)
{
	const char *name = ep_catalog_string(catalog, function->name);
	bool is_copy = function->label != function->name && name[ep_function_stem_length(name)];
	return is_copy ? function->name : function->label;
}

uint32_t ep_catalog_push_node(struct ep_catalog *catalog, struct ep_node node)
{
	if (catalog->nodes.count == EP_MAX_CATALOG_ENTRIES)
		ep_out_of_memory();
	ep_vec_push(&catalog->nodes, node);
	return (uint32_t)catalog->nodes.count - 1;
}

uint32_t ep_catalog_add_node(struct ep_catalog *catalog, uint32_t parent, uint32_t frame)
{
	return ep_catalog_push_node(
		catalog, (struct ep_node){ parent, frame, catalog->nodes.items[parent].state });
}

bool ep_catalog_attach(struct ep_catalog *catalog, struct ep_attachment attachment)
{
	struct ep_bytes *bytes = &attachment.bytes;
	if (bytes->size > EP_MAX_ATTACHMENT_SIZE)
		return false;
	bytes->data =
		(const uint8_t *)ep_arena_copy(&catalog->attached_bytes, bytes->data, bytes->size);
	ep_vec_push(&catalog->attachments, attachment);
	return true;
}

void ep_catalog_attach_source(struct ep_catalog *catalog, uint32_t path, struct ep_bytes text)
{
	struct ep_attachment piece = { EP_ATTACHED_SOURCE, .path = path };
	do {
		piece.bytes = text;
		if (text.size > EP_MAX_ATTACHMENT_SIZE) {
			const uint8_t *end = memrchr(text.data, '\n', EP_MAX_ATTACHMENT_SIZE);
			piece.bytes.size =
				end ? (size_t)(end + 1 - text.data) : EP_MAX_ATTACHMENT_SIZE;
		}
		ep_catalog_attach(catalog, piece);
		for (size_t i = 0; i < piece.bytes.size; i++)
			piece.address += text.data[i] == '\n';
		text = (struct ep_bytes){ text.data + piece.bytes.size,
					  text.size - piece.bytes.size };
	} while (text.size && piece.address);
}

const char *ep_stack_state_marker(enum ep_stack_state state)
{
	static const char *const markers[EP_STACK_STATES] = {
		[EP_STACK_TRUNCATED] = "[truncated]",
		[EP_STACK_BROKEN] = "[broken]",
		[EP_STACK_DAMAGED] = DAMAGED_LABEL,
	};
	return markers[state];
}

void ep_catalog_expand_frame(const struct ep_catalog *catalog, uint32_t frame, bool with_inlined,
			     ep_stack_entries *entries)
{
	const struct ep_frame *held = &catalog->frames.items[frame];
	const struct ep_location *at = &catalog->locations.items[held->location];
	for (; at->caller; at = &catalog->locations.items[at->caller])
		if (with_inlined)
			ep_vec_push(entries,
				    { frame, at->label ?: at->function, at->file, at->line, true,
				      at->function, at->parameters, at->function_line });
	const struct ep_function *own = ep_frame_function(catalog, held);
	ep_vec_push(entries, { frame, own->label, at->file, at->line, false, own->name,
			       own->parameters, at->function_line });
}

void ep_catalog_expand_stack(const struct ep_catalog *catalog, uint32_t node, bool with_inlined,
			     ep_stack_entries *entries)
{
	entries->count = 0;
	for (; !ep_node_is_root(node); node = catalog->nodes.items[node].parent)
		ep_catalog_expand_frame(catalog, catalog->nodes.items[node].frame, with_inlined,
					entries);
}
