#include "lib/event/trace_text.h"

#include "lib/base/cursor.h"
#include "lib/base/libc.h"
#include "lib/base/text.h"

/* Without a print format, or with an empty one, the fields are shown. */
static void set_text(struct ep_trace_batch *batch, size_t index, const char *wording)
{
	struct ep_trace_hit *hit = &batch->hits.items[index];
	hit->text_start = batch->text.count;
	if (*wording)
		ep_text_escape(&batch->text, wording, "");
	else
		ep_tracepoint_show_fields(&batch->text, hit->tracepoint, hit->raw);
	hit->text_end = batch->text.count;
}

#if EP_HAVE_TRACEEVENT
#include <errno.h>
#include <event-parse.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_WORDING (64 * EP_KIB)
#define MAX_FAILURES 4
#define MAX_HITS_PER_CHILD 32768
#define CHILD_CPU_SECONDS 2

/* Shared with the child. */
struct answers {
	volatile size_t count;
	volatile bool finished;
	char strings[16 * EP_MIB];
};

/* Each gets a handle of its own, as the formats of a file need not have distinct IDs. */
static struct tep_event *parse_event(const struct ep_tracepoint *tracepoint)
{
	struct tep_handle *tep = tep_alloc();
	struct tep_event *event = NULL;
	tep_set_long_size(tep, (int)tracepoint->long_size);
	tep_set_file_bigendian(tep, tracepoint->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	if (tep_parse_format(tep, &event, tracepoint->format, strlen(tracepoint->format), "") != 0)
		return NULL;
	return event;
}

static void format_hit(struct trace_seq *seq, struct ep_map *events, const struct ep_trace_hit *hit)
{
	uint64_t key = (uintptr_t)hit->tracepoint;
	struct tep_event *event = ep_map_get_pointer(events, key);
	if (!event) {
		event = parse_event(hit->tracepoint);
		ep_map_set_pointer(events, key, event ? event : MAP_FAILED);
	}
	if (!event || event == MAP_FAILED || event->flags & TEP_EVENT_FL_FAILED ||
	    hit->raw.size < 2)
		return;
	/* The library finds the event by the ID that the data begins with. */
	event->id = (int)tep_read_number(event->tep, hit->raw.data, 2);
	struct tep_record record = { .data = (void *)hit->raw.data, .size = (int)hit->raw.size };
	tep_print_event(event->tep, seq, &record, "%s", TEP_PRINT_INFO);
}

static _Noreturn void run_child(const struct ep_trace_batch *batch, size_t first,
				struct answers *answers)
{
	closefrom(0);
	prctl(PR_SET_DUMPABLE, 0);
	setrlimit(RLIMIT_CPU, &(struct rlimit){ CHILD_CPU_SECONDS, CHILD_CPU_SECONDS });
	tep_set_loglevel(TEP_LOG_NONE);

	struct ep_map events = { 0 };
	struct trace_seq seq;
	trace_seq_init(&seq);
	size_t used = 0, end = EP_MIN(batch->hits.count, first + MAX_HITS_PER_CHILD);
	for (size_t i = first; i < end && used + MAX_WORDING < sizeof(answers->strings); i++) {
		const struct ep_trace_hit *hit = &batch->hits.items[i];
		trace_seq_reset(&seq);
		if (hit->tracepoint->format &&
		    !ep_map_get(&batch->failed, (uintptr_t)hit->tracepoint) &&
		    ep_tracepoint_fits(hit->tracepoint, hit->raw))
			format_hit(&seq, &events, hit);
		size_t length = strnlen(seq.buffer, EP_MIN(seq.len, MAX_WORDING));
		while (length && seq.buffer[length - 1] == '\n')
			length--;
		memcpy(answers->strings + used, seq.buffer, length);
		used += length + 1;
		answers->count++;
	}
	answers->finished = true;
	_exit(0);
}

/* Formats the hits from `next` on, and returns the first that was not formatted. */
static size_t format_in_child(struct ep_trace_batch *batch, size_t next, struct ep_notes *notes)
{
	struct answers *answers = mmap(NULL, sizeof(*answers), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (answers == MAP_FAILED)
		ep_out_of_memory();
	pid_t child = fork();
	if (child == 0)
		run_child(batch, next, answers);
	while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		continue;

	struct ep_cursor c = ep_cursor_over(answers->strings, sizeof(answers->strings));
	size_t count = EP_MIN(answers->count, batch->hits.count - next);
	for (size_t i = 0; i < count; i++)
		set_text(batch, next++, ep_cursor_string(&c));
	if (next < batch->hits.count && (!answers->finished || !count)) {
		*ep_map_at(&batch->failed, (uintptr_t)batch->hits.items[next].tracepoint) = 1;
		batch->failures++;
		ep_note(notes, "libtraceevent failed on a tracepoint's format, so its fields are "
			       "shown as name=value");
	}
	munmap(answers, sizeof(*answers));
	return next;
}

static size_t format_with_library(struct ep_trace_batch *batch, struct ep_notes *notes)
{
	size_t next = 0;
	while (next < batch->hits.count && batch->failures < MAX_FAILURES)
		next = format_in_child(batch, next, notes);
	return next;
}
#else
static size_t format_with_library(struct ep_trace_batch *batch, struct ep_notes *notes)
{
	if (batch->hits.count)
		ep_note(notes, "tracepoints are shown as name=value; for their own wording, build "
			       "evprof with libtraceevent (libtraceevent-dev)");
	return 0;
}
#endif

void ep_trace_batch_add(struct ep_trace_batch *batch, const struct ep_tracepoint *tracepoint,
			struct ep_bytes raw)
{
	const char *copy =
		ep_arena_copy(&batch->raw, raw.size ? raw.data : (const void *)"", raw.size);
	ep_vec_push(&batch->hits,
		    (struct ep_trace_hit){ tracepoint, { (const uint8_t *)copy, raw.size } });
}

void ep_trace_batch_format(struct ep_trace_batch *batch, struct ep_notes *notes)
{
	ep_vec_reserve(&batch->text, 1);
	for (size_t i = format_with_library(batch, notes); i < batch->hits.count; i++)
		set_text(batch, i, "");
}

void ep_trace_batch_clear(struct ep_trace_batch *batch)
{
	batch->hits.count = 0;
	batch->text.count = 0;
	ep_arena_free(&batch->raw);
}

void ep_trace_batch_free(struct ep_trace_batch *batch)
{
	ep_vec_free(&batch->hits);
	ep_buffer_free(&batch->text);
	ep_arena_free(&batch->raw);
	ep_map_free(&batch->failed);
}
