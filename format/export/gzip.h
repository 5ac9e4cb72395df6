#pragma once
#include <stdio.h>

#define EP_GZIP_MAX_LEVEL 9

/* A stream that compresses into `out`, which it borrows and where failed writes show. fclose() ends
 * the gzip data. Level 0 is the default. */
FILE *ep_gzip_open(FILE *out, int level);
