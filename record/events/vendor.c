#include "record/events/vendor.h"

#if EP_HAVE_LIBPFM

#include <ctype.h>
#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>

#include "lib/base/text.h"

static struct {
	typeof(pfm_get_pmu_info) *get_pmu_info;
	typeof(pfm_get_event_next) *get_event_next;
	typeof(pfm_get_event_info) *get_event_info;
	typeof(pfm_get_event_attr_info) *get_event_attr_info;
	typeof(pfm_get_os_event_encoding) *get_os_event_encoding;
	bool is_ready;
} pfm;

static void load(void)
{
	void *library = dlopen("libpfm.so.4", RTLD_LAZY);
	if (!library)
		return;
	typeof(pfm_initialize) *initialize = dlsym(library, "pfm_initialize");
	pfm.get_pmu_info = dlsym(library, "pfm_get_pmu_info");
	pfm.get_event_next = dlsym(library, "pfm_get_event_next");
	pfm.get_event_info = dlsym(library, "pfm_get_event_info");
	pfm.get_event_attr_info = dlsym(library, "pfm_get_event_attr_info");
	pfm.get_os_event_encoding = dlsym(library, "pfm_get_os_event_encoding");
	pfm.is_ready = initialize() == PFM_SUCCESS;
}

const char *ep_vendor_events_problem(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, load);
	return pfm.is_ready ? NULL : "vendors' event names need libpfm4";
}

/* Steps through this machine's PMUs. The kernel's generic events are ours to name. */
static bool next_pmu(int *position, pfm_pmu_info_t *pmu)
{
	while (!ep_vendor_events_problem() && *position < PFM_PMU_MAX) {
		*pmu = (pfm_pmu_info_t){ .size = sizeof(*pmu) };
		if (pfm.get_pmu_info((pfm_pmu_t)(*position)++, pmu) == PFM_SUCCESS &&
		    pmu->is_present && pmu->type != PFM_PMU_TYPE_OS_GENERIC)
			return true;
	}
	return false;
}

static bool has_type(const ep_vendor_encodings *encodings, uint32_t type)
{
	ep_vec_for(encoding, encodings)
		if (encoding->type == type)
			return true;
	return false;
}

void ep_vendor_event_find(const char *name, ep_vendor_encodings *encodings)
{
	pfm_pmu_info_t pmu;
	for (int position = 0; next_pmu(&position, &pmu);) {
		EP_AUTO_FREE char *full_name = ep_format("%s::%s", pmu.name, name);
		struct perf_event_attr attr = { .size = sizeof(attr) };
		pfm_perf_encode_arg_t result = { .attr = &attr, .size = sizeof(result) };
		if (pfm.get_os_event_encoding(full_name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
					      &result) == PFM_SUCCESS &&
		    !has_type(encodings, attr.type))
			ep_vec_push(encodings,
				    { attr.type, attr.config, attr.config1, attr.config2 });
	}
}

static char *name_of(const char *event, const char *unit_mask)
{
	char *name = unit_mask ? ep_format("%s.%s", event, unit_mask) : ep_strdup(event);
	for (char *c = name; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return name;
}

static void visit_event(int index, void (*callback)(void *, const char *, const char *),
			void *context)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	if (pfm.get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;
	bool has_unit_masks = false;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t part = { .size = sizeof(part) };
		if (pfm.get_event_attr_info(index, i, PFM_OS_NONE, &part) != PFM_SUCCESS ||
		    part.type != PFM_ATTR_UMASK)
			continue;
		EP_AUTO_FREE char *name = name_of(event.name, part.name);
		callback(context, name, part.desc);
		has_unit_masks = true;
	}
	EP_AUTO_FREE char *name = name_of(event.name, NULL);
	if (!has_unit_masks)
		callback(context, name, event.desc);
}

void ep_vendor_events_each(void (*callback)(void *, const char *, const char *), void *context)
{
	pfm_pmu_info_t pmu;
	for (int position = 0; next_pmu(&position, &pmu);)
		for (int index = pmu.first_event; index != -1; index = pfm.get_event_next(index))
			visit_event(index, callback, context);
}

#else

const char *ep_vendor_events_problem(void)
{
	return "vendors' event names need an evprof that was built with libpfm4";
}

void ep_vendor_event_find(const char *name, ep_vendor_encodings *encodings)
{
}

void ep_vendor_events_each(void (*callback)(void *, const char *, const char *), void *context)
{
}

#endif
