/* JSON values for what a recording holds. Each returns a new reference. */
#pragma once
#include <jansson.h>
#include <stdio.h>

#include "lib/base/buffer.h"

/* Makes jansson's allocations end the program when they fail, as ours do. */
void ep_json_init(void);

/* Any bytes, as ep_text_safe() shows them. NULL gives null. */
json_t *ep_json_text(const char *text);
json_t *ep_json_texts(const ep_string_vec *texts);
json_t *ep_json_labels(const ep_string_vec *labels); /* An object. */
/* An integer; past 2^63, the nearest real. */
json_t *ep_json_count(uint64_t count);
/* null for infinity, which JSON lacks. */
json_t *ep_json_real(double value);
/* "0x1a40": for addresses and masks, which most JSON readers would round. */
json_t *ep_json_hex(uint64_t value);

/* Prints the value with a newline, and drops the reference. */
void ep_json_print(json_t *value, FILE *out);

/* For documents that are too large to build in memory. The first is ep_json_print() on one line,
 * with no newline. The others append a value's text. */
void ep_json_write(json_t *value, FILE *out);
void ep_json_put_text(ep_buffer *out, const char *text);
void ep_json_put_count(ep_buffer *out, uint64_t count);
void ep_json_put_integer(ep_buffer *out, int64_t number);
