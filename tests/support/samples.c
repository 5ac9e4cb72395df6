#include "tests/support/samples.h"

#include "lib/event/counts.h"
#include "tests/support/unit.h"

/* Mostly the values that coders get wrong. */
static uint64_t awkward(uint64_t *seed)
{
	static const uint64_t edges[] = {
		0, 1, 127, 128, UINT32_MAX, INT64_MAX, (uint64_t)INT64_MIN, UINT64_MAX
	};
	uint64_t dice = ep_test_random(seed);
	return dice % 3 ? ep_test_random(seed) >> dice % 64 : edges[dice / 3 % EP_ARRAY_LEN(edges)];
}

void ep_test_random_layout(struct perf_event_attr *attr, uint64_t *seed)
{
	attr->sample_type = ep_test_random(seed) & EP_KNOWN_SAMPLE_TYPES;
	if (attr->sample_type & PERF_SAMPLE_WEIGHT)
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_WEIGHT_STRUCT;
	attr->read_format = ep_test_random(seed) & EP_KNOWN_READ_FORMATS;
	attr->branch_sample_type =
		ep_test_random(seed) & (PERF_SAMPLE_BRANCH_HW_INDEX | EP_BRANCH_COUNTERS);
	attr->sample_regs_user = ep_test_random(seed) & 0xff0fff;
	attr->sample_regs_intr = ep_test_random(seed) & 0xff0fff;
	attr->sample_period = ep_test_random(seed) % 100000;
	attr->freq = ep_test_random(seed) & 1;
	attr->sample_id_all = 1;
}

static struct ep_words random_words(struct ep_arena *arena, size_t count, uint64_t *seed)
{
	uint64_t *words = ep_arena_alloc(arena, 8 * count);
	for (size_t i = 0; i < count; i++)
		words[i] = awkward(seed);
	return (struct ep_words){ (const uint8_t *)words, count };
}

static struct ep_bytes random_bytes(struct ep_arena *arena, size_t size, uint64_t *seed)
{
	return (struct ep_bytes){ random_words(arena, size / 8 + 1, seed).data, size };
}

static struct ep_words random_reading(struct ep_arena *arena, uint64_t read_format, uint64_t *seed)
{
	struct ep_words plenty = random_words(arena, 16, seed);
	if (read_format & PERF_FORMAT_GROUP)
		*(uint64_t *)plenty.data = ep_test_random(seed) % 4;
	struct ep_cursor c = ep_cursor_over(plenty.data, 8 * plenty.count);
	return ep_read_take(&c, read_format);
}

static struct ep_registers random_registers(struct ep_arena *arena, uint64_t mask, uint64_t *seed)
{
	uint64_t abi = ep_test_random(seed) % 3;
	return (struct ep_registers){
		abi, random_words(arena, abi ? (size_t)__builtin_popcountll(mask) : 0, seed)
	};
}

/* clang-format off */
#define NUMBERS(X) \
	X(ip, IP) X(time, TIME) X(addr, ADDR) X(stream_id, STREAM_ID) X(pid, TID) X(tid, TID) \
	X(cpu, CPU) X(period, PERIOD) X(weight, WEIGHT_TYPE) X(data_src, DATA_SRC) \
	X(transaction, TRANSACTION) X(phys_addr, PHYS_ADDR) X(cgroup, CGROUP) \
	X(data_page_size, DATA_PAGE_SIZE) X(code_page_size, CODE_PAGE_SIZE)
/* clang-format on */

struct ep_sample ep_test_random_sample(const struct ep_evsel *evsel, struct ep_arena *arena,
				       uint64_t *seed)
{
	const struct perf_event_attr *attr = &evsel->attr;
	const uint64_t has = attr->sample_type;
	struct ep_sample s = { evsel, has, .misc = (uint16_t)ep_test_random(seed),
			       .period = attr->sample_period };
#define FILL(member, bit) \
	s.member = has & PERF_SAMPLE_##bit ? (typeof(s.member))awkward(seed) : s.member;
	NUMBERS(FILL)
	s.period &= INT64_MAX; /* The kernel allows no more. */
	if (has & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER) && evsel->ids.count)
		s.id = evsel->ids.items[ep_test_random(seed) % evsel->ids.count];
	if (has & PERF_SAMPLE_READ)
		s.read = random_reading(arena, attr->read_format, seed);
	if (has & PERF_SAMPLE_CALLCHAIN)
		s.callchain = random_words(arena, ep_test_random(seed) % 5, seed);
	if (has & PERF_SAMPLE_RAW)
		s.raw = random_bytes(arena, 4 + ep_test_random(seed) % 4 * 8, seed);
	if (has & PERF_SAMPLE_BRANCH_STACK) {
		size_t count = ep_test_random(seed) % 4;
		s.branches = random_words(arena, count * EP_WORDS_PER_BRANCH, seed);
		s.branch_hw_index =
			attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX ? awkward(seed) : 0;
		s.branch_counters = random_words(
			arena, attr->branch_sample_type & EP_BRANCH_COUNTERS ? count : 0, seed);
	}
	if (has & PERF_SAMPLE_REGS_USER)
		s.user_regs = random_registers(arena, attr->sample_regs_user, seed);
	if (has & PERF_SAMPLE_STACK_USER)
		s.stack_dump = random_bytes(arena, ep_test_random(seed) % 40, seed);
	if (has & PERF_SAMPLE_REGS_INTR)
		s.intr_regs = random_registers(arena, attr->sample_regs_intr, seed);
	if (has & PERF_SAMPLE_AUX)
		s.aux = random_bytes(arena, ep_test_random(seed) % 3 * 8, seed);
	return s;
}

/* Not ck_assert(), which writes to a pipe even when it passes. */
static void expect(bool equal, const char *field)
{
	if (!equal)
		ck_abort_msg("the samples differ in %s", field);
}

static bool same_bytes(const uint8_t *a, size_t a_size, const uint8_t *b, size_t b_size)
{
	return a_size == b_size && (!a_size || memcmp(a, b, a_size) == 0);
}

void ep_test_assert_same_fields(const struct ep_sample *a, const struct ep_sample *b)
{
#define NUMBER(member, ...) expect(a->member == b->member, #member);
#define WORDS(member)                                                          \
	expect(same_bytes(a->member.data, 8 * a->member.count, b->member.data, \
			  8 * b->member.count),                                \
	       #member)
#define BYTES(member) \
	expect(same_bytes(a->member.data, a->member.size, b->member.data, b->member.size), #member)
	NUMBERS(NUMBER)
	NUMBER(evsel->index)
	NUMBER(fields)
	NUMBER(id)
	NUMBER(misc)
	NUMBER(branch_hw_index)
	NUMBER(user_regs.abi)
	NUMBER(intr_regs.abi)
	WORDS(read);
	WORDS(callchain);
	WORDS(branches);
	WORDS(branch_counters);
	WORDS(user_regs.values);
	WORDS(intr_regs.values);
	BYTES(raw);
	BYTES(aux);
	BYTES(stack_dump);
}
