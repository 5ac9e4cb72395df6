#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/event/sample.h"
#include "lib/profile/sort.h"
#include "lib/profile/time_of_day.h"

#define CACHE_LINE_SIZE 64
#define BRANCH_MISPREDICTED 1
#define BRANCH_PREDICTED 2

/* The kernel's -1 stays -1. */
static uint64_t widen(uint32_t number)
{
	return (uint64_t)(int64_t)(int32_t)number;
}

static const struct ep_frame *branch_end(const struct ep_sort_input *s, size_t end)
{
	return &s->catalog->frames.items[s->sample->branch_frames[2 * s->branch + end]];
}

static uint64_t branch_flags(const struct ep_sort_input *s)
{
	return ep_word(s->sample->branches, s->branch * EP_WORDS_PER_BRANCH + 2);
}

#define OF_SAMPLE(name, value)                              \
	static uint64_t name(const struct ep_sort_input *s) \
	{                                                   \
		return value;                               \
	}

OF_SAMPLE(comm_of, s->sample->comm)
OF_SAMPLE(pid_of, widen(s->sample->pid))
OF_SAMPLE(tid_of, widen(s->sample->tid))
OF_SAMPLE(cpu_of, widen(s->sample->fields &PERF_SAMPLE_CPU ? s->sample->cpu : UINT32_MAX))
OF_SAMPLE(run_of, s->run + 1)
OF_SAMPLE(time_of, s->bucket_ns)
OF_SAMPLE(instant_of, s->bucket_instant)
OF_SAMPLE(cgroup_of, s->cgroup)
OF_SAMPLE(field_of, s->field_text)
OF_SAMPLE(address_of, s->sample->addr)
OF_SAMPLE(cache_line_of, s->sample->addr / CACHE_LINE_SIZE * CACHE_LINE_SIZE)
OF_SAMPLE(physical_address_of, s->sample->phys_addr)
OF_SAMPLE(data_page_size_of, s->sample->data_page_size)
OF_SAMPLE(code_page_size_of, s->sample->code_page_size)
/* The struct's upper half has two further latencies. */
OF_SAMPLE(weight_of, s->sample->fields &PERF_SAMPLE_WEIGHT_STRUCT ? (uint32_t)s->sample->weight
								  : s->sample->weight)
OF_SAMPLE(source_dso_of, ep_frame_object(s->catalog, branch_end(s, 0))->label)
OF_SAMPLE(target_dso_of, ep_frame_object(s->catalog, branch_end(s, 1))->label)
OF_SAMPLE(source_symbol_of, ep_frame_function(s->catalog, branch_end(s, 0))->label)
OF_SAMPLE(target_symbol_of, ep_frame_function(s->catalog, branch_end(s, 1))->label)
OF_SAMPLE(prediction_of, branch_flags(s) & (BRANCH_MISPREDICTED | BRANCH_PREDICTED))

uint64_t ep_sort_labels_of(const struct ep_sort_input *input)
{
	return input->field_text;
}

static const char *const memory_levels[] = {
	"[unknown]",
	"L1",
	"L2",
	"L3",
	"L4",
	"L2 miss buffer",
	"memory-side cache",
	"L0",
	"uncached",
	"CXL",
	"I/O",
	"any cache",
	"line fill buffer",
	"RAM",
	"persistent memory",
};

enum {
	LEVEL_MASK = 0xf,
	LEVEL_HIT = 1 << 4,
	LEVEL_MISS = 1 << 5,
	LEVEL_REMOTE = 1 << 6,
};

/* The kernel has an older way to name a level, with one bit each, and a newer with a number. Both
 * become the newer. */
static uint64_t memory_level_of(const struct ep_sort_input *s)
{
	static const uint8_t by_bit[] = {
		1,
		12,
		2,
		3,
		13,
		13 | LEVEL_REMOTE,
		13 | LEVEL_REMOTE,
		11 | LEVEL_REMOTE,
		11 | LEVEL_REMOTE,
		10,
		8,
	};
	union perf_mem_data_src source = { .val = s->sample->data_src };
	unsigned level = source.mem_lvl_num < EP_ARRAY_LEN(memory_levels) ? source.mem_lvl_num : 0;
	for (size_t bit = 0; !level && bit < EP_ARRAY_LEN(by_bit); bit++)
		level = source.mem_lvl & PERF_MEM_LVL_L1 << bit ? by_bit[bit] : 0;
	if (!level)
		return 0;
	return level | (source.mem_remote ? LEVEL_REMOTE : 0) |
	       (source.mem_lvl & PERF_MEM_LVL_HIT    ? LEVEL_HIT
		: source.mem_lvl & PERF_MEM_LVL_MISS ? LEVEL_MISS
						     : 0);
}

#define OF_ENTRY(name, value)                                                                      \
	static uint64_t name(const struct ep_catalog *catalog, const struct ep_stack_entry *entry) \
	{                                                                                          \
		return value;                                                                      \
	}

OF_ENTRY(dso_of, ep_frame_object(catalog, &catalog->frames.items[entry->frame])->label)
OF_ENTRY(symbol_of, ep_frame_function(catalog, &catalog->frames.items[entry->frame])->label)
OF_ENTRY(inline_of, entry->label)
OF_ENTRY(file_of, entry->file)
OF_ENTRY(line_of, entry->file ? ep_map_key(entry->file, entry->line) : 0)

static void show_string(ep_buffer *out, const struct ep_catalog *catalog, uint64_t string)
{
	ep_buffer_text(out, string ? ep_catalog_string(catalog, (uint32_t)string) : "[unknown]");
}

bool ep_sort_key_shows_string(const struct ep_sort_key *key)
{
	return key->show == show_string;
}

static void show_line(ep_buffer *out, const struct ep_catalog *catalog, uint64_t place)
{
	show_string(out, catalog, place >> 32);
	if (place)
		ep_buffer_printf(out, ":%" PRIu32, (uint32_t)place);
}

static void show_address(ep_buffer *out, const struct ep_catalog *catalog, uint64_t address)
{
	ep_buffer_printf(out, "0x%" PRIx64, address);
}

static void show_seconds(ep_buffer *out, const struct ep_catalog *catalog, uint64_t ns)
{
	ep_buffer_printf(out, "%" PRIu64 ".%09" PRIu64, ns / EP_NS_PER_SECOND,
			 ns % EP_NS_PER_SECOND);
	for (int cut = 0; cut < 6 && *ep_vec_last(out) == '0'; cut++)
		out->count--;
}

static void show_instant(ep_buffer *out, const struct ep_catalog *catalog, uint64_t instant)
{
	ep_buffer_text(out, ep_show_instant(instant).text);
}

static void show_memory_level(ep_buffer *out, const struct ep_catalog *catalog, uint64_t level)
{
	ep_buffer_printf(out, "%s%s%s", level & LEVEL_REMOTE ? "remote " : "",
			 memory_levels[level & LEVEL_MASK],
			 level & LEVEL_HIT    ? " hit"
			 : level & LEVEL_MISS ? " miss"
					      : "");
}

static void show_prediction(ep_buffer *out, const struct ep_catalog *catalog, uint64_t flags)
{
	ep_buffer_text(out, flags & BRANCH_MISPREDICTED ? "yes" : flags ? "no" : "[unknown]");
}

#define TEXT EP_VALUE_TEXT, .show = show_string
#define FUNCTION EP_VALUE_FUNCTION, .show = show_string
#define ADDRESS EP_VALUE_ADDRESS, .show = show_address
#define NUMBER EP_VALUE_NUMBER
#define NEEDS(field, option) .fields = PERF_SAMPLE_##field, .record = (option)

const struct ep_sort_key ep_sort_keys[] = {
	{ "comm", NULL, "Command", TEXT, .of_sample = comm_of },
	{ "pid", NULL, "Pid", NUMBER, .of_sample = pid_of, NEEDS(TID, NULL) },
	{ "tid", NULL, "Tid", NUMBER, .of_sample = tid_of, NEEDS(TID, NULL) },
	{ "cpu", NULL, "CPU", NUMBER, .of_sample = cpu_of, NEEDS(CPU, "--sample-cpu") },
	{ "run", NULL, "Run", NUMBER, .of_sample = run_of },
	{ "dso", NULL, "Object", TEXT, .of_entry = dso_of },
	{ "symbol", "sym", "Function", FUNCTION, .of_entry = symbol_of },
	{ "inline", NULL, "Inlined function", FUNCTION, .of_entry = inline_of,
	  .needs_lines = true },
	{ "srcfile", NULL, "Source file", EP_VALUE_PATH, .show = show_string, .of_entry = file_of,
	  .needs_lines = true },
	{ "srcline", NULL, "Source line", EP_VALUE_PATH, .show = show_line, .of_entry = line_of,
	  .needs_lines = true },
	{ "time", NULL, "Seconds", EP_VALUE_SECONDS, .show = show_seconds, .of_sample = time_of,
	  NEEDS(TIME, "-T") },
	{ "tod", "time_of_day", "Time of day", EP_VALUE_INSTANT, .show = show_instant,
	  .of_sample = instant_of, NEEDS(TIME, "-T") },
	{ "blocked_in", NULL, "Blocked in", TEXT, .wait_text = EP_WAIT_CALL,
	  .of_sample = field_of },
	{ "waker", NULL, "Woken by", FUNCTION, .wait_text = EP_WAIT_WAKER, .of_sample = field_of },
	{ "labels", NULL, "Labels", TEXT, .of_sample = ep_sort_labels_of },
	{ "cgroup", NULL, "Cgroup", EP_VALUE_PATH, .show = show_string, .of_sample = cgroup_of,
	  NEEDS(CGROUP, "--all-cgroups") },
	{ "daddr", "symbol_daddr", "Data address", ADDRESS, .of_sample = address_of,
	  NEEDS(ADDR, "-d") },
	{ "dcacheline", NULL, "Cache line", ADDRESS, .of_sample = cache_line_of,
	  NEEDS(ADDR, "-d") },
	{ "phys_daddr", NULL, "Physical address", ADDRESS, .of_sample = physical_address_of,
	  NEEDS(PHYS_ADDR, "--phys-data") },
	{ "data_page_size", NULL, "Data page", NUMBER, .of_sample = data_page_size_of,
	  NEEDS(DATA_PAGE_SIZE, "--data-page-size") },
	{ "code_page_size", NULL, "Code page", NUMBER, .of_sample = code_page_size_of,
	  NEEDS(CODE_PAGE_SIZE, "--code-page-size") },
	{ "weight", "local_weight", "Weight", NUMBER, .of_sample = weight_of,
	  NEEDS(WEIGHT_TYPE, "-W") },
	{ "mem", NULL, "Memory level", EP_VALUE_TEXT, .show = show_memory_level,
	  .of_sample = memory_level_of, NEEDS(DATA_SRC, "-d") },
	{ "dso_from", NULL, "Source object", TEXT, .of_sample = source_dso_of,
	  NEEDS(BRANCH_STACK, "-b") },
	{ "dso_to", NULL, "Target object", TEXT, .of_sample = target_dso_of,
	  NEEDS(BRANCH_STACK, "-b") },
	{ "symbol_from", NULL, "Source function", FUNCTION, .of_sample = source_symbol_of,
	  NEEDS(BRANCH_STACK, "-b") },
	{ "symbol_to", NULL, "Target function", FUNCTION, .of_sample = target_symbol_of,
	  NEEDS(BRANCH_STACK, "-b") },
	{ "mispredict", NULL, "Mispredicted", EP_VALUE_TEXT, .show = show_prediction,
	  .of_sample = prediction_of, NEEDS(BRANCH_STACK, "-b") },
	{ 0 },
};

const struct ep_sort_key ep_tracepoint_field_key = {
	"field", NULL, "Field", TEXT, .of_sample = field_of, NEEDS(RAW, "-R")
};

const struct ep_sort_key ep_label_key = { "label", NULL, "Label", TEXT, .of_sample = field_of };
