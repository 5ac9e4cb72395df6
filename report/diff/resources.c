#include "report/diff/resources.h"

#include "lib/stat/mean.h"
#include "report/diff/function_costs.h"

static uint64_t wall_time(const struct ep_run *run)
{
	return run->wall_ns;
}

static uint64_t cpu_time(const struct ep_run *run)
{
	return ep_add_saturating(run->user_ns, run->system_ns);
}

static uint64_t peak_memory(const struct ep_run *run)
{
	return run->peak_memory_bytes;
}

static const struct resource {
	const char *name;
	uint64_t (*of)(const struct ep_run *run); /* 0 if it is unknown. */
	enum ep_unit unit;
} resources[] = {
	{ "wall time", wall_time, EP_UNIT_NANOSECONDS },
	{ "CPU time", cpu_time, EP_UNIT_NANOSECONDS },
	{ "peak memory", peak_memory, EP_UNIT_BYTES },
};

static struct ep_run_cost measure(const struct ep_profile *profile, const struct resource *resource)
{
	struct ep_mean mean = { 0 };
	ep_vec_for(file, &profile->files) {
		const struct ep_recording *recording = file->recording;
		for (size_t run = 0; run < recording->runs.count; run++)
			if (ep_diff_uses_run(recording, run) &&
			    resource->of(&recording->runs.items[run]))
				ep_mean_add(&mean, resource->of(&recording->runs.items[run]));
	}
	double variance =
		mean.count > 1 ? (double)(mean.squares / (long double)(mean.count - 1)) : 0;
	return (struct ep_run_cost){ mean.count, (double)mean.value, variance, 1 };
}

void ep_diff_measure_resources(struct ep_comparison *comparison)
{
	for (const struct resource *each = resources; each < resources + EP_ARRAY_LEN(resources);
	     each++) {
		struct ep_diff_event event = { each->name, { each->unit }, .is_resource = true };
		for (int side = 0; side < EP_SIDES; side++)
			event.total.cost[side] = measure(comparison->profiles[side], each);
		if (event.total.cost[EP_BASE].runs && event.total.cost[EP_NEW].runs)
			ep_vec_push(&comparison->resources, event);
		else if (ep_cost_is_time(&event.measure))
			ep_diff_leave_out(comparison, "the %s of the runs is not known",
					  each->name);
		else
			ep_note(&comparison->warnings, "the %s of the runs is not known",
				each->name);
	}
}
