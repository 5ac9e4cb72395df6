#include <malloc.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "record/process/procfs.h"
#include "record/store/stages/stages.h"

#define DEFAULT_TABLE_LIMIT (96 * EP_MIB)
/* For all but the backlog. Past it, objects give up what can be read again. Where that frees
 * little, the next attempt waits until memory has grown by a step. */
#define MEMORY_BUDGET (192 * EP_MIB)
#define MEMORY_STEP (48 * EP_MIB)
#define MEMORY_CHECK_NS (250 * EP_NS_PER_MS)

struct resolving {
	struct ep_stage stage;
	struct ep_resolver *resolver;
	uint64_t memory_checked_ns, memory_after_restart;
	/* The tables start afresh once running JVMs have named their code. */
	bool must_restart, is_short_of_memory;
	uint64_t map_request;
};

static void pass_resolved(struct resolving *r)
{
	for (struct ep_resolved next; ep_resolver_next(r->resolver, &next);)
		ep_stage_pass(&r->stage, &(struct ep_stage_message){
						 next.sample ? EP_STAGE_SAMPLE : EP_STAGE_RECORD,
						 .record = next.record, .sample = next.sample });
}

static void resolve_interval(struct resolving *r, const struct ep_stage_message *message)
{
	const struct ep_paired_interval *interval = message->interval;
	struct ep_sample *sample = ep_resolver_resolve(r->resolver, &message->record);
	if (!sample)
		return;
	sample->evsel = interval->evsel;
	sample->id = interval->evsel->ids.items[0];
	sample->fields = (sample->fields | PERF_SAMPLE_PERIOD | PERF_SAMPLE_ADDR) &
			 interval->evsel->attr.sample_type;
	sample->raw = (struct ep_bytes){ 0 };
	sample->addr = interval->addr;
	sample->time = interval->until;
	sample->period = (typeof(sample->period))interval->duration;
	ep_stage_pass(&r->stage, &(struct ep_stage_message){ EP_STAGE_SAMPLE, .interval = interval,
							     .sample = sample });
}

static void name_frames(struct resolving *r, struct ep_progress *progress)
{
	ep_resolver_finish_frames(r->resolver, !r->stage.context->options->no_lines, progress);
	ep_progress_end(progress);
	ep_stage_pass(&r->stage, &(struct ep_stage_message){ EP_STAGE_NAME_FRAMES });
}

/* Measured, as libelf and libdw do not say what they hold. */
static uint64_t memory_in_use(size_t backlog)
{
	uint64_t resident = (uint64_t)EP_MAX(ep_status_number(getpid(), "RssAnon"), 0) * EP_KIB;
	return resident - EP_MIN(resident, backlog);
}

static uint64_t trimmed_memory_in_use(size_t backlog)
{
#ifdef __GLIBC__
	malloc_trim(0);
#endif
	return memory_in_use(backlog);
}

static bool is_short_of_memory(struct resolving *r, size_t backlog)
{
	uint64_t now = ep_now_ns(),
		 limit = EP_MAX(MEMORY_BUDGET, r->memory_after_restart + MEMORY_STEP);
	if (now - r->memory_checked_ns < MEMORY_CHECK_NS)
		return false;
	r->memory_checked_ns = now;
	return memory_in_use(backlog) > limit && trimmed_memory_in_use(backlog) > limit;
}

static void restart(struct resolving *r, const struct ep_stage_message *message)
{
	ep_resolver_restart(r->resolver, message->record_time, r->is_short_of_memory);
	if (r->is_short_of_memory)
		r->memory_after_restart = trimmed_memory_in_use(message->backlog);
	r->must_restart = r->is_short_of_memory = false;
}

static void limit_memory(struct resolving *r, const struct ep_stage_message *message)
{
	const struct ep_store_context *context = r->stage.context;
	uint64_t limit = context->options->table_limit ?: DEFAULT_TABLE_LIMIT;
	r->is_short_of_memory = r->is_short_of_memory || is_short_of_memory(r, message->backlog);
	if (!r->must_restart &&
	    (r->is_short_of_memory || ep_resolver_table_bytes(r->resolver) > limit)) {
		r->must_restart = true;
		r->map_request = ep_map_requests_ask(context->map_requests);
	}
	if (!r->must_restart || !ep_map_requests_done(context->map_requests, r->map_request))
		return;
	ep_stage_pass(&r->stage, &(struct ep_stage_message){ EP_STAGE_FLUSH });
	name_frames(r, NULL);
	ep_stage_pass(&r->stage, &(struct ep_stage_message){ EP_STAGE_RESTART_TABLES });
	restart(r, message);
}

static void begin_file(struct resolving *r, struct ep_stage_message *message)
{
	EP_AUTO_BUFFER ep_buffer records = { 0 };
	restart(r, message);
	ep_stage_pass(&r->stage, message);
	ep_resolver_describe(r->resolver, &records);
	ep_stage_pass_records(&r->stage, &records);
}

static void take(struct ep_stage *stage, struct ep_stage_message *message)
{
	struct resolving *r = (struct resolving *)stage;
	switch (message->kind) {
	case EP_STAGE_PREVIEW:
		ep_resolver_preview(r->resolver, &message->record);
		return;
	case EP_STAGE_RECORD:
		ep_resolver_take(r->resolver, &message->record);
		pass_resolved(r);
		return;
	case EP_STAGE_INTERVAL:
		resolve_interval(r, message);
		return;
	case EP_STAGE_NAME_FRAMES:
		name_frames(r, message->progress);
		return;
	case EP_STAGE_BEGIN_FILE:
		begin_file(r, message);
		return;
	case EP_STAGE_LIMIT_MEMORY:
		limit_memory(r, message);
		break;
	case EP_STAGE_END_RUN:
		ep_resolver_flush(r->resolver);
		pass_resolved(r);
		break;
	default:
		break;
	}
	ep_stage_pass(stage, message);
}

struct ep_stage *ep_resolve_stage_new(const struct ep_store_context *context,
				      struct ep_resolver *resolver)
{
	struct resolving *r = ep_new(struct resolving);
	*r = (struct resolving){ { take, NULL, context }, resolver };
	return &r->stage;
}
