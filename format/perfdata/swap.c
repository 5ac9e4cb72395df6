#include "format/perfdata/swap.h"

#include "format/perfdata/layout.h"
#include "lib/event/counts.h"
#include "lib/event/sample.h"

#define ATTR_FLAGS_OFFSET 40

/* Bytes that are yet to be swapped. */
struct rest {
	uint8_t *pos;
	size_t left;
};

static void skip(struct rest *rest, uint64_t size)
{
	size = EP_MIN(size, rest->left);
	rest->pos += size;
	rest->left -= size;
}

/* Swaps one number and returns it; 0 past the end. */
static uint64_t swap(struct rest *rest, size_t size)
{
	uint64_t value = 0;
	if (size <= rest->left) {
		value = ep_perf_load(rest->pos, size, true);
		memcpy(rest->pos, &value, size);
	}
	skip(rest, size);
	return value;
}

static void swap_words(struct rest *rest, uint64_t count)
{
	while (count-- && rest->left)
		swap(rest, 8);
}

/* A digit is a number of that many bytes; '*' is 64-bit words to the end. */
static void swap_layout(struct rest *rest, const char *layout)
{
	for (; *layout; layout++) {
		if (*layout == '*')
			swap_words(rest, UINT64_MAX);
		else
			swap(rest, (size_t)(*layout - '0'));
	}
}

/* A big-endian compiler fills a word's bit-fields from the top. Those past `widths` are flags. */
static void mirror_bit_fields(uint8_t *bytes, const uint8_t *widths, size_t count)
{
	uint64_t word = ep_load(bytes, 8), mirrored = 0;
	for (unsigned bit = 0, field = 0; bit < 64; field++) {
		unsigned width = field < count ? widths[field] : 1;
		mirrored |= (word >> (64 - bit - width) & ((UINT64_C(1) << width) - 1)) << bit;
		bit += width;
	}
	memcpy(bytes, &mirrored, sizeof(mirrored));
}

void ep_perf_swap_header(uint8_t record[EP_RECORD_HEADER_SIZE])
{
	swap_layout(&(struct rest){ record, EP_RECORD_HEADER_SIZE }, "422");
}

void ep_perf_swap_attr(uint8_t attr[EP_MAX_ATTR_SIZE])
{
	static const uint8_t up_to_precise_ip[] = {
		1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2
	};
	swap_layout(&(struct rest){ attr, EP_MAX_ATTR_SIZE }, "448888844888844842244*");
	mirror_bit_fields(attr + ATTR_FLAGS_OFFSET, up_to_precise_ip, sizeof(up_to_precise_ip));
}

static void swap_if(struct rest *rest, uint64_t present, const char *layout)
{
	if (present)
		swap_layout(rest, layout);
}

static uint64_t count_bits(uint64_t bits)
{
	return (uint64_t)__builtin_popcountll(bits);
}

static void swap_reading(struct rest *rest, uint64_t format)
{
	uint64_t first = swap(rest, 8);
	uint64_t extras = count_bits(format & (PERF_FORMAT_ID | EP_FORMAT_LOST));
	swap_if(rest, format & PERF_FORMAT_TOTAL_TIME_ENABLED, "8");
	swap_if(rest, format & PERF_FORMAT_TOTAL_TIME_RUNNING, "8");
	swap_words(rest, format & PERF_FORMAT_GROUP ? first * (1 + extras) : extras);
}

static void swap_branches(struct rest *rest, uint64_t branch_type)
{
	/* mispred, predicted, in_tx, abort, cycles, type, spec, new_type, priv */
	static const uint8_t flags[] = { 1, 1, 1, 1, 16, 4, 2, 4, 3 };
	uint64_t count = swap(rest, 8);
	swap_if(rest, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX, "8");
	for (uint64_t i = 0; i < count && rest->left / 8 >= EP_WORDS_PER_BRANCH; i++) {
		swap_words(rest, EP_WORDS_PER_BRANCH);
		mirror_bit_fields(rest->pos - 8, flags, sizeof(flags));
	}
	if (branch_type & EP_BRANCH_COUNTERS)
		swap_words(rest, count);
}

static void swap_registers(struct rest *rest, uint64_t mask)
{
	if (swap(rest, 8) != PERF_SAMPLE_REGS_ABI_NONE)
		swap_words(rest, count_bits(mask));
}

static void swap_sample(struct rest *rest, const struct perf_event_attr *attr)
{
	const uint64_t has = attr->sample_type;
	swap_words(rest, count_bits(has & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP)));
	swap_if(rest, has & PERF_SAMPLE_TID, "44");
	swap_words(rest, count_bits(has & (PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
					   PERF_SAMPLE_STREAM_ID)));
	swap_if(rest, has & PERF_SAMPLE_CPU, "44");
	swap_if(rest, has & PERF_SAMPLE_PERIOD, "8");
	if (has & PERF_SAMPLE_READ)
		swap_reading(rest, attr->read_format);
	if (has & PERF_SAMPLE_CALLCHAIN)
		swap_words(rest, swap(rest, 8));
	if (has & PERF_SAMPLE_RAW)
		skip(rest, swap(rest, 4));
	if (has & PERF_SAMPLE_BRANCH_STACK)
		swap_branches(rest, attr->branch_sample_type);
	if (has & PERF_SAMPLE_REGS_USER)
		swap_registers(rest, attr->sample_regs_user);
	if (has & PERF_SAMPLE_STACK_USER) {
		uint64_t size = swap(rest, 8);
		skip(rest, size);
		swap_if(rest, size, "8");
	}
	swap_if(rest, has & PERF_SAMPLE_WEIGHT_TYPE, "8");
	swap_words(rest, count_bits(has & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION)));
	if (has & PERF_SAMPLE_REGS_INTR)
		swap_registers(rest, attr->sample_regs_intr);
	swap_words(rest, count_bits(has & (PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |
					   PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE |
					   PERF_SAMPLE_AUX)));
}

/* Takes the trailer off the end of the rest. */
static void swap_trailer(struct rest *rest, const struct perf_event_attr *attr)
{
	const uint64_t has = attr->sample_id_all ? attr->sample_type : 0;
	uint64_t words =
		count_bits(has & (PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	size_t size = 8 * (words + count_bits(has & (PERF_SAMPLE_TID | PERF_SAMPLE_CPU |
						     PERF_SAMPLE_IDENTIFIER)));
	if (size > rest->left)
		return;
	rest->left -= size;
	struct rest trailer = { rest->pos + rest->left, size };
	swap_if(&trailer, has & PERF_SAMPLE_TID, "44");
	swap_words(&trailer, words);
	swap_if(&trailer, has & PERF_SAMPLE_CPU, "44");
	swap_if(&trailer, has & PERF_SAMPLE_IDENTIFIER, "8");
}

/* Up to the first string or opaque bytes. */
static const char *body_layout(const struct ep_record *record)
{
	static const char *const layouts[] = {
		[PERF_RECORD_MMAP] = "44888",
		[PERF_RECORD_LOST] = "*",
		[PERF_RECORD_COMM] = "44",
		[PERF_RECORD_EXIT] = "44448",
		[PERF_RECORD_THROTTLE] = "*",
		[PERF_RECORD_UNTHROTTLE] = "*",
		[PERF_RECORD_FORK] = "44448",
		[PERF_RECORD_READ] = "44*",
		[PERF_RECORD_MMAP2] = "44888448844",
		[PERF_RECORD_AUX] = "*",
		[PERF_RECORD_ITRACE_START] = "44",
		[PERF_RECORD_LOST_SAMPLES] = "*",
		[PERF_RECORD_SWITCH_CPU_WIDE] = "44",
		[PERF_RECORD_NAMESPACES] = "44*",
		[PERF_RECORD_KSYMBOL] = "8422",
		[PERF_RECORD_BPF_EVENT] = "224",
		[PERF_RECORD_CGROUP] = "8",
		[PERF_RECORD_TEXT_POKE] = "822",
		[PERF_RECORD_TEXT_POKE + 1] = "*", /* AUX_OUTPUT_HW_ID */
		[EP_RECORD_CALLCHAIN_DEFERRED] = "*",
	};
	if (record->type == PERF_RECORD_MMAP2 && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		return "44888"
		       "111111111111111111111111"
		       "44";
	bool known = record->type < EP_ARRAY_LEN(layouts) && layouts[record->type];
	return known ? layouts[record->type] : "";
}

void ep_perf_swap_body(const struct ep_evlist *evlist, const struct ep_record *record,
		       uint8_t *bytes)
{
	const struct ep_evsel *evsel =
		ep_evlist_find(evlist, __builtin_bswap64(ep_record_id(evlist, record)));
	if (!evsel)
		evsel = evlist->evsels.items[0]; /* Whose ID stands in the same place. */
	struct rest rest = { bytes + EP_RECORD_HEADER_SIZE, record->size - EP_RECORD_HEADER_SIZE };
	if (record->type == PERF_RECORD_SAMPLE) {
		swap_sample(&rest, &evsel->attr);
		return;
	}
	swap_trailer(&rest, &evsel->attr);
	swap_layout(&rest, body_layout(record));
}
