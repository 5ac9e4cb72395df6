#include "record/events/syntax.h"

#include <ctype.h>
#include <strings.h>

#define SPACES " \t\r\n"
#define WORD_ENDS SPACES ",:/{}="
#define VALUE_ENDS SPACES ",/{}"
#define SHOWN_AROUND_ERROR 60

struct parser {
	struct ep_syntax *syntax;
	size_t at;
	size_t end_of_last; /* Where the last piece that was taken ends. */
	struct ep_error *err;
};

int ep_syntax_locate_error(const struct ep_syntax *syntax, size_t at, struct ep_error *err)
{
	size_t start = at - EP_MIN(at, SHOWN_AROUND_ERROR), length = strlen(syntax->text);
	size_t end = EP_MIN(length, at + SHOWN_AROUND_ERROR);
	return ep_error_prefix(err, "'%s%.*s%s', column %zu", start ? "..." : "",
			       (int)(end - start), syntax->text + start, end < length ? "..." : "",
			       at + 1);
}

/* The rest of the text, from the next thing that is not a space. */
static const char *rest(struct parser *p)
{
	p->at += strspn(p->syntax->text + p->at, SPACES);
	return p->syntax->text + p->at;
}

static bool take(struct parser *p, char wanted)
{
	if (*rest(p) != wanted)
		return false;
	p->end_of_last = ++p->at;
	return true;
}

static int fail_expecting(struct parser *p, const char *what)
{
	ep_fail(p->err, EP_ERR_USAGE, 0, NULL, "expected %s%s", what,
		*rest(p) ? "" : ", but the text ends");
	return ep_syntax_locate_error(p->syntax, p->at, p->err);
}

static struct ep_token make_token(struct parser *p, size_t at, size_t length)
{
	char *text = ep_strndup(p->syntax->text + at, length);
	ep_vec_push(&p->syntax->strings, text);
	return (struct ep_token){ text, at };
}

static int take_until(struct parser *p, const char *ends, const char *what, struct ep_token *token)
{
	size_t length = strcspn(rest(p), ends);
	if (!length)
		return fail_expecting(p, what);
	*token = make_token(p, p->at, length);
	p->end_of_last = p->at += length;
	return 0;
}

static int take_word(struct parser *p, const char *what, struct ep_token *token)
{
	return take_until(p, WORD_ENDS, what, token);
}

static int take_value(struct parser *p, struct ep_token *value)
{
	if (!take(p, '\''))
		return take_until(p, VALUE_ENDS, "a value", value);
	if (take_until(p, "'", "a value", value) < 0)
		return -1;
	return take(p, '\'') ? 0 : fail_expecting(p, "a closing quote");
}

static int parse_terms(struct parser *p, ep_term_vec *terms)
{
	do {
		struct ep_term_syntax *term = ep_vec_push(terms, { 0 });
		if (take_word(p, "a term", &term->name) < 0 ||
		    (take(p, '=') && take_value(p, &term->value) < 0))
			return -1;
	} while (take(p, ','));
	return 0;
}

static int parse_breakpoint(struct parser *p, struct ep_event_syntax *event)
{
	if (take_word(p, "an address", &event->address) < 0)
		return -1;
	const char *next = rest(p);
	if (next[0] == '/' && isdigit((unsigned char)next[1]) && take(p, '/') &&
	    take_word(p, "a length", &event->length) < 0)
		return -1;
	next = rest(p);
	if (next[0] == ':' && strspn(next + 1, "rwxRWX") && take(p, ':'))
		return take_word(p, "r, w or x", &event->access);
	return 0;
}

/* A single colon ends it, and a double one is C++'s or Rust's. */
static int parse_function(struct parser *p, struct ep_token *function)
{
	const char *start = rest(p), *end = start;
	if (*start == '\'')
		return take_value(p, function);
	while (strncmp(end += strcspn(end, WORD_ENDS), "::", 2) == 0)
		end += 2;
	if (end == start)
		return fail_expecting(p, "a function");
	*function = make_token(p, p->at, (size_t)(end - start));
	p->end_of_last = p->at += (size_t)(end - start);
	return 0;
}

static int parse_uprobe(struct parser *p, struct ep_event_syntax *event)
{
	if (take_until(p, ":", "the path of a program or a library", &event->path) < 0)
		return -1;
	return take(p, ':') ? parse_function(p, &event->function)
			    : fail_expecting(p, "':' and a function");
}

static int parse_head(struct parser *p, struct ep_event_syntax *event)
{
	if (!take(p, ':'))
		return 0;
	if (strcasecmp(event->name.text, "mem") == 0)
		return parse_breakpoint(p, event);
	if (strcasecmp(event->name.text, "uprobe") == 0)
		return parse_uprobe(p, event);
	if (strcasecmp(event->name.text, "kprobe") == 0)
		return parse_function(p, &event->function);
	return take_word(p, "modifiers or a tracepoint's name", &event->qualifier);
}

static int parse_slashes(struct parser *p, struct ep_event_syntax *event)
{
	event->has_slashes = take(p, '/');
	if (!event->has_slashes || take(p, '/'))
		return 0;
	if (parse_terms(p, &event->terms) < 0)
		return -1;
	return take(p, '/') ? 0 : fail_expecting(p, "',' or a closing '/'");
}

/* Its first word has been taken. */
static int parse_event(struct parser *p, struct ep_group_syntax *group, struct ep_token name)
{
	struct ep_event_syntax *event = ep_vec_push(&group->events, { .name = name });
	if (parse_head(p, event) < 0 || parse_slashes(p, event) < 0)
		return -1;
	bool touches_slash = event->has_slashes && isalpha((unsigned char)p->syntax->text[p->at]);
	if ((touches_slash || take(p, ':')) && take_word(p, "modifiers", &event->modifiers) < 0)
		return -1;
	event->whole = make_token(p, name.at, p->end_of_last - name.at);
	return 0;
}

static int parse_item(struct parser *p)
{
	struct ep_group_syntax *group = ep_vec_push(&p->syntax->groups, { 0 });
	struct ep_token word = { 0 };
	if (*rest(p) != '{' && take_word(p, "an event", &word) < 0)
		return -1;
	group->has_braces = take(p, '{');
	if (!group->has_braces)
		return parse_event(p, group, word);

	group->name = word;
	do {
		if (take_word(p, "an event", &word) < 0 || parse_event(p, group, word) < 0)
			return -1;
	} while (take(p, ','));
	if (!take(p, '}'))
		return fail_expecting(p, "',' or '}'");
	return take(p, ':') ? take_word(p, "modifiers", &group->modifiers) : 0;
}

int ep_syntax_parse(struct ep_syntax *syntax, const char *text, struct ep_error *err)
{
	struct parser p = { syntax, .err = err };
	syntax->text = text;
	if (strlen(text) > EP_MAX_EVENT_TEXT)
		return ep_fail(err, EP_ERR_LIMIT, 0, "split it over several -e",
			       "an event list is longer than %zu bytes", EP_MAX_EVENT_TEXT);
	do {
		if (parse_item(&p) < 0)
			return -1;
	} while (take(&p, ','));
	return *rest(&p) ? fail_expecting(&p, "',' or the end") : 0;
}

int ep_syntax_parse_terms(struct ep_syntax *syntax, const char *text, struct ep_error *err)
{
	struct parser p = { syntax, .err = err };
	syntax->text = text;
	if (parse_terms(&p, &syntax->terms) < 0)
		return -1;
	return *rest(&p) ? fail_expecting(&p, "',' or the end") : 0;
}

void ep_syntax_free(struct ep_syntax *syntax)
{
	ep_vec_for(group, &syntax->groups) {
		ep_vec_for(event, &group->events)
			ep_vec_free(&event->terms);
		ep_vec_free(&group->events);
	}
	ep_vec_free(&syntax->groups);
	ep_vec_free(&syntax->terms);
	ep_string_vec_free(&syntax->strings);
}
