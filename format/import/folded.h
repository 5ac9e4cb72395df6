/* Folded stacks: on each line, names between semicolons, outermost first, and then a number. */
#pragma once
#include "format/import/builder.h"
#include "format/import/stream.h"

/* Whether the stream begins as folded stacks do. */
bool ep_looks_folded(struct ep_stream *stream);
int ep_import_folded(struct ep_builder *builder, struct ep_stream *stream, struct ep_error *err);
