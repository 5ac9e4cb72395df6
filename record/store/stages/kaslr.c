#include "lib/symbol/kernel/kaslr.h"

#include "lib/base/text.h"
#include "lib/event/tracepoint.h"
#include "lib/symbol/kernel/kallsyms.h"
#include "record/store/stages/stages.h"

#define UPPER_HALF (UINT64_C(1) << 63)
#define KERNEL_ALIGNMENT (2 * EP_MIB)
/* Fields in which a sample of user code can still have an address in the kernel. */
#define DATA_FIELDS \
	(PERF_SAMPLE_ADDR | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_INTR)

/* Offsets in the body of a mapping's record. */
#define MAPPING_START 8
#define MAPPING_LENGTH 16
#define MAPPING_OFFSET 24

struct hiding {
	struct ep_stage stage;
	uint64_t base;				  /* 0 if the kernel does not tell us. */
	EP_VEC(struct ep_tracepoint) tracepoints; /* By event. */
};

/* Without the base there are no names to keep, so only the bits that are not random stay. */
static uint64_t hide_code(const struct hiding *h, uint64_t address)
{
	if (h->base)
		return ep_kaslr_moves(h->base, address)
			       ? address - h->base + ep_kaslr_fixed_base(h->base)
			       : address;
	/* Above that lie x86-64's modules, and a callchain's markers. */
	return address >= UPPER_HALF && address < EP_X86_IMAGE_START + EP_X86_IMAGE_SIZE
		       ? UPPER_HALF + address % KERNEL_ALIGNMENT
		       : address;
}

/* For a word that may as well be a negative number. */
static uint64_t hide_data(const struct hiding *h, uint64_t word)
{
	bool is_in_image = h->base ? word >= h->base : ep_is_in_x86_image(word);
	return is_in_image ? hide_code(h, word) : word;
}

static uint64_t load(const uint8_t *at)
{
	return ep_word((struct ep_words){ at, 1 }, 0);
}

/* Records are parsed as constant, but the batch's bytes are ours to change. */
static void store(const uint8_t *at, uint64_t word)
{
	memcpy((uint8_t *)at, &word, sizeof(word));
}

static void rewrite(const struct hiding *h, typeof(hide_code) *hide, const uint8_t *at,
		    size_t count)
{
	for (size_t i = 0; i < count; i++, at += sizeof(uint64_t))
		store(at, hide(h, load(at)));
}

static void hide_in_tracepoint(struct hiding *h, const struct ep_sample *sample)
{
	const struct ep_evsel *evsel = sample->evsel;
	/* The arguments of a system call are the program's own numbers. */
	if (!evsel->tracepoint_format || ep_starts_with(evsel->tracepoint_format, "name: sys_e"))
		return;
	struct ep_tracepoint *tracepoint = ep_vec_at(&h->tracepoints, evsel->index);
	if (!tracepoint->format)
		ep_tracepoint_init(tracepoint, evsel->tracepoint_format, false);
	ep_vec_for(field, &tracepoint->fields)
		if (field->kind != EP_TRACE_SIGNED && field->kind != EP_TRACE_STRING &&
		    field->place == EP_TRACE_IN_PLACE &&
		    (uint64_t)field->offset + field->size <= sample->raw.size)
			rewrite(h, hide_data, sample->raw.data + field->offset,
				field->size / sizeof(uint64_t));
}

/* Where one of a sample's first, plain fields is, given those that come before it. */
static const uint8_t *field_after(const struct ep_record *record, uint64_t earlier_fields)
{
	return ep_record_body(record).pos + sizeof(uint64_t) * __builtin_popcountll(earlier_fields);
}

static void hide_in_sample(struct hiding *h, const struct ep_record *record)
{
	const struct ep_evsel *evsel = ep_record_evsel(h->stage.context->evlist, record);
	uint64_t has = evsel ? evsel->attr.sample_type : 0;
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct ep_sample sample;
	if (!evsel ||
	    (mode == PERF_RECORD_MISC_USER && !(has & DATA_FIELDS) && !evsel->attr.precise_ip) ||
	    !ep_sample_parse(evsel, record, &sample))
		return;
	const uint64_t before_addr =
		PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	if (has & PERF_SAMPLE_IP)
		rewrite(h, hide_code, field_after(record, has & PERF_SAMPLE_IDENTIFIER), 1);
	if (has & PERF_SAMPLE_ADDR)
		rewrite(h, hide_data, field_after(record, has & before_addr), 1);
	rewrite(h, hide_code, sample.callchain.data, sample.callchain.count);
	for (size_t i = 0; i < sample.branches.count; i += EP_WORDS_PER_BRANCH)
		rewrite(h, hide_code, sample.branches.data + i * sizeof(uint64_t), 2);
	if (mode != PERF_RECORD_MISC_USER)
		rewrite(h, hide_data, sample.intr_regs.values.data, sample.intr_regs.values.count);
	hide_in_tracepoint(h, &sample);
}

/* The kernel's own mapping comes before any sample, and has its base for an offset. */
static void hide_in_mapping(struct hiding *h, const struct ep_record *record)
{
	const uint8_t *body = ep_record_body(record).pos;
	struct ep_mmap_record mapping;
	if (!ep_parse_mmap(record, &mapping) || !mapping.kernel)
		return;
	if (ep_starts_with(mapping.path, EP_KERNEL_NAME)) {
		h->base = mapping.offset;
		store(body + MAPPING_OFFSET, hide_code(h, mapping.offset));
		store(body + MAPPING_LENGTH, UINT64_MAX - hide_code(h, mapping.start));
	}
	rewrite(h, hide_code, body + MAPPING_START, 1);
}

/* Among addresses that have lost their high bits, generated code would name the wrong ones. */
static void hide_in_ksymbol(const struct hiding *h, const struct ep_record *record)
{
	struct ep_ksymbol_record ksymbol;
	if (!ep_parse_ksymbol(record, &ksymbol))
		return;
	uint64_t hidden = hide_code(h, ksymbol.address);
	store(ep_record_body(record).pos, h->base || hidden == ksymbol.address ? hidden : 0);
}

static void hide_in(struct hiding *h, const ep_buffer *records)
{
	struct ep_cursor c = ep_cursor_over(records->items, records->count);
	for (struct ep_record record; ep_record_next(&c, &record);)
		if (record.type == PERF_RECORD_SAMPLE)
			hide_in_sample(h, &record);
		else if (record.type == PERF_RECORD_MMAP2)
			hide_in_mapping(h, &record);
		else if (record.type == PERF_RECORD_KSYMBOL)
			hide_in_ksymbol(h, &record);
}

static void take(struct ep_stage *stage, struct ep_stage_message *message)
{
	if (message->kind == EP_STAGE_BATCH)
		ep_vec_for(part, &message->batch->parts)
			hide_in((struct hiding *)stage, part);
	ep_stage_pass(stage, message);
}

static void destroy(struct ep_stage *stage)
{
	struct hiding *h = (struct hiding *)stage;
	ep_vec_for(tracepoint, &h->tracepoints)
		ep_tracepoint_free(tracepoint);
	ep_vec_free(&h->tracepoints);
}

struct ep_stage *ep_kaslr_stage_new(const struct ep_store_context *context)
{
	if (!(context->abilities & EP_SOURCE_SEES_KERNEL))
		return NULL;
	struct hiding *h = ep_new(struct hiding);
	h->stage = (struct ep_stage){ take, destroy, context };
	return &h->stage;
}
