/* The tables in which a thread of the Firefox Profiler's format keeps its stacks. */
#pragma once
#include "format/export.h"
#include "format/export/functions.h"
#include "format/json.h"

/* The objects that threads refer to, which the whole profile shares. Zero is empty. */
struct ep_firefox_libs {
	ep_u32_vec objects;
	struct ep_map numbers; /* By object; from 1. */
};

/* Set the first two, and zero the rest. */
struct ep_firefox_tables {
	struct ep_catalog *catalog;
	struct ep_firefox_libs *libs;

	struct ep_export_functions functions;
	EP_VEC(struct ep_firefox_stack) stacks;
	struct ep_pool frames;
	ep_u32_vec strings, resources, symbols; /* The catalog's strings, objects and functions. */
	/* Each row's number, from 1: */
	struct ep_map string_rows, resource_rows, symbol_rows, stack_rows, node_rows;
	ep_u32_vec path;
	ep_stack_entries entries;
};

/* The row of the stack table for a node, or -1 if the stack is empty. */
int64_t ep_firefox_stack_of(struct ep_firefox_tables *tables, uint32_t node);
/* Prints them as members of an object, each after a comma. */
void ep_firefox_tables_print(struct ep_firefox_tables *tables, FILE *out);
void ep_firefox_tables_free(struct ep_firefox_tables *tables);

/* What the tables' category numbers stand for. */
json_t *ep_firefox_categories(void);
