/* perf_event_open() does not say which part of an attr it rejects. So fallbacks are applied one by
 * one until the event opens, and then each is undone if the event still opens without it. If one
 * that remains drops something that the user asked for, that is the error. */
#include "record/events/retry.h"

#include <errno.h>
#include <sys/resource.h>

#include "lib/base/file.h"
#include "lib/event/attr.h"
#include "record/events/diagnose.h"
#include "record/events/fallbacks.h"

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

struct retry {
	const struct ep_open_request *request;
	struct perf_event_attr wanted;
	uint64_t applied; /* A bit for each fallback in force. */
	int errno_of[64]; /* The errno that led to each. */
};

#define BIT(index) (UINT64_C(1) << (index))

/* Gives the evsel the wanted attr, with a set of fallbacks applied. */
static struct perf_event_attr *apply_fallbacks(const struct retry *retry, uint64_t set)
{
	struct ep_selector *selector = retry->request->selector;
	selector->evsel->attr = retry->wanted;
	for (size_t i = 0; ep_fallbacks[i].apply; i++)
		if (set & BIT(i))
			ep_fallbacks[i].apply(&selector->evsel->attr, selector,
					      retry->request->events);
	return &selector->evsel->attr;
}

static enum ep_open_error classify_errno(int os_errno)
{
	switch (os_errno) {
	case EINVAL:
	case E2BIG:
		return EP_OPEN_INVALID;
	case EOPNOTSUPP:
		return EP_OPEN_UNSUPPORTED;
	case EACCES:
	case EPERM:
		return EP_OPEN_DENIED;
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return EP_OPEN_NO_EVENT;
	default:
		return 0;
	}
}

/* Adds the first fallback that fits the error and changes the attr. Returns it, or -1. */
static int add_fallback(struct retry *retry, int os_errno)
{
	struct perf_event_attr before = *apply_fallbacks(retry, retry->applied);
	for (int i = 0; ep_fallbacks[i].apply; i++) {
		if (retry->applied & BIT(i) ||
		    !(ep_fallbacks[i].errors & classify_errno(os_errno)) ||
		    memcmp(&before, apply_fallbacks(retry, retry->applied | BIT(i)),
			   sizeof(before)) == 0)
			continue;
		retry->applied |= BIT(i);
		retry->errno_of[i] = os_errno;
		return i;
	}
	return -1;
}

static bool opens(const struct retry *retry, uint64_t set)
{
	EP_AUTO_CLOSE int fd = ep_open_attr(retry->request, apply_fallbacks(retry, set));
	return fd >= 0;
}

/* The most valuable come last in the table, and are put back first. */
static void undo_needless(struct retry *retry, uint64_t unproven)
{
	for (int i = 63; i >= 0; i--)
		if (unproven & BIT(i) && opens(retry, retry->applied & ~BIT(i)))
			retry->applied &= ~BIT(i);
}

static int fail_for_request(const struct retry *retry, int index, struct ep_error *err)
{
	const struct ep_fallback *fallback = &ep_fallbacks[index];
	const char *name = retry->request->selector->evsel->name;
	int os_errno = retry->errno_of[index];
	if (classify_errno(os_errno) == EP_OPEN_DENIED)
		ep_fail(err, EP_ERR_PERMISSION, 0, "leave that out, or run as root",
			"cannot open '%s': you are not permitted %s", name, fallback->request);
	else
		ep_fail(err, EP_ERR_UNSUPPORTED, 0, fallback->remedy,
			"cannot open '%s': the kernel or the PMU does not support %s", name,
			fallback->request);
	apply_fallbacks(retry, 0);
	errno = os_errno;
	return -1;
}

static int fail_with_diagnosis(const struct retry *retry, int os_errno, struct ep_error *err)
{
	const struct ep_open_request *request = retry->request;
	uint64_t automatic = 0;
	bool was_denied = false;
	for (size_t i = 0; ep_fallbacks[i].apply; i++) {
		if (retry->applied & BIT(i) && !ep_fallbacks[i].request)
			automatic |= BIT(i);
		was_denied |= retry->errno_of[i] == EACCES;
	}
	/* Many PMUs cannot leave the kernel out, so what they need is the right to see it. */
	if (was_denied && os_errno == EINVAL && retry->wanted.type >= PERF_TYPE_MAX &&
	    request->selector->pmu && !request->selector->pmu->is_core) {
		os_errno = EACCES;
		automatic = 0;
	}
	ep_diagnose_open(request->events->system, request->selector->evsel->name,
			 apply_fallbacks(retry, automatic), request->place, os_errno, err);
	apply_fallbacks(retry, 0);
	errno = os_errno;
	return -1;
}

static int accept_fallbacks(const struct retry *retry, int fd, struct ep_error *err)
{
	for (int i = 0; ep_fallbacks[i].apply; i++) {
		if (retry->applied & BIT(i) && ep_fallbacks[i].request) {
			ep_close(&fd);
			return fail_for_request(retry, i, err);
		}
	}
	for (size_t i = 0; ep_fallbacks[i].apply; i++)
		if (retry->applied & BIT(i) && ep_fallbacks[i].notify)
			ep_fallbacks[i].notify(&retry->wanted, retry->request->selector,
					       retry->request->events);
	retry->request->selector->has_opened = true;
	return fd;
}

int ep_open_with_fallbacks(const struct ep_open_request *request, struct ep_error *err)
{
	struct retry retry = { request, request->selector->evsel->attr };
	int fd, last = -1;
	while ((fd = ep_open_attr(request, apply_fallbacks(&retry, retry.applied))) < 0) {
		int os_errno = errno;
		last = request->selector->has_opened ? -1 : add_fallback(&retry, os_errno);
		if (last < 0)
			return fail_with_diagnosis(&retry, os_errno, err);
	}
	uint64_t unproven = last < 0 ? 0 : retry.applied & ~BIT(last);
	if (unproven) {
		/* Closed first, as it may hold the last breakpoint or the last place in a group. */
		ep_close(&fd);
		undo_needless(&retry, unproven);
		fd = ep_open_attr(request, apply_fallbacks(&retry, retry.applied));
	}
	return fd < 0 ? fail_with_diagnosis(&retry, errno, err) : accept_fallbacks(&retry, fd, err);
}
