/* Input: the argument of -e. It is looked up on a made-up machine, which opens nothing. */
#include <errno.h>

#include "record/events/events.h"
#include "tests/fuzz/fuzz.h"

static int refuse_open(void *context, const struct perf_event_attr *attr, pid_t pid, int cpu,
		       int group_fd, unsigned long flags)
{
	errno = ENOENT;
	return -1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct ep_system machine = { .root = "machine", .open = refuse_open };
	EP_AUTO_FREE char *text = ep_strndup((const char *)data, size);
	EP_CLEANUP(ep_notes_free) struct ep_notes notes = { 0 };
	struct ep_error err = { 0 };
	struct ep_event_options options = { .system = &machine };
	struct ep_events *events = ep_events_parse(&options, text, &notes, &err);
	if (!events) {
		ep_fuzz_require(err.kind && err.cause[0]);
		return 0;
	}
	ep_fuzz_require(ep_events_evlist(events)->evsels.count);

	struct ep_target target = { .is_command = true, .inherit = true };
	ep_vec_push(&target.online, 0);
	ep_vec_push(&target.cpus, 0);
	ep_vec_push(&target.threads, { 1, 1 });
	if (size % 2)
		ep_events_configure_counting(events, &target, false);
	else
		ep_events_configure_sampling(events, &(struct ep_sampling_options){ 0 }, &target,
					     &err);
	ep_events_free(events);
	ep_target_free(&target);
	return 0;
}
