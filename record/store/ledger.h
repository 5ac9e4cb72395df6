/* Remembers the threads, mappings, BPF programs and cgroups that exist, so that a file which begins
 * in the middle of a recording can be told of them. */
#pragma once
#include "lib/event/build.h"

struct ep_ledger;

struct ep_ledger *ep_ledger_new(void);
void ep_ledger_free(struct ep_ledger *ledger); /* Accepts NULL. */

/* Takes any record, in time order. */
void ep_ledger_add(struct ep_ledger *ledger, const struct ep_record *record);
/* Makes the records that would bring a reader to the present state. */
void ep_ledger_replay(const struct ep_ledger *ledger, const struct ep_record_builder *builder);
