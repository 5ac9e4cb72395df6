#include "report/diff/options.h"

#define AT(member) offsetof(struct ep_diff_options, member)
#define VIEW(member) offsetof(struct ep_diff_view_options, member)

const struct ep_option ep_diff_option_table[] = {
	{ 0, "total", NULL, ep_set_true, AT(children),
	  "compare each function together with what it called" },
	{ 0, "self", NULL, ep_set_false, AT(children),
	  "compare each function's own code (the default)" },
	{ 0, "inlines", NULL, ep_set_true, AT(inlines),
	  "give inlined functions rows of their own, so that a change in inlining moves no cost" },
	{ 0, "resources", NULL, ep_set_true, AT(resources),
	  "also compare the runs' wall time, CPU time and peak memory" },
	{ 0, "normalize", NULL, ep_set_true, AT(normalize),
	  "compare shares instead of costs, for runs from different machines" },
	{ 0, "fail-above", "PERCENT", ep_set_percent, AT(fail_above),
	  "exit with 4 if the total or a function clearly costs more, and by more than this, or if "
	  "the sides cannot be compared" },
	{ 0, "strict", NULL, ep_set_true, AT(strict),
	  "also exit with 4 if the gate is inconclusive" },
	{ 0, "ignore-failure", NULL, ep_set_true, AT(ignore_failure),
	  "count runs whatever their exit status" },
	{ 0, "min-share", "PERCENT", ep_set_percent, AT(min_share),
	  "functions with a smaller share on both sides cannot fail the gate (default: 2%)" },
	{ 0, "confidence", "PERCENT", ep_set_confidence, AT(confidence),
	  "that all the intervals hold at once (default: 95%)" },
	{ 0, "drift", "PERCENT", ep_set_percent, AT(drift),
	  "the most that the machine's speed may have changed between the sides; 0 if their runs "
	  "alternated (default: from how the runs vary, at least 3%)" },
	{ 0, "sequential", NULL, ep_set_true, AT(sequential),
	  "for the runs of 'evprof compare': they alternated, and intervals must hold however "
	  "often they are looked at" },
	{ 0 },
};

const struct ep_option ep_diff_view_option_table[] = {
	{ 0, "all", NULL, ep_set_true, VIEW(all_rows),
	  "also list the small functions that have no verdict" },
	{ 0, "format", EP_DIFF_FORMATS, ep_set_choice, VIEW(format),
	  "how to print (default: by the output's extension, else text)" },
	{ 0 },
};
