/* The maps that bpftrace prints, whose keys hold stacks: "@[", a frame a line, and "]: 12". */
#pragma once
#include "format/import/builder.h"
#include "format/import/stream.h"

bool ep_looks_like_bpftrace(struct ep_stream *stream);
int ep_import_bpftrace(struct ep_builder *builder, struct ep_stream *stream, struct ep_error *err);
