#include "report/diff/statistics.h"

#include <math.h>
#include <string.h>

/* More would narrow an interval by less than 2%, and the series below would be slow. */
#define MOST_DEGREES 200
/* Sequential intervals are tightest for changes of about twice the noise of a run. */
#define EFFECT_PRECISION 0.2
/* The mixture can conclude nothing from a few runs, however far apart the sides are. So ordinary
 * intervals at 2 to 9 runs a side get a part each of the chance of error. */
#define EARLY_LOOKS 8
#define EARLY_LOOK_PART 0.05
#define UNREACHABLE_T 1e30

static double square(double x)
{
	return x * x;
}

/* The regularised incomplete beta function, by its hypergeometric series (DLMF 8.17.8), taken from
 * the end at which the terms shrink at once. */
static double incomplete_beta(double x, double a, double b)
{
	bool mirrored = x > (a + 1) / (a + b + 2);
	double u = mirrored ? 1 - x : x, p = mirrored ? b : a, q = mirrored ? a : b;
	double sum = 0, term = 1;
	for (int n = 0; term > 1e-15 * sum; n++) {
		sum += term;
		term *= u * (p + q + n) / (p + 1 + n);
	}
	int sign;
	double log_beta = lgamma_r(p, &sign) + lgamma_r(q, &sign) - lgamma_r(p + q, &sign);
	double value = sum / p * exp(p * log(u) + q * log1p(-u) - log_beta);
	return mirrored ? 1 - value : value;
}

double ep_student_quantile(double alpha, double degrees)
{
	double low = 1e-6, high = 1e18;
	while (high > low * (1 + 1e-9)) {
		double t = sqrt(low * high);
		double beyond = isinf(degrees) ? erfc(t / M_SQRT2)
					       : incomplete_beta(degrees / (degrees + t * t),
								 degrees / 2, 0.5);
		*(beyond > alpha ? &low : &high) = t;
	}
	return high;
}

/* The t at which a mixture of likelihood ratios, over effects of a normal distribution, reaches
 * 1 / alpha. That mixture is a martingale, so it ever gets there only with a chance of alpha.
 * `size` is the number of runs that a single sample would need to be as precise. */
static double mixture_quantile(double alpha, double degrees, double size)
{
	double shrink = EFFECT_PRECISION / (size + EFFECT_PRECISION);
	double evidence = -log(alpha) - log(shrink) / 2;
	if (isinf(degrees))
		return sqrt(2 * evidence / (1 - shrink));
	double k = exp(2 * evidence / (degrees + 1));
	return k * shrink < 1 ? sqrt(degrees * (k - 1) / (1 - k * shrink)) : UNREACHABLE_T;
}

/* Degrees are rounded down, which errs on the wide side, so that rows can share the work. */
static double one_look_quantile(struct ep_level *level, double degrees)
{
	double alpha = level->alpha * (level->sequential ? EARLY_LOOK_PART : 1);
	uint64_t tenths = isinf(degrees) ? 0
			  : degrees < 10 ? (uint64_t)(10 * degrees)
					 : 10 * (uint64_t)fmin(degrees, MOST_DEGREES);
	uint64_t *known = ep_map_at(&level->quantiles, tenths);
	double t;
	if (!*known) {
		t = ep_student_quantile(alpha, tenths ? (double)tenths / 10 : INFINITY);
		memcpy(known, &t, sizeof(t));
	}
	memcpy(&t, known, sizeof(t));
	return t;
}

static double quantile(struct ep_level *level, double degrees, size_t base_runs, size_t new_runs)
{
	degrees = fmax(degrees, 1) + 1e-9;
	if (!level->sequential)
		return one_look_quantile(level, degrees);
	double t = mixture_quantile(level->alpha * (1 - EARLY_LOOKS * EARLY_LOOK_PART), degrees,
				    1 / (1 / (double)base_runs + 1 / (double)new_runs));
	bool is_early = base_runs == new_runs && base_runs > 1 && base_runs <= 1 + EARLY_LOOKS;
	return is_early ? fmin(t, one_look_quantile(level, degrees)) : t;
}

/* Fieller's interval: the ratios r for which y - r * x is within t standard errors of zero.
 * x_error and y_error are the variances of the two means. */
static struct ep_range fieller(double x, double x_error, double y, double y_error, double t)
{
	double a = square(x) - square(t) * x_error, c = square(y) - square(t) * y_error;
	/* (xy)^2 - ac, multiplied out so that nothing large cancels. */
	double discriminant = square(t) * (a * y_error + square(y) * x_error);
	double far = x * y + sqrt(fmax(discriminant, 0));
	return (struct ep_range){ c > 0 ? c / far : 0, a > 0 ? far / a : INFINITY };
}

/* A lone run is taken to vary, for its size, as the other side's runs do. */
static double error_of_mean(struct ep_run_cost side, struct ep_run_cost other)
{
	if (side.runs > 1)
		return side.variance / (double)side.runs;
	return other.mean > 0 ? other.variance * square(side.mean / other.mean) : 0;
}

static struct ep_range between_runs(struct ep_run_cost base, struct ep_run_cost new,
				    struct ep_level *level)
{
	double base_error = error_of_mean(base, new), new_error = error_of_mean(new, base);
	double degrees = (double)(base.runs + new.runs - 2);
	double ratio = base.mean > 0 && new.mean > 0 ? new.mean / base.mean : 1;
	double scaled_error = square(ratio) * base_error;
	if (base.runs > 1 && new.runs > 1 && scaled_error + new_error > 0) /* Welch-Satterthwaite */
		degrees = square(scaled_error + new_error) /
			  (square(scaled_error) / (double)(base.runs - 1) +
			   square(new_error) / (double)(new.runs - 1));
	return fieller(base.mean, base_error, new.mean, new_error,
		       quantile(level, degrees, base.runs, new.runs));
}

struct ep_range ep_ratio_interval(struct ep_run_cost base, struct ep_run_cost new,
				  struct ep_level *level)
{
	struct ep_range sampled = fieller(base.mean, base.sampling_variance / (double)base.runs,
					  new.mean, new.sampling_variance / (double)new.runs,
					  quantile(level, INFINITY, base.runs, new.runs));
	if (base.runs == 1 && new.runs == 1)
		return sampled;
	/* A few runs can agree by luck, so sampling error is the least that is believed. */
	struct ep_range seen = between_runs(base, new, level);
	return (struct ep_range){ fmin(seen.low, sampled.low), fmax(seen.high, sampled.high) };
}

void ep_level_free(struct ep_level *level)
{
	ep_map_free(&level->quantiles);
}

static int compare_movements(const void *left, const void *right)
{
	const struct ep_movement *a = left, *b = right;
	return EP_COMPARE(a->ratio, b->ratio);
}

double ep_median_ratio(ep_movements *movements)
{
	double whole = 0, passed = 0, median = 1;
	ep_vec_for(movement, movements)
		whole += movement->weight;
	ep_vec_sort(movements, compare_movements);
	for (size_t i = 0; i < movements->count && passed < whole / 2; i++) {
		passed += movements->items[i].weight;
		median = movements->items[i].ratio;
	}
	return median;
}
