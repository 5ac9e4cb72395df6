#include "record/store/ledger.h"

#include "tests/support/unit.h"

static const struct perf_event_attr plain_attr;

static void map(const struct ep_record_builder *b, uint32_t pid, uint64_t start, uint64_t length,
		const char *path)
{
	ep_build_mmap2(b, &(struct ep_mmap_record){ pid, pid, start, length, .path = path });
}

static void task(const struct ep_record_builder *b, uint32_t type, uint32_t pid, uint32_t tid,
		 uint32_t parent)
{
	ep_build_task(b, type, 0, &(struct ep_task_record){ pid, parent, tid, parent });
}

/* Feeds a new ledger the records, and checks what it replays for one process and for the kernel. */
static void expect_replay(const ep_buffer *records, uint32_t pid, const char *expected)
{
	struct ep_ledger *ledger = ep_ledger_new();
	struct ep_record record;
	for (struct ep_cursor c = ep_cursor_over(records->items, records->count);
	     ep_record_next(&c, &record);)
		ep_ledger_add(ledger, &record);
	EP_AUTO_BUFFER ep_buffer replayed = { 0 }, text = { 0 };
	ep_ledger_replay(ledger, &(struct ep_record_builder){ &replayed, &plain_attr });
	ep_ledger_free(ledger);

	for (struct ep_cursor c = ep_cursor_over(replayed.items, replayed.count);
	     ep_record_next(&c, &record);) {
		struct ep_mmap_record mapping;
		struct ep_comm_record comm;
		struct ep_ksymbol_record ksymbol;
		if (record.type == PERF_RECORD_MMAP2 && ep_parse_mmap(&record, &mapping) &&
		    mapping.pid == pid)
			ep_buffer_printf(&text, "%s ", mapping.path);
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
	expect_replay(&records, 20, "20:shell /shell ");

	ep_build_comm(&b, &(struct ep_comm_record){ 20, 20, "tool", true });
	map(&b, 20, 0x8000, 0x1000, "/tool");
	task(&b, PERF_RECORD_FORK, 20, 21, 20);
	task(&b, PERF_RECORD_EXIT, 20, 20, 10);
	expect_replay(&records, 20, "21:tool /tool ");

	task(&b, PERF_RECORD_EXIT, 20, 21, 10);
	expect_replay(&records, 20, "");
	expect_replay(&records, 10, "10:shell /shell ");
}

EP_TEST(forgets_what_was_wholly_replaced)
{
	EP_AUTO_BUFFER ep_buffer records = { 0 };
	const struct ep_record_builder b = { &records, &plain_attr };
	map(&b, 1, 0x1000, 0x3000, "wide");
	map(&b, 1, 0x2000, 0x1000, "inner");
	map(&b, 1, 0x2000, 0x1000, "again");
	ep_build_ksymbol(&b, &(struct ep_ksymbol_record){ 0x100, 8, .name = "unloaded" });
	ep_build_ksymbol(&b, &(struct ep_ksymbol_record){ 0x200, 8, .name = "loaded" });
	ep_build_ksymbol(&b, &(struct ep_ksymbol_record){ 0x100, 8, .removed = true, .name = "" });
	expect_replay(&records, 1, "wide again loaded ");
}
