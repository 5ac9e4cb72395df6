/* The parts of a sample's line that need no source lines and no tracepoint format. */
#pragma once
#include "lib/event/sample.h"
#include "lib/profile/catalog.h"
#include "report/script/fields.h"

/* Whose a sample or record is, and when. */
struct ep_line_head {
	struct ep_bytes comm; /* Safe. */
	size_t comm_width;
	uint32_t pid, tid, cpu;
	uint32_t type;
	uint16_t misc;
	uint64_t time, wall_time;
	bool nanoseconds;
};

/* comm, pid, tid, cpu, misc, tod and time */
void ep_put_line_head(ep_buffer *out, const struct ep_line_head *head, uint32_t fields);
/* addr, data_src, weight and ins_lat: what stands before the code's place. */
void ep_put_access(ep_buffer *out, const struct ep_sample *sample, uint32_t fields);
/* Registers, branches, phys_addr and page sizes: what stands after it. */
void ep_put_line_tail(ep_buffer *out, const struct ep_sample *sample, uint32_t fields,
		      const struct ep_catalog *catalog, const char *machine);

/* " ABI:2    AX:0x1c ", by the names of a machine as `uname -m` gives it, or NULL. */
void ep_put_registers(ep_buffer *out, const struct ep_registers *registers, uint64_t mask,
		      const char *machine);
