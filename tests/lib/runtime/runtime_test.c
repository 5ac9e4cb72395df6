#include "lib/runtime/runtime.h"

#include "tests/support/unit.h"

EP_TEST(every_runtime_is_offered_and_can_be_read_in_one_way)
{
	for (int i = 0; i < EP_RUNTIME_COUNT; i++) {
		const struct ep_runtime *runtime = ep_runtimes[i];
		ep_assert_contains(EP_RUNTIME_CHOICES, runtime->name);
		ck_assert(!runtime->interpreter != !runtime->compiler);
		ck_assert(!runtime->compiler || runtime->map_advice);
		ck_assert_int_eq(ep_runtime_of_file(runtime->files[0]), i);
	}
}

EP_TEST(advice_follows_from_a_mapped_file)
{
	ep_assert_contains(ep_runtime_map_advice("/opt/jdk/lib/server/libjvm.so"),
			   "DumpPerfMapAtExit");
	ep_assert_contains(ep_runtime_map_advice("/usr/bin/nodejs"), "--perf-basic-prof");
	ep_assert_contains(ep_runtime_map_advice("/usr/lib/libruby-3.3.so"), "--yjit-perf");
	ck_assert_ptr_null(ep_runtime_map_advice("/usr/bin/nodemon"));
	ck_assert_ptr_null(ep_runtime_map_advice("/libruby/app"));
}

EP_TEST(installed_packages_are_no_part_of_the_standard_library)
{
	ck_assert(ep_runtime_is_standard_source("/usr/lib/python3.11/threading.py"));
	ck_assert(ep_runtime_is_standard_source("<frozen importlib._bootstrap>"));
	ck_assert(!ep_runtime_is_standard_source("/usr/lib/python3/dist-packages/six.py"));
	ck_assert(!ep_runtime_is_standard_source("/srv/app/main.py"));
}
