/* The options of a comparison, for `diff` and `compare`. */
#pragma once
#include "lib/base/options.h"
#include "report/diff/views.h"

extern const struct ep_option ep_diff_option_table[];	   /* Over struct ep_diff_options. */
extern const struct ep_option ep_diff_view_option_table[]; /* Over struct ep_diff_view_options. */
