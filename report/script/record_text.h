/* The records that are not samples, in perf's words. */
#pragma once
#include "lib/event/record.h"

/* Appends "PERF_RECORD_COMM: sh:12/12" as safe text on one line. False if all that it could say is
 * the type, because the record is malformed or of a type whose body it does not know. */
bool ep_put_record(ep_buffer *out, const struct ep_evlist *evlist, const struct ep_record *record);
