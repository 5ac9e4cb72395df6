/* A function's identity: what a programmer would call the same function, in any process, run or
 * build. It is its name, without what a compiler adds, and what tells it from a namesake: its
 * parameters, its source file, or its place among the namesakes in that file.
 *
 * A label shows as much of that as it takes to tell apart the functions that were seen. Two
 * functions are one row if their labels and their objects' labels are equal. */
#pragma once
#include "lib/profile/catalog.h"

struct ep_identities; /* Those of any number of recordings. */

struct ep_identities *ep_identities_new(void);
void ep_identities_free(struct ep_identities *identities); /* Accepts NULL. */

/* Sets the `identity` of the named functions in one file's catalog. */
void ep_identities_add(struct ep_identities *identities, struct ep_catalog *catalog);
/* Sets the labels in a catalog that was added, or merged from such. Call it when all are added. */
void ep_identities_label(struct ep_identities *identities, struct ep_catalog *catalog);

void ep_identity_put_label(ep_buffer *out, struct ep_identities *identities, uint32_t identity);
/* The label of the source file, which is the object of an interpreted function. */
const char *ep_identity_file(struct ep_identities *identities, uint32_t identity);
/* The identity that has only this one's name, without its place in a file too. */
uint32_t ep_identity_of_name(const struct ep_identities *identities, uint32_t identity);
/* The identity without parameters and source file, for a function of a binary; or else without its
 * place in its file. */
uint32_t ep_identity_plain(const struct ep_identities *identities, uint32_t identity);
/* Whether it has namesakes, of which the recordings do not say which is which. */
bool ep_identity_is_vague(const struct ep_identities *identities, uint32_t identity);

/* Labels a catalog that stands alone. Call it after adding functions or locations. */
void ep_catalog_identify(struct ep_catalog *catalog);
/* Whether two functions of one binary have one name, so that only their lines tell them apart. */
bool ep_catalog_has_static_namesakes(const struct ep_catalog *catalog);
