/* report --follow: the last seconds of a recording that is being written, again and again. */
#pragma once
#include "report/cli/request.h"
#include "report/tui/tui.h"

/* Zero is the default. */
struct ep_live_options {
	bool follow;
	uint64_t interval_ns, window_ns;
};

extern const struct ep_option ep_live_option_table[];

/* In the browser if tui is not NULL. Returns the exit status, or -1. */
int ep_report_live(const struct ep_live_options *options, struct ep_inputs *inputs,
		   struct ep_request *request, struct ep_tui_options *tui, struct ep_error *err);
