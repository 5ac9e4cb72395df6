#include "format/export/functions.h"

uint32_t ep_export_function_of(struct ep_export_functions *functions,
			       const struct ep_catalog *catalog, const struct ep_stack_entry *entry)
{
	uint32_t object = ep_frame_function(catalog, &catalog->frames.items[entry->frame])->object;
	uint64_t *number = ep_map_at(&functions->numbers, ep_function_identity(catalog, entry));
	if (!*number) {
		ep_vec_push(&functions->all,
			    { .label = ep_entry_long_label(catalog, entry), .object = object });
		*number = functions->all.count;
	}
	struct ep_export_function *function = &functions->all.items[*number - 1];
	if (!function->file)
		function->file = entry->file;
	return (uint32_t)*number - 1;
}

struct ep_stack_entry ep_export_marker_entry(struct ep_catalog *catalog, const char *marker)
{
	return (struct ep_stack_entry){ EP_DAMAGED, ep_pool_add_string(&catalog->strings, marker) };
}

void ep_export_functions_free(struct ep_export_functions *functions)
{
	ep_vec_free(&functions->all);
	ep_map_free(&functions->numbers);
}
