/* Numbers as people type and read them. The parsers ignore letter case and surrounding spaces, and
 * return 0, or -1 with a usage error. */
#pragma once
#include "lib/base/error.h"

/* Decimal, or hexadecimal after 0x. */
int ep_parse_u64(const char *text, uint64_t *value, struct ep_error *err);
/* Bytes: 4096, 64K, 1.5MiB, 2GB. Every unit is a power of 1024. */
int ep_parse_size(const char *text, uint64_t *bytes, struct ep_error *err);
/* 500ms, 1.5s, 2m, 1h. A bare number counts in units of bare_unit_ns. */
int ep_parse_duration(const char *text, uint64_t bare_unit_ns, uint64_t *ns, struct ep_error *err);
/* Not negative, with or without the sign: "5" and "5%" give 5.0. */
int ep_parse_percent(const char *text, double *percent, struct ep_error *err);

/* Returned by value, for use within one expression: printf("%s", ep_show_size(n).text). */
struct ep_shown {
	char text[64];
};

struct ep_shown ep_show_count(uint64_t count); /* 1,234,567 */
struct ep_shown ep_show_size(uint64_t bytes);  /* 1.2 MiB */
struct ep_shown ep_show_duration(uint64_t ns); /* 3.01 s */
/* 99.7%. Never rounds to 0% or 100% unless it is exactly that. */
struct ep_shown ep_show_share(uint64_t part, uint64_t whole);
