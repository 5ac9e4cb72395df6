#include "format/export/facts.h"

#include "lib/base/text.h"
#include "lib/profile/labels.h"

char *ep_export_title(const struct ep_header *header)
{
	ep_buffer title = { 0 };
	ep_header_show_command(&title, header);
	if (!title.count)
		ep_text_escape(&title, header->target ? header->target : "recording", "");
	EP_AUTO_BUFFER ep_buffer labels = { 0 };
	ep_labels_show(&labels, &header->labels);
	if (labels.count) {
		ep_buffer_text(&title, " (");
		ep_text_escape(&title, ep_buffer_string(&labels), "");
		ep_buffer_text(&title, ")");
	}
	return ep_buffer_string(&title);
}

uint64_t ep_export_wall_time(const struct ep_header *header, uint64_t time)
{
	return ep_has_time_of_day(header) && time ? ep_instant_of(header, time)
						  : header->started_wall_ns;
}

char *ep_export_build_id(const struct ep_object *object)
{
	ep_buffer hex = { 0 };
	for (size_t i = 0; object->id.kind == EP_ID_BUILD && i < object->id.size; i++)
		ep_buffer_printf(&hex, "%02x", object->id.bytes[i]);
	return ep_buffer_string(&hex);
}
