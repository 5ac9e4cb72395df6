/* Derives a rule by following the code from an address to a return. Whatever path is taken, the
 * return must find the caller's address and registers, so any one path shows where they are now. */
#pragma once
#include "lib/unwind/code.h"

/* Remembers the rule at each instruction that it passes in one object, so that a function is read
 * once however many of its addresses are asked for. Zero is empty. */
struct ep_scanner {
	struct ep_map results; /* By address. */
	struct ep_pool rules;
};

/* False if no path leads to a return. */
bool ep_scan_rule(struct ep_scanner *scanner, struct ep_code *code, uint64_t pc, bool is_return,
		  struct ep_rule *rule);
/* The same for an interrupted stub, which returns or jumps away within a few instructions. */
bool ep_scan_stub(struct ep_code *code, uint64_t pc, struct ep_rule *rule);
void ep_scanner_free(struct ep_scanner *scanner); /* Leaves it empty and usable. */
