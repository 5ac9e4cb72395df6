/* Opens each group of events on each of its threads and CPUs. */
#include <errno.h>
#include <fcntl.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "record/events/retry.h"
#include "record/events/tracefs.h"

#define REFUSED (EP_EVSEL_NOT_SUPPORTED | EP_EVSEL_NOT_PERMITTED)
#define WITHOUT_DESCRIPTOR (REFUSED | EP_EVSEL_TOOL | EP_EVSEL_OFF_CPU | EP_EVSEL_WAKERS)

enum outcome {
	FAILED = -1,
	OPENED,
	SKIPPED,   /* The thread has gone, or is one of many and may not be observed. */
	REGROUPED, /* The groups have changed, and nothing of this one is open. */
};

struct opener {
	struct ep_events *events;
	const struct ep_target *target;
	struct ep_error *err;
};

static int open_cgroup(const struct ep_system *system, struct ep_selector *selector,
		       struct ep_error *err)
{
	const char *name = selector->evsel->cgroup;
	if (!name || selector->cgroup_fd >= 0)
		return 0;
	EP_AUTO_FREE char *mount = ep_cgroup_mount(system);
	if (!mount)
		return ep_fail(err, EP_ERR_NOT_FOUND, 0,
			       "run 'sudo mount -t cgroup2 none /sys/fs/cgroup'",
			       "-G needs a cgroup file system with the perf_event controller");
	EP_AUTO_FREE char *path = ep_starts_with(name, mount)
					  ? ep_strdup(name)
					  : ep_format("%s/%s", mount, name + (*name == '/'));
	selector->cgroup_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (selector->cgroup_fd < 0)
		return ep_fail(err, EP_ERR_NOT_FOUND, errno,
			       "/proc/PID/cgroup names a process's own",
			       "cannot open the cgroup %s", path);
	return 0;
}

static int fail_filter(const struct ep_evsel *evsel, int os_errno, struct ep_error *err)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec fields = { 0 };
	EP_AUTO_BUFFER ep_buffer remedy = { 0 };
	if (evsel->tracepoint_format)
		ep_tracepoint_fields(evsel->tracepoint_format, &fields);
	ep_vec_for(field, &fields)
		ep_buffer_printf(&remedy, "%s%s", remedy.count ? ", " : "its fields are ", *field);
	return ep_fail(err, EP_ERR_USAGE, os_errno == EINVAL ? 0 : os_errno,
		       ep_buffer_string(&remedy), "the kernel rejects the filter '%s' for '%s'",
		       evsel->filter, evsel->name);
}

/* Takes the descriptor, even on failure. */
static int add_descriptor(const struct opener *o, struct ep_evsel *evsel, struct ep_place place,
			  int fd)
{
	const struct ep_system *system = o->events->system;
	struct ep_descriptor *descriptor =
		ep_vec_push(&o->events->descriptors, { fd, evsel, place.cpu, place.tid });
	if (system->ioctl(system->context, fd, PERF_EVENT_IOC_ID, &descriptor->id) < 0)
		return ep_fail(o->err, EP_ERR_UNSUPPORTED, errno, NULL, "cannot get the ID of '%s'",
			       evsel->name);
	if (evsel->filter &&
	    system->ioctl(system->context, fd, PERF_EVENT_IOC_SET_FILTER, evsel->filter) < 0)
		return fail_filter(evsel, errno, o->err);
	return 0;
}

/* The first `count` events of a group stand alone from now on, and the next leads the rest. */
static void split_group(struct ep_events *events, struct ep_selector *leader, size_t count)
{
	size_t size = ep_group_size(events, leader);
	for (size_t i = 0; i < size; i++)
		leader[i].evsel->leader = leader[EP_MIN(i, count)].evsel->index;
	for (size_t i = 0; i < size; i++) {
		leader[i].has_opened = false;
		events->configure(events, &leader[i]);
	}
}

static bool opens_alone(const struct ep_open_request *request, const struct perf_event_attr *attr)
{
	struct ep_open_request alone = *request;
	alone.group_fd = -1;
	EP_AUTO_CLOSE int fd = ep_open_attr(&alone, attr);
	return fd >= 0;
}

/* Whether the error is particular to this event, so that another would open here. */
static bool others_could_open(const struct opener *o, const struct ep_open_request *request)
{
	const struct ep_pmu *pmu = request->selector->pmu;
	const struct perf_event_attr least = { .size = sizeof(least),
					       .type = PERF_TYPE_SOFTWARE,
					       .config = PERF_COUNT_SW_DUMMY,
					       .disabled = 1,
					       .exclude_kernel = 1 };
	return (pmu && pmu->is_uncore && !o->target->cpu_wide) || opens_alone(request, &least);
}

static void refuse(const struct opener *o, struct ep_selector *selector, int os_errno)
{
	const struct ep_error *err = o->err;
	selector->refusal = ep_memdup(err, sizeof(*err));
	selector->evsel->flags |=
		err->kind == EP_ERR_PERMISSION ? EP_EVSEL_NOT_PERMITTED : EP_EVSEL_NOT_SUPPORTED;
	if (selector->role == EP_ROLE_OFF_CPU_SWITCHES)
		ep_note(o->events->notes, "off-CPU time is per thread, without stacks: those need "
					  "--sampler ptrace, kernel.perf_event_paranoid 1 or root");
	/* An event that the machine lacks gets no note. */
	else if (os_errno != ENOENT)
		ep_note(o->events->notes, "%s; %s", err->cause, err->remedy);
}

/* What becomes of an event that did not open. OPENED if its group goes on without it. */
static enum outcome handle_failure(const struct opener *o, const struct ep_open_request *request,
				   int os_errno)
{
	struct ep_events *events = o->events;
	struct ep_selector *selector = request->selector;
	struct ep_selector *leader = ep_selector_leader(events, selector);
	bool forbidden = o->err->kind == EP_ERR_PERMISSION;
	if (os_errno == ESRCH)
		return SKIPPED;
	if (forbidden && !others_could_open(o, request)) {
		if (!o->target->is_wildcard)
			return FAILED;
		ep_note(events->notes, "some processes are left out, as you may not observe them");
		return SKIPPED;
	}
	if (selector->has_opened || os_errno == EMFILE)
		return FAILED;

	if (selector != leader && (leader->weak || selector->weak)) {
		ep_note(events->notes,
			"the weak group of '%s' does not open as one: its events go singly",
			leader->evsel->name);
		split_group(events, leader, SIZE_MAX);
		return REGROUPED;
	}
	if (selector != leader && opens_alone(request, &selector->evsel->attr))
		ep_fail(o->err, EP_ERR_UNSUPPORTED, 0,
			"a group must fit the counters of one PMU: split it, or make it weak with "
			":W",
			"cannot open '%s' in the group of '%s'", selector->evsel->name,
			leader->evsel->name);
	bool optional =
		events->counting || (selector->role == EP_ROLE_OFF_CPU_SWITCHES && forbidden);
	if (!optional || !others_could_open(o, request))
		return FAILED;
	refuse(o, selector, os_errno);
	return selector == leader ? REGROUPED : OPENED;
}

static enum outcome open_members(const struct opener *o, struct ep_selector *leader,
				 struct ep_place place)
{
	struct ep_open_request request = { o->events, leader, place, -1 };
	for (size_t left = ep_group_size(o->events, leader); left; left--, request.selector++) {
		struct ep_evsel *evsel = request.selector->evsel;
		if (evsel->flags & WITHOUT_DESCRIPTOR)
			continue;
		if (open_cgroup(o->events->system, request.selector, o->err) < 0)
			return FAILED;
		evsel->attr.inherit = leader->evsel->attr.inherit;
		struct ep_function_probe *probe = request.selector->probe;
		if (probe && evsel->attr.inherit && place.tid != -1 &&
		    !request.selector->has_opened &&
		    ep_function_probe_make_inheritable(probe, &evsel->attr, o->err) < 0)
			return FAILED;
		int fd = ep_open_with_fallbacks(&request, o->err);
		enum outcome outcome = fd < 0 ? handle_failure(o, &request, errno)
					      : add_descriptor(o, evsel, place, fd);
		if (outcome != OPENED)
			return outcome;
		if (request.selector == leader)
			request.group_fd = fd;
	}
	return OPENED;
}

/* All of the group, or none of it. */
static enum outcome open_group_at(const struct opener *o, struct ep_selector *leader,
				  struct ep_place place)
{
	ep_descriptor_vec *descriptors = &o->events->descriptors;
	size_t first = descriptors->count;
	enum outcome outcome = open_members(o, leader, place);
	if (outcome != OPENED)
		ep_events_close_from(o->events, first);
	for (struct ep_descriptor *d = descriptors->items; first < descriptors->count; first++)
		ep_evlist_add_id(&o->events->evlist, d[first].evsel, d[first].id);
	return outcome;
}

/* The PMU that confines a group to some CPUs, or NULL. */
static const struct ep_pmu *confining_pmu(const struct ep_events *events,
					  const struct ep_selector *leader)
{
	for (size_t i = ep_group_size(events, leader); i--;)
		if (leader[i].pmu && leader[i].pmu->has_cpus)
			return leader[i].pmu;
	return NULL;
}

static void choose_cpus(const struct opener *o, const struct ep_selector *leader,
			const struct ep_pmu *pmu, ep_cpu_vec *cpus)
{
	const struct ep_target *target = o->target;
	bool uncore = pmu && pmu->is_uncore;
	bool follows_tasks = target->per_thread ||
			     (o->events->counting && !target->cpu_wide && !target->cpus_chosen);
	if (follows_tasks && !uncore) {
		ep_vec_push(cpus, -1);
		return;
	}
	ep_vec_for(cpu, leader->role == EP_ROLE_TRACKING ? &target->online : &target->cpus)
		if (!pmu || ep_cpu_list_has(&pmu->cpus, *cpu))
			ep_vec_push(cpus, *cpu);
}

typedef EP_VEC(struct ep_place) place_vec;

/* Those where the group is not open yet. */
static void list_places(const struct opener *o, const struct ep_selector *leader, place_vec *places)
{
	const struct ep_pmu *pmu = confining_pmu(o->events, leader);
	const struct ep_target *target = o->target;
	ep_cpu_vec cpus = { 0 };
	choose_cpus(o, leader, pmu, &cpus);
	if (target->cpu_wide || (pmu && pmu->is_uncore)) {
		for (size_t i = 0; !o->events->is_open && i < cpus.count; i++)
			ep_vec_push(places, { -1, cpus.items[i] });
	} else {
		for (size_t i = o->events->threads_opened; i < target->threads.count; i++)
			ep_vec_for(cpu, &cpus)
				ep_vec_push(places, { target->threads.items[i].tid, *cpu });
	}
	ep_vec_free(&cpus);
}

/* -C has left a group none of its PMU's CPUs. */
static enum outcome handle_no_cpus(const struct opener *o, struct ep_selector *leader)
{
	const struct ep_pmu *pmu = confining_pmu(o->events, leader);
	for (size_t i = ep_group_size(o->events, leader); i--;)
		if (leader[i].is_one_of_many_pmus)
			return OPENED;
	EP_AUTO_FREE char *remedy = ep_format("choose from %s/%s", pmu ? pmu->path : "",
					      pmu && pmu->is_uncore ? "cpumask" : "cpus");
	return ep_fail(o->err, EP_ERR_USAGE, 0, remedy, "'%s' counts on none of the chosen CPUs",
		       leader->evsel->name);
}

static enum outcome open_group(const struct opener *o, struct ep_selector *leader)
{
	if (leader->evsel->flags & WITHOUT_DESCRIPTOR || ep_evsel_has_blocks(leader->evsel)) {
		if (ep_group_size(o->events, leader) > 1)
			split_group(o->events, leader, 1);
		return OPENED;
	}
	place_vec places = { 0 };
	list_places(o, leader, &places);
	size_t before = o->events->descriptors.count, count = places.count;
	enum outcome outcome = OPENED;
	for (size_t i = 0; i < count && (outcome == OPENED || outcome == SKIPPED); i++)
		outcome = open_group_at(o, leader, places.items[i]);
	ep_vec_free(&places);
	if (outcome == FAILED || outcome == REGROUPED)
		return outcome;
	if (o->events->is_open || o->events->descriptors.count > before)
		return OPENED;
	/* If every thread was skipped, the error says why the last one was. */
	return count ? FAILED : handle_no_cpus(o, leader);
}

int ep_events_open(struct ep_events *events, const struct ep_target *target, struct ep_error *err)
{
	const struct opener opener = { events, target, err };
	for (size_t i = 0; i < events->selectors.count;) {
		struct ep_selector *leader = &events->selectors.items[i];
		enum outcome outcome = open_group(&opener, leader);
		if (outcome == FAILED)
			return -1;
		if (outcome != REGROUPED)
			i += ep_group_size(events, leader);
	}
	const struct ep_selector *last = ep_vec_last(&events->selectors);
	if (last->role == EP_ROLE_OFF_CPU_SWITCHES && last->refusal)
		ep_events_truncate(events, last->evsel->index);
	if (!events->is_open && !ep_events_open_cpu_copies(events, target))
		ep_events_open_task_copies(events, target);
	events->is_open = true;
	events->threads_opened = target->threads.count;
	return ep_evlist_finish(&events->evlist, err);
}
