#include "format/import/perf_script_line.h"

#include <ctype.h>
#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"

#define SPACES " \t"
#define DIGITS "0123456789"
#define HEX DIGITS "abcdef"
#define INLINED " (inlined)"
#define MOST_WORDS 24 /* Up to the event. */
#define PERIOD_WIDTH 10

struct word {
	char *start, *end;
};

struct words {
	struct word all[MOST_WORDS];
	size_t count;
};

static void split(char *line, struct words *words)
{
	for (words->count = 0; words->count < MOST_WORDS && *(line += strspn(line, SPACES));) {
		words->all[words->count].start = line;
		words->all[words->count++].end = line += strcspn(line, SPACES);
	}
}

static const char *after_number(const char *text)
{
	size_t digits = strspn(text + (*text == '-'), DIGITS);
	return digits ? text + (*text == '-') + digits : "";
}

static bool is_number(struct word word)
{
	return after_number(word.start) == word.end;
}

static bool is_thread(struct word word)
{
	const char *end = after_number(word.start);
	return (*end == '/' ? after_number(end + 1) : end) == word.end;
}

static bool is_cpu(struct word word)
{
	return *word.start == '[' && after_number(word.start + 1) == word.end - 1 &&
	       word.end[-1] == ']';
}

static bool is_time(struct word word)
{
	const char *point = after_number(word.start);
	return *point == '.' && after_number(point + 1) == word.end - 1 && word.end[-1] == ':';
}

static bool is_event(struct word word)
{
	return word.end[-1] == ':' && word.end - word.start > 1;
}

static uint64_t time_of(struct word word)
{
	char *at;
	uint64_t ns = strtoull(word.start, &at, 10) * EP_NS_PER_SECOND;
	for (uint64_t unit = EP_NS_PER_SECOND / 10; unit && isdigit((unsigned char)*++at);
	     unit /= 10)
		ns += unit * (uint64_t)(*at - '0');
	return ns;
}

/* Without a time, only the wider column tells a period from a thread that follows a name such as
 * "worker 1". Returns the word after the thread and the CPU, or 0. */
static size_t find_end_without_time(const char *line, const struct words *words)
{
	const struct word *all = words->all;
	size_t end = 1;
	while (end < words->count && !is_event(all[end]))
		end++;
	if (end == words->count && isspace((unsigned char)*line))
		return 0;
	if (end > 2 && is_number(all[end - 1]) &&
	    all[end - 1].end - all[end - 2].end > PERIOD_WIDTH)
		end--;
	return end > 1 && (is_thread(all[end - 1]) || is_cpu(all[end - 1])) ? end : 0;
}

static void take_task(const struct words *words, size_t end, struct ep_script_head *head)
{
	const struct word *all = words->all;
	/* A word of flags may follow the CPU. */
	end -= end > 2 && !is_thread(all[end - 1]) && !is_cpu(all[end - 1]) && is_cpu(all[end - 2]);
	if ((head->has_cpu = end && is_cpu(all[end - 1])))
		head->cpu = (uint32_t)strtoul(all[--end].start + 1, NULL, 10);
	if (end && is_thread(all[end - 1])) {
		char *slash;
		head->tid = (uint32_t)strtoul(all[--end].start, &slash, 10);
		if (*slash == '/') {
			head->pid = head->tid;
			head->tid = (uint32_t)strtoul(slash + 1, NULL, 10);
		}
	}
	if (end) {
		head->comm = all[0].start;
		*all[end - 1].end = '\0';
	}
}

bool ep_script_parse_head(char *line, struct ep_script_head *head)
{
	struct words words;
	split(line, &words);
	const struct word *all = words.all;
	size_t end = 0;
	while (end < words.count && !is_time(all[end]))
		end++;
	*head = (struct ep_script_head){ "", "", UINT32_MAX, UINT32_MAX,
					 .has_time = end < words.count };
	if (!head->has_time && !(end = find_end_without_time(line, &words)))
		return false;
	size_t next = end;
	head->time = head->has_time ? time_of(all[next++]) : 0;
	head->has_period = next < words.count && is_number(all[next]) &&
			   (next + 1 == words.count || is_event(all[next + 1]) ||
			    all[next].end - all[next - 1].end == PERIOD_WIDTH + 1);
	head->period = head->has_period ? strtoull(all[next++].start, NULL, 10) : 1;
	if (next < words.count && is_event(all[next])) {
		head->event = all[next].start;
		all[next++].end[-1] = '\0';
	}
	head->rest = all[next - 1].end;
	take_task(&words, end, head);
	return true;
}

static bool take_suffix(char *text, const char *suffix)
{
	bool has_it = ep_ends_with(text, suffix);
	if (has_it)
		text[strlen(text) - strlen(suffix)] = '\0';
	return has_it;
}

/* The " (" before the object. A symbol may have brackets of its own, and so may a path. */
static char *find_object(char *text)
{
	if (!ep_ends_with(text, ")"))
		return NULL;
	char *path = NULL, *last = NULL;
	for (char *at = text; (at = strstr(at, " (")); at++) {
		path = at[2] == '/' || at[2] == '[' ? at : path;
		last = at;
	}
	return path ?: last;
}

bool ep_script_parse_frame(char *line, struct ep_script_place *place)
{
	char *start = line + strspn(line, SPACES), *rest = start + strspn(start, HEX);
	if (rest == start || rest - start > 16 || (*rest && *rest != ' '))
		return false;
	*place = (struct ep_script_place){ strtoull(start, NULL, 16), .object = "", .file = "" };
	place->is_inlined = take_suffix(rest, INLINED);
	char *object = place->is_inlined ? NULL : find_object(rest);
	if (object) {
		object[strlen(object) - 1] = '\0';
		*object = '\0';
		take_suffix(object + 2, " (deleted)");
		place->object = object + 2;
	}
	char *plus = strrchr(rest, '+');
	if (plus && ep_starts_with(plus, "+0x") && !plus[3 + strspn(plus + 3, HEX)]) {
		place->has_offset = true;
		place->offset = strtoull(plus + 1, NULL, 16);
		*plus = '\0';
	}
	rest += strspn(rest, SPACES);
	place->symbol = strcmp(rest, "[unknown]") ? rest : "";
	return true;
}

/* An address fills a column of 16, so it is that long or has several spaces before it. */
bool ep_script_parse_last_frame(char *rest, struct ep_script_place *place)
{
	char *first = rest + strspn(rest, SPACES), *object = find_object(rest), *address = first;
	for (char *at = first; object && at < object; at += strspn(at, SPACES)) {
		size_t digits = strspn(at, HEX);
		if (digits && at[digits] == ' ' && (digits == 16 || (at > first && at[-2] == ' ')))
			address = at;
		at += strcspn(at, SPACES);
	}
	return ep_script_parse_frame(address, place);
}

bool ep_script_parse_source(char *line, struct ep_script_place *place)
{
	char *start = line + strspn(line, SPACES), *end = start + strlen(start);
	bool is_inlined = ep_ends_with(start, INLINED);
	char *colon = end -= is_inlined ? strlen(INLINED) : 0;
	while (colon > start && isdigit((unsigned char)colon[-1]))
		colon--;
	bool has_line = colon < end && colon > start && *--colon == ':';
	size_t digits = strspn(start, HEX);
	if (start == line || end == start || (digits && start[digits] == ' ') ||
	    (!has_line && end[-1] != ']'))
		return false;
	place->is_inlined |= is_inlined;
	if (has_line && !ep_starts_with(start, "??:")) {
		place->line = (uint32_t)strtoul(colon + 1, NULL, 10);
		place->file = start;
		*colon = '\0';
	}
	return true;
}
