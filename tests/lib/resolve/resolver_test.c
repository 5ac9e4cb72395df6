#include "lib/resolve/resolver.h"

#include <inttypes.h>

#include "lib/event/build.h"
#include "tests/support/unit.h"

#define KERNEL ((uint64_t)PERF_CONTEXT_KERNEL)
#define USER ((uint64_t)PERF_CONTEXT_USER)
#define WORDS(...)                                                              \
	((struct ep_words){ (const uint8_t *)(const uint64_t[]){ __VA_ARGS__ }, \
			    EP_ARRAY_LEN(((const uint64_t[]){ __VA_ARGS__ })) })

/* The mapped files do not exist, so a frame's label is its object and file offset. */
struct fixture {
	struct ep_evlist evlist;
	struct ep_catalog catalog;
	struct ep_dsos *dsos;
	struct ep_resolver *resolver;
	ep_buffer bytes, seen;
	struct ep_record_builder builder;
};

static void set_up(struct fixture *f, uint64_t extra_fields)
{
	struct ep_error err;
	*f = (struct fixture){ 0 };
	for (uint64_t id = 1; id <= 2; id++) {
		struct ep_evsel *evsel = ep_evlist_add(&f->evlist, id == 1 ? "leader" : "member");
		evsel->attr.sample_type =
			PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | extra_fields;
		evsel->attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
		evsel->attr.sample_id_all = evsel->attr.inherit = 1;
		evsel->attr.sample_period = 1;
		ep_evlist_add_id(&f->evlist, evsel, id);
	}
	ep_assert_ok(ep_evlist_finish(&f->evlist, &err), err);
	ep_catalog_init(&f->catalog);
	f->dsos = ep_dsos_new(&(struct ep_dsos_options){ 0 });
	f->resolver = ep_resolver_new(
		&(struct ep_resolver_options){ &f->evlist, &f->catalog, f->dsos, "x86_64", 4 });
	f->builder = (struct ep_record_builder){ &f->bytes, &f->evlist.evsels.items[0]->attr };
}

static void tear_down(struct fixture *f)
{
	ep_resolver_free(f->resolver);
	ep_dsos_free(f->dsos);
	ep_catalog_free(&f->catalog);
	ep_evlist_free(&f->evlist);
	ep_buffer_free(&f->bytes);
	ep_buffer_free(&f->seen);
}

static void describe_results(struct fixture *f)
{
	ep_stack_entries entries = { 0 };
	for (struct ep_resolved out; ep_resolver_next(f->resolver, &out);) {
		const struct ep_sample *sample = out.sample;
		if (!sample)
			continue;
		const char *marker =
			ep_stack_state_marker(f->catalog.nodes.items[sample->stack].state);
		ep_buffer_printf(&f->seen, "%s %s %" PRIu64,
				 ep_catalog_string(&f->catalog, sample->comm), sample->evsel->name,
				 sample->period);
		ep_catalog_expand_stack(&f->catalog, sample->stack, true, &entries);
		ep_vec_for(entry, &entries)
			ep_buffer_printf(&f->seen, " %s",
					 ep_catalog_string(&f->catalog, entry->label));
		ep_buffer_printf(&f->seen, "%s%s\n", marker ? " " : "", marker ? marker : "");
	}
	ep_vec_free(&entries);
}

/* Feeds what was built, and describes the samples that come back. */
static const char *resolve(struct fixture *f)
{
	f->seen.count = 0;
	ck_assert(ep_resolver_add(f->resolver, &f->bytes));
	ep_resolver_flush(f->resolver);
	describe_results(f);
	f->bytes.count = 0;
	return ep_buffer_string(&f->seen);
}

static void map(struct fixture *f, uint32_t pid, uint64_t start, const char *path)
{
	ep_build_mmap2(&f->builder,
		       &(struct ep_mmap_record){ pid, pid, start, 0x1000, 0, path,
						 .executable = true, .protection = 5 });
}

static void exec(struct fixture *f, uint32_t pid, const char *name)
{
	ep_build_comm(&f->builder, &(struct ep_comm_record){ pid, pid, name, true });
}

static void sample(struct fixture *f, uint32_t pid, uint32_t tid, struct ep_sample s)
{
	s.id = s.id ? s.id : 1;
	s.pid = pid;
	s.tid = tid;
	s.misc = s.misc ? s.misc : PERF_RECORD_MISC_USER;
	ep_build_sample(&f->bytes, f->builder.attr, &s);
}

EP_TEST(a_repeated_callchain_follows_its_process_and_its_mappings)
{
	EP_CLEANUP(tear_down) struct fixture f;
	set_up(&f, PERF_SAMPLE_CALLCHAIN);
	const struct ep_sample same = { .ip = 0x1010, .callchain = WORDS(USER, 0x1010, 0x2021) };
	exec(&f, 10, "one");
	exec(&f, 20, "two");
	map(&f, 10, 0x1000, "/missing/a");
	map(&f, 10, 0x2000, "/missing/b");
	map(&f, 20, 0x1000, "/missing/b");
	map(&f, 20, 0x2000, "/missing/a");
	sample(&f, 10, 10, same);
	sample(&f, 20, 20, same);
	sample(&f, 10, 10, same);
	map(&f, 10, 0x2000, "/missing/c");
	sample(&f, 10, 10, same);
	ck_assert_str_eq(resolve(&f), "one leader 1 a+0x10 b+0x20\n"
				      "two leader 1 b+0x10 a+0x20\n"
				      "one leader 1 a+0x10 b+0x20\n"
				      "one leader 1 a+0x10 c+0x20\n");
}

EP_TEST(threads_share_mappings_children_copy_them_and_exec_drops_them)
{
	EP_CLEANUP(tear_down) struct fixture f;
	set_up(&f, 0);
	exec(&f, 10, "parent");
	map(&f, 10, 0x1000, "/missing/a");
	ep_build_task(&f.builder, PERF_RECORD_FORK, 0, &(struct ep_task_record){ 10, 10, 11, 10 });
	ep_build_task(&f.builder, PERF_RECORD_FORK, 0, &(struct ep_task_record){ 20, 10, 20, 11 });
	sample(&f, 10, 11, (struct ep_sample){ .ip = 0x1010 });
	map(&f, 10, 0x1000, "/missing/b");
	sample(&f, 10, 11, (struct ep_sample){ .ip = 0x1010 });
	sample(&f, 20, 20, (struct ep_sample){ .ip = 0x1010 });
	exec(&f, 20, "child");
	ep_build_task(&f.builder, PERF_RECORD_EXIT, 0, &(struct ep_task_record){ 20, 10, 20, 10 });
	sample(&f, 20, 20, (struct ep_sample){ .ip = 0x1010 });
	sample(&f, 30, 30, (struct ep_sample){ .ip = 0x1010 });
	sample(&f, 30, 30, (struct ep_sample){ .id = 99 });
	ck_assert_str_eq(resolve(&f), "parent leader 1 a+0x10\n"
				      "parent leader 1 b+0x10\n"
				      "parent leader 1 a+0x10\n"
				      "child leader 1 [unknown]\n"
				      ":30 leader 1 [unknown]\n");
	ck_assert_uint_eq(ep_resolver_rejected(f.resolver), 1);
}

EP_TEST(a_frame_is_shared_whatever_address_it_was_loaded_at)
{
	EP_CLEANUP(tear_down) struct fixture f;
	set_up(&f, 0);
	size_t before = f.catalog.nodes.count;
	for (uint32_t pid = 1; pid <= 3; pid++) {
		map(&f, pid, pid * UINT64_C(0x10000), "/missing/a");
		sample(&f, pid, pid, (struct ep_sample){ .ip = pid * UINT64_C(0x10000) + 8 });
	}
	resolve(&f);
	ck_assert_uint_eq(f.catalog.nodes.count, before + 1);

	ep_resolver_restart(f.resolver, 0, false);
	sample(&f, 2, 2, (struct ep_sample){ .ip = 0x20004 });
	ck_assert_str_eq(resolve(&f), ":2 leader 1 a+0x4\n");
	ck_assert_uint_eq(f.catalog.nodes.count, before + 1);
}

EP_TEST(a_group_reading_weighs_each_members_rise_per_thread)
{
	EP_CLEANUP(tear_down) struct fixture f;
	set_up(&f, PERF_SAMPLE_READ);
	sample(&f, 1, 1, (struct ep_sample){ .read = WORDS(2, 100, 1, 7, 2) });
	sample(&f, 1, 2, (struct ep_sample){ .read = WORDS(2, 150, 1, 0, 2) });
	sample(&f, 1, 1, (struct ep_sample){ .read = WORDS(2, 230, 1, 7, 2) });
	ck_assert_str_eq(resolve(&f), ":1 leader 100 [unknown]\n"
				      ":1 member 7 [unknown]\n"
				      ":2 leader 150 [unknown]\n"
				      ":1 leader 130 [unknown]\n");
}

EP_TEST(a_callchain_says_when_it_is_cut_or_leads_nowhere)
{
	EP_CLEANUP(tear_down) struct fixture f;
	set_up(&f, PERF_SAMPLE_CALLCHAIN);
	map(&f, 1, 0x1000, "/missing/a");
	sample(&f, 1, 1,
	       (struct ep_sample){ .ip = 0x1010, .callchain = WORDS(USER, 0x1010, 0x1021, 0xbad) });
	sample(&f, 1, 1,
	       (struct ep_sample){ .ip = 0x1010,
				   .callchain = WORDS(USER, 0x1010, 0x1021, 0x1021, 0x1021) });
	sample(&f, 1, 1,
	       (struct ep_sample){ .ip = 0x1010, .callchain = WORDS(USER, 0x1010, 0xbad) });
	ck_assert_str_eq(resolve(&f), ":1 leader 1 a+0x10 a+0x20\n"
				      ":1 leader 1 a+0x10 a+0x20 a+0x20 a+0x20 [truncated]\n"
				      ":1 leader 1 a+0x10 [broken]\n");
}

EP_TEST(a_deferred_callchain_joins_the_samples_that_wait_for_it)
{
	EP_CLEANUP(tear_down) struct fixture f;
	set_up(&f, PERF_SAMPLE_CALLCHAIN);
	map(&f, 1, 0x1000, "/missing/a");
	/* The kernel address is inside the user's mapping too: only the marker tells them apart. */
	struct ep_sample waiting = { .misc = PERF_RECORD_MISC_KERNEL,
				     .ip = 0x1001,
				     .callchain = WORDS(KERNEL, 0x1001, EP_CONTEXT_USER_DEFERRED,
							0x1077) };
	sample(&f, 1, 1, waiting);
	sample(&f, 1, 2, waiting);
	sample(&f, 1, 1, waiting);
	f.builder.trailer = (struct ep_trailer){ .pid = 1, .tid = 1 };
	size_t start =
		ep_build_begin(&f.builder, EP_RECORD_CALLCHAIN_DEFERRED, PERF_RECORD_MISC_USER);
	ep_buffer_put(&f.bytes, WORDS(0x1077, 2, 0x1010, 0x1021).data, 32);
	ep_build_end(&f.builder, start);
	ck_assert_str_eq(resolve(&f), ":1 leader 1 [unknown] a+0x10 a+0x20\n"
				      ":1 leader 1 [unknown] a+0x10 a+0x20\n"
				      ":2 leader 1 [unknown] [truncated]\n");
}
