#include "lib/stat/metrics.h"

#include <strings.h>

enum role {
	OTHER,
	CLOCK,
	CYCLES,
	INSTRUCTIONS,
	BRANCHES,
	BRANCH_MISSES,
	REFERENCES,
	MISSES,
	FRONTEND_STALLS,
	BACKEND_STALLS,
	L1D_LOADS,
	L1D_MISSES,
	L1I_LOADS,
	L1I_MISSES,
	LL_LOADS,
	LL_MISSES,
	DTLB_LOADS,
	DTLB_MISSES,
	ITLB_LOADS,
	ITLB_MISSES,
	TRANSACTION_CYCLES,
	COMMITTED_CYCLES,
	TRANSACTIONS,
	ELISIONS,
	ROLES,
};

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define LOADS(cache) PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache
#define LOAD_MISSES(cache) LOADS(cache) | PERF_COUNT_HW_CACHE_RESULT_MISS << 16
#define BY_NAME_ONLY UINT32_MAX, 0

enum formula {
	RATIO,	 /* The event over its partner. */
	PERCENT, /* The same, times 100. */
	INVERSE, /* The partner over the event. */
	ABORTED, /* What transactions took and did not commit, as a percentage of the partner. */
};

/* An event has a role by its attr, or by the name that sysfs gives it. Units are spelled as in
 * perf, since scripts look for them. */
static const struct role_rule {
	uint32_t type, config;
	const char *sysfs_name;
	enum role partner;
	enum formula formula;
	const char *unit;
	int decimals;
} rules[ROLES] = {
	[CYCLES] = { HARDWARE(CPU_CYCLES), "cpu-cycles", CLOCK, RATIO, "GHz", 3 },
	[INSTRUCTIONS] = { HARDWARE(INSTRUCTIONS), "instructions", CYCLES, RATIO, "insn per cycle",
			   2 },
	[BRANCHES] = { HARDWARE(BRANCH_INSTRUCTIONS), "branch-instructions" },
	[BRANCH_MISSES] = { HARDWARE(BRANCH_MISSES), "branch-misses", BRANCHES, PERCENT,
			    "of all branches", 2 },
	[REFERENCES] = { HARDWARE(CACHE_REFERENCES), "cache-references" },
	[MISSES] = { HARDWARE(CACHE_MISSES), "cache-misses", REFERENCES, PERCENT,
		     "of all cache refs", 2 },
	[FRONTEND_STALLS] = { HARDWARE(STALLED_CYCLES_FRONTEND), "stalled-cycles-frontend", CYCLES,
			      PERCENT, "frontend cycles idle", 2 },
	[BACKEND_STALLS] = { HARDWARE(STALLED_CYCLES_BACKEND), "stalled-cycles-backend", CYCLES,
			     PERCENT, "backend cycles idle", 2 },
	[L1D_LOADS] = { LOADS(L1D) },
	[L1D_MISSES] = { LOAD_MISSES(L1D), NULL, L1D_LOADS, PERCENT, "of all L1-dcache accesses",
			 2 },
	[L1I_LOADS] = { LOADS(L1I) },
	[L1I_MISSES] = { LOAD_MISSES(L1I), NULL, L1I_LOADS, PERCENT, "of all L1-icache accesses",
			 2 },
	[LL_LOADS] = { LOADS(LL) },
	[LL_MISSES] = { LOAD_MISSES(LL), NULL, LL_LOADS, PERCENT, "of all LL-cache accesses", 2 },
	[DTLB_LOADS] = { LOADS(DTLB) },
	[DTLB_MISSES] = { LOAD_MISSES(DTLB), NULL, DTLB_LOADS, PERCENT,
			  "of all dTLB cache accesses", 2 },
	[ITLB_LOADS] = { LOADS(ITLB) },
	[ITLB_MISSES] = { LOAD_MISSES(ITLB), NULL, ITLB_LOADS, PERCENT,
			  "of all iTLB cache accesses", 2 },
	[TRANSACTION_CYCLES] = { BY_NAME_ONLY, "cycles-t", CYCLES, PERCENT, "transactional cycles",
				 2 },
	[COMMITTED_CYCLES] = { BY_NAME_ONLY, "cycles-ct", CYCLES, ABORTED, "aborted cycles", 2 },
	[TRANSACTIONS] = { BY_NAME_ONLY, "tx-start", TRANSACTION_CYCLES, INVERSE,
			   "cycles / transaction", 0 },
	[ELISIONS] = { BY_NAME_ONLY, "el-start", TRANSACTION_CYCLES, INVERSE, "cycles / elision",
		       0 },
};

static enum role role_of(const struct ep_merged_event *event)
{
	const struct perf_event_attr *attr = &event->evsel->attr;
	if (event->evsel->flags & EP_EVSEL_TOOL)
		return OTHER;
	if (ep_evsel_counts_time(event->evsel))
		return CLOCK;
	bool on_a_pmu = attr->type == PERF_TYPE_RAW || attr->type >= PERF_TYPE_MAX;
	for (enum role role = CYCLES; role < ROLES; role++) {
		const struct role_rule *rule = &rules[role];
		/* The upper half of a generic config names the PMU. */
		if (on_a_pmu ? rule->sysfs_name && !strcasecmp(rule->sysfs_name, event->bare_name)
			     : rule->type == attr->type && rule->config == (uint32_t)attr->config)
			return role;
	}
	return OTHER;
}

/* Two events make a ratio only if they watched the same thing: cycles:u says nothing of
 * instructions:k. A clock runs whatever the level and the core, so only its cgroup matters. */
struct traits {
	enum role role;
	uint32_t context, clock_context;
};

struct deriver {
	const struct ep_counts_totals *totals;
	EP_VEC(struct traits) traits; /* By event. */
	struct ep_map counted;	      /* By scope, context and role: the first such figure. */
};

static struct traits traits_of(const struct ep_merged_event *event, struct ep_pool *contexts)
{
	const struct perf_event_attr *attr = &event->evsel->attr;
	const char *cgroup = event->evsel->cgroup ?: "";
	EP_AUTO_FREE char *context = ep_format(
		"%s\n%s\n%d%d%d%d%d", cgroup, event->core_pmu ?: "", attr->exclude_user,
		attr->exclude_kernel, attr->exclude_hv, attr->exclude_host, attr->exclude_idle);
	return (struct traits){ role_of(event), ep_pool_add_string(contexts, context),
				ep_pool_add_string(contexts, cgroup) };
}

static uint64_t key_of(const struct deriver *d, const struct ep_figure *figure, enum role role)
{
	const struct traits *traits = &d->traits.items[figure->event];
	uint32_t context = role == CLOCK ? traits->clock_context : traits->context;
	return ep_map_key(figure->scope, context * ROLES + role);
}

/* Before its scale, so that a clock is in nanoseconds. */
static double raw_value(const struct deriver *d, const struct ep_figure *figure)
{
	double scale = d->totals->merge.events.items[figure->event].evsel->scale;
	return (double)(isfinite(scale) && scale > 0 ? figure->mean.value / scale
						     : figure->mean.value);
}

/* The value of the related figure that has the role. NaN if there is none, which makes the metric
 * NaN too. */
static double partner_value(const struct deriver *d, const struct ep_figure *figure, enum role role)
{
	const struct ep_figure *partner = ep_map_get_pointer(&d->counted, key_of(d, figure, role));
	return partner ? raw_value(d, partner) : NAN;
}

static double apply(const struct deriver *d, const struct ep_figure *figure,
		    const struct role_rule *rule)
{
	double own = raw_value(d, figure), partner = partner_value(d, figure, rule->partner);
	if (rule->formula == INVERSE)
		return partner / own;
	if (rule->formula == ABORTED) {
		double lost = partner_value(d, figure, TRANSACTION_CYCLES) - own;
		own = lost < 0 ? 0 : lost;
	}
	return (rule->formula == RATIO ? 1 : 100) * own / partner;
}

static struct ep_metric rate_of(const struct deriver *d, const struct ep_figure *figure)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	double rate = 1e9 * raw_value(d, figure) / partner_value(d, figure, CLOCK);
	size_t unit = 0;
	for (; rate >= 1000 && unit + 1 < EP_ARRAY_LEN(units); unit++)
		rate /= 1000;
	return (struct ep_metric){ units[unit], rate, 3 };
}

static struct ep_metric metric_of(const struct deriver *d, const struct ep_figure *figure,
				  double elapsed_ns)
{
	enum role role = d->traits.items[figure->event].role;
	const struct role_rule *rule = &rules[role];
	const struct ep_evsel *evsel = d->totals->merge.events.items[figure->event].evsel;
	if (role == CLOCK)
		return (struct ep_metric){ "CPUs utilized", raw_value(d, figure) / elapsed_ns, 3 };
	if (rule->unit)
		return (struct ep_metric){ rule->unit, apply(d, figure, rule), rule->decimals,
					   rule->formula == PERCENT || rule->formula == ABORTED };
	/* Joules or nanoseconds per second of CPU time would only mislead. */
	bool is_plain_count = !(evsel->unit && *evsel->unit) &&
			      !(evsel->flags & (EP_EVSEL_TOOL | EP_EVSEL_SNAPSHOT));
	return is_plain_count ? rate_of(d, figure) : (struct ep_metric){ 0 };
}

struct ep_metric *ep_metrics_derive(const struct ep_counts_totals *totals,
				    const struct ep_figures *figures)
{
	struct deriver d = { totals };
	EP_CLEANUP(ep_pool_free) struct ep_pool contexts = { 0 };
	ep_vec_reserve(&d.traits, totals->merge.events.count);
	ep_vec_for(event, &totals->merge.events)
		ep_vec_push(&d.traits, traits_of(event, &contexts));
	ep_vec_for(figure, &figures->all) {
		uint64_t key = key_of(&d, figure, d.traits.items[figure->event].role);
		if (figure->mean.count && !ep_map_get(&d.counted, key))
			ep_map_set_pointer(&d.counted, key, figure);
	}

	struct ep_metric *metrics = ep_alloc_zeroed(figures->all.count + 1, sizeof(*metrics));
	for (size_t i = 0; i < figures->all.count; i++) {
		const struct ep_figure *figure = &figures->all.items[i];
		struct ep_metric metric = metric_of(&d, figure, (double)figures->elapsed.value);
		if (figure->mean.count && isfinite(metric.value))
			metrics[i] = metric;
	}
	ep_vec_free(&d.traits);
	ep_map_free(&d.counted);
	return metrics;
}
