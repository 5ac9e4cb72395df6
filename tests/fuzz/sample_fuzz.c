/* Input: the words of an attr that lay out its records, then records. A sample that parses must
 * come back the same when it is built again and parsed. */
#include "lib/event/build.h"
#include "lib/event/counts.h"
#include "tests/fuzz/fuzz.h"

static void check_sample(const struct ep_evsel *evsel, const struct ep_record *record)
{
	struct ep_sample sample, again;
	if (!ep_sample_parse(evsel, record, &sample))
		return;
	struct ep_read_value value;
	for (size_t i = 0; ep_read_get(sample.read, evsel->attr.read_format, i, &value); i++)
		ep_fuzz_require(i < sample.read.count);

	EP_AUTO_BUFFER ep_buffer first = { 0 }, second = { 0 };
	if (!ep_build_sample(&first, &evsel->attr, &sample))
		return;
	struct ep_cursor c = ep_cursor_over(first.items, first.count);
	struct ep_record built;
	ep_fuzz_require(ep_record_next(&c, &built) && ep_sample_parse(evsel, &built, &again));
	ep_fuzz_require(again.ip == sample.ip && again.time == sample.time &&
			again.period == sample.period &&
			again.callchain.count == sample.callchain.count);
	ep_fuzz_require(ep_build_sample(&second, &evsel->attr, &again));
	ep_fuzz_require(first.count == second.count &&
			memcmp(first.items, second.items, first.count) == 0);
}

static void check_other(const struct ep_evlist *evlist, const struct ep_record *record)
{
	struct ep_mmap_record mmap;
	struct ep_comm_record comm;
	struct ep_ksymbol_record ksymbol;
	struct ep_cgroup_record cgroup;
	ep_record_trailer(evlist, record);
	ep_parse_task(record, &(struct ep_task_record){ 0 });
	ep_parse_lost(evlist, record, &(struct ep_lost_record){ 0 });
	if (ep_parse_mmap(record, &mmap))
		ep_fuzz_require(strlen(mmap.path) < record->size &&
				mmap.build_id_size <= EP_MAX_BUILD_ID_SIZE);
	if (ep_parse_comm(record, &comm))
		ep_fuzz_require(strlen(comm.name) < record->size);
	if (ep_parse_ksymbol(record, &ksymbol))
		ep_fuzz_require(strlen(ksymbol.name) < record->size);
	if (ep_parse_cgroup(record, &cgroup))
		ep_fuzz_require(strlen(cgroup.path) < record->size);
}

static void check_record(const struct ep_evlist *evlist, struct ep_record record)
{
	/* In memory of its own, so that a read past its end is caught. */
	EP_AUTO_FREE uint8_t *copy = ep_memdup(record.data, record.size);
	record.data = copy;
	ep_record_id(evlist, &record);
	ep_record_time(evlist, &record);
	if (record.type == PERF_RECORD_SAMPLE)
		check_sample(evlist->evsels.items[0], &record);
	else
		check_other(evlist, &record);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ep_cursor input = ep_cursor_over(data, size);
	EP_CLEANUP(ep_evlist_free) struct ep_evlist evlist = { 0 };
	struct perf_event_attr *attr = &ep_evlist_add(&evlist, "fuzz")->attr;
	attr->sample_type = ep_cursor_u64(&input);
	attr->read_format = ep_cursor_u64(&input);
	attr->branch_sample_type = ep_cursor_u64(&input);
	attr->sample_regs_user = ep_cursor_u64(&input);
	attr->sample_regs_intr = ep_cursor_u64(&input);
	attr->sample_id_all = ep_cursor_u64(&input) & 1;
	struct ep_error err;
	if (ep_evlist_finish(&evlist, &err) == 0)
		for (struct ep_record record; ep_record_next(&input, &record);)
			check_record(&evlist, record);
	return 0;
}
