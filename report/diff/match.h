/* Which object of one build is which of another, and so which functions are one row. */
#pragma once
#include "report/diff/function_costs.h"

/* Labels the objects and functions of both catalogs, so that those which are the same have the same
 * text. An object that was renamed takes its new name. A function keeps as much of its identity as
 * both sides know, and that ep_key_detail is appended to its side's `details`. Notes what it had to
 * infer. */
void ep_match_catalogs(struct ep_identities *identities, struct ep_catalog *base,
		       struct ep_catalog *new, ep_u32_vec details[2], struct ep_notes *notes);
