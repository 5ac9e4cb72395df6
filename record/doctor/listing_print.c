#include "format/json.h"
#include "lib/base/number.h"
#include "lib/base/terminal.h"
#include "lib/base/text.h"
#include "record/doctor/listing.h"

#define NAME_COLUMNS 48
#define PROSE_COLUMNS 100

static const char *const titles[EP_EVENT_KINDS] = {
	"Hardware events",	 "Cache events",
	"Software events",	 "Measured by 'evprof stat' itself",
	"Events named by a PMU", "Events named by the CPU's vendor",
	"Breakpoints",		 "Tracepoints",
};

static const struct {
	const char *word;
	enum ep_style style;
} results[] = {
	[EP_PROBE_NOT_TRIED] = { "not tried", EP_STYLE_DIM },
	[EP_PROBE_OPENS] = { "opens", EP_STYLE_GREEN },
	[EP_PROBE_USER_ONLY] = { "user only", EP_STYLE_YELLOW },
	[EP_PROBE_REFUSED] = { "refused", EP_STYLE_RED },
};

/* The events of one kind. */
struct section {
	const struct ep_listed_event *first, *end;
	struct ep_terminal terminal;
	ep_buffer *out;
};

static void put_prose(const struct section *s, const char *text, const char *remedy)
{
	EP_AUTO_FREE char *line = ep_format("%s%s%s", text, *remedy ? "; " : "", remedy);
	EP_AUTO_FREE char *safe = ep_text_safe(line);
	ep_buffer_text(s->out, "  ");
	ep_text_wrap(s->out, safe, 2, EP_MIN(s->terminal.width, PROSE_COLUMNS));
}

static void put_row(const struct section *s, const struct ep_listed_event *event)
{
	EP_AUTO_FREE char *names = event->alias ? ep_format("%s, %s", event->name, event->alias)
						: ep_text_safe(event->name);
	ep_buffer_printf(s->out, "  %-*s %s%s%s", NAME_COLUMNS - 1, names,
			 ep_style(&s->terminal, results[event->probe.result].style),
			 results[event->probe.result].word, ep_style(&s->terminal, EP_STYLE_PLAIN));
	if (event->detail) {
		ep_buffer_text(s->out, "  ");
		ep_text_escape(s->out, event->detail, "");
	}
	ep_buffer_text(s->out, "\n");
}

static bool is_first_with_its_cause(const struct section *s, const struct ep_listed_event *event)
{
	for (const struct ep_listed_event *other = s->first; other < event; other++)
		if (other->probe.cause && strcmp(other->probe.cause, event->probe.cause) == 0)
			return false;
	return true;
}

static void put_causes(const struct section *s)
{
	for (const struct ep_listed_event *event = s->first; event < s->end; event++) {
		if (!event->probe.cause || !is_first_with_its_cause(s, event))
			continue;
		EP_AUTO_FREE char *text = ep_format("Refused: %s", event->probe.cause);
		put_prose(s, text, event->probe.remedy);
	}
}

static size_t count_results(const struct section *s, enum ep_probe_result result)
{
	size_t count = 0;
	for (const struct ep_listed_event *event = s->first; event < s->end; event++)
		count += event->probe.result == result;
	return count;
}

static void put_title(const struct section *s, enum ep_event_kind kind)
{
	ep_buffer_printf(s->out, "%s%s%s%s\n", s->out->count ? "\n" : "",
			 ep_style(&s->terminal, EP_STYLE_BOLD), titles[kind],
			 ep_style(&s->terminal, EP_STYLE_PLAIN));
}

/* Unless they were asked for, names that are useless here or that run to thousands are folded. */
static void put_section(const struct section *s, bool may_fold)
{
	size_t count = (size_t)(s->end - s->first);
	bool untried = count_results(s, EP_PROBE_NOT_TRIED);
	bool folds =
		may_fold && count > 1 && (untried || count_results(s, EP_PROBE_REFUSED) == count);
	put_title(s, s->first->kind);
	if (folds)
		ep_buffer_printf(s->out, "  'evprof list %s' shows all %s.\n",
				 ep_event_kind_name(s->first->kind), ep_show_count(count).text);
	for (const struct ep_listed_event *event = s->first; !folds && event < s->end; event++)
		put_row(s, event);
	if (untried && !folds)
		ep_buffer_printf(s->out, "  They are tried when a pattern matches %d or fewer.\n",
				 EP_MAX_TRIED_OF_MANY);
	put_causes(s);
}

void ep_event_list_print_text(const struct ep_event_list *listing, FILE *out)
{
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	const struct ep_listed_event *all_end = listing->events.items + listing->events.count;
	struct section s = { .end = listing->events.items, ep_terminal_of(out), &text };
	for (s.first = s.end; s.first < all_end; s.first = s.end) {
		while (s.end < all_end && s.end->kind == s.first->kind)
			s.end++;
		put_section(&s, listing->is_everything);
	}
	if (listing->is_everything && listing->tracefs.kind) {
		put_title(&s, EP_KIND_TRACEPOINT);
		put_prose(&s, listing->tracefs.cause, listing->tracefs.remedy);
	}
	fputs(ep_buffer_string(&text), out);
}

void ep_event_list_print_json(const struct ep_event_list *listing, FILE *out)
{
	json_t *events = json_array();
	ep_vec_for(event, &listing->events)
		json_array_append_new(events, json_pack("{s:o, s:o, s:s, s:o, s:s, s:o, s:o}",
							"name", ep_json_text(event->name), "alias",
							ep_json_text(event->alias), "kind",
							ep_event_kind_name(event->kind), "detail",
							ep_json_text(event->detail), "state",
							results[event->probe.result].word, "cause",
							ep_json_text(event->probe.cause), "remedy",
							ep_json_text(event->probe.remedy)));
	ep_json_print(json_pack("{s:o}", "events", events), out);
}

void ep_event_list_print_names(const struct ep_event_list *listing, FILE *out)
{
	ep_vec_for(event, &listing->events) {
		EP_AUTO_FREE char *safe = ep_text_safe(event->name);
		if (event->kind != EP_KIND_BREAKPOINT)
			fprintf(out, "%s\n", safe);
	}
}
