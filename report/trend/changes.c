/* All of this works on logarithms, in which noise is about the same at every level of cost. */
#include "report/trend/changes.h"

#include <math.h>

#define MAD_TO_SIGMA 1.4826
#define OUTLIER_SIGMAS 4
/* Candidates are cheap: each must then pass a stricter test. */
#define CANDIDATE_SIGMAS 3
#define FEWEST_FOR_NOISE 5
#define FEWEST_FOR_SLOPE 10
#define MOST_CORRELATION 0.9

/* Sums over the points before one, from which any stretch is fitted at once. */
struct sums {
	double x, ix, xx, cost, sampling, unseen;
};

/* For a variance that was estimated from the points, and for one that is known. */
struct quantiles {
	double student, normal;
};

/* Of the logarithm of a ratio. */
struct uncertainty {
	double seen;	 /* The variance that the points show. */
	double at_least; /* The same, but no less than sampling causes. */
};

struct search {
	const struct ep_change_search *asked;
	size_t count;
	double *x;
	struct sums *sums;
	ep_u32_vec cuts; /* Where each stretch starts, and then the count. */
	double sigma;	 /* A rough figure, which changes do not disturb. */
	double within, within_degrees;
	double variance, degrees, inflation; /* Of the points about their stretches. */
	struct quantiles quantiles;
};

/* A stretch is level, or else a straight line. */
struct fit {
	double size, mean, cost, sampling, unseen;
	double slope, spread; /* Of the best line; spread is the sum of its squared positions. */
	double level_error, line_error; /* Sums of squares. */
};

static double square(double x)
{
	return x * x;
}

static int compare_doubles(const void *left, const void *right)
{
	return EP_COMPARE(*(const double *)left, *(const double *)right);
}

static void sum_up(struct search *s)
{
	for (size_t i = 0; i < s->count; i++) {
		const struct sums *before = &s->sums[i];
		double x = s->x[i], cost = fmax(exp(x) - s->asked->step, 0);
		s->sums[i + 1] =
			(struct sums){ before->x + x,
				       before->ix + (double)i * x,
				       before->xx + x * x,
				       before->cost + (cost < 1e-6 * s->asked->step ? 0 : cost),
				       before->sampling + s->asked->points[i].sampling,
				       before->unseen + s->asked->points[i].unseen };
	}
}

static struct fit fit(const struct search *s, size_t from, size_t to)
{
	const struct sums *a = &s->sums[from], *b = &s->sums[to];
	double n = (double)(to - from), mean = (b->x - a->x) / n;
	struct fit f = { n,
			 mean,
			 (b->cost - a->cost) / n,
			 (b->sampling - a->sampling) / n,
			 (b->unseen - a->unseen) / n,
			 .spread = n * (n * n - 1) / 12 };
	f.slope = n > 1 ? (b->ix - a->ix - n * mean * (double)(from + to - 1) / 2) / f.spread : 0;
	f.level_error = fmax(b->xx - a->xx - n * mean * mean, 0);
	f.line_error = fmax(f.level_error - square(f.slope) * f.spread, 0);
	return f;
}

static void estimate_noise(struct search *s)
{
	const struct ep_observation *points = s->asked->points;
	EP_VEC(double) steps = { 0 };
	for (size_t i = 0; i < s->count; i++) {
		if (points[i].cost > 0) {
			s->within += points[i].within * (points[i].runs - 1);
			s->within_degrees += points[i].runs - 1;
		}
		if (i && points[i].cost > 0 && points[i - 1].cost > 0)
			ep_vec_push(&steps, fabs(s->x[i] - s->x[i - 1]));
	}
	s->within /= fmax(s->within_degrees, 1);
	ep_vec_sort(&steps, compare_doubles);
	double between = steps.count + 1 >= FEWEST_FOR_NOISE
				 ? MAD_TO_SIGMA * steps.items[(steps.count - 1) / 2] / M_SQRT2
				 : 0;
	s->sigma = fmax(fmax(between, sqrt(s->within)), 1e-4);
	ep_vec_free(&steps);
}

/* One point that stands apart from both its neighbours, which agree, takes their value. */
static void replace_outliers(struct search *s)
{
	struct ep_observation *points = s->asked->points;
	for (size_t i = 0; s->count >= FEWEST_FOR_NOISE && i + 1 < s->count; i++) {
		double before = s->x[i ? i - 1 : 2], after = s->x[i + 1], own = s->x[i];
		double reach = OUTLIER_SIGMAS * fmax(s->sigma, sqrt(points[i].sampling));
		bool has_own_cause = points[i].follows_other_setup ||
				     points[i + 1].follows_other_setup ||
				     (!i && points[i].runs > 1);
		points[i].is_outlier = !has_own_cause && (own > fmax(before, after) + reach ||
							  own < fmin(before, after) - reach);
		if (points[i].is_outlier)
			s->x[i] = fabs(own - before) < fabs(own - after) ? before : after;
	}
}

/* The cut that parts a stretch best, and in *score by how many standard errors of one point. */
static size_t best_cut(const struct sums *sums, size_t from, size_t to, double *score)
{
	size_t best = 0;
	for (size_t at = from + 1; at < to; at++) {
		double left = (double)(at - from), right = (double)(to - at);
		double gap = (sums[to].x - sums[at].x) / right - (sums[at].x - sums[from].x) / left;
		double own = fabs(gap) * sqrt(left * right / (left + right));
		if (own > *score) {
			*score = own;
			best = at;
		}
	}
	return best;
}

/* Windows of every scale are tried, as a change that is soon reverted hardly moves a long mean. */
static size_t find_candidate(const struct search *s, size_t from, size_t to)
{
	double score = CANDIDATE_SIGMAS * fmax(s->sigma, sqrt(fit(s, from, to).sampling) / 2);
	size_t best = 0;
	for (size_t size = to - from; size >= 2; size = size > 2 ? (size + 1) / 2 : 0)
		for (size_t start = from; start + 1 < to; start += (size + 1) / 2)
			best = best_cut(s->sums, start, EP_MIN(start + size, to), &score) ?: best;
	return best;
}

static void insert_cut(struct search *s, size_t place, size_t at)
{
	ep_vec_push(&s->cuts, 0);
	uint32_t *cut = &s->cuts.items[place];
	memmove(cut + 1, cut, (s->cuts.count - 1 - place) * sizeof(*cut));
	*cut = (uint32_t)at;
}

static void remove_cut(struct search *s, size_t place)
{
	uint32_t *cut = &s->cuts.items[place];
	memmove(cut, cut + 1, (--s->cuts.count - place) * sizeof(*cut));
}

static void find_candidates(struct search *s)
{
	for (size_t i = 0; i <= s->count; i++)
		if (!i || i == s->count || s->asked->points[i].follows_other_setup)
			ep_vec_push(&s->cuts, (uint32_t)i);
	for (size_t i = 1; i < s->cuts.count;) {
		size_t at = find_candidate(s, s->cuts.items[i - 1], s->cuts.items[i]);
		if (at)
			insert_cut(s, i, at);
		else
			i++;
	}
}

static bool slopes(const struct search *s, const struct fit *f)
{
	return f->size >= FEWEST_FOR_SLOPE &&
	       f->level_error - f->line_error >
		       square(CANDIDATE_SIGMAS) * fmax(square(s->sigma), f->line_error / f->size);
}

/* Neighbouring points share the machine's state, so a mean of them is less sure than it looks. */
static void measure_residuals(struct search *s)
{
	double squares = 0, products = 0, degrees = 0;
	for (size_t k = 1; k < s->cuts.count; k++) {
		size_t from = s->cuts.items[k - 1], to = s->cuts.items[k];
		struct fit f = fit(s, from, to);
		double slope = slopes(s, &f) ? f.slope : 0, last = 0;
		for (size_t i = from; f.cost > 0 && i < to; i++) {
			double residual = s->x[i] - f.mean -
					  slope * ((double)i - (double)(from + to - 1) / 2);
			squares += square(residual);
			products += residual * last;
			last = residual;
		}
		degrees += f.cost > 0 ? f.size - 1 - (slope != 0) : 0;
	}
	double between = squares / fmax(degrees, 1);
	double correlation = squares > 0 ? fmin(fmax(products / squares, 0), MOST_CORRELATION) : 0;
	s->inflation = (1 + correlation) / (1 - correlation);
	s->variance = fmax(between, s->within);
	s->degrees = degrees + s->within_degrees;
	if (between > s->within && degrees >= FEWEST_FOR_NOISE - 2)
		s->degrees = degrees;
}

static struct quantiles quantiles_for(const struct search *s, double alpha)
{
	return (struct quantiles){
		ep_student_quantile(alpha, s->degrees >= 2 ? fmin(s->degrees, 200) : INFINITY),
		ep_student_quantile(alpha, INFINITY),
	};
}

/* A stretch's cost at its start (-1) or end (1). Adds to the uncertainty. */
static double edge_of(const struct search *s, const struct fit *f, int edge,
		      struct uncertainty *uncertainty)
{
	bool is_line = slopes(s, f);
	double share = (is_line ? 4 : 1) / f->size;
	double seen = f->cost > 0 ? s->variance * fmin(share * s->inflation, 1) : 0;
	uncertainty->seen += seen;
	double sampling = fmax(f->sampling, s->degrees >= FEWEST_FOR_NOISE - 2 ? 0 : f->unseen);
	uncertainty->at_least += fmax(seen, sampling * share);
	return is_line ? fmax(exp(f->mean + edge * f->slope * (f->size - 1) / 2) - s->asked->step,
			      0)
		       : f->cost;
}

static void set_interval(const struct search *s, struct ep_change *change,
			 struct uncertainty uncertainty, struct quantiles quantiles)
{
	const struct ep_change_search *asked = s->asked;
	double error = fmax(quantiles.student * sqrt(uncertainty.seen),
			    quantiles.normal * sqrt(uncertainty.at_least));
	double reach = exp(fmin(error, 50)) * (1 + (s->degrees >= 2 ? 0 : asked->lone_noise));
	double ratio = (change->after + asked->step) / (change->before + asked->step);
	struct ep_range widening = asked->widening ? asked->widening(asked->context, change)
						   : (struct ep_range){ 1, 1 };
	double least = 1 + asked->least_change;
	double beyond = ratio / fmax(fmin(ratio, least), 1 / least);
	change->interval = (struct ep_range){ fmin(ratio / reach * widening.low, beyond) - 1,
					      fmax(ratio * reach * widening.high, beyond) - 1 };
	if (change->before >
	    0) { /* The step that keeps logarithms finite must not hide the change. */
		double seen = change->after / change->before - 1;
		change->interval = (struct ep_range){ fmin(change->interval.low, seen),
						      fmax(change->interval.high, seen) };
	} else if (change->after > 0) {
		change->interval.high = INFINITY;
		if (s->degrees < 2 && asked->stray > 0)
			change->interval.low = fmin(change->interval.low,
						    change->after / asked->stray / reach - 1);
	}
}

static struct ep_change compare(const struct search *s, size_t first, size_t at, size_t end,
				struct quantiles quantiles)
{
	struct fit before = fit(s, first, at), after = fit(s, at, end);
	struct ep_change change = { s->asked->points[at].follows_other_setup ? EP_CHANGE_OF_SETUP
									     : EP_CHANGE_STEP,
				    first, at, end };
	struct uncertainty uncertainty = { 0 };
	change.before = edge_of(s, &before, 1, &uncertainty);
	change.after = edge_of(s, &after, -1, &uncertainty);
	set_interval(s, &change, uncertainty, quantiles);
	return change;
}

static struct ep_change change_at(const struct search *s, size_t place)
{
	const uint32_t *cut = &s->cuts.items[place];
	return compare(s, cut[-1], cut[0], cut[1], s->quantiles);
}

/* Whether one line through both stretches fits as well as the step between them. */
static bool is_gradual(const struct search *s, const struct ep_change *change)
{
	struct fit both = fit(s, change->first, change->end);
	struct fit before = fit(s, change->first, change->at),
		   after = fit(s, change->at, change->end);
	double apart = (slopes(s, &before) ? before.line_error : before.level_error) +
		       (slopes(s, &after) ? after.line_error : after.level_error);
	return both.size >= FEWEST_FOR_SLOPE &&
	       both.line_error < apart + 2 * fmax(s->variance, square(s->sigma));
}

/* Positive for a change that stands, and the lower the weaker it is. */
static double strength(const struct search *s, size_t place)
{
	struct ep_change change = change_at(s, place);
	if (change.kind == EP_CHANGE_OF_SETUP)
		return INFINITY;
	double margin = fmax(log1p(change.interval.low), -log1p(change.interval.high));
	bool leaves_lone_point = s->count >= FEWEST_FOR_NOISE && change.at - change.first == 1 &&
				 !s->asked->points[change.first].follows_other_setup &&
				 (change.first || s->asked->points[0].runs == 1);
	return is_gradual(s, &change) || leaves_lone_point ? fmin(margin, 0) : margin;
}

/* Each pass drops the cuts that do not stand and are weaker than their neighbours. */
static void prune(struct search *s)
{
	for (size_t before = 0; before != s->cuts.count;) {
		before = s->cuts.count;
		measure_residuals(s);
		s->quantiles = quantiles_for(s, s->asked->alpha / (double)s->count);
		EP_AUTO_FREE double *strengths = ep_alloc_zeroed(before, sizeof(*strengths));
		for (size_t i = 0; i < before; i++)
			strengths[i] = i && i + 1 < before ? strength(s, i) : INFINITY;
		for (size_t i = before - 1; --i;)
			if (strengths[i] <= 0 && strengths[i] < strengths[i - 1] &&
			    strengths[i] <= strengths[i + 1])
				remove_cut(s, i);
	}
}

/* A candidate was placed within its window, and is now placed between its neighbours. */
static void refine_places(struct search *s)
{
	for (uint32_t *cut = s->cuts.items + 1; cut < ep_vec_last(&s->cuts); cut++) {
		struct fit before = fit(s, cut[-1], cut[0]), after = fit(s, cut[0], cut[1]);
		if (!s->asked->points[*cut].follows_other_setup && !slopes(s, &before) &&
		    !slopes(s, &after))
			*cut = (uint32_t)(best_cut(s->sums, cut[-1], cut[1], &(double){ 0 })
						  ?: *cut);
	}
}

/* Sets its points' levels, and adds it as a change if it is a line. */
static void add_stretch(const struct search *s, size_t from, size_t to, ep_changes *changes)
{
	struct fit f = fit(s, from, to);
	for (size_t i = from; i < to; i++)
		s->asked->points[i].level = f.cost;
	if (!slopes(s, &f))
		return;
	struct ep_change change = { EP_CHANGE_GRADUAL, from, (from + to) / 2, to };
	struct uncertainty ends = { 0 };
	change.before = edge_of(s, &f, -1, &ends);
	change.after = edge_of(s, &f, 1, &ends);
	/* The two ends err in opposite ways. */
	set_interval(s, &change, (struct uncertainty){ 1.5 * ends.seen, 1.5 * ends.at_least },
		     s->quantiles);
	if (!ep_change_is_clear(&change))
		return;
	ep_vec_push(changes, change);
	for (size_t i = from; i < to; i++)
		s->asked->points[i].level =
			exp(f.mean + f.slope * ((double)i - (double)(from + to - 1) / 2));
}

/* The last point is tested on its own. Its place is given, so the test needs no correction for a
 * search. */
static struct ep_change judge_newest(struct search *s)
{
	size_t last = s->count - 1;
	if (s->cuts.items[s->cuts.count - 2] != last)
		insert_cut(s, s->cuts.count - 1, last);
	measure_residuals(s);
	return compare(s, s->cuts.items[s->cuts.count - 3], last, s->count,
		       quantiles_for(s, s->asked->alpha));
}

void ep_find_changes(const struct ep_change_search *search, ep_changes *changes,
		     struct ep_change *newest)
{
	if (search->count < 2)
		return;
	EP_AUTO_FREE double *x = ep_alloc_zeroed(search->count, sizeof(*x));
	EP_AUTO_FREE struct sums *sums = ep_alloc_zeroed(search->count + 1, sizeof(*sums));
	struct search s = { search, search->count, x, sums };
	for (size_t i = 0; i < s.count; i++)
		x[i] = log(search->points[i].cost + search->step);
	estimate_noise(&s);
	replace_outliers(&s);
	sum_up(&s);
	find_candidates(&s);
	refine_places(&s);
	prune(&s);
	refine_places(&s);
	prune(&s);
	for (size_t i = 1; i < s.cuts.count; i++) {
		add_stretch(&s, s.cuts.items[i - 1], s.cuts.items[i], changes);
		struct ep_change change =
			i + 1 < s.cuts.count ? change_at(&s, i) : (struct ep_change){ 0 };
		if (ep_change_is_clear(&change))
			ep_vec_push(changes, change);
	}
	*newest = judge_newest(&s);
	ep_vec_free(&s.cuts);
}
