#include "tests/support/stage_rig.h"

#include <inttypes.h>

#include "tests/support/unit.h"

static void describe_record(struct ep_stage_rig *rig, const struct ep_record *record)
{
	static const char *const types[] = {
		[PERF_RECORD_LOST] = "lost",	 [PERF_RECORD_COMM] = "comm",
		[PERF_RECORD_EXIT] = "exit",	 [PERF_RECORD_FORK] = "fork",
		[PERF_RECORD_SAMPLE] = "sample", [PERF_RECORD_MMAP2] = "mmap",
		[PERF_RECORD_SWITCH] = "switch",
	};
	struct ep_thread_time_record times;
	if (record->type == EP_RECORD_THREAD_TIME && ep_parse_thread_time(record, &times)) {
		ep_buffer_printf(&rig->seen, "ran:%" PRIu64 "+%" PRIu64 " ", times.running_ns,
				 times.runnable_ns);
		return;
	}
	ck_assert(record->type < EP_ARRAY_LEN(types) && types[record->type]);
	ep_buffer_printf(&rig->seen, "%s@%" PRIu64 " ", types[record->type],
			 ep_record_time(&rig->evlist, record));
}

static void describe_interval(struct ep_stage_rig *rig, const struct ep_stage_message *message)
{
	struct ep_sample sample;
	ck_assert(ep_sample_parse(ep_record_evsel(&rig->evlist, &message->record), &message->record,
				  &sample));
	ep_buffer_printf(&rig->seen, "%u@%" PRIu64 ":%" PRIu64 " ", sample.tid, sample.ip,
			 message->interval->duration);
}

static void describe_sample(struct ep_stage_rig *rig, const struct ep_sample *sample)
{
	const struct ep_catalog *catalog = &rig->catalog;
	const struct ep_object *object =
		ep_frame_object(catalog, ep_node_frame(catalog, sample->stack));
	ep_buffer_printf(&rig->seen, "%s@%" PRIu64 ":%s ", sample->evsel->name, sample->time,
			 ep_catalog_string(catalog, object->name));
}

static void describe(struct ep_stage *sink, struct ep_stage_message *message)
{
	static const char *const controls[EP_STAGE_END_RECORDING + 1] = {
		[EP_STAGE_FLUSH] = "flush ",
		[EP_STAGE_NAME_FRAMES] = "name ",
		[EP_STAGE_RESTART_TABLES] = "restart ",
		[EP_STAGE_BEGIN_FILE] = "file ",
	};
	struct ep_stage_rig *rig = (struct ep_stage_rig *)sink;
	if (message->kind == EP_STAGE_RECORD)
		describe_record(rig, &message->record);
	else if (message->kind == EP_STAGE_INTERVAL)
		describe_interval(rig, message);
	else if (message->kind == EP_STAGE_SAMPLE)
		describe_sample(rig, message->sample);
	else
		ep_buffer_text(&rig->seen, controls[message->kind] ?: "");
}

static struct ep_evsel *add_event(struct ep_stage_rig *rig, const char *name, uint64_t config)
{
	struct ep_evsel *evsel = ep_evlist_add(&rig->evlist, name);
	evsel->attr = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = config,
		.sample_period = 1000000,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD,
		.sample_id_all = 1,
		.inherit = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	ep_evlist_add_id(&rig->evlist, evsel, evsel->index + 1);
	return evsel;
}

struct ep_stage_rig *ep_stage_rig_new(void)
{
	struct ep_stage_rig *rig = ep_new(struct ep_stage_rig);
	struct ep_error err;
	rig->sink.take = describe;
	rig->first = &rig->sink;
	rig->target.is_command = true;
	rig->context = (struct ep_store_context){ &rig->options,
						  &rig->sampling,
						  &rig->target,
						  &rig->evlist,
						  .map_requests = &rig->map_requests,
						  .notes = &rig->notes };
	add_event(rig, "cpu-clock", PERF_COUNT_SW_CPU_CLOCK);
	rig->context.off_cpu.result = add_event(rig, "off-cpu", PERF_COUNT_SW_DUMMY);
	rig->context.off_cpu.switches = add_event(rig, "switches", PERF_COUNT_SW_CONTEXT_SWITCHES);
	ep_assert_ok(ep_evlist_finish(&rig->evlist, &err), err);
	ep_catalog_init(&rig->catalog);
	rig->dsos = ep_dsos_new(&(struct ep_dsos_options){ 0 });
	rig->resolver = ep_resolver_new(&(struct ep_resolver_options){
		&rig->evlist, &rig->catalog, rig->dsos, .keeps_records = true });
	return rig;
}

static struct ep_stage **link_to_sink(struct ep_stage_rig *rig)
{
	struct ep_stage **link = &rig->first;
	while (*link != &rig->sink)
		link = &(*link)->next;
	return link;
}

void ep_stage_rig_free(struct ep_stage_rig *rig)
{
	*link_to_sink(rig) = NULL;
	ep_stages_free(rig->first);
	ep_map_requests_free(&rig->map_requests);
	ep_resolver_free(rig->resolver);
	ep_dsos_free(rig->dsos);
	ep_catalog_free(&rig->catalog);
	ep_evlist_free(&rig->evlist);
	ep_notes_free(&rig->notes);
	ep_buffer_free(&rig->records);
	ep_buffer_free(&rig->seen);
	free(rig);
}

void ep_stage_rig_add(struct ep_stage_rig *rig, struct ep_stage *stage)
{
	ck_assert_ptr_nonnull(stage);
	*link_to_sink(rig) = stage;
	stage->next = &rig->sink;
}

struct ep_record_builder ep_stage_rig_at(struct ep_stage_rig *rig, uint32_t tid, uint64_t time)
{
	return (struct ep_record_builder){ &rig->records,
					   &rig->evlist.evsels.items[0]->attr,
					   { .time = time, .pid = tid, .tid = tid } };
}

void ep_stage_rig_sample(struct ep_stage_rig *rig, uint64_t id, uint32_t tid, uint64_t time,
			 uint64_t ip)
{
	ep_build_sample(&rig->records, &rig->evlist.evsels.items[0]->attr,
			&(struct ep_sample){ .id = id,
					     .pid = tid,
					     .tid = tid,
					     .misc = PERF_RECORD_MISC_USER,
					     .ip = ip,
					     .time = time,
					     .period = 1000000 });
}

void ep_stage_rig_map(struct ep_stage_rig *rig, uint32_t tid, uint64_t time, uint64_t start,
		      const char *path)
{
	struct ep_record_builder builder = ep_stage_rig_at(rig, tid, time);
	ep_build_mmap2(&builder, &(struct ep_mmap_record){ tid, tid, start, 0x1000, 0, path,
							   .executable = true });
}

const char *ep_stage_rig_send_records(struct ep_stage_rig *rig)
{
	rig->seen.count = 0;
	ep_stage_pass_records(&(struct ep_stage){ .next = rig->first }, &rig->records);
	return ep_buffer_string(&rig->seen);
}

const char *ep_stage_rig_send(struct ep_stage_rig *rig, struct ep_stage_message message)
{
	rig->seen.count = 0;
	rig->first->take(rig->first, &message);
	return ep_buffer_string(&rig->seen);
}
