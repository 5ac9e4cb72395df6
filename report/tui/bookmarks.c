#include "report/tui/bookmarks.h"

#include <xxhash.h>

#include "lib/base/text.h"

static uint64_t identity_of(const struct ep_outline *outline, const struct ep_outline_item *item,
			    ep_buffer *text)
{
	const struct ep_profile *part = &outline->part;
	text->count = 0;
	for (size_t key = 0; key < part->sort.count; key++) {
		ep_sort_key_show(part->sort.keys[key], text, &part->catalog,
				 ep_line_value(item->line, key));
		ep_buffer_u8(text, 0);
	}
	if (item->branch)
		ep_buffer_printf(text, "%s %zu",
				 ep_callable_name(&part->catalog, &item->branch->callable),
				 ep_text_width(ep_pool_string(&outline->margins, item->margin)));
	return XXH3_64bits(text->items, text->count);
}

void ep_bookmarks_take(struct ep_bookmarks *marks, const struct ep_outline *outline, size_t cursor)
{
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_vec_for(item, &outline->items)
		if (ep_outline_is_open(outline, item))
			*ep_map_at(&marks->open, identity_of(outline, item, &text)) = true;
	if (cursor < outline->items.count && (cursor || marks->open.used))
		marks->cursor = identity_of(outline, &outline->items.items[cursor], &text);
	if (outline->zoom.object)
		marks->object = ep_strdup(
			ep_catalog_string(&outline->whole->catalog, outline->zoom.object));
}

static uint32_t object_called(const struct ep_catalog *catalog, const char *name)
{
	ep_vec_for(object, &catalog->objects)
		if (name && strcmp(ep_catalog_string(catalog, object->label), name) == 0)
			return object->label;
	return 0;
}

size_t ep_bookmarks_restore(struct ep_bookmarks *marks, struct ep_outline *outline, size_t cursor)
{
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	outline->zoom.object = object_called(&outline->whole->catalog, marks->object);
	outline->event = EP_MIN(outline->event, outline->whole->events.count - 1);
	ep_outline_rebuild(outline);
	bool has_found = false;
	for (size_t i = 0; (marks->cursor || marks->open.used) && i < outline->items.count; i++) {
		const struct ep_outline_item *item = &outline->items.items[i];
		uint64_t identity = identity_of(outline, item, &text);
		if (identity == marks->cursor && !has_found) {
			cursor = i;
			has_found = true;
		}
		if (ep_map_get(&marks->open, identity) && !ep_outline_is_open(outline, item))
			ep_outline_open(outline, i, 0);
	}
	ep_map_free(&marks->open);
	free(marks->object);
	return cursor;
}
