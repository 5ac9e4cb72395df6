#include "lib/event/attr.h"

#include <inttypes.h>

#define AT(name, byte, width, style)                      \
	{                                                 \
#name, 8 * (byte), width, EP_ATTR_##style \
	}
#define FLAG(name, bit)                                   \
	{                                                 \
#name, 8 * 40 + (bit), 1, EP_ATTR_DECIMAL \
	}

const struct ep_attr_field ep_attr_fields[] = {
	AT(type, 0, 32, DECIMAL),
	AT(size, 4, 32, DECIMAL),
	AT(config, 8, 64, HEX),
	AT(sample_period, 16, 64, DECIMAL),
	AT(sample_freq, 16, 64, DECIMAL),
	AT(sample_type, 24, 64, SAMPLE_BITS),
	AT(read_format, 32, 64, READ_BITS),
	FLAG(disabled, 0),
	FLAG(inherit, 1),
	FLAG(pinned, 2),
	FLAG(exclusive, 3),
	FLAG(exclude_user, 4),
	FLAG(exclude_kernel, 5),
	FLAG(exclude_hv, 6),
	FLAG(exclude_idle, 7),
	FLAG(mmap, 8),
	FLAG(comm, 9),
	FLAG(freq, 10),
	FLAG(inherit_stat, 11),
	FLAG(enable_on_exec, 12),
	FLAG(task, 13),
	FLAG(watermark, 14),
	{ "precise_ip", 8 * 40 + 15, 2, EP_ATTR_DECIMAL },
	FLAG(mmap_data, 17),
	FLAG(sample_id_all, 18),
	FLAG(exclude_host, 19),
	FLAG(exclude_guest, 20),
	FLAG(exclude_callchain_kernel, 21),
	FLAG(exclude_callchain_user, 22),
	FLAG(mmap2, 23),
	FLAG(comm_exec, 24),
	FLAG(use_clockid, 25),
	FLAG(context_switch, 26),
	FLAG(write_backward, 27),
	FLAG(namespaces, 28),
	FLAG(ksymbol, 29),
	FLAG(bpf_event, 30),
	FLAG(aux_output, 31),
	FLAG(cgroup, 32),
	FLAG(text_poke, 33),
	FLAG(build_id, 34),
	FLAG(inherit_thread, 35),
	FLAG(remove_on_exec, 36),
	FLAG(sigtrap, 37),
	FLAG(defer_callchain, 38),
	FLAG(defer_output, 39),
	AT(wakeup_events, 48, 32, DECIMAL),
	AT(wakeup_watermark, 48, 32, DECIMAL),
	AT(bp_type, 52, 32, DECIMAL),
	AT(config1, 56, 64, HEX),
	AT(bp_addr, 56, 64, HEX),
	AT(config2, 64, 64, HEX),
	AT(bp_len, 64, 64, DECIMAL),
	AT(branch_sample_type, 72, 64, HEX),
	AT(sample_regs_user, 80, 64, HEX),
	AT(sample_stack_user, 88, 32, DECIMAL),
	AT(clockid, 92, 32, DECIMAL),
	AT(sample_regs_intr, 96, 64, HEX),
	AT(aux_watermark, 104, 32, DECIMAL),
	AT(sample_max_stack, 108, 16, DECIMAL),
	AT(aux_sample_size, 112, 32, DECIMAL),
	AT(aux_action, 116, 32, HEX),
	AT(sig_data, 120, 64, HEX),
	AT(config3, 128, 64, HEX),
	AT(config4, 136, 64, HEX),
	{ 0 },
};

static const char *const sample_bits[] = {
	"IP",
	"TID",
	"TIME",
	"ADDR",
	"READ",
	"CALLCHAIN",
	"ID",
	"CPU",
	"PERIOD",
	"STREAM_ID",
	"RAW",
	"BRANCH_STACK",
	"REGS_USER",
	"STACK_USER",
	"WEIGHT",
	"DATA_SRC",
	"IDENTIFIER",
	"TRANSACTION",
	"REGS_INTR",
	"PHYS_ADDR",
	"AUX",
	"CGROUP",
	"DATA_PAGE_SIZE",
	"CODE_PAGE_SIZE",
	"WEIGHT_STRUCT",
	NULL,
};

static const char *const read_bits[] = {
	"TOTAL_TIME_ENABLED", "TOTAL_TIME_RUNNING", "ID", "GROUP", "LOST", NULL
};

bool ep_attr_has(const struct perf_event_attr *attr, const struct ep_attr_field *field)
{
	bool breakpoint = attr->type == PERF_TYPE_BREAKPOINT;
	const struct {
		const char *name;
		bool applies;
	} members_of_unions[] = {
		{ "sample_period", !attr->freq },
		{ "sample_freq", attr->freq },
		{ "wakeup_events", !attr->watermark },
		{ "wakeup_watermark", attr->watermark },
		{ "config1", !breakpoint },
		{ "bp_addr", breakpoint },
		{ "config2", !breakpoint },
		{ "bp_len", breakpoint },
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(members_of_unions); i++)
		if (!members_of_unions[i].applies &&
		    strcmp(field->name, members_of_unions[i].name) == 0)
			return false;
	return field->bit / 8u < EP_MAX(attr->size, PERF_ATTR_SIZE_VER0);
}

uint64_t ep_attr_get(const uint8_t attr[EP_MAX_ATTR_SIZE], const struct ep_attr_field *field)
{
	return ep_load(attr + field->bit / 64 * 8, 8) >> field->bit % 64 &
	       UINT64_MAX >> (64 - field->width);
}

static void show_bits(ep_buffer *out, uint64_t bits, const char *const *names)
{
	for (uint64_t bit = 1; *names; names++, bit <<= 1) {
		if (bits & bit)
			ep_buffer_printf(out, "%s%s", *names, bits & ~bit ? "|" : "");
		bits &= ~bit;
	}
	if (bits)
		ep_buffer_printf(out, "%#" PRIx64, bits);
}

void ep_attr_show(ep_buffer *out, const uint8_t attr[EP_MAX_ATTR_SIZE])
{
	struct perf_event_attr known;
	memcpy(&known, attr, sizeof(known));
	for (const struct ep_attr_field *field = ep_attr_fields; field->name; field++) {
		uint64_t value = ep_attr_get(attr, field);
		bool names_the_event =
			field == ep_attr_fields || strcmp(field->name, "config") == 0;
		if ((!value && !names_the_event) || !ep_attr_has(&known, field))
			continue;
		ep_buffer_printf(out, "%s%s=", field == ep_attr_fields ? "" : " ", field->name);
		if (field->style == EP_ATTR_DECIMAL || field->style == EP_ATTR_HEX)
			ep_buffer_printf(
				out, field->style == EP_ATTR_HEX ? "%#" PRIx64 : "%" PRIu64, value);
		else
			show_bits(out, value,
				  field->style == EP_ATTR_SAMPLE_BITS ? sample_bits : read_bits);
	}
}
