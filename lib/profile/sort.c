#include "lib/profile/sort.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "lib/base/text.h"

static const struct ep_sort_key *find_key(const char *name)
{
	for (const struct ep_sort_key *key = ep_sort_keys; key->name; key++)
		if (strcasecmp(name, key->name) == 0 ||
		    (key->alias && strcasecmp(name, key->alias) == 0))
			return key;
	return NULL;
}

int ep_sort_fail_unknown(const char *name, struct ep_error *err)
{
	EP_AUTO_BUFFER ep_buffer remedy = { 0 };
	for (const struct ep_sort_key *key = ep_sort_keys; key->name; key++)
		ep_buffer_printf(&remedy, "%s %s", key == ep_sort_keys ? "choose from" : ",",
				 key->name);
	ep_buffer_text(&remedy, ", " EP_LABEL_PREFIX "KEY");
	return ep_fail(err, EP_ERR_USAGE, 0, ep_buffer_string(&remedy),
		       "'%s' is not a sort key, or a field of a recorded tracepoint", name);
}

int ep_sort_find(const struct ep_sort *sort, const char *name)
{
	const struct ep_sort_key *key = find_key(name);
	for (size_t at = 0; at < sort->count; at++)
		if (key ? sort->keys[at] == key : strcmp(sort->field_names[at], name) == 0)
			return (int)at;
	return -1;
}

int ep_sort_add(struct ep_sort *sort, const char *name, struct ep_error *err)
{
	int at = ep_sort_find(sort, name);
	if (at >= 0)
		return at;
	if (sort->count == EP_MAX_SORT_KEYS)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "give at most %d sort keys",
			       EP_MAX_SORT_KEYS);
	const struct ep_sort_key *key = find_key(name);
	if (!key && strlen(name) >= EP_MAX_FIELD_NAME)
		return ep_sort_fail_unknown(name, err);
	bool is_label = strncasecmp(name, EP_LABEL_PREFIX, strlen(EP_LABEL_PREFIX)) == 0;
	sort->keys[sort->count] = key ? key : is_label ? &ep_label_key : &ep_tracepoint_field_key;
	snprintf(sort->field_names[sort->count], EP_MAX_FIELD_NAME, "%s", key ? "" : name);
	return (int)sort->count++;
}

int ep_sort_parse(struct ep_sort *sort, const char *text, struct ep_error *err)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec names = { 0 };
	ep_text_split(&names, text, ',');
	sort->count = 0;
	ep_vec_for(name, &names)
		if (ep_sort_add(sort, *name, err) < 0)
			return -1;
	return sort->count ? 0 : ep_sort_fail_unknown(text, err);
}

uint64_t ep_sort_entry_value(const struct ep_sort *sort, size_t key,
			     const struct ep_catalog *catalog, const struct ep_stack_entry *entry)
{
	const struct ep_function *own =
		ep_frame_function(catalog, &catalog->frames.items[entry->frame]);
	uint64_t value = sort->keys[key]->of_entry(catalog, entry);
	bool is_ambiguous = own->long_label && sort->keys[key]->kind == EP_VALUE_FUNCTION &&
			    value == own->label && ep_sort_find(sort, "dso") < 0;
	return is_ambiguous ? own->long_label : value;
}

uint64_t ep_sort_fields(const struct ep_sort *sort)
{
	uint64_t fields = 0;
	for (size_t i = 0; i < sort->count; i++)
		fields |= sort->keys[i]->fields;
	return fields;
}

bool ep_sort_needs_lines(const struct ep_sort *sort)
{
	bool needs = false;
	for (size_t i = 0; i < sort->count; i++)
		needs |= sort->keys[i]->needs_lines;
	return needs;
}

void ep_sort_key_show(const struct ep_sort_key *key, ep_buffer *out,
		      const struct ep_catalog *catalog, uint64_t value)
{
	if (key->show)
		key->show(out, catalog, value);
	else
		ep_buffer_printf(out, "%" PRId64, (int64_t)value);
}

int ep_sort_key_compare(const struct ep_sort_key *key, const struct ep_catalog *catalog, uint64_t a,
			uint64_t b)
{
	if (key->kind == EP_VALUE_NUMBER)
		return EP_COMPARE((int64_t)a, (int64_t)b);
	if (a == b || key->kind > EP_VALUE_NUMBER)
		return EP_COMPARE(a, b);
	if (ep_sort_key_shows_string(key) && a && b)
		return strcmp(ep_catalog_string(catalog, (uint32_t)a),
			      ep_catalog_string(catalog, (uint32_t)b));
	EP_AUTO_BUFFER ep_buffer first = { 0 }, second = { 0 };
	key->show(&first, catalog, a);
	key->show(&second, catalog, b);
	return strcmp(ep_buffer_string(&first), ep_buffer_string(&second));
}

void ep_sort_replace(struct ep_sort *sort, const char *name, const char *other)
{
	int place = ep_sort_find(sort, name);
	for (const struct ep_sort_key *key = ep_sort_keys; place >= 0 && key->name; key++)
		if (strcmp(key->name, other) == 0)
			sort->keys[place] = key;
}
