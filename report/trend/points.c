/* Which runs belong together, and in what order. */
#include <strings.h>

#include "lib/profile/labels.h"
#include "report/trend/points.h"

static bool tells_runs_apart(const struct ep_history *history, const char *label)
{
	bool varies = false;
	ep_vec_for(run, &history->runs) {
		if (!ep_labels_have(&run->labels, label, false))
			return false;
		varies |= !ep_labels_have(&run->labels, label, true);
	}
	return varies;
}

static int choose_key(struct ep_trend *trend, const struct ep_history *history,
		      struct ep_error *err)
{
	const char *typed = trend->options.by;
	if (typed) {
		trend->by = ep_strdup(strncasecmp(typed, EP_LABEL_PREFIX, strlen(EP_LABEL_PREFIX))
					      ? typed
					      : typed + strlen(EP_LABEL_PREFIX));
		return 0;
	}
	ep_vec_for(label, &history->runs.items[0].labels) {
		if (!tells_runs_apart(history, *label))
			continue;
		if (trend->by)
			return ep_fail(err, EP_ERR_USAGE, 0, "choose one with --by",
				       "the runs differ in the labels '%s' and '%.*s'", trend->by,
				       (int)ep_label_key_length(*label), *label);
		trend->by = ep_strndup(*label, ep_label_key_length(*label));
	}
	return 0;
}

static char *label_of(const struct ep_trend *trend, const struct ep_history_run *run,
		      struct ep_error *err)
{
	if (!trend->by)
		return run->number_in_file ? ep_format("%s#%zu", run->path, run->number_in_file)
					   : ep_strdup(run->path);
	const char *value = ep_labels_find(&run->labels, trend->by);
	if (!value)
		ep_error_set(err, EP_ERR_NOT_FOUND, 0,
			     "add it with 'evprof convert --label', or leave the file out",
			     "a run of %s has no label '%s'", run->path, trend->by);
	return value ? ep_strdup(value) : NULL;
}

/* Runs that do not say when they started stay in the order given. */
static int compare_starts(const void *left, const void *right)
{
	const struct ep_history_run *a = *(const struct ep_history_run *const *)left,
				    *b = *(const struct ep_history_run *const *)right;
	return a->started_ns != b->started_ns ? EP_COMPARE(a->started_ns, b->started_ns)
					      : EP_COMPARE(a, b);
}

/* Where most points have a new name, as on hosted runners, they show how far such hosts differ. */
static bool shows_spread(const struct ep_trend *trend)
{
	const struct ep_point *points = trend->points.items;
	size_t renamed = 0;
	for (size_t i = 1; i < trend->points.count; i++)
		renamed += points[i].first->conditions.setup[EP_SETUP_HOST] !=
			   points[i - 1].first->conditions.setup[EP_SETUP_HOST];
	return renamed + 1 >= EP_HOSTS_FOR_SPREAD && 2 * renamed >= trend->points.count;
}

static void mark_changes_of_setup(struct ep_trend *trend)
{
	trend->knows_spread = trend->options.drift >= 0 || shows_spread(trend);
	const struct ep_point *before = trend->points.items;
	ep_vec_for(point, &trend->points) {
		enum ep_setup_part part =
			ep_conditions_differ(&before->conditions, &point->conditions,
					     ep_setup_that_matters(true, trend->knows_spread));
		point->follows_other_sampler = part == EP_SETUP_SAMPLER;
		point->follows_other_host = part == EP_SETUP_CPU || part == EP_SETUP_HOST;
		before = point->conditions.used_runs ? point : before;
	}
}

/* A run that failed has not done the same work. If all have, those like the oldest are shown. */
static int usual_status(const struct ep_history_run **runs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!runs[i]->conditions.status)
			return 0;
	return runs[0]->conditions.status;
}

int ep_trend_group(struct ep_trend *trend, const struct ep_history *history, struct ep_error *err)
{
	if (choose_key(trend, history, err) < 0)
		return -1;
	size_t count = history->runs.count;
	EP_AUTO_FREE const struct ep_history_run **runs = ep_alloc_zeroed(count, sizeof(void *));
	for (size_t i = 0; i < count; i++)
		runs[i] = &history->runs.items[i];
	qsort(runs, count, sizeof(void *), compare_starts);
	int usual = usual_status(runs, count);

	EP_CLEANUP(ep_pool_free) struct ep_pool labels = { 0 };
	for (size_t i = 0; i < count; i++) {
		EP_AUTO_FREE char *label = label_of(trend, runs[i], err);
		if (!label)
			return -1;
		uint32_t point = ep_pool_add(&labels, label, strlen(label) + 1) - 1;
		if (point == trend->points.count)
			ep_vec_push(&trend->points, { ep_strdup(label), .first = runs[i] });
		struct ep_run_conditions run = runs[i]->conditions;
		if (trend->options.ignore_failure)
			ep_run_conditions_excuse(&run);
		bool is_used = trend->options.ignore_failure || run.status == usual;
		ep_conditions_add(&ep_vec_at(&trend->points, point)->conditions, &run, is_used);
		*ep_vec_at(&trend->point_of_run, (size_t)(runs[i] - history->runs.items)) =
			is_used ? point : EP_NO_POINT;
	}
	trend->names = &history->names;
	mark_changes_of_setup(trend);
	return 0;
}

void ep_trend_event_free(struct ep_trend_event *event)
{
	ep_vec_for(row, &event->rows) {
		free(row->costs);
		ep_vec_free(&row->changes);
	}
	ep_vec_free(&event->rows);
	ep_vec_free(&event->points);
}
