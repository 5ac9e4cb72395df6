#include "report/cli/live.h"

#include <unistd.h>

#include "format/evp/copy.h"
#include "format/evp/follow.h"
#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "lib/base/output.h"

#define USUAL_INTERVAL_NS EP_NS_PER_SECOND
#define SHORTEST_INTERVAL_NS (50 * EP_NS_PER_MS)
#define USUAL_WINDOW_NS (10 * EP_NS_PER_SECOND)
#define USUAL_PERCENT_LIMIT 0.5

#define AT(member) offsetof(struct ep_live_options, member)

const struct ep_option ep_live_option_table[] = {
	{ 0, "follow", NULL, ep_set_true, AT(follow),
	  "show the last seconds of a recording while it is written: in the browser, or without a "
	  "terminal as a table at each interval" },
	{ 0, "interval", "TIME", ep_set_seconds, AT(interval_ns),
	  "refresh this often (default: 1s)" },
	{ 0, "window", "TIME", ep_set_seconds, AT(window_ns), "show this much (default: 10s)" },
	{ 0 },
};

struct live {
	struct ep_follower *follower;
	struct ep_inputs *inputs; /* Their paths lead to the window. */
	struct ep_request *request;
	struct ep_profile profile;
};

/* A window never has an end block, so its lack does not mean that it was truncated. */
static void mark_complete(struct ep_recording *recording)
{
	if (recording->state == EP_FILE_TRUNCATED)
		recording->state = EP_FILE_COMPLETE;
}

static const struct ep_profile *reload(void *context, bool *has_ended, struct ep_error *err)
{
	struct live *live = context;
	*has_ended = ep_follower_sleep(live->follower, 0);
	ep_profile_free(&live->profile);
	ep_notes_free(&live->inputs->notes);
	live->inputs->notes = (struct ep_notes){ 0 };
	if (ep_follower_write(live->follower, &live->inputs->paths, err) < 0 ||
	    ep_profile_load(&live->profile, live->inputs, &live->request->loading, err) < 0)
		return NULL;
	mark_complete(live->profile.files.items[0].recording);
	return &live->profile;
}

static int save(void *context, const char *path, struct ep_error *err)
{
	const struct live *live = context;
	if (access(path, F_OK) == 0)
		return ep_fail(err, EP_ERR_USAGE, 0, "choose another name", "%s exists", path);
	EP_CLEANUP(ep_output_discard) struct ep_output out = { 0 };
	EP_CLEANUP(ep_catalog_free) struct ep_catalog catalog;
	ep_catalog_init(&catalog);
	struct ep_reader *reader =
		ep_reader_open_series(live->inputs->recordings.items, &catalog,
				      &(struct ep_reader_options){ .records = true }, err);
	if (!reader)
		return -1;
	mark_complete((struct ep_recording *)ep_reader_recording(reader));
	struct ep_export job = { .reader = reader, .catalog = &catalog, .out_name = path };
	bool failed = ep_output_open(&out, &(struct ep_output_options){ path, .is_private = true },
				     err) < 0 ||
		      ep_evp_copy_to(&job, out.fd, err) < 0 || ep_output_commit(&out, err) < 0;
	ep_reader_free(reader);
	return failed ? -1 : 0;
}

static int print_tables(struct live *live, uint64_t interval_ns, struct ep_error *err)
{
	struct ep_request *request = live->request;
	request->view.terminal = ep_terminal_of(stdout);
	request->view.notes = &live->inputs->notes;
	if (request->format == EP_REPORT_TEXT && request->view.listing.percent_limit <= 0)
		request->view.listing.percent_limit = USUAL_PERCENT_LIMIT;
	for (bool has_ended = false; !has_ended;) {
		ep_follower_sleep(live->follower, interval_ns);
		if (!reload(live, &has_ended, err))
			return -1;
		request->print(&live->profile, &request->view, stdout);
		fputs(has_ended ? "" : "\n", stdout);
		if (fflush(stdout) != 0)
			return ep_fail_write(err, "standard output");
	}
	return 0;
}

static int browse(struct live *live, struct ep_tui_options *tui, uint64_t interval_ns,
		  uint64_t window_ns, struct ep_error *err)
{
	bool has_ended;
	tui->live = &(struct ep_tui_live){ live, reload, save, interval_ns, window_ns };
	int status = reload(live, &has_ended, err) ? ep_tui_run(&live->profile, tui, err) : -1;
	tui->live = NULL;
	return status;
}

int ep_report_live(const struct ep_live_options *options, struct ep_inputs *inputs,
		   struct ep_request *request, struct ep_tui_options *tui, struct ep_error *err)
{
	ep_inputs_group(inputs);
	if (inputs->recordings.count > 1 || request->output || request->subject ||
	    request->format >= EP_REPORT_HTML)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL,
			       "--follow shows one recording, as a table on standard output");
	if (tui && ep_tui_prepare(tui, &request->loading, err) < 0)
		return -1;
	uint64_t window_ns = options->window_ns ?: USUAL_WINDOW_NS;
	uint64_t interval_ns =
		EP_MAX(options->interval_ns ?: USUAL_INTERVAL_NS, SHORTEST_INTERVAL_NS);
	EP_CLEANUP(ep_string_vec_free) ep_string_vec given = { 0 };
	ep_vec_for(path, &inputs->recordings.items[0].paths)
		ep_vec_push(&given, ep_strdup(*path));
	struct live live = { ep_follower_start(&given, window_ns, err), inputs, request };
	int status = !live.follower || ep_follower_await(live.follower, err) < 0 ? -1
		     : tui ? browse(&live, tui, interval_ns, window_ns, err)
			   : print_tables(&live, interval_ns, err);
	ep_follower_free(live.follower);
	ep_profile_free(&live.profile);
	return status;
}
