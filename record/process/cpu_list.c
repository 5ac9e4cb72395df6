#include "record/process/cpu_list.h"

#include <sched.h>

#include "lib/base/number.h"
#include "lib/base/text.h"

static bool parse_range(char *text, uint64_t *first, uint64_t *last)
{
	struct ep_error ignored;
	const char *start = strsep(&text, "-");
	return ep_parse_u64(start, first, &ignored) == 0 &&
	       ep_parse_u64(text ? text : start, last, &ignored) == 0 && *first <= *last &&
	       *last < EP_MAX_CPUS;
}

int ep_cpu_list_parse(ep_cpu_vec *cpus, const char *text, struct ep_error *err)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec ranges = { 0 };
	EP_AUTO_BUFFER ep_buffer present = { 0 };
	ep_text_split(&ranges, text, ',');
	ep_vec_for(range, &ranges) {
		uint64_t first, last;
		if (!parse_range(*range, &first, &last))
			return ep_fail(err, EP_ERR_USAGE, 0, "write it like 0,2-5",
				       "'%s' is not a list of CPUs", text);
		ep_vec_resize(&present, EP_MAX(present.count, last + 1));
		memset(present.items + first, 1, last - first + 1);
	}
	for (size_t cpu = 0; cpu < present.count; cpu++)
		if (present.items[cpu])
			ep_vec_push(cpus, (int)cpu);
	return 0;
}

static int compare_cpus(const void *a, const void *b)
{
	return EP_COMPARE(*(const int *)a, *(const int *)b);
}

bool ep_cpu_list_has(const ep_cpu_vec *cpus, int cpu)
{
	return cpus->count && bsearch(&cpu, cpus->items, cpus->count, sizeof(cpu), compare_cpus);
}

char *ep_cpu_list_reachable(void)
{
	const size_t size = CPU_ALLOC_SIZE(EP_MAX_CPUS);
	EP_AUTO_FREE cpu_set_t *own = ep_alloc(size);
	EP_AUTO_FREE cpu_set_t *widest = memset(ep_alloc(size), 0xff, size);
	if (sched_getaffinity(0, size, own) < 0 || sched_setaffinity(0, size, widest) < 0)
		return NULL;
	int got = sched_getaffinity(0, size, widest);
	if (sched_setaffinity(0, size, own) < 0 || got < 0)
		return NULL;
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	for (size_t cpu = 0; cpu < EP_MAX_CPUS; cpu++)
		if (CPU_ISSET_S(cpu, size, widest))
			ep_buffer_printf(&text, "%s%zu", text.count ? "," : "", cpu);
	return ep_strdup(ep_buffer_string(&text));
}
