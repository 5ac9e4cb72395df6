#include "record/events/attr_text.h"

#include <inttypes.h>

#include "lib/base/text.h"

/* From bit 0 up. */
static const char sample_bits[] =
	"IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER "
	"STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP "
	"DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT";
static const char read_bits[] = "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST";

static void put_bits(ep_buffer *out, const char *field, uint64_t bits, const char *name_list)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec names = { 0 };
	ep_text_split(&names, name_list, ' ');
	if (bits)
		ep_buffer_printf(out, " %s=", field);
	for (size_t i = 0; i < names.count; i++)
		if (bits >> i & 1)
			ep_buffer_printf(out, "%s%s", names.items[i], bits >> i > 1 ? "|" : "");
}

static void put_number(ep_buffer *out, const char *field, uint64_t value, bool hexadecimal)
{
	if (value)
		ep_buffer_printf(out, hexadecimal ? " %s=%#" PRIx64 : " %s=%" PRIu64, field, value);
}

#define DECIMAL(field)                     \
	{                                  \
#field, attr->field, false \
	}
#define HEX(field)                        \
	{                                 \
#field, attr->field, true \
	}

void ep_attr_text(ep_buffer *out, const struct perf_event_attr *attr)
{
	ep_buffer_printf(out, " type=%u config=%#" PRIx64, attr->type, (uint64_t)attr->config);
	put_number(out, attr->freq ? "sample_freq" : "sample_period", attr->sample_period, false);
	put_bits(out, "sample_type", attr->sample_type, sample_bits);
	put_bits(out, "read_format", attr->read_format, read_bits);
	put_number(out, attr->watermark ? "wakeup_watermark" : "wakeup_events", attr->wakeup_events,
		   false);
	/* clang-format off */
	const struct { const char *name; uint64_t value; bool hexadecimal; } fields[] = {
		HEX(config1), HEX(config2), DECIMAL(bp_type), DECIMAL(disabled), DECIMAL(inherit),
		DECIMAL(pinned), DECIMAL(exclusive), DECIMAL(exclude_user), DECIMAL(exclude_kernel),
		DECIMAL(exclude_hv), DECIMAL(exclude_idle), DECIMAL(exclude_host),
		DECIMAL(exclude_guest), DECIMAL(exclude_callchain_kernel),
		DECIMAL(exclude_callchain_user), DECIMAL(freq), DECIMAL(precise_ip),
		DECIMAL(inherit_stat), DECIMAL(enable_on_exec), DECIMAL(mmap), DECIMAL(mmap2),
		DECIMAL(mmap_data), DECIMAL(build_id), DECIMAL(comm), DECIMAL(comm_exec),
		DECIMAL(task), DECIMAL(context_switch), DECIMAL(namespaces), DECIMAL(ksymbol),
		DECIMAL(cgroup), DECIMAL(sample_id_all), DECIMAL(use_clockid), DECIMAL(clockid),
		DECIMAL(write_backward), HEX(branch_sample_type), HEX(sample_regs_user),
		HEX(sample_regs_intr), DECIMAL(sample_stack_user), DECIMAL(sample_max_stack),
	};
	/* clang-format on */
	for (size_t i = 0; i < EP_ARRAY_LEN(fields); i++)
		put_number(out, fields[i].name, fields[i].value, fields[i].hexadecimal);
}
