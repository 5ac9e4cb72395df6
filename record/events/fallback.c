/* The kernel does not say which part of an attr it dislikes. So parts are given up one by one until
 * it opens, and then each is put back if it can be. What remains given up is the obstacle: if the
 * user asked for it, that is the error; if not, the event goes on without. */
#include "record/events/fallback.h"

#include <errno.h>
#include <sys/resource.h>

#include "lib/base/file.h"
#include "lib/event/attr.h"
#include "record/events/concessions.h"
#include "record/events/diagnose.h"

static bool raise_descriptor_limit(void)
{
	struct rlimit limit;
	bool can_rise = getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max;
	limit.rlim_cur = limit.rlim_max;
	bool raised = can_rise && setrlimit(RLIMIT_NOFILE, &limit) == 0;
	errno = EMFILE;
	return raised;
}

static void log_attempt(const struct ep_open_request *request, const struct perf_event_attr *attr,
			int fd)
{
	int os_errno = errno;
	EP_AUTO_BUFFER ep_buffer fields = { 0 };
	uint8_t bytes[EP_MAX_ATTR_SIZE] = { 0 };
	ep_attr_show(&fields, memcpy(bytes, attr, attr->size));
	ep_say("trying '%s' on tid %d, cpu %d: %s: %s", request->selector->evsel->name,
	       request->place.tid, request->place.cpu, ep_buffer_string(&fields),
	       fd < 0 ? strerror(os_errno) : "opened");
	errno = os_errno;
}

int ep_open_attr(const struct ep_open_request *request, const struct perf_event_attr *attr)
{
	const struct ep_system *system = request->events->system;
	int cgroup_fd = request->selector->cgroup_fd, fd;
	pid_t pid = cgroup_fd >= 0 ? cgroup_fd : request->place.tid;
	unsigned long flags = PERF_FLAG_FD_CLOEXEC | (cgroup_fd >= 0 ? PERF_FLAG_PID_CGROUP : 0);
	do
		fd = system->open(system->context, attr, pid, request->place.cpu, request->group_fd,
				  flags);
	while (fd < 0 && errno == EMFILE && raise_descriptor_limit());
	if (request->events->options->verbose > request->selector->has_opened)
		log_attempt(request, attr, fd);
	return fd;
}

struct negotiation {
	const struct ep_open_request *request;
	struct perf_event_attr wanted;
	uint64_t made;	     /* A bit for each concession in force. */
	int provoked_by[64]; /* The errno that led to each. */
};

#define BIT(index) (UINT64_C(1) << (index))

/* Gives the evsel the wanted attr, less a set of concessions. */
static struct perf_event_attr *concede(const struct negotiation *n, uint64_t set)
{
	struct ep_selector *selector = n->request->selector;
	selector->evsel->attr = n->wanted;
	for (size_t i = 0; ep_concessions[i].make; i++)
		if (set & BIT(i))
			ep_concessions[i].make(&selector->evsel->attr, selector,
					       n->request->events);
	return &selector->evsel->attr;
}

static enum ep_objection objection_of(int os_errno)
{
	switch (os_errno) {
	case EINVAL:
	case E2BIG:
		return EP_INVALID;
	case EOPNOTSUPP:
		return EP_UNABLE;
	case EACCES:
	case EPERM:
		return EP_FORBIDDEN;
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return EP_ABSENT;
	default:
		return 0;
	}
}

/* Makes the first concession that answers the error and changes the attr. Returns it, or -1. */
static int concede_more(struct negotiation *n, int os_errno)
{
	struct perf_event_attr before = *concede(n, n->made);
	for (int i = 0; ep_concessions[i].make; i++) {
		if (n->made & BIT(i) || !(ep_concessions[i].answers & objection_of(os_errno)) ||
		    memcmp(&before, concede(n, n->made | BIT(i)), sizeof(before)) == 0)
			continue;
		n->made |= BIT(i);
		n->provoked_by[i] = os_errno;
		return i;
	}
	return -1;
}

static bool opens(const struct negotiation *n, uint64_t set)
{
	EP_AUTO_CLOSE int fd = ep_open_attr(n->request, concede(n, set));
	return fd >= 0;
}

/* The most valuable come last in the table, and are put back first. */
static void take_back_needless(struct negotiation *n, uint64_t doubtful)
{
	for (int i = 63; i >= 0; i--)
		if (doubtful & BIT(i) && opens(n, n->made & ~BIT(i)))
			n->made &= ~BIT(i);
}

static int fail_for_request(const struct negotiation *n, int index, struct ep_error *err)
{
	const struct ep_concession *obstacle = &ep_concessions[index];
	const char *name = n->request->selector->evsel->name;
	int os_errno = n->provoked_by[index];
	if (objection_of(os_errno) == EP_FORBIDDEN)
		ep_fail(err, EP_ERR_PERMISSION, 0, "leave that out, or run as root",
			"cannot open '%s': you are not permitted %s", name, obstacle->request);
	else
		ep_fail(err, EP_ERR_UNSUPPORTED, 0, obstacle->remedy,
			"cannot open '%s': the kernel or the PMU does not support %s", name,
			obstacle->request);
	concede(n, 0);
	errno = os_errno;
	return -1;
}

static int fail_for_good(const struct negotiation *n, int os_errno, struct ep_error *err)
{
	const struct ep_open_request *request = n->request;
	uint64_t tolerable = 0;
	bool was_forbidden = false;
	for (size_t i = 0; ep_concessions[i].make; i++) {
		if (n->made & BIT(i) && !ep_concessions[i].request)
			tolerable |= BIT(i);
		was_forbidden |= n->provoked_by[i] == EACCES;
	}
	/* Many PMUs cannot leave the kernel out, so what they need is the right to see it. */
	if (was_forbidden && os_errno == EINVAL && n->wanted.type >= PERF_TYPE_MAX &&
	    !request->selector->pmu->is_core) {
		os_errno = EACCES;
		tolerable = 0;
	}
	ep_diagnose_open(request->events->system, request->selector->evsel->name,
			 concede(n, tolerable), request->place, os_errno, err);
	concede(n, 0);
	errno = os_errno;
	return -1;
}

static int conclude(const struct negotiation *n, int fd, struct ep_error *err)
{
	for (int i = 0; ep_concessions[i].make; i++) {
		if (n->made & BIT(i) && ep_concessions[i].request) {
			ep_close(&fd);
			return fail_for_request(n, i, err);
		}
	}
	for (size_t i = 0; ep_concessions[i].make; i++)
		if (n->made & BIT(i) && ep_concessions[i].announce)
			ep_concessions[i].announce(&n->wanted, n->request->selector,
						   n->request->events);
	n->request->selector->has_opened = true;
	return fd;
}

int ep_open_with_fallbacks(const struct ep_open_request *request, struct ep_error *err)
{
	struct negotiation n = { request, request->selector->evsel->attr };
	int fd, last = -1;
	while ((fd = ep_open_attr(request, concede(&n, n.made))) < 0) {
		int os_errno = errno;
		last = request->selector->has_opened ? -1 : concede_more(&n, os_errno);
		if (last < 0)
			return fail_for_good(&n, os_errno, err);
	}
	uint64_t doubtful = last < 0 ? 0 : n.made & ~BIT(last);
	if (doubtful) {
		ep_close(&fd); /* It may hold the last breakpoint, or the last place in a group. */
		take_back_needless(&n, doubtful);
		fd = ep_open_attr(request, concede(&n, n.made));
	}
	return fd < 0 ? fail_for_good(&n, errno, err) : conclude(&n, fd, err);
}
