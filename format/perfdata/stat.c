#include "format/perfdata/stat.h"

#include "lib/base/text.h"

#define ANY_CPU UINT32_MAX
#define TOOL_PMU (UINT32_MAX - 1)
#define NS_PER_MS UINT64_C(1000000)
#define MAX_VALUES ((size_t)1 << 21) /* In one reading. */
#define VERSION(major, minor) ((major)*1000 + (minor))

static struct ep_perf_cursor body_of(const struct ep_perf_stat *stat,
				     const struct ep_record *record)
{
	return (struct ep_perf_cursor){ ep_record_body(record), stat->file->big_endian };
}

static void read_cpu_mask(struct ep_perf_cursor *c, ep_u32_vec *cpus)
{
	uint64_t count = ep_perf_u16(c);
	size_t word_size = ep_perf_u16(c) == 4 ? 4 : 8;
	ep_cursor_bytes(&c->bytes, word_size - 4);
	for (uint32_t base = 0; base < EP_PERF_MAX_CPUS && ep_perf_more(c, &count);
	     base += 8 * (uint32_t)word_size)
		for (uint64_t word = ep_perf_number(c, word_size); word; word &= word - 1)
			ep_vec_push(cpus, base + (uint32_t)__builtin_ctzll(word));
}

static void read_cpu_map(struct ep_perf_cursor *c, ep_u32_vec *cpus)
{
	enum {
		LIST,
		MASK,
		RANGE
	};
	cpus->count = 0;
	uint16_t kind = ep_perf_u16(c);
	if (kind == LIST) {
		for (uint64_t count = ep_perf_u16(c); ep_perf_more(c, &count);) {
			uint16_t cpu = ep_perf_u16(c);
			ep_vec_push(cpus, cpu == UINT16_MAX ? ANY_CPU : cpu);
		}
	} else if (kind == MASK) {
		read_cpu_mask(c, cpus);
	} else if (kind == RANGE) {
		if (ep_cursor_u16(&c->bytes) & UINT8_MAX)
			ep_vec_push(cpus, ANY_CPU);
		uint32_t cpu = ep_perf_u16(c), last = ep_perf_u16(c);
		for (; cpu <= last && cpu < EP_PERF_MAX_CPUS; cpu++)
			ep_vec_push(cpus, cpu);
	}
}

void ep_perf_stat_set_cpus(struct ep_perf_stat *stat, const struct ep_evsel *evsel,
			   struct ep_perf_cursor *map)
{
	if (ep_map_get(&stat->own_cpus, ep_map_key(evsel->index, 0)) ||
	    stat->own_cpus.used > MAX_VALUES)
		return;
	ep_u32_vec cpus = { 0 };
	read_cpu_map(map, &cpus);
	for (uint32_t i = 0; i < cpus.count; i++)
		*ep_map_at(&stat->own_cpus, ep_map_key(evsel->index, i)) =
			cpus.items[i] + UINT64_C(1);
	ep_vec_free(&cpus);
}

static void read_threads(struct ep_perf_stat *stat, struct ep_perf_cursor *c)
{
	stat->threads.count = 0;
	for (uint64_t count = ep_perf_u64(c); ep_perf_more(c, &count);) {
		struct ep_perf_thread thread = { .tid = (int32_t)ep_perf_u64(c) };
		struct ep_bytes comm = ep_cursor_bytes(&c->bytes, EP_COMM_SIZE);
		memcpy(thread.comm, comm.data, EP_MIN(comm.size, EP_COMM_SIZE - 1));
		ep_vec_push(&stat->threads, thread);
	}
}

static void read_config(struct ep_perf_stat *stat, struct ep_perf_cursor *c)
{
	enum {
		AGGREGATION,
		INTERVAL,
		SCALE,
		CACHE_LEVEL
	};
	struct ep_header *header = &stat->file->recording->header;
	header->counts_only = 1;
	for (uint64_t count = ep_perf_u64(c); ep_perf_more(c, &count);) {
		uint64_t tag = ep_perf_u64(c), value = ep_perf_u64(c);
		if (tag == AGGREGATION)
			stat->aggregation = value;
		else if (tag == INTERVAL)
			header->interval_ns = value * NS_PER_MS;
		stat->knows_caches |= tag == CACHE_LEVEL;
	}
}

void ep_perf_stat_prescan(struct ep_perf_stat *stat, const struct ep_record *record)
{
	struct ep_perf_cursor c = body_of(stat, record);
	if (record->type == EP_PERF_THREAD_MAP) {
		read_threads(stat, &c);
	} else if (record->type == EP_PERF_CPU_MAP && !stat->cpus.count) {
		read_cpu_map(&c, &stat->cpus);
	} else if (record->type == EP_PERF_STAT_CONFIG) {
		read_config(stat, &c);
	} else if (record->type == EP_PERF_STAT) {
		const struct ep_evsel *evsel = ep_perf_file_event(stat->file, ep_perf_u64(&c));
		if (evsel)
			*ep_map_at(&stat->has_counts, evsel->index) = 1;
	} else if (record->type == EP_PERF_STAT_ROUND) {
		/* The round's kind is ignored: with -I, none is marked as the last. */
		ep_perf_u64(&c);
		stat->last_elapsed_ns = ep_perf_u64(&c);
		stat->rounds_left++;
	}
}

/* A pipe does not say; then it is the oldest that perf's present layout fits. */
static unsigned long writer_version(const struct ep_perf_stat *stat)
{
	struct ep_perf_cursor c = ep_perf_file_feature(stat->file, EP_FEATURE_VERSION);
	char *end;
	unsigned long major = strtoul(ep_perf_string(&c), &end, 10);
	if (*end == '.')
		return VERSION(major, strtoul(end + 1, NULL, 10));
	return stat->knows_caches ? VERSION(6, 9) : VERSION(6, 1);
}

/* perf stores its own enum, which it has renumbered. Clusters and caches are not in our topology,
 * so those files are shown whole. */
static const char *aggregation_name(uint64_t number, unsigned long version)
{
	static const struct {
		unsigned long since;
		const char *names[10];
	} eras[] = {
		{ VERSION(6, 9),
		  { "cpu", "", "socket", "die", "", "", "core", "thread", "", "node" } },
		{ VERSION(6, 5), { "cpu", "", "socket", "die", "", "core", "thread", "", "node" } },
		{ VERSION(5, 3), { "cpu", "", "socket", "die", "core", "thread", "", "node" } },
		{ 0, { "cpu", "", "socket", "core", "thread" } },
	};
	size_t era = 0;
	while (version < eras[era].since)
		era++;
	bool known = number < EP_ARRAY_LEN(eras[era].names) && eras[era].names[number];
	return known ? eras[era].names[number] : "";
}

static bool is_tool_event(const struct ep_evsel *evsel)
{
	const char *name = evsel->name;
	return evsel->attr.type == TOOL_PMU || ep_starts_with(name, "duration_time") ||
	       ep_starts_with(name, "user_time") || ep_starts_with(name, "system_time");
}

static void describe_tool_event(struct ep_perf_stat *stat, struct ep_evsel *evsel)
{
	evsel->flags |= EP_EVSEL_TOOL;
	if (evsel->ids.count)
		return;
	ep_vec_push(&stat->tool_events, evsel->index);
	if (!evsel->unit && strstr(evsel->name, "_time"))
		evsel->unit = ep_strdup("ns");
}

void ep_perf_stat_describe(struct ep_perf_stat *stat)
{
	struct ep_recording *recording = stat->file->recording;
	unsigned long version = writer_version(stat);
	stat->cpus_are_positions = version < VERSION(5, 17);
	ep_perf_set_text(&recording->header.aggregation,
			 aggregation_name(stat->aggregation, version));
	if (!recording->header.cpus.count)
		ep_vec_for(cpu, &stat->cpus)
			if (*cpu != ANY_CPU)
				ep_vec_push(&recording->header.cpus,
					    (struct ep_cpu){ (int32_t)*cpu, -1, -1, -1, -1 });
	ep_vec_for(each, &recording->evlist.evsels) {
		struct ep_evsel *evsel = *each;
		evsel->attr.sample_type =
			0; /* They need not agree, as nothing is laid out by it. */
		if (is_tool_event(evsel))
			describe_tool_event(stat, evsel);
		else if (stat->rounds_left && !ep_map_get(&stat->has_counts, evsel->index))
			evsel->flags |= EP_EVSEL_NOT_SUPPORTED;
	}
	recording->runs.items[0].wall_ns = stat->last_elapsed_ns;
}

static int32_t cpu_of(const struct ep_perf_stat *stat, const struct ep_evsel *evsel, uint32_t field)
{
	if (evsel->flags & EP_EVSEL_TOOL)
		return -1;
	if (!stat->cpus_are_positions)
		return field < EP_PERF_MAX_CPUS ? (int32_t)field : -1;
	uint64_t own = ep_map_get(&stat->own_cpus, ep_map_key(evsel->index, field));
	if (own)
		return (int32_t)(own - 1);
	return field < stat->cpus.count ? (int32_t)stat->cpus.items[field] : -1;
}

static const struct ep_evsel *next_tool_event(struct ep_perf_stat *stat, struct ep_perf_cursor c)
{
	uint64_t place = ep_perf_u64(&c);
	if (!stat->tool_events_begun)
		stat->first_tool_place = place;
	stat->tool_events_begun += place == stat->first_tool_place;
	if (stat->tool_events_begun > stat->tool_events.count)
		return NULL;
	uint32_t index = stat->tool_events.items[stat->tool_events_begun - 1];
	return stat->file->recording->evlist.evsels.items[index];
}

static void add_count(struct ep_perf_stat *stat, struct ep_perf_cursor *c)
{
	uint64_t id = ep_perf_u64(c);
	const struct ep_evsel *evsel =
		id ? ep_perf_file_event(stat->file, id) : next_tool_event(stat, *c);
	if (!evsel || c->bytes.left < 32 || stat->counts.values.count == MAX_VALUES) {
		stat->file->recording->skipped_records++;
		return;
	}
	struct ep_count count = { evsel->index, cpu_of(stat, evsel, ep_perf_u32(c)), .tid = -1 };
	uint32_t thread = ep_perf_u32(c);
	if (thread < stat->threads.count) {
		count.tid = stat->threads.items[thread].tid;
		memcpy(count.comm, stat->threads.items[thread].comm, EP_COMM_SIZE);
	}
	count.value = ep_perf_u64(c);
	count.enabled = ep_perf_u64(c);
	count.running = ep_perf_u64(c);
	ep_vec_push(&stat->counts.values, count);
}

const struct ep_counts *ep_perf_stat_feed(struct ep_perf_stat *stat, const struct ep_record *record)
{
	if (stat->counts_are_used)
		stat->counts.values.count = stat->tool_events_begun = 0;
	stat->counts_are_used = record->type == EP_PERF_STAT_ROUND;
	struct ep_perf_cursor c = body_of(stat, record);
	if (record->type == EP_PERF_STAT)
		add_count(stat, &c);
	if (record->type != EP_PERF_STAT_ROUND)
		return NULL;
	ep_perf_u64(&c);
	stat->counts.elapsed_ns = ep_perf_u64(&c);
	stat->counts.final = --stat->rounds_left == 0;
	return &stat->counts;
}

void ep_perf_stat_free(struct ep_perf_stat *stat)
{
	ep_vec_free(&stat->threads);
	ep_vec_free(&stat->cpus);
	ep_vec_free(&stat->tool_events);
	ep_map_free(&stat->own_cpus);
	ep_map_free(&stat->has_counts);
	ep_vec_free(&stat->counts.values);
}
