#include "format/perfdata/features.h"

#include <limits.h>

#include "lib/base/text.h"

#define MAX_ARGUMENTS ((size_t)1 << 20)

static void read_text(const struct ep_perf_file *file, enum ep_perf_feature feature, char **field)
{
	struct ep_perf_cursor c = ep_perf_file_feature(file, feature);
	ep_perf_set_text(field, ep_perf_string(&c));
}

static void read_host(const struct ep_perf_file *file, struct ep_header *header)
{
	read_text(file, EP_FEATURE_HOSTNAME, &header->hostname);
	read_text(file, EP_FEATURE_OS_RELEASE, &header->kernel_release);
	read_text(file, EP_FEATURE_ARCH, &header->machine);
	read_text(file, EP_FEATURE_CPU_MODEL, &header->cpu_model);
	struct ep_perf_cursor memory = ep_perf_file_feature(file, EP_FEATURE_MEMORY);
	header->memory_bytes = ep_perf_u64(&memory) * EP_KIB;
	header->big_endian = file->big_endian;
}

static void read_recorder(const struct ep_perf_file *file, struct ep_header *header)
{
	struct ep_perf_cursor c = ep_perf_file_feature(file, EP_FEATURE_VERSION);
	const char *version = ep_perf_string(&c);
	if (file->has_feature[EP_FEATURE_VERSION])
		header->recorder = ep_format("perf%s%s", *version ? " " : "", version);

	c = ep_perf_file_feature(file, EP_FEATURE_COMMAND_LINE);
	uint64_t count = ep_perf_u32(&c);
	while (ep_perf_more(&c, &count) && header->recorder_command.count < MAX_ARGUMENTS)
		ep_vec_push(&header->recorder_command, ep_strdup(ep_perf_string(&c)));
	ep_perf_read_command_line(header);
}

static void read_times(const struct ep_perf_file *file, struct ep_recording *recording)
{
	struct ep_perf_cursor c = ep_perf_file_feature(file, EP_FEATURE_SAMPLE_TIME);
	uint64_t first = ep_perf_u64(&c), last = ep_perf_u64(&c);
	if (first && first <= last) {
		recording->first_time = first;
		recording->last_time = last;
	}

	c = ep_perf_file_feature(file, EP_FEATURE_CLOCK_DATA);
	if (ep_perf_u32(&c) != 1) /* Its version. */
		return;
	ep_perf_u32(&c); /* The clock, which the attrs name too. */
	recording->header.started_wall_ns = ep_perf_u64(&c);
	recording->header.started_clock_ns = ep_perf_u64(&c);
}

/* An entry belongs to the event that has its first ID, or else to the one in its position. */
static void read_event_names(struct ep_perf_file *file, struct ep_evlist *evlist)
{
	struct ep_perf_cursor c = ep_perf_file_feature(file, EP_FEATURE_EVENT_DESC);
	uint64_t count = ep_perf_u32(&c), attr_size = ep_perf_u32(&c);
	bool same_count = count == evlist->evsels.count;
	for (size_t i = 0; ep_perf_more(&c, &count); i++) {
		ep_cursor_bytes(&c.bytes, attr_size);
		uint64_t id_count = ep_perf_u32(&c);
		const char *name = ep_perf_string(&c);
		struct ep_perf_cursor ids = { ep_cursor_split(&c.bytes, 8 * id_count),
					      c.big_endian };
		struct ep_perf_cursor first = ids;
		struct ep_evsel *evsel = ep_perf_file_event(file, ep_perf_u64(&first));
		if (!evsel && same_count)
			evsel = evlist->evsels.items[i];
		if (!evsel)
			continue;
		ep_perf_set_text(&evsel->name, name);
		ep_perf_file_add_ids(file, evsel, &ids, id_count);
	}
}

static void read_groups(const struct ep_perf_file *file, struct ep_evlist *evlist)
{
	struct ep_perf_cursor c = ep_perf_file_feature(file, EP_FEATURE_GROUP_DESC);
	uint64_t count = ep_perf_u32(&c), ungrouped = 0;
	while (ep_perf_more(&c, &count)) {
		const char *name = ep_perf_string(&c);
		uint64_t leader = ep_perf_u32(&c), size = ep_perf_u32(&c);
		if (!size || leader < ungrouped || leader + size > evlist->evsels.count)
			return;
		if (strcmp(name, EP_PERF_ANONYMOUS_GROUP) != 0)
			ep_perf_set_text(&evlist->evsels.items[leader]->group_name, name);
		for (ungrouped = leader; ungrouped < leader + size; ungrouped++)
			evlist->evsels.items[ungrouped]->leader = (uint32_t)leader;
	}
}

static void read_pmus(const struct ep_perf_file *file, struct ep_evlist *evlist)
{
	struct ep_map names = { 0 };
	struct ep_perf_cursor c = ep_perf_file_feature(file, EP_FEATURE_PMU_MAPPINGS);
	uint64_t count = ep_perf_u32(&c);
	while (ep_perf_more(&c, &count) && names.used < EP_MAX_EVENTS) {
		uint32_t type = ep_perf_u32(&c);
		const char *name = ep_perf_string(&c);
		if (strlen(name) <= NAME_MAX)
			ep_map_set_pointer(&names, type, name);
	}
	ep_vec_for(each, &evlist->evsels) {
		const struct perf_event_attr *attr = &(*each)->attr;
		bool generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
		uint64_t type = generic ? attr->config >> 32 : attr->type;
		const char *name = type ? ep_map_get_pointer(&names, type) : NULL;
		if (name)
			ep_perf_set_text(&(*each)->pmu, name);
		if (generic && type)
			(*each)->flags |= EP_EVSEL_HYBRID;
	}
	ep_map_free(&names);
}

void ep_perf_read_features(struct ep_perf_file *file)
{
	struct ep_recording *recording = file->recording;
	read_host(file, &recording->header);
	read_recorder(file, &recording->header);
	read_times(file, recording);
	ep_perf_read_topology(file);
	read_event_names(file, &recording->evlist);
	read_groups(file, &recording->evlist);
	read_pmus(file, &recording->evlist);
	ep_perf_read_tracing_data(file);
}

/* Writers that state no length pad a shorter ID with zeros. */
static size_t unpadded_size(struct ep_bytes id)
{
	while (id.size >= 4 && !ep_load(id.data + id.size - 4, 4))
		id.size -= 4;
	return id.size;
}

/* A perf that found a vmlinux lists the kernel under that path, though it maps it by name. */
static bool is_kernel_image(const char *path)
{
	return path[0] != '[' && strstr(ep_basename(path), "vmlinux");
}

void ep_perf_pass_build_ids(const struct ep_perf_file *file, struct ep_dsos *dsos)
{
	struct ep_perf_cursor c = ep_perf_file_feature(file, EP_FEATURE_BUILD_ID);
	while (c.bytes.left) {
		ep_perf_u32(&c);
		uint16_t misc = ep_perf_u16(&c);
		uint64_t size = ep_perf_u16(&c);
		struct ep_cursor entry = ep_cursor_split(&c.bytes, size - EP_RECORD_HEADER_SIZE);
		ep_cursor_u32(&entry); /* Which machine; misc tells a guest's too. */
		struct ep_bytes id = ep_cursor_bytes(&entry, EP_MAX_BUILD_ID_SIZE);
		size_t stated_size = ep_cursor_u32(&entry) & UINT8_MAX;
		const char *path = ep_cursor_string(&entry);
		id.size = misc & EP_PERF_MISC_BUILD_ID_SIZE ? EP_MIN(stated_size, id.size)
							    : unpadded_size(id);
		unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
		bool of_guest = mode == PERF_RECORD_MISC_GUEST_KERNEL ||
				mode == PERF_RECORD_MISC_GUEST_USER;
		if (mode == PERF_RECORD_MISC_KERNEL && is_kernel_image(path))
			path = EP_PERF_KERNEL_NAME;
		if (*path && id.size && !of_guest)
			ep_dsos_expect_build_id(dsos, path, id);
	}
}
