/* The setters for common kinds of option value. */
#include <strings.h>

#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "lib/base/options.h"
#include "lib/base/text.h"

#define SETTER(name)                                                            \
	int name(void *field, const char *text, const struct ep_option *option, \
		 struct ep_error *err)

SETTER(ep_set_true)
{
	*(bool *)field = true;
	return 0;
}

SETTER(ep_set_false)
{
	*(bool *)field = false;
	return 0;
}

SETTER(ep_set_counter)
{
	++*(unsigned *)field;
	return 0;
}

SETTER(ep_set_string)
{
	*(const char **)field = text ? text : "";
	return 0;
}

SETTER(ep_set_append)
{
	ep_vec_push((ep_string_vec *)field, ep_strdup(text));
	return 0;
}

SETTER(ep_set_list)
{
	ep_string_vec *list = field;
	size_t before = list->count;
	ep_text_split(list, text, ',');
	return list->count > before ? 0 : ep_fail(err, EP_ERR_USAGE, 0, NULL, "the list is empty");
}

SETTER(ep_set_u64)
{
	return ep_parse_u64(text, field, err);
}

SETTER(ep_set_positive)
{
	if (ep_parse_u64(text, field, err) < 0)
		return -1;
	return *(uint64_t *)field ? 0 : ep_fail(err, EP_ERR_USAGE, 0, NULL, "must be at least 1");
}

SETTER(ep_set_size)
{
	return ep_parse_size(text, field, err);
}

SETTER(ep_set_seconds)
{
	return ep_parse_duration(text, EP_NS_PER_SECOND, field, err);
}

SETTER(ep_set_millis)
{
	return ep_parse_duration(text, EP_NS_PER_MS, field, err);
}

SETTER(ep_set_percent)
{
	return ep_parse_percent(text, field, err);
}

SETTER(ep_set_choice)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec choices = { 0 }, typed = { 0 };
	ep_text_split(&choices, option->value, '|');
	ep_text_split(&typed, text, '\0');
	for (size_t i = 0; typed.count && i < choices.count; i++) {
		if (strcasecmp(choices.items[i], typed.items[0]) == 0) {
			*(int *)field = (int)i;
			return 0;
		}
	}
	return ep_fail(err, EP_ERR_USAGE, 0, NULL, "'%s' is not one of %s", text, option->value);
}

SETTER(ep_set_nothing)
{
	return 0;
}

int ep_set_confidence(void *field, const char *text, const struct ep_option *option,
		      struct ep_error *err)
{
	if (ep_parse_percent(text, field, err) < 0)
		return -1;
	double percent = *(double *)field;
	if (percent < 50 || percent > 99.9999)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "must be from 50%% to 99.9999%%");
	return 0;
}
