#include "lib/stat/scale.h"

void ep_baseline_free(struct ep_baseline *baseline)
{
	ep_pool_free(&baseline->counters);
	ep_vec_free(&baseline->values);
	baseline->elapsed_ns = 0;
}

static uint64_t advance(uint64_t *before, uint64_t now)
{
	uint64_t gain = now > *before ? now - *before : 0;
	*before += gain;
	return gain;
}

static struct ep_scaled_count gain_of(struct ep_baseline *baseline, const struct ep_count *count,
				      const struct ep_evsel *evsel)
{
	/* perf stores a tool event once for each thread, which then gains nothing more. */
	int32_t key[] = { (int32_t)count->evsel, count->cpu,
			  evsel->flags & EP_EVSEL_TOOL ? -1 : count->tid };
	struct ep_read_value *before =
		ep_vec_at(&baseline->values, ep_pool_add(&baseline->counters, key, sizeof(key)));
	bool is_level = evsel->flags & EP_EVSEL_SNAPSHOT;
	return (struct ep_scaled_count){
		count, is_level ? count->value : advance(&before->value, count->value),
		advance(&before->enabled, count->enabled), advance(&before->running, count->running)
	};
}

/* Every CPU of a package reads the same counter. */
static bool repeats_package(const struct ep_scaling *scaling,
			    const struct ep_scaled_count *estimate, struct ep_pool *seen)
{
	const struct ep_cpu *cpu = ep_scopes_cpu(scaling->scopes, estimate->count->cpu);
	if (!cpu || cpu->socket < 0)
		return false;
	if (!estimate->running)
		return true;
	int32_t key[] = { (int32_t)estimate->count->evsel, cpu->socket, cpu->die };
	size_t known = ep_pool_count(seen);
	return ep_pool_add(seen, key, sizeof(key)) < known;
}

/* A task's counter that is tied to one CPU, or to one kind of core, stays enabled while the task
 * runs elsewhere. Only all such counters together tell how long the task went uncounted. */
struct task_time {
	long double enabled, running;
	size_t counters;
};

struct task_times {
	struct ep_map numbers;
	EP_VEC(struct task_time) all;
};

static struct task_time *time_of_task(const struct ep_scaling *scaling, struct task_times *times,
				      const struct ep_count *count)
{
	const struct ep_merge_part *part = &scaling->merge->parts.items[count->evsel];
	if (count->tid < 0 || (count->cpu < 0 && !part->on_one_kind_of_core))
		return NULL;
	uint64_t *number =
		ep_map_at(&times->numbers, ep_map_key(part->family, (uint32_t)count->tid));
	*number = *number ?: times->all.count + 1;
	return ep_vec_at(&times->all, *number - 1);
}

static void scale(const struct ep_scaling *scaling, struct ep_scaled_count *estimate,
		  const struct task_time *task)
{
	const struct ep_count *count = estimate->count;
	if (task) {
		size_t everywhere = count->cpu < 0 ? EP_MAX(scaling->merge->kinds_of_core, 2)
						   : scaling->scopes->header->cpus.count;
		if (task->counters != everywhere || task->running <= 0)
			return;
		estimate->enabled = task->enabled * (estimate->running / task->running);
	}
	bool is_level = scaling->evlist->evsels.items[count->evsel]->flags & EP_EVSEL_SNAPSHOT;
	if (!scaling->no_scale && !is_level && estimate->running &&
	    estimate->running < estimate->enabled)
		estimate->value = estimate->value * estimate->enabled / estimate->running;
}

void ep_scale_counts(const struct ep_scaling *scaling, const struct ep_counts *counts,
		     struct ep_baseline *baseline, ep_scaled_count_vec *estimates)
{
	EP_CLEANUP(ep_pool_free) struct ep_pool packages = { 0 };
	struct task_times times = { 0 };
	ep_vec_for(count, &counts->values) {
		if (count->evsel >= scaling->evlist->evsels.count)
			continue;
		const struct ep_evsel *evsel = scaling->evlist->evsels.items[count->evsel];
		struct ep_scaled_count estimate = gain_of(baseline, count, evsel);
		if (evsel->flags & EP_EVSEL_PER_PACKAGE &&
		    repeats_package(scaling, &estimate, &packages))
			continue;
		ep_vec_push(estimates, estimate);
		struct task_time *task = time_of_task(scaling, &times, count);
		if (task)
			*task = (struct task_time){ EP_MAX(task->enabled, estimate.enabled),
						    task->running + estimate.running,
						    task->counters + 1 };
	}
	ep_vec_for(estimate, estimates)
		scale(scaling, estimate, time_of_task(scaling, &times, estimate->count));
	baseline->elapsed_ns = counts->elapsed_ns;
	ep_map_free(&times.numbers);
	ep_vec_free(&times.all);
}
