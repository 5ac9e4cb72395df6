#include "lib/event/names.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <strings.h>

#include "lib/base/buffer.h"

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

const struct ep_generic_event ep_generic_events[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS) },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES) },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES) },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK) },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK) },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS) },
	{ "dummy", NULL, SOFTWARE(DUMMY) },
	{ "bpf-output", NULL, SOFTWARE(BPF_OUTPUT) },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES) },
	{ 0 },
};

/* A cache event is CACHE[-OPERATION][-RESULT]. Each table is in the kernel's order, and a row's
 * first spelling is the usual one. */
#define SPELLINGS 5
typedef const char *const spellings[SPELLINGS];

static spellings caches[] = {
	{ "L1-dcache", "l1-data", "l1-d", "l1d" },
	{ "L1-icache", "l1-instruction", "l1-i", "l1i" },
	{ "LLC", "l2" },
	{ "dTLB", "d-tlb", "data-tlb" },
	{ "iTLB", "i-tlb", "instruction-tlb" },
	{ "branch", "branches", "bpu", "btb", "bpc" },
	{ "node" },
};
static spellings operations[] = {
	{ "load", "loads", "read" },
	{ "store", "stores", "write" },
	{ "prefetch", "prefetches", "speculative-read", "speculative-load" },
};
static spellings results[] = {
	{ "refs", "reference", "ops", "access" },
	{ "misses", "miss" },
};

static bool cache_has_operation(size_t cache, size_t operation)
{
	if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
		return operation == PERF_COUNT_HW_CACHE_OP_READ;
	return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

/* Steps over one of the table's words and the dash after it. Returns its row, or -1. */
static int take_word(const char **text, spellings *table, size_t rows)
{
	for (size_t row = 0; row < rows; row++) {
		for (size_t i = 0; i < SPELLINGS && table[row][i]; i++) {
			size_t length = strlen(table[row][i]);
			if (strncasecmp(*text, table[row][i], length) != 0)
				continue;
			const char *end = *text + length;
			if (!end[0] || (end[0] == '-' && end[1])) {
				*text = end + (end[0] == '-');
				return (int)row;
			}
		}
	}
	return -1;
}

static bool find_cache_event(const char *name, struct perf_event_attr *attr)
{
	int cache = take_word(&name, caches, EP_ARRAY_LEN(caches));
	int operation = take_word(&name, operations, EP_ARRAY_LEN(operations));
	int result = take_word(&name, results, EP_ARRAY_LEN(results));
	if (operation < 0)
		operation = take_word(&name, operations, EP_ARRAY_LEN(operations));
	operation = EP_MAX(operation, 0);
	if (cache < 0 || *name || !cache_has_operation(cache, operation))
		return false;
	attr->type = PERF_TYPE_HW_CACHE;
	attr->config = cache | operation << 8 | EP_MAX(result, 0) << 16;
	return true;
}

bool ep_generic_event_find(const char *name, struct perf_event_attr *attr)
{
	for (const struct ep_generic_event *event = ep_generic_events; event->name; event++) {
		if (strcasecmp(name, event->name) == 0 ||
		    (event->alias && strcasecmp(name, event->alias) == 0)) {
			attr->type = event->type;
			attr->config = event->config;
			return true;
		}
	}
	return find_cache_event(name, attr);
}

/* NULL if there is no such event. */
static char *cache_event_name(size_t cache, size_t operation, size_t result)
{
	if (cache >= EP_ARRAY_LEN(caches) || operation >= EP_ARRAY_LEN(operations) ||
	    result >= EP_ARRAY_LEN(results) || !cache_has_operation(cache, operation))
		return NULL;
	if (result == PERF_COUNT_HW_CACHE_RESULT_MISS)
		return ep_format("%s-%s-misses", caches[cache][0], operations[operation][0]);
	return ep_format("%s-%s", caches[cache][0], operations[operation][1]);
}

void ep_cache_event_names(ep_string_vec *names)
{
	for (size_t cache = 0; cache < EP_ARRAY_LEN(caches); cache++)
		for (size_t operation = 0; operation < EP_ARRAY_LEN(operations); operation++)
			for (size_t result = 0; result < EP_ARRAY_LEN(results); result++)
				if (cache_has_operation(cache, operation))
					ep_vec_push(names,
						    cache_event_name(cache, operation, result));
}

static char *name_without_modifiers(const struct perf_event_attr *attr)
{
	uint64_t config = attr->config;
	if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE)
		config = (uint32_t)config;
	for (const struct ep_generic_event *event = ep_generic_events; event->name; event++)
		if (event->type == attr->type && event->config == config)
			return ep_strdup(event->name);

	char *name = NULL;
	if (attr->type == PERF_TYPE_HW_CACHE)
		name = cache_event_name(config & 0xff, config >> 8 & 0xff, config >> 16);
	else if (attr->type == PERF_TYPE_RAW)
		name = ep_format("r%" PRIx64, config);
	else if (attr->type == PERF_TYPE_TRACEPOINT)
		name = ep_format("tracepoint/config=%" PRIu64 "/", config);
	else if (attr->type == PERF_TYPE_BREAKPOINT)
		name = ep_format("mem:%#" PRIx64 "/%" PRIu64 ":%s%s%s", (uint64_t)attr->bp_addr,
				 (uint64_t)attr->bp_len, attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
				 attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
				 attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
	return name ? name
		    : ep_format("type-%u/config=%#" PRIx64 "/", attr->type, (uint64_t)attr->config);
}

char *ep_event_name_from_attr(const struct perf_event_attr *attr)
{
	EP_AUTO_BUFFER ep_buffer modifiers = { 0 };
	if (attr->exclude_kernel || attr->exclude_user || attr->exclude_hv)
		ep_buffer_printf(&modifiers, "%s%s%s", attr->exclude_kernel ? "" : "k",
				 attr->exclude_user ? "" : "u", attr->exclude_hv ? "" : "h");
	ep_buffer_put(&modifiers, "ppp", attr->precise_ip);
	if (attr->exclude_host && !attr->exclude_guest)
		ep_buffer_text(&modifiers, "G");

	EP_AUTO_FREE char *name = name_without_modifiers(attr);
	bool colon = modifiers.count && name[strlen(name) - 1] != '/';
	return ep_format("%s%s%s", name, colon ? ":" : "", ep_buffer_string(&modifiers));
}
