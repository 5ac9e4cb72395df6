#include "record/events/pmu.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <strings.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "record/process/procfs.h"

#define DEVICES "%s/sys/bus/event_source/devices"

static bool read_cpus(struct ep_pmu *pmu, const char *file)
{
	struct ep_error ignored;
	EP_AUTO_FREE char *list = ep_read_line("%s/%s", pmu->path, file);
	return list && ep_cpu_list_parse(&pmu->cpus, list, &ignored) == 0;
}

static void read_event_names(struct ep_pmu *pmu)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec files = { 0 };
	ep_list_directory(&files, "%s/events", pmu->path);
	ep_vec_for(file, &files)
		if (!ep_ends_with(*file, ".scale") && !ep_ends_with(*file, ".unit") &&
		    !ep_ends_with(*file, ".per-pkg") && !ep_ends_with(*file, ".snapshot"))
			ep_vec_push(&pmu->events, ep_strdup(*file));
}

static void read_pmu(ep_pmu_vec *pmus, const struct ep_system *system, const char *name)
{
	long type = ep_read_number(-1, DEVICES "/%s/type", system->root, name);
	if (type < 0)
		return;
	struct ep_pmu *pmu = ep_vec_push(pmus, { ep_strdup(name), .type = (uint32_t)type });
	pmu->path = ep_format(DEVICES "/%s", system->root, name);
	pmu->is_core = read_cpus(pmu, "cpus");
	pmu->is_uncore = !pmu->is_core && read_cpus(pmu, "cpumask");
	pmu->has_cpus = pmu->is_core || pmu->is_uncore;
	/* A kind of core that is all offline counts nothing. */
	pmu->is_core = pmu->is_core ? pmu->cpus.count > 0 : type == PERF_TYPE_RAW;
	ep_list_directory(&pmu->terms, "%s/format", pmu->path);
	read_event_names(pmu);
}

static int rank(const struct ep_pmu *pmu)
{
	return !pmu->is_core ? INT_MAX : pmu->cpus.count ? pmu->cpus.items[0] : 0;
}

static int compare_pmus(const void *left, const void *right)
{
	const struct ep_pmu *a = left, *b = right;
	return rank(a) != rank(b) ? EP_COMPARE(rank(a), rank(b)) : strverscmp(a->name, b->name);
}

void ep_pmus_read(ep_pmu_vec *pmus, const struct ep_system *system)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec names = { 0 };
	ep_list_directory(&names, DEVICES, system->root);
	ep_vec_for(name, &names)
		read_pmu(pmus, system, *name);
	ep_vec_sort(pmus, compare_pmus);
}

void ep_pmus_free(ep_pmu_vec *pmus)
{
	ep_vec_for(pmu, pmus) {
		free(pmu->name);
		free(pmu->path);
		ep_vec_free(&pmu->cpus);
		ep_string_vec_free(&pmu->terms);
		ep_string_vec_free(&pmu->events);
	}
	ep_vec_free(pmus);
}

size_t ep_pmus_count_cores(const ep_pmu_vec *pmus)
{
	size_t count = 0;
	ep_vec_for(pmu, pmus)
		count += pmu->is_core;
	return count;
}

static bool name_matches(const char *name, const char *pattern)
{
	if (fnmatch(pattern, name, FNM_CASEFOLD) == 0)
		return true;
	const char *number = strrchr(name, '_');
	return number && isdigit((unsigned char)number[1]) &&
	       strlen(pattern) == (size_t)(number - name) &&
	       strncasecmp(pattern, name, strlen(pattern)) == 0;
}

bool ep_pmu_matches(const struct ep_pmu *pmu, const char *pattern)
{
	static const char prefix[] = "uncore_";
	return name_matches(pmu->name, pattern) ||
	       (ep_starts_with(pmu->name, prefix) &&
		name_matches(pmu->name + strlen(prefix), pattern));
}

bool ep_pmu_name_is_tracer(const char *name)
{
	static const char *const tracers[] = { "intel_pt", "intel_bts", "cs_etm", "arm_spe",
					       "hisi_ptt" };
	for (size_t i = 0; i < EP_ARRAY_LEN(tracers); i++)
		if (strncasecmp(name, tracers[i], strlen(tracers[i])) == 0)
			return true;
	return false;
}

static const char *find_name(const ep_string_vec *names, const char *wanted)
{
	ep_vec_for(name, names)
		if (strcasecmp(*name, wanted) == 0)
			return *name;
	return NULL;
}

const char *ep_pmu_find_term(const struct ep_pmu *pmu, const char *name)
{
	return find_name(&pmu->terms, name);
}

const char *ep_pmu_find_event(const struct ep_pmu *pmu, const char *name)
{
	return find_name(&pmu->events, name);
}

bool ep_evsel_set_config(struct ep_evsel *evsel, const char *field, uint64_t mask, uint64_t bits)
{
	/* The last two are newer than some headers. */
	static const struct {
		const char *name;
		uint32_t offset;
	} fields[] = {
		{ "config", offsetof(struct perf_event_attr, config) },
		{ "config1", offsetof(struct perf_event_attr, config1) },
		{ "config2", offsetof(struct perf_event_attr, config2) },
		{ "config3", 128 },
		{ "config4", 136 },
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(fields); i++) {
		if (strcasecmp(field, fields[i].name) != 0)
			continue;
		uint8_t *place = evsel->attr_bytes + fields[i].offset;
		uint64_t word = (ep_load(place, 8) & ~mask) | bits;
		memcpy(place, &word, sizeof(word));
		evsel->attr.size = EP_MAX(evsel->attr.size, fields[i].offset + 8);
		return true;
	}
	return false;
}

/* Bits are listed as CPUs are: "0-7,32-35". Returns 0 for anything else. */
static uint64_t parse_bits(const char *text)
{
	struct ep_error ignored;
	ep_cpu_vec bits = { 0 };
	uint64_t mask = 0;
	if (ep_cpu_list_parse(&bits, text, &ignored) == 0 && bits.count && *ep_vec_last(&bits) < 64)
		ep_vec_for(bit, &bits)
			mask |= UINT64_C(1) << *bit;
	ep_vec_free(&bits);
	return mask;
}

/* Spreads the value's bits over those of the mask, lowest first. */
static uint64_t deposit(uint64_t value, uint64_t mask)
{
	uint64_t bits = 0;
	for (; mask; mask &= mask - 1, value >>= 1)
		if (value & 1)
			bits |= mask & -mask;
	return bits;
}

int ep_pmu_set_term(const struct ep_pmu *pmu, const char *term, uint64_t value,
		    struct ep_evsel *evsel, struct ep_error *err)
{
	EP_AUTO_FREE char *format = ep_read_line("%s/format/%s", pmu->path, term);
	char *bits = format;
	const char *field = strsep(&bits, ":");
	uint64_t mask = bits ? parse_bits(bits) : 0;
	if (!mask || !ep_evsel_set_config(evsel, field, mask, deposit(value, mask)))
		return ep_fail(err, EP_ERR_UNSUPPORTED, 0, "set the bits with config=N",
			       "cannot understand %s/format/%s", pmu->path, term);
	uint64_t most = UINT64_MAX >> (64 - __builtin_popcountll(mask));
	if (value > most)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "'%s' is at most %#" PRIx64 " on %s",
			       term, most, pmu->name);
	return 0;
}

char *ep_pmu_event_terms(const struct ep_pmu *pmu, const char *event)
{
	return ep_read_line("%s/events/%s", pmu->path, event);
}

void ep_pmu_describe_event(const struct ep_pmu *pmu, const char *event, struct ep_evsel *evsel)
{
	EP_AUTO_FREE char *text = ep_read_line("%s/events/%s.scale", pmu->path, event);
	double scale = text ? strtod(text, NULL) : 0;
	evsel->scale = isfinite(scale) && scale > 0 ? scale : 1;
	free(evsel->unit);
	evsel->unit = ep_read_line("%s/events/%s.unit", pmu->path, event);
	if (ep_read_number(0, "%s/events/%s.per-pkg", pmu->path, event))
		evsel->flags |= EP_EVSEL_PER_PACKAGE;
	if (ep_read_number(0, "%s/events/%s.snapshot", pmu->path, event))
		evsel->flags |= EP_EVSEL_SNAPSHOT;
}
