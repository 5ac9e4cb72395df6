/* `report` on files that `stat` made. */
#pragma once
#include "lib/stat/options.h"
#include "report/cli/inputs.h"
#include "report/cli/request.h"

/* Whether any of its files holds counts. */
bool ep_profile_has_counts(const struct ep_profile *profile);
/* Prints the one file of a profile that was loaded with leave_counts, in the request's format. */
int ep_report_counts(const struct ep_profile *profile, const struct ep_inputs *inputs,
		     const struct ep_request *request, struct ep_counts_options options, FILE *out,
		     struct ep_error *err);
