#include "record/store/existing.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/support/unit.h"

EP_TEST(reads_lines_of_maps)
{
	struct ep_mmap_record m;
	ck_assert(ep_parse_maps_line("7f10-7f40 r-xp 00002000 103:0a 99   /a b/c (deleted)", &m));
	ck_assert(m.start == 0x7f10 && m.length == 0x30 && m.offset == 0x2000);
	ck_assert(m.major == 0x103 && m.minor == 10 && m.inode == 99);
	ck_assert(m.executable && m.protection == (PROT_READ | PROT_EXEC));
	ck_assert_str_eq(m.path, "/a b/c (deleted)");

	ck_assert(ep_parse_maps_line("1000-2000 rwxp 00000000 00:00 0 ", &m));
	ck_assert_str_eq(m.path, "//anon");
	ck_assert(ep_parse_maps_line("1000-2000 rw-s 00000000 00:00 0  [anon:code cache]", &m));
	ck_assert_str_eq(m.path, "//anon");
	ck_assert(!m.executable && m.flags == MAP_SHARED);
	ck_assert(!ep_parse_maps_line("", &m));
	ck_assert(!ep_parse_maps_line("1000-2000 r 0 0:0 0", &m));
}

EP_TEST(describes_this_process_whatever_it_is_called)
{
	const char *name = "a) R 1 (\nb";
	prctl(PR_SET_NAME, name);
	struct ep_evlist evlist = { 0 };
	ep_evlist_add(&evlist, "event");
	struct ep_thread_id self = { getpid(), getpid() };
	struct ep_target target = { .threads = { &self, 1, 1 } };
	EP_AUTO_BUFFER ep_buffer records = { 0 };
	ep_existing_tasks(&evlist, &target, false, &records, NULL);
	ep_evlist_free(&evlist);

	int names = 0, mappings_of_this_code = 0;
	struct ep_cursor c = ep_cursor_over(records.items, records.count);
	for (struct ep_record record; ep_record_next(&c, &record);) {
		struct ep_comm_record comm;
		struct ep_mmap_record m;
		if (record.type == PERF_RECORD_COMM && ep_parse_comm(&record, &comm))
			names += strcmp(comm.name, name) == 0;
		if (record.type == PERF_RECORD_MMAP2 && ep_parse_mmap(&record, &m)) {
			ck_assert(m.executable);
			mappings_of_this_code += (uintptr_t)ep_existing_tasks - m.start < m.length;
		}
	}
	ck_assert_int_eq(names, 1);
	ck_assert_int_eq(mappings_of_this_code, 1);
}
