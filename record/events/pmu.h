/* The PMUs that sysfs describes: their types, CPUs, terms and named events. */
#pragma once
#include "lib/event/evlist.h"
#include "record/events/system.h"
#include "record/process/cpu_list.h"

struct ep_pmu {
	char *name, *path;
	uint32_t type;
	bool is_core;	/* It counts the generic hardware events. */
	bool is_uncore; /* It counts for a package or a device, and never for a task. */
	bool has_cpus;	/* It works only on these: */
	ep_cpu_vec cpus;
	ep_string_vec terms, events;
};

typedef EP_VEC(struct ep_pmu) ep_pmu_vec;

/* Core PMUs come first, the one with CPU 0 before the others. */
void ep_pmus_read(ep_pmu_vec *pmus, const struct ep_system *system);
void ep_pmus_free(ep_pmu_vec *pmus);
/* More than one on a hybrid CPU. */
size_t ep_pmus_count_cores(const ep_pmu_vec *pmus);

/* By name or glob. "imc" and "uncore_imc" match uncore_imc_0 and its kin too. */
bool ep_pmu_matches(const struct ep_pmu *pmu, const char *pattern);
/* Whether it traces into an AUX area instead of sampling. */
bool ep_pmu_name_is_tracer(const char *name);

/* Each returns sysfs's spelling of a name in any letter case, or NULL. */
const char *ep_pmu_find_term(const struct ep_pmu *pmu, const char *name);
const char *ep_pmu_find_event(const struct ep_pmu *pmu, const char *name);

/* Puts a value in the config bits that a term stands for. */
int ep_pmu_set_term(const struct ep_pmu *pmu, const char *term, uint64_t value,
		    struct ep_evsel *evsel, struct ep_error *err);
/* The terms that a named event stands for; NULL with errno set. The caller frees them. */
char *ep_pmu_event_terms(const struct ep_pmu *pmu, const char *event);
/* Gives the evsel a named event's unit, scale and flags. */
void ep_pmu_describe_event(const struct ep_pmu *pmu, const char *event, struct ep_evsel *evsel);

/* Replaces the masked bits of "config", or "config1" to "config4". False for any other name. */
bool ep_evsel_set_config(struct ep_evsel *evsel, const char *field, uint64_t mask, uint64_t bits);
