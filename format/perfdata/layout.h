/* The numbers of perf's file format, and a cursor for its two byte orders. */
#pragma once
#include "lib/event/record.h"

#define EP_PERF_MAGIC "PERFILE2"
#define EP_PERF_MAGIC_SIZE 8
#define EP_PERF_PIPE_HEADER_SIZE 16
#define EP_PERF_FILE_HEADER_SIZE 104
#define EP_PERF_SECTION_SIZE 16
#define EP_PERF_MAX_CPUS 8192

/* In a build-ID entry's misc: the entry states the ID's length. */
#define EP_PERF_MISC_BUILD_ID_SIZE (1u << 15)
#define EP_PERF_TRACING_MAGIC "\027\010\104tracing"
#define EP_PERF_ANONYMOUS_GROUP "{anon_group}"
#define EP_PERF_KERNEL_NAME "[kernel.kallsyms]"

/* Records that the tool makes, as opposed to the kernel. */
enum ep_perf_record_type {
	EP_PERF_ATTR = 64,
	EP_PERF_TRACING_DATA = 66,
	EP_PERF_BUILD_ID = 67,
	EP_PERF_AUXTRACE = 71,
	EP_PERF_THREAD_MAP = 73,
	EP_PERF_CPU_MAP = 74,
	EP_PERF_STAT_CONFIG = 75,
	EP_PERF_STAT = 76,
	EP_PERF_STAT_ROUND = 77,
	EP_PERF_EVENT_UPDATE = 78,
	EP_PERF_FEATURE = 80,
	EP_PERF_COMPRESSED = 81,
	EP_PERF_FINISHED_INIT = 82,
	EP_PERF_COMPRESSED2 = 83,
	EP_PERF_LAST_KNOWN_TYPE = 86,

	/* In these, misc is the upper half of the size. */
	EP_SIMPLEPERF_KERNEL_SYMBOLS = 32769,
	EP_SIMPLEPERF_DSO = 32770,
	EP_SIMPLEPERF_SYMBOL = 32771,
	EP_SIMPLEPERF_SPLIT = 32772,
	EP_SIMPLEPERF_SPLIT_END = 32773,
	EP_SIMPLEPERF_EVENT_ID = 32774,
	EP_SIMPLEPERF_TRACING_DATA = 32777,
	EP_SIMPLEPERF_LAST_KNOWN_TYPE = 32778,
};

static inline bool ep_perf_is_simpleperf_type(uint32_t type)
{
	return type >= EP_SIMPLEPERF_KERNEL_SYMBOLS && type <= EP_SIMPLEPERF_LAST_KNOWN_TYPE;
}

enum ep_perf_feature {
	EP_FEATURE_TRACING_DATA = 1,
	EP_FEATURE_BUILD_ID = 2,
	EP_FEATURE_HOSTNAME = 3,
	EP_FEATURE_OS_RELEASE = 4,
	EP_FEATURE_VERSION = 5,
	EP_FEATURE_ARCH = 6,
	EP_FEATURE_CPU_COUNT = 7,
	EP_FEATURE_CPU_MODEL = 8,
	EP_FEATURE_MEMORY = 10,
	EP_FEATURE_COMMAND_LINE = 11,
	EP_FEATURE_EVENT_DESC = 12,
	EP_FEATURE_CPU_TOPOLOGY = 13,
	EP_FEATURE_NUMA_TOPOLOGY = 14,
	EP_FEATURE_BRANCH_STACK = 15,
	EP_FEATURE_PMU_MAPPINGS = 16,
	EP_FEATURE_GROUP_DESC = 17,
	EP_FEATURE_STAT = 19,
	EP_FEATURE_SAMPLE_TIME = 21,
	EP_FEATURE_DIRECTORY = 24,
	EP_FEATURE_CLOCK_DATA = 29,
	EP_FEATURE_SIMPLEPERF_FILES = 128,
	EP_FEATURE_SIMPLEPERF_META = 129,
	EP_FEATURE_SIMPLEPERF_FILES2 = 132,
	EP_FEATURE_SIMPLEPERF_INITIAL_MAPS = 134,
	EP_FEATURE_COUNT = 256,
};

enum ep_perf_update_kind {
	EP_UPDATE_UNIT,
	EP_UPDATE_SCALE,
	EP_UPDATE_NAME,
	EP_UPDATE_CPUS,
};

struct ep_perf_section {
	uint64_t offset, size;
};

struct ep_perf_cursor {
	struct ep_cursor bytes;
	bool big_endian;
};

static inline uint64_t ep_perf_load(const uint8_t *bytes, size_t size, bool big_endian)
{
	uint64_t value = ep_load(bytes, size);
	return big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

static inline uint64_t ep_perf_number(struct ep_perf_cursor *c, size_t size)
{
	const uint8_t *bytes = ep_cursor_take(&c->bytes, 1, size);
	return bytes ? ep_perf_load(bytes, size, c->big_endian) : 0;
}

static inline uint16_t ep_perf_u16(struct ep_perf_cursor *c)
{
	return (uint16_t)ep_perf_number(c, 2);
}

static inline uint32_t ep_perf_u32(struct ep_perf_cursor *c)
{
	return (uint32_t)ep_perf_number(c, 4);
}

static inline uint64_t ep_perf_u64(struct ep_perf_cursor *c)
{
	return ep_perf_number(c, 8);
}

static inline struct ep_perf_section ep_perf_section(struct ep_perf_cursor *c)
{
	uint64_t offset = ep_perf_u64(c);
	return (struct ep_perf_section){ offset, ep_perf_u64(c) };
}

/* A 32-bit length, then that many bytes with a NUL among them. "" if there is none. */
static inline const char *ep_perf_string(struct ep_perf_cursor *c)
{
	struct ep_cursor text = ep_cursor_split(&c->bytes, ep_perf_u32(c));
	return ep_cursor_string(&text);
}

/* Drives a loop over a count that the file claims: false once it, or the bytes, run out. */
static inline bool ep_perf_more(const struct ep_perf_cursor *c, uint64_t *count)
{
	return c->bytes.left && (*count)-- > 0;
}
