#include "format/evp/columns.h"

#define FIELD(bit, shape, member)                                                       \
	{                                                                               \
		PERF_SAMPLE_##bit, EP_FIELD_##shape, offsetof(struct ep_sample, member) \
	}

const struct ep_optional_field ep_optional_fields[EP_OPTIONAL_FIELDS] = {
	FIELD(ADDR, NUMBER, addr),
	FIELD(WEIGHT_TYPE, NUMBER, weight),
	FIELD(DATA_SRC, NUMBER, data_src),
	FIELD(TRANSACTION, NUMBER, transaction),
	FIELD(PHYS_ADDR, NUMBER, phys_addr),
	FIELD(CGROUP, NUMBER, cgroup),
	FIELD(DATA_PAGE_SIZE, NUMBER, data_page_size),
	FIELD(CODE_PAGE_SIZE, NUMBER, code_page_size),
	FIELD(READ, WORDS, read),
	FIELD(BRANCH_STACK, NUMBER, branch_hw_index),
	FIELD(BRANCH_STACK, BRANCHES, branches),
	FIELD(BRANCH_STACK, WORDS, branch_counters),
	FIELD(REGS_USER, NUMBER, user_regs.abi),
	FIELD(REGS_USER, WORDS, user_regs.values),
	FIELD(REGS_INTR, NUMBER, intr_regs.abi),
	FIELD(REGS_INTR, WORDS, intr_regs.values),
	FIELD(RAW, BYTES, raw),
	FIELD(AUX, BYTES, aux),
};

uint64_t *ep_lane_last(struct ep_lane *lane, size_t field, size_t count)
{
	if (!lane->last)
		lane->last = ep_alloc_zeroed(EP_OPTIONAL_FIELDS, sizeof(*lane->last));
	ep_u64_vec *last = &lane->last[field];
	ep_vec_resize(last, EP_MAX(count, last->count));
	return last->items;
}

void ep_lanes_clear(ep_lanes *lanes)
{
	ep_vec_for(lane, lanes) {
		for (size_t i = 0; lane->last && i < EP_OPTIONAL_FIELDS; i++)
			ep_vec_free(&lane->last[i]);
		free(lane->last);
	}
	ep_vec_free(lanes);
}
