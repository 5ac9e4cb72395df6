/* The steps that make an annotation's rows. Only annotation.c calls them. */
#pragma once
#include "report/annotate/code.h"
#include "report/annotate/costs.h"
#include "report/annotate/disassembler.h"
#include "report/annotate/srcfiles.h"

/* A source line. The strings are numbers in the annotation's pool, and not yet escaped. */
struct ep_file_line {
	uint32_t file, line, inlined;
};

/* An instruction or, without the code, a sampled address. */
struct ep_listed_instruction {
	struct ep_annotation_row row; /* All but its place. */
	struct ep_file_line place;
};

struct ep_row_maker {
	struct ep_annotation *annotation;
	const struct ep_catalog *catalog;
	struct ep_sites sites;
	struct ep_object_code *code;
	struct ep_srcfiles *sources;
	EP_VEC(struct ep_listed_instruction) instructions; /* By address. */
	size_t decoded_size;				   /* From the function's start. */
	struct ep_map trusted_files;			   /* Those that the binary names. */
	ep_buffer scratch;
};

/* In this order. Without a disassembler, the code must be empty. */
void ep_instructions_decode(struct ep_row_maker *maker, struct ep_disassembler *disassembler,
			    struct ep_bytes code);
void ep_instructions_add_costs(struct ep_row_maker *maker);
void ep_instructions_want_lines(struct ep_row_maker *maker); /* Optional. */
void ep_instructions_add_lines(struct ep_row_maker *maker);
void ep_rows_add_source(struct ep_row_maker *maker);
void ep_rows_add_code(struct ep_row_maker *maker);

/* An escaped copy that lasts as long as the annotation. */
const char *ep_rows_keep(struct ep_row_maker *maker, const char *text);
const struct ep_srcfile *ep_rows_source_file(struct ep_row_maker *maker, uint32_t file);
