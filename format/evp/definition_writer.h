/* Gives the catalog's entries their numbers in a file as they are first used, and writes their
 * definitions. What no sample uses is never written. */
#pragma once
#include "format/evp/block.h"
#include "format/evp/definitions.h"

struct ep_defined_table {
	ep_u32_vec numbers; /* By the catalog's; 0 if it has none yet. */
	ep_u32_vec entries; /* The catalog's, in the file's order. */
	size_t written;
};

/* Set the two pointers, and zero the rest. */
struct ep_definition_writer {
	const struct ep_catalog *catalog;
	struct ep_block_writer *blocks;
	uint64_t generation;
	struct ep_defined_table tables[EP_TABLES];
	/* As written, to see what changed afterwards: */
	ep_u32_vec frame_functions;
	ep_u64_vec object_states;
	ep_u32_vec path; /* Scratch. */
};

/* The file's number for an entry. It must be written before a block that uses it. */
uint32_t ep_definition_writer_node(struct ep_definition_writer *writer, uint32_t node);
uint32_t ep_definition_writer_frame(struct ep_definition_writer *writer, uint32_t frame);

/* Writes the definitions that are still owed. */
int ep_definition_writer_flush(struct ep_definition_writer *writer, struct ep_error *err);
/* Writes lines, late names and attachments, and starts a new generation with empty tables. */
int ep_definition_writer_finish(struct ep_definition_writer *writer, struct ep_error *err);
void ep_definition_writer_free(struct ep_definition_writer *writer);
