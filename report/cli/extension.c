#include "report/cli/extension.h"

#include <strings.h>

#include "format/export/formats.h"
#include "lib/base/text.h"

/* `convert` writes JSON and CSV too, with a row for each sample. */
static const struct {
	const char *extension, *format;
} views[] = {
	{ ".txt", "text" },	    { ".json", "json" },	 { ".csv", "csv" },
	{ ".md", "markdown" },	    { ".markdown", "markdown" }, { ".folded", "folded" },
	{ ".collapsed", "folded" }, { ".html", "html" },	 { ".htm", "html" },
	{ ".svg", "svg" },
};

static const char *view_of(const char *path)
{
	const char *dot = strrchr(ep_basename(path), '.');
	for (size_t i = 0; dot && i < EP_ARRAY_LEN(views); i++)
		if (strcasecmp(dot, views[i].extension) == 0)
			return views[i].format;
	return NULL;
}

static int find_format(const char *path, const char *formats, struct ep_error *err)
{
	if (!path)
		return 0;
	const struct ep_export_format *export =
		ep_export_format_of_path(path, &(struct ep_error){ 0 });
	const char *view = export && strcmp(export->name, "speedscope") == 0 ? NULL : view_of(path);
	if (strcmp(formats, "text") == 0 && strcasecmp(strrchr(path, '.') ?: "", ".perf") == 0)
		return 0; /* The flame graph scripts' name for what `script` prints. */
	EP_CLEANUP(ep_string_vec_free) ep_string_vec own = { 0 };
	ep_text_split(&own, formats, '|');
	for (size_t i = 0; view && i < own.count; i++)
		if (strcmp(own.items[i], view) == 0)
			return (int)i;
	if (!view && !export && !ep_ends_with(path, ".gz"))
		return 0;
	EP_AUTO_FREE char *remedy =
		!view && !export ? ep_strdup("pipe the output to gzip")
				 : ep_format("use 'evprof %s -o %s', or choose another name",
					     view ? "report" : "convert", path);
	return ep_fail(err, EP_ERR_USAGE, 0, remedy,
		       "this command does not write the format that '%s' calls for", path);
}

int ep_format_by_extension(int *format, const char *path, const char *formats, struct ep_error *err)
{
	if (*format == EP_FORMAT_UNSET)
		*format = find_format(path, formats, err);
	return *format < 0 ? -1 : 0;
}
