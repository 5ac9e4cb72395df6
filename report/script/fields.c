#include "report/script/fields.h"

#include <strings.h>

#include "lib/base/text.h"

#define ANY_WEIGHT (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)

static const struct field {
	const char *name;
	enum ep_script_field bit;
	uint64_t needs; /* Any of these PERF_SAMPLE_ bits. */
	const char *recorded_by;
} fields[] = {
	{ "comm", EP_SHOW_COMM },
	{ "pid", EP_SHOW_PID, PERF_SAMPLE_TID },
	{ "tid", EP_SHOW_TID, PERF_SAMPLE_TID },
	{ "cpu", EP_SHOW_CPU, PERF_SAMPLE_CPU, "--sample-cpu" },
	{ "misc", EP_SHOW_MISC },
	{ "tod", EP_SHOW_TOD, PERF_SAMPLE_TIME, "-k mono" },
	{ "time", EP_SHOW_TIME, PERF_SAMPLE_TIME },
	{ "period", EP_SHOW_PERIOD },
	{ "event", EP_SHOW_EVENT },
	{ "trace", EP_SHOW_TRACE, PERF_SAMPLE_RAW },
	{ "addr", EP_SHOW_ADDR, PERF_SAMPLE_ADDR, "-d" },
	{ "data_src", EP_SHOW_DATA_SRC, PERF_SAMPLE_DATA_SRC, "-d" },
	{ "weight", EP_SHOW_WEIGHT, ANY_WEIGHT, "-W" },
	{ "ins_lat", EP_SHOW_INS_LAT, PERF_SAMPLE_WEIGHT_STRUCT, "-W" },
	{ "ip", EP_SHOW_IP, PERF_SAMPLE_IP },
	{ "sym", EP_SHOW_SYM },
	{ "symoff", EP_SHOW_SYMOFF },
	{ "dso", EP_SHOW_DSO },
	{ "srcline", EP_SHOW_SRCLINE },
	{ "stackend", EP_SHOW_STACKEND },
	{ "iregs", EP_SHOW_IREGS, PERF_SAMPLE_REGS_INTR, "-I" },
	{ "uregs", EP_SHOW_UREGS, PERF_SAMPLE_REGS_USER, "--user-regs" },
	{ "brstack", EP_SHOW_BRSTACK, PERF_SAMPLE_BRANCH_STACK, "-b" },
	{ "brstacksym", EP_SHOW_BRSTACKSYM, PERF_SAMPLE_BRANCH_STACK, "-b" },
	{ "phys_addr", EP_SHOW_PHYS_ADDR, PERF_SAMPLE_PHYS_ADDR, "--phys-data" },
	{ "data_page_size", EP_SHOW_DATA_PAGE_SIZE, PERF_SAMPLE_DATA_PAGE_SIZE,
	  "--data-page-size" },
	{ "code_page_size", EP_SHOW_CODE_PAGE_SIZE, PERF_SAMPLE_CODE_PAGE_SIZE,
	  "--code-page-size" },
};

enum event_class {
	HARDWARE,
	SOFTWARE,
	TRACEPOINT,
	BREAKPOINT,
	RAW,
};

static const char *const class_names[EP_EVENT_CLASSES] = { "hw", "sw", "trace", "break", "raw" };

static enum event_class class_of(const struct ep_evsel *evsel)
{
	switch (evsel->attr.type) {
	case PERF_TYPE_HARDWARE:
	case PERF_TYPE_HW_CACHE:
		return HARDWARE;
	case PERF_TYPE_SOFTWARE:
		return SOFTWARE;
	case PERF_TYPE_TRACEPOINT:
		return TRACEPOINT;
	case PERF_TYPE_BREAKPOINT:
		return BREAKPOINT;
	default:
		return RAW;
	}
}

static int find_field(const char *name, uint32_t *bit, struct ep_error *err)
{
	EP_AUTO_BUFFER ep_buffer known = { 0 };
	for (size_t i = 0; i < EP_ARRAY_LEN(fields); i++) {
		*bit = fields[i].bit;
		if (strcasecmp(fields[i].name, name) == 0)
			return 0;
		ep_buffer_printf(&known, "%s%s", i ? ", " : "the fields are ", fields[i].name);
	}
	return ep_fail(err, EP_ERR_USAGE, 0, ep_buffer_string(&known), "there is no field '%s'",
		       name);
}

static int apply_list(struct ep_field_edit *edit, const char *list, struct ep_error *err)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec words = { 0 };
	ep_text_split(&words, list, ',');
	bool replaces = !words.count;
	ep_vec_for(word, &words)
		replaces |= !strchr("+-", **word);
	if (replaces)
		*edit = (struct ep_field_edit){ .replaces = true };
	ep_vec_for(word, &words) {
		uint32_t bit;
		if (find_field(*word + strspn(*word, "+- "), &bit, err) < 0)
			return -1;
		edit->added = **word == '-' ? edit->added & ~bit : edit->added | bit;
		edit->removed = **word == '-' ? edit->removed | bit : edit->removed & ~bit;
	}
	return 0;
}

int ep_set_script_fields(void *field, const char *text, const struct ep_option *option,
			 struct ep_error *err)
{
	struct ep_field_choice *choice = field;
	text += strspn(text, " ");
	const char *colon = strchr(text, ':');
	EP_AUTO_FREE char *class = colon ? ep_strndup(text, strcspn(text, " :")) : NULL;
	bool applied = false;
	for (size_t i = 0; i < EP_EVENT_CLASSES; i++) {
		if (class && strcasecmp(class, class_names[i]) != 0)
			continue;
		if (apply_list(&choice->by_class[i], colon ? colon + 1 : text, err) < 0)
			return -1;
		applied = true;
	}
	return applied ? 0
		       : ep_fail(err, EP_ERR_USAGE, 0,
				 "the classes are hw, sw, trace, break and raw",
				 "there is no class of events '%s'", class);
}

static uint32_t defaults(enum event_class class, bool with_stacks)
{
	uint32_t head = EP_SHOW_COMM | EP_SHOW_TID | EP_SHOW_CPU | EP_SHOW_TIME | EP_SHOW_EVENT;
	uint32_t code = EP_SHOW_IP | EP_SHOW_SYM | EP_SHOW_SYMOFF | EP_SHOW_DSO | EP_SHOW_STACKEND;
	uint32_t memory = EP_SHOW_ADDR | EP_SHOW_DATA_SRC | EP_SHOW_WEIGHT | EP_SHOW_INS_LAT |
			  EP_SHOW_PHYS_ADDR | EP_SHOW_DATA_PAGE_SIZE | EP_SHOW_CODE_PAGE_SIZE;
	if (class == TRACEPOINT)
		return head | EP_SHOW_TRACE | (with_stacks ? code : 0);
	return head | EP_SHOW_PERIOD | code | (class == RAW ? memory : 0);
}

static uint32_t recorded(const struct ep_header *header, const struct ep_evsel *evsel)
{
	uint32_t bits = 0;
	for (size_t i = 0; i < EP_ARRAY_LEN(fields); i++)
		if (!fields[i].needs || evsel->attr.sample_type & fields[i].needs)
			bits |= fields[i].bit;
	if (!evsel->tracepoint_format)
		bits &= ~(uint32_t)EP_SHOW_TRACE;
	if (!header->started_clock_ns)
		bits &= ~(uint32_t)EP_SHOW_TOD;
	return bits;
}

uint32_t ep_script_fields(const struct ep_field_choice *choice, const struct ep_header *header,
			  const struct ep_evsel *evsel, bool with_stacks)
{
	const struct ep_field_edit *edit = &choice->by_class[class_of(evsel)];
	uint32_t bits = edit->replaces ? 0 : defaults(class_of(evsel), with_stacks);
	return (bits | edit->added) & ~edit->removed & recorded(header, evsel);
}

void ep_note_absent_fields(const struct ep_field_choice *choice,
			   const struct ep_recording *recording, struct ep_notes *notes)
{
	/* Lists that are passed around name `trace` just in case. */
	uint32_t asked = 0, present = EP_SHOW_TRACE;
	ep_vec_for(evsel, &recording->evlist.evsels) {
		asked |= choice->by_class[class_of(*evsel)].added;
		present |= recorded(&recording->header, *evsel);
	}
	for (const struct field *field = fields; field < fields + EP_ARRAY_LEN(fields); field++)
		if (asked & ~present & field->bit)
			ep_note(notes, "the field '%s' is left out, as no event recorded it%s%s",
				field->name, field->recorded_by ? "; record with " : "",
				field->recorded_by ? field->recorded_by : "");
}
