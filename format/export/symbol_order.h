/* One binary's sampled functions, by their linker's names and hottest first: the input of lld's
 * --symbol-ordering-file. */
#pragma once
#include "format/export.h"

int ep_export_symbol_order(struct ep_export *job, struct ep_error *err);
