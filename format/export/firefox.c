#include "format/export/firefox.h"

#include <inttypes.h>

#include "format/export/facts.h"
#include "format/export/firefox_tables.h"
#include "format/export/tracks.h"
#include "lib/base/clock.h"
#include "lib/base/version.h"

/* The profiler upgrades whatever older version it is given. */
#define PROCESSED_VERSION 49
#define GECKO_VERSION 24
#define GUID_SIZE 16

struct writer {
	FILE *out;
	struct ep_catalog *catalog;
	enum ep_weighing weighing;
	struct ep_tracks tracks;
	double scale; /* Of the thread that is being printed. */
	struct ep_firefox_libs libs;
	struct ep_firefox_tables tables; /* Of the thread that is being printed. */
	struct ep_map process_names;	 /* By run and pid: a string, plus 1. */
	struct ep_map tid_uses;
};

static double to_ms(uint64_t ns)
{
	return (double)ns / (double)EP_NS_PER_MS;
}

static void print_ms(FILE *out, uint64_t ns)
{
	fprintf(out, "%" PRIu64 ".%06" PRIu64, ns / EP_NS_PER_MS, ns % EP_NS_PER_MS);
}

static void print_stack(void *context, const struct ep_point *point)
{
	struct writer *w = context;
	int64_t row = ep_firefox_stack_of(&w->tables, (uint32_t)point->node);
	if (row < 0)
		fputs("null", w->out);
	else
		fprintf(w->out, "%" PRId64, row);
}

static void print_time(void *context, const struct ep_point *point)
{
	const struct writer *w = context;
	print_ms(w->out, point->time - EP_MIN(point->time, w->tracks.start_time));
}

static void print_period_in_ms(void *context, const struct ep_point *point)
{
	FILE *out = ((struct writer *)context)->out;
	fputs(point->weight.period < 0 ? "-" : "", out);
	print_ms(out, ep_magnitude(point->weight.period));
}

static void print_period_in_us(void *context, const struct ep_point *point)
{
	fprintf(((struct writer *)context)->out, "%" PRIu64,
		ep_magnitude(point->weight.period) / EP_NS_PER_US);
}

static int print_column(struct writer *w, const struct ep_track *track, const char *name,
			void (*print)(void *, const struct ep_point *), struct ep_error *err)
{
	fprintf(w->out, ",\"%s\":[", name);
	int status = ep_track_print(&w->tracks, track, w->out, print, w, err);
	fputc(']', w->out);
	return status;
}

static void print_period(void *context, const struct ep_point *point)
{
	const struct writer *w = context;
	if (w->scale == 1)
		fprintf(w->out, "%" PRId64, point->weight.period);
	else
		fprintf(w->out, "%.15g", (double)point->weight.period * w->scale);
}

static void print_count(void *context, const struct ep_point *point)
{
	fprintf(((struct writer *)context)->out, "%" PRIu64, point->weight.samples);
}

static int print_samples(struct writer *w, const struct ep_track *track, struct ep_error *err)
{
	struct ep_measure measure = ep_measure(track->evsel);
	bool is_time = measure.unit == EP_UNIT_NANOSECONDS;
	bool are_unequal = w->tracks.usual_periods.items[track->evsel->index] == EP_UNEQUAL_PERIODS;
	bool weighted = ep_shows_period(track->evsel, w->weighing) || (are_unequal && !w->weighing);
	bool has_sums = !weighted && track->weight.samples != track->points;
	fprintf(w->out, ",\n\"samples\":{\"length\":%" PRIu64 ",\"weightType\":\"%s\"",
		track->points,
		!weighted || measure.unit == EP_UNIT_COUNT ? "samples"
		: is_time				   ? "tracing-ms"
							   : "bytes");
	w->scale = ep_value_scale(track->evsel);
	int status = 0;
	if (weighted || has_sums)
		status = print_column(w, track, "weight",
				      has_sums	? print_count
				      : is_time ? print_period_in_ms
						: print_period,
				      err);
	else
		fputs(",\"weight\":null", w->out);
	if (status == 0 && is_time && w->weighing != EP_WEIGH_PERIOD &&
	    !ep_shows_period(track->evsel, EP_WEIGH_AS_USUAL))
		status = print_column(w, track, "threadCPUDelta", print_period_in_us, err);
	if (status < 0 || print_column(w, track, "stack", print_stack, err) < 0 ||
	    print_column(w, track, "time", print_time, err) < 0)
		return -1;
	fputc('}', w->out);
	return 0;
}

/* Takes the value's reference. */
static void print_member(FILE *out, const char *name, json_t *value)
{
	fprintf(out, ",\"%s\":", name);
	ep_json_write(value, out);
}

/* The profiler tells threads apart by their tid, which may be any text. */
static json_t *unique_tid(struct writer *w, uint32_t tid)
{
	uint64_t earlier = (*ep_map_at(&w->tid_uses, tid))++;
	return earlier ? json_sprintf("%d.%" PRIu64, (int32_t)tid, earlier)
		       : json_sprintf("%d", (int32_t)tid);
}

static void print_identity(struct writer *w, const struct ep_track *track)
{
	uint64_t *process_name = ep_map_at(&w->process_names, ep_map_key(track->run, track->pid));
	bool first_of_process = !*process_name;
	if (first_of_process)
		*process_name = track->comm + UINT64_C(1);
	const char *comm = ep_catalog_string(w->catalog, track->comm);
	EP_AUTO_FREE char *with_event = ep_format("%s (%s)", comm, track->evsel->name);
	print_member(w->out, "name", ep_json_text(w->tracks.several_events ? with_event : comm));
	print_member(w->out, "processName",
		     ep_json_text(ep_catalog_string(w->catalog, (uint32_t)*process_name - 1)));
	print_member(w->out, "isMainThread",
		     json_boolean(first_of_process && track->pid == track->tid));
	print_member(w->out, "pid", json_sprintf("%d", (int32_t)track->pid));
	print_member(w->out, "tid", unique_tid(w, track->tid));
}

static int print_thread(struct writer *w, const struct ep_track *track, struct ep_error *err)
{
	fputs("{\"processType\":\"default\",\"processStartupTime\":0,\"processShutdownTime\":null,"
	      "\"registerTime\":0,\"unregisterTime\":null,\"pausedRanges\":[],"
	      "\"markers\":{\"length\":0,\"category\":[],\"data\":[],\"name\":[],\"phase\":[],"
	      "\"startTime\":[],\"endTime\":[]}",
	      w->out);
	print_identity(w, track);
	w->tables = (struct ep_firefox_tables){ w->catalog, &w->libs };
	int status = print_samples(w, track, err);
	ep_firefox_tables_print(&w->tables, w->out);
	ep_firefox_tables_free(&w->tables);
	fputc('}', w->out);
	return status;
}

/* Breakpad reads the start of a build ID as a little-endian GUID, and appends an age of 0. */
static json_t *breakpad_id(const struct ep_object *object)
{
	static const uint8_t order[GUID_SIZE] = { 3, 2, 1,  0,	5,  4,	7,  6,
						  8, 9, 10, 11, 12, 13, 14, 15 };
	EP_AUTO_BUFFER ep_buffer id = { 0 };
	for (size_t i = 0; i < GUID_SIZE; i++)
		ep_buffer_printf(&id, "%02X",
				 order[i] < object->id.size ? object->id.bytes[order[i]] : 0);
	return json_sprintf("%s0", ep_buffer_string(&id));
}

static json_t *describe_lib(const struct ep_catalog *catalog, const struct ep_object *object)
{
	EP_AUTO_FREE char *build_id = ep_export_build_id(object);
	json_t *name = ep_json_text(ep_catalog_string(catalog, object->name));
	json_t *path = ep_json_text(ep_catalog_string(catalog, object->path));
	return json_pack("{sO so sO so so ss? sn}", "name", name, "debugName", name, "path", path,
			 "debugPath", path, "breakpadId", breakpad_id(object), "codeId",
			 *build_id ? build_id : NULL, "arch");
}

/* The profiler takes this much time for each sample. */
static double interval_ms(const struct ep_tracks *tracks)
{
	if (!tracks->all.count)
		return 1;
	const struct ep_track *first = &tracks->all.items[0];
	const struct perf_event_attr *attr = &first->evsel->attr;
	if (attr->freq && attr->sample_freq)
		return 1000 / (double)attr->sample_freq;
	return ep_evsel_counts_time(first->evsel) && first->weight.period
		       ? to_ms(ep_magnitude(first->weight.period)) / (double)first->points
		       : 1;
}

static json_t *describe_profile(const struct writer *w, const struct ep_header *header)
{
	EP_AUTO_FREE char *title = ep_export_title(header);
	json_t *meta =
		json_pack("{si si si sb sb sb sb s[] s{ssssss} ss}", "version", GECKO_VERSION,
			  "preprocessedProfileVersion", PROCESSED_VERSION, "processType", 0,
			  "symbolicated", true, "symbolicationNotSupported", true,
			  "usesOnlyOneStackType", true, "sourceCodeIsNotOnSearchfox", true,
			  "markerSchema", "sampleUnits", "time", "ms", "eventDelay", "ms",
			  "threadCPUDelta", "\u00b5s", "importedFrom", "evprof " EP_VERSION);
	json_object_set_new(meta, "product", ep_json_text(title));
	json_object_set_new(meta, "categories", ep_firefox_categories());
	json_object_set_new(meta, "interval", json_real(interval_ms(&w->tracks)));
	json_object_set_new(meta, "startTime",
			    json_real(to_ms(ep_export_wall_time(header, w->tracks.start_time))));
	if (header->cpu_model)
		json_object_set_new(meta, "CPUName", ep_json_text(header->cpu_model));
	if (header->kernel_release) {
		EP_AUTO_FREE char *system = ep_format("Linux %s", header->kernel_release);
		json_object_set_new(meta, "oscpu", ep_json_text(system));
	}
	return meta;
}

static int print_file(struct writer *w, const struct ep_header *header, struct ep_error *err)
{
	fputs("{\"meta\":", w->out);
	ep_json_write(describe_profile(w, header), w->out);
	fputs(",\"threads\":[", w->out);
	ep_vec_for(track, &w->tracks.all) {
		fputs(track == w->tracks.all.items ? "\n" : ",\n", w->out);
		if (print_thread(w, track, err) < 0)
			return -1;
	}
	fputs("],\n\"libs\":[", w->out);
	ep_vec_for(object, &w->libs.objects) {
		fputs(object == w->libs.objects.items ? "\n" : ",\n", w->out);
		ep_json_write(describe_lib(w->catalog, &w->catalog->objects.items[*object]),
			      w->out);
	}
	fputs("]}\n", w->out);
	return 0;
}

int ep_export_firefox(struct ep_export *job, struct ep_error *err)
{
	struct writer w = { job->out, job->catalog, job->weighing };
	int status = ep_tracks_load(&w.tracks, job->reader, job->weighing != EP_WEIGH_SAMPLES, err);
	if (status == 0)
		status = print_file(&w, &ep_reader_recording(job->reader)->header, err);
	ep_tracks_free(&w.tracks);
	ep_vec_free(&w.libs.objects);
	ep_map_free(&w.libs.numbers);
	ep_map_free(&w.process_names);
	ep_map_free(&w.tid_uses);
	return status;
}
