/* pprof's protocol buffer, as Go's runtime and many other profilers write it. */
#pragma once
#include "format/import/builder.h"
#include "format/import/stream.h"

/* Whether the stream is a series of a Profile's fields, as far as it was looked at. */
bool ep_looks_like_pprof(struct ep_stream *stream);
int ep_import_pprof(struct ep_builder *builder, struct ep_stream *stream, struct ep_error *err);
