#include "format/export/formats.h"

#include <ctype.h>

#include "format/evp/copy.h"
#include "format/export/firefox.h"
#include "format/export/folded.h"
#include "format/export/pprof.h"
#include "format/export/rows.h"
#include "format/export/speedscope.h"
#include "format/export/stacks.h"
#include "format/export/symbol_order.h"
#include "format/perfdata/export.h"
#include "lib/base/text.h"

#define GZIP_ENDING ".gz"

/* The first ending that fits decides. */
static const struct ep_export_format formats[] = {
	{ "evp",
	  { ".evp" },
	  EP_EXPORT_RECORDING | EP_EXPORT_COUNTS | EP_EXPORT_LINES,
	  ep_evp_copy },
	{ "perf", { ".data", ".perf", ".perfdata" }, EP_EXPORT_RECORDING, ep_export_perfdata },
	{ "pprof",
	  { ".pb.gz", ".pprof", ".pb", ".prof" },
	  EP_EXPORT_LINES | EP_EXPORT_GZIP | EP_EXPORT_WEIGHT,
	  ep_export_pprof,
	  EP_PPROF_SORT },
	{ "folded",
	  { ".folded", ".collapsed" },
	  EP_EXPORT_LINES | EP_EXPORT_WEIGHT,
	  ep_export_folded,
	  "comm" },
	{ "speedscope",
	  { ".speedscope.json", ".speedscope" },
	  EP_EXPORT_LINES | EP_EXPORT_WEIGHT,
	  ep_export_speedscope },
	{ "firefox",
	  { ".json", ".firefox" },
	  EP_EXPORT_LINES | EP_EXPORT_WEIGHT,
	  ep_export_firefox },
	{ "stacks",
	  { ".stacks.jsonl", ".stacks" },
	  EP_EXPORT_LINES,
	  ep_export_stacks,
	  EP_STACKS_SORT },
	{ "symbol-order", { ".order", ".symbol-order" }, 0, ep_export_symbol_order, "comm" },
	{ "csv", { ".csv" }, EP_EXPORT_LINES, ep_export_csv },
	{ "jsonl", { ".jsonl", ".ndjson" }, EP_EXPORT_LINES, ep_export_json_lines },
};

static char *in_lower_case(const char *text)
{
	char *lower = ep_strdup(text);
	for (char *c = lower; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return lower;
}

static const struct ep_export_format *find_by_ending(const char *name)
{
	EP_AUTO_FREE char *lower = in_lower_case(name);
	bool gzipped = ep_ends_with(lower, GZIP_ENDING);
	if (gzipped)
		lower[strlen(lower) - strlen(GZIP_ENDING)] = '\0';
	for (size_t i = 0; i < EP_ARRAY_LEN(formats); i++) {
		if (gzipped && formats[i].traits & EP_EXPORT_RECORDING)
			continue;
		for (const char *const *ending = formats[i].endings; *ending; ending++)
			if (ep_ends_with(lower, *ending))
				return &formats[i];
	}
	return NULL;
}

/* A format's name is also one of its endings, and any ending will do as a name. */
const struct ep_export_format *ep_export_format_named(const char *name, struct ep_error *err)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec trimmed = { 0 };
	ep_text_split(&trimmed, name, '\0');
	EP_AUTO_FREE char *ending = ep_format(".%s", trimmed.count ? trimmed.items[0] : "");
	const struct ep_export_format *format = find_by_ending(ending);
	if (format && ep_export_is_gzipped(format, ending) == ep_export_is_gzipped(format, ""))
		return format;
	ep_error_set(err, EP_ERR_USAGE, 0, NULL, "'%s' is not one of %s", name,
		     EP_EXPORT_FORMAT_NAMES);
	return NULL;
}

const struct ep_export_format *ep_export_format_of_path(const char *path, struct ep_error *err)
{
	const struct ep_export_format *format = find_by_ending(path);
	if (format)
		return format;
	EP_AUTO_BUFFER ep_buffer remedy = { 0 };
	ep_buffer_text(&remedy, "give --format, or end it in one of");
	for (size_t i = 0; i < EP_ARRAY_LEN(formats); i++)
		ep_buffer_printf(&remedy, " %s", formats[i].endings[0]);
	ep_error_set(err, EP_ERR_USAGE, 0, ep_buffer_string(&remedy),
		     "the output's name, '%s', does not tell its format", path);
	return NULL;
}

bool ep_export_is_gzipped(const struct ep_export_format *format, const char *path)
{
	EP_AUTO_FREE char *lower = in_lower_case(path);
	return format->traits & EP_EXPORT_GZIP ||
	       (!(format->traits & EP_EXPORT_RECORDING) && ep_ends_with(lower, GZIP_ENDING));
}
