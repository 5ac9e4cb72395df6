#include "report/cli/counts.h"

#include "format/counts/printer.h"

bool ep_profile_has_counts(const struct ep_profile *profile)
{
	ep_vec_for(file, &profile->files)
		if (file->recording->header.counts_only)
			return true;
	return false;
}

static int choose_layout(const struct ep_request *request, struct ep_counts_options *options,
			 struct ep_error *err)
{
	options->separator = request->view.separator ?: ",";
	if (request->format == EP_REPORT_JSON)
		options->layout = EP_COUNTS_JSON;
	else if (request->format != EP_REPORT_TEXT && request->format != EP_REPORT_CSV)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL,
			       "counts are printed as text, json or csv");
	else if (request->format == EP_REPORT_CSV || request->view.separator)
		options->layout = EP_COUNTS_CSV;
	return 0;
}

int ep_report_counts(const struct ep_profile *profile, const struct ep_inputs *inputs,
		     const struct ep_request *request, struct ep_counts_options options, FILE *out,
		     struct ep_error *err)
{
	if (profile->files.count > 1)
		return ep_fail(err, EP_ERR_USAGE, 0,
			       "give one file, or compare two with 'evprof diff'",
			       "counts are not summed with other files");
	const struct ep_profile_file *file = profile->files.items;
	if (ep_filter_is_set(&inputs->filter))
		return ep_fail(err, EP_ERR_USAGE, 0, "split them with -A or --per-thread",
			       "filters choose samples, and %s holds counts",
			       ep_input_name(file->path));
	if (choose_layout(request, &options, err) < 0)
		return -1;
	return ep_counts_report(inputs->reader, ep_input_name(file->path), &options, out, err);
}
