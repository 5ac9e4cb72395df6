/* Derives a rule by following the code from an address to a return. Whatever path is taken, the
 * return must find the caller's address and registers, so any one path shows where they are now. */
#pragma once
#include "lib/unwind/code.h"

/* False if no return can be followed to within that many instructions. */
bool ep_scan_rule(struct ep_code code, uint64_t pc, bool is_return, unsigned budget,
		  struct ep_rule *rule);
