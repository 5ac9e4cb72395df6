#include "lib/event/sample.h"

#include "lib/event/counts.h"

#define HEAD_FIELDS                                                                   \
	(EP_TRAILER_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD | \
	 PERF_SAMPLE_CALLCHAIN)

static inline uint64_t word_if(struct ep_cursor *c, uint64_t present)
{
	return present ? ep_cursor_u64(c) : 0;
}

static void parse_branches(struct ep_cursor *c, uint64_t branch_type, struct ep_sample *sample)
{
	uint64_t count = ep_cursor_u64(c);
	if (count > c->left)
		ep_cursor_fail(c);
	sample->branch_hw_index = word_if(c, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	sample->branches = ep_cursor_words(c, count * EP_WORDS_PER_BRANCH);
	if (branch_type & EP_BRANCH_COUNTERS)
		sample->branch_counters = ep_cursor_words(c, count);
}

static struct ep_registers parse_registers(struct ep_cursor *c, uint64_t mask)
{
	struct ep_registers regs = { .abi = ep_cursor_u64(c) };
	if (regs.abi != PERF_SAMPLE_REGS_ABI_NONE)
		regs.values = ep_cursor_words(c, (uint64_t)__builtin_popcountll(mask));
	return regs;
}

static struct ep_bytes parse_stack_dump(struct ep_cursor *c)
{
	struct ep_bytes dump = ep_cursor_bytes(c, ep_cursor_u64(c));
	uint64_t valid = word_if(c, dump.size);
	dump.size = EP_MIN(dump.size, valid);
	return dump;
}

/* perf's BPF program writes a wait when it ends, from whichever task runs then. So the waiting
 * thread, the duration and the stack are in the raw data. */
static bool parse_perfs_wait(struct ep_sample *sample)
{
	struct ep_cursor c = ep_cursor_over(sample->raw.data, sample->raw.size);
	sample->pid = ep_cursor_u32(&c);
	sample->tid = ep_cursor_u32(&c);
	sample->period = ep_to_signed(ep_cursor_u64(&c));
	sample->callchain = ep_cursor_words(&c, ep_cursor_u64(&c));
	sample->cgroup = ep_cursor_u64(&c);
	sample->ip = sample->callchain.count > 1 ? ep_word(sample->callchain, 1) : 0;
	sample->misc = (sample->misc & ~PERF_RECORD_MISC_CPUMODE_MASK) | PERF_RECORD_MISC_USER;
	sample->raw = sample->stack_dump = (struct ep_bytes){ 0 };
	sample->fields &= ~(uint64_t)(PERF_SAMPLE_RAW | PERF_SAMPLE_STACK_USER);
	sample->fields |=
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
	return !c.overrun;
}

/* The order here and below is the kernel's, which is not that of the bits, nor that of its header's
 * comment. Returns the rest of the record. */
static inline struct ep_cursor parse_head(const struct ep_evsel *evsel,
					  const struct ep_record *record, struct ep_sample *sample)
{
	const struct perf_event_attr *attr = &evsel->attr;
	const uint64_t has = attr->sample_type;
	struct ep_cursor c = ep_record_body(record);
	sample->evsel = evsel;
	sample->fields = has;
	sample->misc = record->misc;
	sample->id = word_if(&c, has & PERF_SAMPLE_IDENTIFIER);
	sample->ip = word_if(&c, has & PERF_SAMPLE_IP);
	uint64_t thread = word_if(&c, has & PERF_SAMPLE_TID);
	sample->pid = (uint32_t)thread;
	sample->tid = (uint32_t)(thread >> 32);
	sample->time = word_if(&c, has & PERF_SAMPLE_TIME);
	sample->addr = word_if(&c, has & PERF_SAMPLE_ADDR);
	if (has & PERF_SAMPLE_ID)
		sample->id = ep_cursor_u64(&c);
	sample->stream_id = word_if(&c, has & PERF_SAMPLE_STREAM_ID);
	sample->cpu = (uint32_t)word_if(&c, has & PERF_SAMPLE_CPU);
	sample->period =
		ep_to_signed(has & PERF_SAMPLE_PERIOD ? ep_cursor_u64(&c) : attr->sample_period);
	if (has & PERF_SAMPLE_READ)
		sample->read = ep_read_take(&c, attr->read_format);
	sample->callchain = ep_cursor_words(&c, word_if(&c, has & PERF_SAMPLE_CALLCHAIN));
	return c;
}

bool ep_sample_parse_head(const struct ep_evsel *evsel, const struct ep_record *record,
			  struct ep_sample *sample)
{
	if (evsel->attr.sample_type & ~(uint64_t)HEAD_FIELDS)
		return ep_sample_parse(evsel, record, sample);
	return !parse_head(evsel, record, sample).overrun;
}

bool ep_sample_parse(const struct ep_evsel *evsel, const struct ep_record *record,
		     struct ep_sample *sample)
{
	const struct perf_event_attr *attr = &evsel->attr;
	const uint64_t has = attr->sample_type;
	*sample = (struct ep_sample){ 0 };
	struct ep_cursor c = parse_head(evsel, record, sample);
	if (has & PERF_SAMPLE_RAW)
		sample->raw = ep_cursor_bytes(&c, ep_cursor_u32(&c));
	if (has & PERF_SAMPLE_BRANCH_STACK)
		parse_branches(&c, attr->branch_sample_type, sample);
	if (has & PERF_SAMPLE_REGS_USER)
		sample->user_regs = parse_registers(&c, attr->sample_regs_user);
	if (has & PERF_SAMPLE_STACK_USER)
		sample->stack_dump = parse_stack_dump(&c);
	sample->weight = word_if(&c, has & PERF_SAMPLE_WEIGHT_TYPE);
	sample->data_src = word_if(&c, has & PERF_SAMPLE_DATA_SRC);
	sample->transaction = word_if(&c, has & PERF_SAMPLE_TRANSACTION);
	if (has & PERF_SAMPLE_REGS_INTR)
		sample->intr_regs = parse_registers(&c, attr->sample_regs_intr);
	sample->phys_addr = word_if(&c, has & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = word_if(&c, has & PERF_SAMPLE_CGROUP);
	sample->data_page_size = word_if(&c, has & PERF_SAMPLE_DATA_PAGE_SIZE);
	sample->code_page_size = word_if(&c, has & PERF_SAMPLE_CODE_PAGE_SIZE);
	if (has & PERF_SAMPLE_AUX)
		sample->aux = ep_cursor_bytes(&c, ep_cursor_u64(&c));
	if (evsel->flags & EP_EVSEL_INTERP_FRAMES)
		sample->interp = ep_cursor_bytes(&c, c.left);
	/* Raw data is padded to 4 bytes where there is none. */
	if (sample->raw.size > 4 && ep_evsel_has_waits(evsel) && !c.overrun)
		return parse_perfs_wait(sample);
	return !c.overrun;
}
