#include "record/store/pipeline.h"

#include "record/store/batching.h"
#include "record/store/existing.h"
#include "record/store/stages/stages.h"

struct ep_pipeline {
	struct ep_store_context context;
	struct ep_stage *stages;
	struct ep_batching batching;
	bool is_full;
	/* What the stages borrow. Raw files need none of the first three. */
	struct ep_catalog catalog;
	struct ep_dsos *dsos;
	struct ep_resolver *resolver;
	struct ep_files files;
	struct ep_error error;
	ep_runtime_set missed_runtimes;
};

static void add_stage(struct ep_pipeline *p, struct ep_stage *stage)
{
	struct ep_stage **end = &p->stages;
	while (*end)
		end = &(*end)->next;
	*end = stage;
}

static void add_resolving_stages(struct ep_pipeline *p)
{
	const struct ep_store_context *context = &p->context;
	ep_catalog_init(&p->catalog);
	p->files.catalog = &p->catalog;
	const struct perf_event_attr *attr = &context->evlist->evsels.items[0]->attr;
	p->dsos = ep_dsos_new(&(struct ep_dsos_options){
		.live = true,
		.clock = attr->use_clockid ? attr->clockid : CLOCK_MONOTONIC,
		.notes = context->notes });
	p->resolver = ep_resolver_new(&(struct ep_resolver_options){
		.evlist = context->evlist,
		.catalog = &p->catalog,
		.dsos = p->dsos,
		.machine = context->header->machine,
		.max_callchain = (uint32_t)context->header->max_callchain,
		.live = true,
		.keeps_records = context->options->files.switches });
	add_stage(p, ep_loss_stage_new(context));
	add_stage(p, ep_kaslr_stage_new(context));
	add_stage(p, ep_order_stage_new(context));
	add_stage(p, ep_recheck_stage_new(context, p->resolver));
	add_stage(p, ep_off_cpu_stage_new(context));
	add_stage(p, ep_resolve_stage_new(context, p->resolver));
	add_stage(p, ep_unseen_heap_stage_new(context));
	add_stage(p, ep_heap_stage_new(context, &p->catalog));
	add_stage(p, ep_coverage_stage_new(context, &p->catalog));
	add_stage(p, ep_unsampled_stage_new(context, &p->catalog));
	add_stage(p, ep_runtime_stage_new(context, &p->catalog, &p->missed_runtimes));
	add_stage(p, ep_embed_stage_new(context, &p->catalog, p->resolver));
}

struct ep_pipeline *ep_pipeline_new(const struct ep_store_context *context, struct ep_error *err)
{
	struct ep_pipeline *p = ep_new(struct ep_pipeline);
	p->context = *context;
	p->batching.no_buffering = context->sampling->no_buffering;
	p->files = (struct ep_files){ .options = context->options->files,
				      .destination = context->destination,
				      .notes = context->notes,
				      .evlist = context->evlist,
				      .header = context->header };
	if (!context->options->raw) {
		add_resolving_stages(p);
	} else if (context->options->files.switches) {
		add_stage(p, ep_order_stage_new(&p->context));
		add_stage(p, ep_process_stage_new(&p->context));
	}
	add_stage(p, ep_write_stage_new(&p->context, &p->files, &p->error));
	if (ep_files_begin(&p->files, err) == 0)
		return p;
	ep_pipeline_free(p);
	return NULL;
}

void ep_pipeline_free(struct ep_pipeline *p)
{
	if (!p)
		return;
	ep_stages_free(p->stages);
	ep_files_free(&p->files);
	ep_resolver_free(p->resolver);
	ep_dsos_free(p->dsos);
	ep_catalog_free(&p->catalog);
	free(p);
}

/* Returns the message as the stages left it. */
static struct ep_stage_message send(struct ep_pipeline *p, struct ep_stage_message message)
{
	if (!p->files.has_failed)
		p->stages->take(p->stages, &message);
	return message;
}

static void control(struct ep_pipeline *p, enum ep_stage_message_kind kind,
		    const struct ep_batch *batch)
{
	send(p, (struct ep_stage_message){ kind, .time = batch->time, .backlog = batch->backlog });
	if (kind == EP_STAGE_FLUSH)
		ep_batching_flushed(&p->batching);
}

/* Returns the bytes that the stages now hold. */
static size_t send_batch(struct ep_pipeline *p, struct ep_batch *batch)
{
	uint64_t room =
		EP_MIN(ep_files_room_to_switch(&p->files), ep_files_room_to_stop(&p->files));
	if (p->is_full)
		ep_vec_for(part, &batch->parts)
			ep_buffer_free(part);
	else if (batch->bytes)
		ep_batching_took(&p->batching, room, ep_now_ns());
	return send(p, (struct ep_stage_message){ EP_STAGE_BATCH, batch }).backlog;
}

static void describe_existing(struct ep_pipeline *p)
{
	const struct ep_store_context *context = &p->context;
	EP_CLEANUP(ep_batch_free) struct ep_batch batch = { 0 };
	ep_buffer records = { 0 };
	if (context->abilities & EP_SOURCE_SEES_KERNEL)
		ep_existing_system(context->evlist, &records);
	if (!context->target->is_command)
		ep_existing_tasks(context->evlist, context->target, context->sampling->argv,
				  &records, context->notes);
	ep_batch_add(&batch, &records);
	send_batch(p, &batch);
}

static void end_file(struct ep_pipeline *p, const struct ep_batch *batch, bool shows_progress)
{
	struct ep_progress progress = { 0 };
	control(p, EP_STAGE_FLUSH,
		batch); /* Naming can take long, and a kill may come meanwhile. */
	send(p, (struct ep_stage_message){ EP_STAGE_NAME_FRAMES,
					   .progress = shows_progress ? &progress : NULL });
	control(p, EP_STAGE_END_FILE, batch);
}

static void act(struct ep_pipeline *p, struct ep_batch *batch)
{
	switch (batch->action) {
	case EP_ACTION_NONE:
	case EP_ACTION_FLUSH:
		control(p, EP_STAGE_LIMIT_MEMORY, batch);
		if (batch->action || ep_batching_should_flush(&p->batching, ep_now_ns()))
			control(p, EP_STAGE_FLUSH, batch);
		break;
	case EP_ACTION_BEGIN_RUN:
		control(p, EP_STAGE_BEGIN_RUN, batch);
		describe_existing(p);
		break;
	case EP_ACTION_BEGIN_SAMPLING:
		control(p, EP_STAGE_BEGIN_SAMPLING, batch);
		break;
	case EP_ACTION_SWITCH_FILE:
		if (p->is_full)
			break;
		control(p, EP_STAGE_CUT_RUN, batch);
		end_file(p, batch, false);
		control(p, EP_STAGE_BEGIN_FILE, batch);
		control(p, EP_STAGE_FILE_BEGUN, batch);
		if (p->context.sampling->heap.is_wanted) { /* Or its live blocks could fill it. */
			control(p, EP_STAGE_FLUSH, batch);
			ep_files_discount_start(&p->files);
		}
		break;
	case EP_ACTION_END_RUN:
		send(p, (struct ep_stage_message){ EP_STAGE_END_RUN, .time = batch->time,
						   .run = &batch->run, .is_full = p->is_full });
		control(p, EP_STAGE_FLUSH, batch);
		break;
	case EP_ACTION_FINISH:
		end_file(p, batch, !p->context.options->quiet);
		/* Even after a failure, so that the runtimes' files are removed. */
		p->stages->take(p->stages, &(struct ep_stage_message){ EP_STAGE_END_RECORDING });
		break;
	}
}

int ep_pipeline_take(struct ep_pipeline *p, struct ep_batch *batch, struct ep_error *err)
{
	if (batch->is_cut_short && p->files.writer)
		ep_writer_cut_short(p->files.writer);
	size_t held = send_batch(p, batch);
	if (ep_batching_should_resolve(&p->batching, batch, held, ep_now_ns())) {
		control(p, EP_STAGE_RELEASE, batch);
		act(p, batch);
	}
	p->is_full = !ep_files_room_to_stop(&p->files);
	if (p->files.has_failed)
		*err = p->error;
	return p->files.has_failed ? -1 : 0;
}

uint64_t ep_pipeline_deadline(const struct ep_pipeline *p)
{
	return ep_batching_deadline(&p->batching);
}

const struct ep_files *ep_pipeline_files(const struct ep_pipeline *p)
{
	return &p->files;
}

ep_runtime_set ep_pipeline_missed_runtimes(const struct ep_pipeline *p)
{
	return p->missed_runtimes;
}
