#include "lib/resolve/machine.h"

#include "tests/support/unit.h"

static const struct perf_event_attr plain_attr;

static void map(const struct ep_record_builder *b, uint32_t pid, uint64_t start, uint64_t length,
		const char *path)
{
	ep_build_mmap2(b, &(struct ep_mmap_record){ pid, pid, start, length, .path = path,
						    .executable = *path != '(',
						    .protection = *path == '(' ? 1 : 5 });
}

static void task(const struct ep_record_builder *b, uint32_t type, uint32_t pid, uint32_t tid,
		 uint32_t parent)
{
	ep_build_task(b, type, 0, &(struct ep_task_record){ pid, parent, tid, parent });
}

/* Applies the records to a new machine, and checks how it describes one process and the kernel. */
static void expect_description(const ep_buffer *records, uint32_t pid, const char *expected)
{
	EP_CLEANUP(ep_evlist_free) struct ep_evlist evlist = { 0 };
	ep_evlist_add(&evlist, "event")->attr = plain_attr;
	struct ep_machine machine = { .evlist = &evlist, .keeps_records = true };
	struct ep_record record;
	for (struct ep_cursor c = ep_cursor_over(records->items, records->count);
	     ep_record_next(&c, &record);)
		ep_machine_apply(&machine, &record);
	EP_AUTO_BUFFER ep_buffer described = { 0 }, text = { 0 };
	ep_machine_describe(&machine, &described);
	ep_machine_free(&machine);

	for (struct ep_cursor c = ep_cursor_over(described.items, described.count);
	     ep_record_next(&c, &record);) {
		struct ep_mmap_record mapping;
		struct ep_comm_record comm;
		struct ep_ksymbol_record ksymbol;
		if (record.type == PERF_RECORD_MMAP2 && ep_parse_mmap(&record, &mapping) &&
		    mapping.pid == pid)
			ep_buffer_printf(&text, "%s@%x+%x ", mapping.path, (unsigned)mapping.start,
					 (unsigned)mapping.offset);
		if (record.type == PERF_RECORD_COMM && ep_parse_comm(&record, &comm) &&
		    comm.pid == pid)
			ep_buffer_printf(&text, "%u:%s ", comm.tid, comm.name);
		if (record.type == PERF_RECORD_KSYMBOL && ep_parse_ksymbol(&record, &ksymbol))
			ep_buffer_printf(&text, "%s ", ksymbol.name);
	}
	ck_assert_str_eq(ep_buffer_string(&text), expected);
}

EP_TEST(follows_forks_execs_and_exits)
{
	EP_AUTO_BUFFER ep_buffer records = { 0 };
	const struct ep_record_builder b = { &records, &plain_attr };
	ep_build_comm(&b, &(struct ep_comm_record){ 10, 10, "shell", true });
	map(&b, 10, 0x1000, 0x1000, "/shell");
	task(&b, PERF_RECORD_FORK, 20, 20, 10);
	expect_description(&records, 20, "20:shell /shell@1000+0 ");

	ep_build_comm(&b, &(struct ep_comm_record){ 20, 20, "tool", true });
	map(&b, 20, 0x8000, 0x1000, "/tool");
	task(&b, PERF_RECORD_FORK, 20, 21, 20);
	task(&b, PERF_RECORD_EXIT, 20, 20, 10);
	expect_description(&records, 20, "21:tool /tool@8000+0 ");

	task(&b, PERF_RECORD_EXIT, 20, 21, 10);
	expect_description(&records, 20, "");
	expect_description(&records, 10, "10:shell /shell@1000+0 ");
}

EP_TEST(describes_what_is_left_of_each_mapping)
{
	EP_AUTO_BUFFER ep_buffer records = { 0 };
	const struct ep_record_builder b = { &records, &plain_attr };
	map(&b, 1, 0x1000, 0x3000, "wide");
	map(&b, 1, 0x2000, 0x1000, "inner");
	map(&b, 1, 0x2000, 0x1000, "again");
	map(&b, 1, 0x9000, 0x1000, "(data)");
	ep_build_ksymbol(&b, &(struct ep_ksymbol_record){ 0x100, 8, .name = "unloaded" });
	ep_build_ksymbol(&b, &(struct ep_ksymbol_record){ 0x200, 8, .name = "loaded" });
	ep_build_ksymbol(&b, &(struct ep_ksymbol_record){ 0x100, 8, .removed = true, .name = "" });
	expect_description(&records, 1,
			   "loaded (data)@9000+0 wide@1000+0 again@2000+0 wide@3000+2000 ");
}
