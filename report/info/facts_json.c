#include "lib/event/attr.h"
#include "report/info/facts.h"

static void set(json_t *object, const char *key, json_t *value)
{
	json_object_set_new(object, key, value);
}

static void set_text_if_any(json_t *object, const char *key, const char *text)
{
	if (text && *text)
		set(object, key, ep_json_text(text));
}

void ep_quality_to_json(json_t *object, const struct ep_quality *quality)
{
	static const char *const states[EP_STACK_STATES] = { "complete", "truncated", "broken",
							     "absent", "damaged" };
	json_t *stacks = json_object();
	/* The last two appear only where they apply. */
	for (size_t state = 0; state < EP_STACK_STATES; state++)
		if (state <= EP_STACK_BROKEN || quality->stacks[state])
			set(stacks, states[state], ep_json_count(quality->stacks[state]));
	set(object, "stacks", stacks);
	set(object, "unnamed_samples", ep_json_count(quality->unnamed));
}

json_t *ep_event_json(const struct ep_profile_event *event)
{
	json_t *object = json_object();
	set(object, "name", ep_json_text(event->evsel->name));
	set(object, "samples", ep_json_count(event->weight.samples));
	set(object, "period", json_integer(event->weight.period));
	if (ep_evsel_has_blocks(event->evsel)) {
		set(object, "blocks", ep_json_count(ep_weight_blocks(event->weight)));
		set(object, "error", ep_json_count(ep_weight_error(event->weight)));
	}
	set(object, "unit", ep_json_text(ep_unit_name(event->evsel)));
	if (ep_value_scale(event->evsel) != 1)
		set(object, "scale", json_real(event->evsel->scale));
	set(object, "kind", json_string(ep_measure_kind_name(ep_measure(event->evsel).kind)));
	set(object, "precision",
	    json_string(ep_precision_name(ep_measure(event->evsel).precision)));
	bool is_known = !event->quality.losses_unknown;
	set(object, "lost", is_known ? ep_json_count(event->quality.lost) : json_null());
	set(object, "throttles", is_known ? ep_json_count(event->quality.throttles) : json_null());
	ep_quality_to_json(object, &event->quality);
	return object;
}

static json_t *described_event(const struct ep_profile_event *event, bool is_counted)
{
	const struct ep_evsel *evsel = event->evsel;
	json_t *object = ep_event_json(event), *attr = json_object(), *ids = json_array();
	for (const struct ep_attr_field *field = ep_attr_fields; field->name; field++) {
		uint64_t value = ep_attr_get(evsel->attr_bytes, field);
		if (ep_attr_has(&evsel->attr, field))
			set(attr, field->name,
			    value <= INT64_MAX ? ep_json_count(value) : ep_json_hex(value));
	}
	ep_vec_for(id, &evsel->ids)
		json_array_append_new(ids, ep_json_count(*id));
	set(object, "attr", attr);
	set(object, "ids", ids);
	set(object, "leader", ep_json_count(evsel->leader));
	set(object, "tracking", json_boolean(evsel->flags & EP_EVSEL_TRACKING));
	set(object, "scale", json_real(is_counted ? evsel->scale : ep_value_scale(evsel)));
	if (is_counted) { /* stat's own unit, such as msec, goes with its scale. */
		set_text_if_any(object, "unit", evsel->unit);
		set(object, "precision", json_string(ep_precision_name(EP_PRECISION_EXACT)));
	}
	set_text_if_any(object, "group", evsel->group_name);
	set_text_if_any(object, "pmu", evsel->pmu);
	set_text_if_any(object, "filter", evsel->filter);
	set_text_if_any(object, "cgroup", evsel->cgroup);
	return object;
}

static json_t *status_json(const struct ep_run *run)
{
	return run->ended && run->has_status ? json_integer(run->exit_status) : json_null();
}

static json_t *started_json(const struct ep_header *header)
{
	return header->started_wall_ns ? ep_json_count(header->started_wall_ns) : json_null();
}

static void describe_origin(json_t *run, const struct ep_header *origin)
{
	set(run, "labels", ep_json_labels(&origin->labels));
	set(run, "host", ep_json_text(origin->hostname));
	set(run, "cpu_model", ep_json_text(origin->cpu_model));
	set(run, "started_unix_ns", started_json(origin));
	set(run, "command", ep_json_texts(&origin->command));
}

static json_t *runs_json(const struct ep_recording *recording)
{
	json_t *runs = json_array();
	ep_vec_for(run, &recording->runs) {
		json_t *object = json_pack("{s:o}", "exit_status", status_json(run));
		json_array_append_new(runs, object);
		if (run->origin)
			describe_origin(object, run->origin);
		if (!run->ended)
			continue;
		set(object, "wall_ns", ep_json_count(run->wall_ns));
		set(object, "user_ns", ep_json_count(run->user_ns));
		set(object, "system_ns", ep_json_count(run->system_ns));
		set(object, "peak_memory_bytes", ep_json_count(run->peak_memory_bytes));
	}
	return runs;
}

static json_t *host_json(const struct ep_header *header)
{
	json_t *cpus = json_array();
	ep_vec_for(cpu, &header->cpus)
		json_array_append_new(cpus, json_pack("{s:i, s:i, s:i, s:i, s:i}", "cpu", cpu->cpu,
						      "core", cpu->core, "die", cpu->die, "socket",
						      cpu->socket, "node", cpu->node));
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "name", ep_json_text(header->hostname),
			 "kernel", ep_json_text(header->kernel_release), "arch",
			 ep_json_text(header->machine), "cpu_model",
			 ep_json_text(header->cpu_model), "memory_bytes",
			 ep_json_count(header->memory_bytes), "cpus", cpus);
}

void ep_object_id_show(ep_buffer *out, const struct ep_object_id *id)
{
	for (size_t i = 0; i < id->size; i++)
		ep_buffer_printf(out, "%02x", id->bytes[i]);
}

static json_t *objects_json(const struct ep_catalog *catalog)
{
	json_t *objects = json_array();
	for (uint32_t i = EP_DAMAGED + 1; i < catalog->objects.count; i++) {
		struct ep_dso_info info = ep_catalog_object_info(catalog, i);
		json_t *object = json_pack("{s:o, s:o}", "name", ep_json_text(info.name), "path",
					   ep_json_text(info.path));
		EP_AUTO_BUFFER ep_buffer id = { 0 };
		ep_object_id_show(&id, &info.id);
		set_text_if_any(object, info.id.kind == EP_ID_BUILD ? "build_id" : "content_hash",
				ep_buffer_string(&id));
		set_text_if_any(object, "problem", info.problem);
		if (info.flags & EP_OBJECT_UNCHECKED)
			set(object, "unchecked", json_true());
		json_array_append_new(objects, object);
	}
	return objects;
}

/* That of the first run that failed, else of the last. */
static json_t *overall_status(const struct ep_recording *recording)
{
	const struct ep_run *run = recording->runs.items;
	while (run < ep_vec_last(&recording->runs) && !run->exit_status)
		run++;
	return status_json(run);
}

json_t *ep_facts_json(const struct ep_profile *profile)
{
	const struct ep_recording *recording = profile->files.items[0].recording;
	const struct ep_header *header = &recording->header;
	struct ep_quality quality = ep_profile_quality(profile);
	json_t *facts = json_object(), *events = json_array();
	ep_vec_for(event, &profile->events)
		json_array_append_new(events, described_event(event, header->counts_only));

	set(facts, "state", json_string(ep_file_state_name(recording->state)));
	if (recording->source_state != EP_FILE_COMPLETE)
		set(facts, "salvaged_from",
		    json_string(ep_file_state_name(recording->source_state)));
	set(facts, "format", json_string(recording->format));
	set(facts, "version", ep_json_count(recording->version));
	set(facts, "encoding", json_string(recording->verbatim ? "verbatim" : "packed"));
	set(facts, "size", ep_json_count(recording->size));
	set(facts, "files", ep_json_count(recording->files ?: 1));
	set(facts, "command", ep_json_texts(&header->command));
	set(facts, "labels", ep_json_labels(&header->labels));
	set(facts, "target", ep_json_text(header->target));
	set(facts, "exit_status", overall_status(recording));
	set(facts, "runs", runs_json(recording));
	struct ep_run cpu = ep_recording_cpu_time(recording);
	set(facts, "cpu_time",
	    cpu.used_ns ? json_pack("{s:o, s:o}", "used", ep_json_count(cpu.used_ns), "sampled",
				    ep_json_count(cpu.sampled_ns))
			: json_null());
	set(facts, "recorder", ep_json_text(header->recorder));
	set(facts, "sampler", ep_json_text(ep_header_sampler(header)));
	set(facts, "recorder_command", ep_json_texts(&header->recorder_command));
	set(facts, "notes", ep_json_texts(&header->notes));
	set(facts, "started_unix_ns", started_json(header));
	set(facts, "start_ns", ep_json_count(recording->start_time));
	set(facts, "first_sample_ns", ep_json_count(recording->first_time));
	set(facts, "last_sample_ns", ep_json_count(recording->last_time));
	set(facts, "host", host_json(header));
	set(facts, "events", events);
	ep_quality_to_json(facts, &quality);
	set(facts, "objects", objects_json(&profile->catalog));
	set(facts, "skipped",
	    json_pack("{s:o, s:o, s:o}", "records", ep_json_count(recording->skipped_records),
		      "blocks", ep_json_count(recording->skipped_blocks), "aux_bytes",
		      ep_json_count(recording->skipped_aux_bytes)));
	return facts;
}
