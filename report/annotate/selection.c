#include "report/annotate/selection.h"

#include "lib/base/text.h"
#include "lib/profile/function_name.h"
#include "lib/profile/histogram.h"
#include "report/info/facts.h"

#define DEFAULT_TOP 3
#define MAX_SUGGESTIONS 3
#define MAX_TYPOS 2

static bool has_code(const struct ep_profile *profile, uint32_t function)
{
	const struct ep_catalog *catalog = &profile->catalog;
	return strcmp(ep_catalog_string(catalog, catalog->functions.items[function].name),
		      EP_UNSAMPLED_LABEL) != 0;
}

static void choose(const struct ep_profile *profile, struct ep_annotator *annotator,
		   const struct ep_annotation_request *request, uint32_t event,
		   ep_function_costs *chosen)
{
	struct ep_weight whole = profile->events.items[event].whole;
	if (whole.samples)
		ep_annotator_find(annotator, event, request->function, chosen);
	bool limited_otherwise = request->function || request->percent_limit > 0;
	uint64_t top = request->top ? request->top : limited_otherwise ? UINT64_MAX : DEFAULT_TOP;
	size_t kept = 0;
	ep_vec_for(each, chosen)
		if ((request->function ||
		     (each->cost.self.samples && has_code(profile, each->function))) &&
		    ep_weight_reaches(each->cost.self, whole, request->percent_limit))
			chosen->items[kept++] = *each;
	chosen->count = EP_MIN(kept, top);
	ep_annotator_expect(annotator, event, chosen);
}

static void suggest(ep_buffer *remedy, const struct ep_catalog *catalog,
		    const ep_function_costs *functions, const char *typed)
{
	size_t count = 0;
	EP_CLEANUP(ep_map_free) struct ep_map seen = { 0 };
	ep_vec_for(each, functions) {
		uint32_t label = catalog->functions.items[each->function].label;
		const char *name = ep_catalog_string(catalog, label);
		if (count < MAX_SUGGESTIONS && !(*ep_map_at(&seen, label))++ &&
		    (ep_function_match(name, typed) || ep_text_distance(name, typed) <= MAX_TYPOS))
			ep_buffer_printf(remedy, "%s'%.120s'", count++ ? " or " : "did you mean ",
					 name);
	}
	ep_buffer_text(remedy, count ? "?" : "'evprof report' lists those that are");
}

int ep_annotations_check(const struct ep_profile *profile, struct ep_annotator *annotator,
			 const struct ep_annotation_request *request, struct ep_error *err)
{
	if (!request->function)
		return 0;
	ep_function_costs found = { 0 };
	uint32_t sampled_event = UINT32_MAX;
	for (uint32_t event = 0; event < profile->events.count && !found.count; event++) {
		if (!profile->events.items[event].weight.samples)
			continue;
		sampled_event = event;
		ep_annotator_find(annotator, event, request->function, &found);
	}
	int status = 0;
	if (!found.count) {
		EP_AUTO_BUFFER ep_buffer remedy = { 0 };
		if (sampled_event != UINT32_MAX)
			ep_annotator_find(annotator, sampled_event, NULL, &found);
		suggest(&remedy, &profile->catalog, &found, request->function);
		status = ep_fail(err, EP_ERR_NOT_FOUND, 0, ep_buffer_string(&remedy),
				 "no function '%s' is in any sample", request->function);
	}
	ep_vec_free(&found);
	return status;
}

static void print_text(const struct ep_profile *profile, struct ep_annotator *annotator,
		       const struct ep_annotation_request *request, FILE *out)
{
	size_t printed = 0;
	for (uint32_t event = 0; event < profile->events.count; event++) {
		ep_function_costs chosen = { 0 };
		choose(profile, annotator, request, event, &chosen);
		for (size_t i = 0; i < chosen.count && !ferror(out); i++) {
			EP_CLEANUP(ep_annotation_free) struct ep_annotation annotation;
			ep_annotate(annotator, event, chosen.items[i].function, &annotation);
			fputs(printed++ ? "\n\n" : "", out);
			ep_annotation_print(&annotation, &profile->events.items[event],
					    &request->style, out);
		}
		ep_vec_free(&chosen);
	}
	if (!printed)
		fputs(ep_profile_samples(profile) ? "No function reaches the limit.\n"
						  : "There are no samples.\n",
		      out);
}

static void print_json(const struct ep_profile *profile, struct ep_annotator *annotator,
		       const struct ep_annotation_request *request, FILE *out)
{
	json_t *events = json_array();
	for (uint32_t event = 0; event < profile->events.count; event++) {
		ep_function_costs chosen = { 0 };
		choose(profile, annotator, request, event, &chosen);
		json_t *object = ep_event_json(&profile->events.items[event]),
		       *functions = json_array();
		ep_vec_for(each, &chosen) {
			EP_CLEANUP(ep_annotation_free) struct ep_annotation annotation;
			ep_annotate(annotator, event, each->function, &annotation);
			json_array_append_new(functions, ep_annotation_json(&annotation));
		}
		json_object_set_new(object, "functions", functions);
		json_array_append_new(events, object);
		ep_vec_free(&chosen);
	}
	ep_json_print(json_pack("{s:o}", "events", events), out);
}

void ep_annotations_print(const struct ep_profile *profile, struct ep_annotator *annotator,
			  const struct ep_annotation_request *request, FILE *out)
{
	if (request->format == EP_ANNOTATE_JSON)
		print_json(profile, annotator, request, out);
	else
		print_text(profile, annotator, request, out);
}
