#include "format/export/speedscope.h"

#include <inttypes.h>

#include "format/export/facts.h"
#include "format/export/functions.h"
#include "format/export/tracks.h"
#include "format/json.h"
#include "lib/base/version.h"

/* speedscope knows its own files by this. */
#define SCHEMA "https://www.speedscope.app/file-format-schema.json"

struct writer {
	FILE *out;
	struct ep_catalog *catalog;
	bool counts_samples;
	double scale; /* Of the track that is being printed. */
	struct ep_tracks tracks;
	struct ep_export_functions functions;
	ep_stack_entries entries;
	ep_buffer text;
};

static void print_stack(void *context, const struct ep_point *point)
{
	struct writer *w = context;
	const char *marker = ep_export_stack_marker(w->catalog, (uint32_t)point->node);
	ep_catalog_expand_stack(w->catalog, (uint32_t)point->node, true, &w->entries);
	if (marker)
		ep_vec_push(&w->entries, ep_export_marker_entry(w->catalog, marker));
	w->text.count = 0;
	ep_buffer_u8(&w->text, '[');
	for (size_t i = w->entries.count; i--;) {
		ep_json_put_count(&w->text, ep_export_function_of(&w->functions, w->catalog,
								  &w->entries.items[i]));
		ep_buffer_text(&w->text, i ? "," : "");
	}
	ep_buffer_u8(&w->text, ']');
	fwrite(w->text.items, 1, w->text.count, w->out);
}

/* speedscope refuses a negative weight. */
static void print_size(const struct writer *w, struct ep_weight weight)
{
	if (w->counts_samples || w->scale == 1)
		fprintf(w->out, "%" PRIu64,
			w->counts_samples ? weight.samples : ep_magnitude(weight.period));
	else
		fprintf(w->out, "%.15g", (double)ep_magnitude(weight.period) * w->scale);
}

static void print_weight(void *context, const struct ep_point *point)
{
	print_size(context, point->weight);
}

static int print_profile(struct writer *w, const struct ep_track *track, struct ep_error *err)
{
	static const char *const units[] = { [EP_UNIT_COUNT] = "none",
					     [EP_UNIT_NANOSECONDS] = "nanoseconds",
					     [EP_UNIT_BYTES] = "bytes" };
	EP_AUTO_FREE char *name = ep_format(
		"%s %d/%d, %s%s", ep_catalog_string(w->catalog, track->comm), (int32_t)track->pid,
		(int32_t)track->tid, track->evsel->name, track->falls ? ", negative values" : "");
	w->scale = ep_value_scale(track->evsel);
	fputs("{\"type\":\"sampled\",\"name\":", w->out);
	ep_json_write(ep_json_text(name), w->out);
	fprintf(w->out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":",
		units[w->counts_samples ? EP_UNIT_COUNT : ep_measure(track->evsel).unit]);
	print_size(w, track->weight);
	fputs(",\"samples\":[", w->out);
	if (ep_track_print(&w->tracks, track, w->out, print_stack, w, err) < 0)
		return -1;
	fputs("],\"weights\":[", w->out);
	if (ep_track_print(&w->tracks, track, w->out, print_weight, w, err) < 0)
		return -1;
	fputs("]}", w->out);
	return 0;
}

static void print_frames(const struct writer *w)
{
	ep_vec_for(function, &w->functions.all) {
		json_t *frame =
			json_pack("{so}", "name",
				  ep_json_text(ep_catalog_string(w->catalog, function->label)));
		uint32_t file = function->file ? function->file
					       : w->catalog->objects.items[function->object].path;
		if (file && function->object != EP_DAMAGED)
			json_object_set_new(frame, "file",
					    ep_json_text(ep_catalog_string(w->catalog, file)));
		fputs(function == w->functions.all.items ? "\n" : ",\n", w->out);
		ep_json_write(frame, w->out);
	}
}

/* Of the first event. */
static size_t heaviest_track(const struct ep_tracks *tracks)
{
	const struct ep_track *all = tracks->all.items;
	size_t heaviest = 0;
	for (size_t i = 1; i < tracks->all.count && all[i].evsel == all[0].evsel; i++)
		if (all[i].weight.period > all[heaviest].weight.period)
			heaviest = i;
	return heaviest;
}

static int print_file(struct writer *w, const struct ep_header *header, struct ep_error *err)
{
	EP_AUTO_FREE char *title = ep_export_title(header);
	fputs("{\"$schema\":\"" SCHEMA "\",\"exporter\":\"evprof " EP_VERSION "\",\"name\":",
	      w->out);
	ep_json_write(ep_json_text(title), w->out);
	fprintf(w->out, ",\"activeProfileIndex\":%zu,\"profiles\":[", heaviest_track(&w->tracks));
	ep_vec_for(track, &w->tracks.all) {
		fputs(track == w->tracks.all.items ? "\n" : ",\n", w->out);
		if (print_profile(w, track, err) < 0)
			return -1;
	}
	fputs("],\n\"shared\":{\"frames\":[", w->out);
	print_frames(w);
	fputs("]}}\n", w->out);
	return 0;
}

int ep_export_speedscope(struct ep_export *job, struct ep_error *err)
{
	struct writer w = { job->out, job->catalog, job->weighing == EP_WEIGH_SAMPLES };
	int status = ep_tracks_load(&w.tracks, job->reader, false, err);
	if (status == 0)
		status = print_file(&w, &ep_reader_recording(job->reader)->header, err);
	ep_tracks_free(&w.tracks);
	ep_export_functions_free(&w.functions);
	ep_vec_free(&w.entries);
	ep_buffer_free(&w.text);
	return status;
}
