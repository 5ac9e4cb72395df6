/* Takes a function's name apart: what lasts from build to build, and what an edit or a run moves.
 */
#pragma once
#include "lib/profile/catalog.h"

enum ep_name_form {
	EP_NAME_LINKED,	    /* It has no place: parse.isra.0, a.B.run */
	EP_NAME_PLACED,	    /* A named function of Python or JavaScript. */
	EP_NAME_ANONYMOUS,  /* [anonymous at app.js:7] */
	EP_NAME_TOP_LEVEL,  /* [top level of app.js] */
	EP_NAME_COUNTED,    /* A closure with its compiler's number: main.run.func2 */
	EP_NAME_TRAMPOLINE, /* py::f:/a.py */
	/* Its number is not shown: Java's a.B$$Lambda/0x7f01.run, or one with the parameters "#7"
	 */
	EP_NAME_HIDDEN,
};

/* Zero is empty. */
struct ep_name_parts {
	enum ep_name_form form;
	ep_buffer stem, parameters;
	ep_buffer file;	   /* Empty if the name does not tell. */
	uint64_t position; /* Orders namesakes: a line and column, a counter, or an address. */
};

#define EP_COLUMN_BITS 24
/* Begins the parameters of a function that only its address tells from a namesake. */
#define EP_AT_ADDRESS "(at 0x"

void ep_name_split(struct ep_name_parts *parts, enum ep_object_kind kind, const char *name,
		   const char *parameters);
/* The same for a function of the catalog, which may have its place outside its name. */
void ep_function_split(struct ep_name_parts *parts, const struct ep_catalog *catalog,
		       const struct ep_function *function);
void ep_name_parts_free(struct ep_name_parts *parts);
