/* The letters after an event or a group. */
#include "record/events/lookup.h"

#define LETTERS "ukhIGHpPSDWe"

/* How often each letter was given. */
struct modifiers {
	uint8_t count[128];
};

bool ep_looks_like_modifiers(const char *text)
{
	return !text[strspn(text, LETTERS)];
}

static int add_letter(struct modifiers *modifiers, unsigned char letter, struct ep_error *err)
{
	if (!strchr(LETTERS, letter))
		return ep_fail(err, EP_ERR_USAGE, 0,
			       "the modifiers are u k h I G H p P S D W e, in that letter case",
			       "unknown modifier '%c'", letter);
	modifiers->count[letter] = letter == 'p' ? modifiers->count[letter] + 1 : 1;
	if (modifiers->count[letter] > EP_MAX_PRECISION)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "the highest precision is ppp");
	return 0;
}

static int add_letters(const struct ep_lookup *lookup, const struct ep_token *token,
		       struct modifiers *modifiers)
{
	for (size_t i = 0; token->text && token->text[i]; i++)
		if (add_letter(modifiers, token->text[i], lookup->err) < 0)
			return ep_syntax_locate_error(lookup->syntax, token->at + i, lookup->err);
	return 0;
}

int ep_modifiers_apply(const struct ep_lookup *lookup, const struct ep_token own[2],
		       const struct ep_token *group, struct ep_selector *selector)
{
	struct modifiers modifiers = { 0 };
	if (add_letters(lookup, &own[0], &modifiers) < 0 ||
	    add_letters(lookup, &own[1], &modifiers) < 0 ||
	    add_letters(lookup, group, &modifiers) < 0)
		return -1;
	const uint8_t *has = modifiers.count;
	struct perf_event_attr *attr = &selector->evsel->attr;

	selector->levels_chosen = has['u'] || has['k'] || has['h'];
	if (selector->levels_chosen) {
		attr->exclude_user = !has['u'];
		attr->exclude_kernel = !has['k'];
		attr->exclude_hv = !has['h'];
	}
	selector->guest_chosen = has['G'] || has['H'];
	attr->exclude_host = has['G'] && !has['H'];
	/* Unless G or H says otherwise, guests are left out exactly where perf leaves them out. */
	bool is_plain = !own[0].text && !own[1].text;
	attr->exclude_guest = selector->guest_chosen ? !has['G'] : is_plain || has['u'] || has['p'];
	attr->exclude_idle = has['I'];
	attr->precise_ip = has['P'] ? EP_MAX_PRECISION : has['p'];
	attr->pinned = has['D'];
	attr->exclusive = has['e'];
	selector->most_precise = has['P'];
	selector->reads_in_samples = has['S'];
	selector->weak = has['W'];
	return 0;
}
