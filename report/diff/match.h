/* Which object of one build is which of another, and so which functions are one row. */
#pragma once
#include "lib/base/error.h"
#include "lib/profile/identity.h"

/* Labels the objects and functions of both catalogs, so that those which are the same have the same
 * text. An object that was renamed takes its new name. A function whose exact identity one side
 * does not know gets the plain one, and code without a name keeps its address only if that holds
 * in every run. Notes what it had to infer. */
void ep_match_catalogs(struct ep_identities *identities, struct ep_catalog *base,
		       struct ep_catalog *new, struct ep_notes *notes);

/* Whether that left the function's label with all that it had. */
bool ep_match_is_exact(const struct ep_identities *identities, const struct ep_catalog *catalog,
		       const struct ep_function *function);
