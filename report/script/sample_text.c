#include "report/script/sample_text.h"

#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "report/script/digits.h"
#include "report/script/frame_text.h"

static void put_misc(ep_buffer *out, const struct ep_line_head *head)
{
	static const char *const modes[8] = { "", "K", "U", "H", "G", "g", "", "" };
	const char *flag = "";
	/* These flags share one bit. */
	if (head->misc & PERF_RECORD_MISC_MMAP_DATA) {
		if (head->type == PERF_RECORD_MMAP || head->type == PERF_RECORD_MMAP2)
			flag = "M";
		else if (head->type == PERF_RECORD_COMM)
			flag = "E";
		else if (head->type == PERF_RECORD_SWITCH ||
			 head->type == PERF_RECORD_SWITCH_CPU_WIDE)
			flag = head->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? "Sp" : "S";
	}
	const char *mode = modes[head->misc & PERF_RECORD_MISC_CPUMODE_MASK];
	ep_buffer_printf(out, "%s%-*s", mode, 6 - (int)strlen(mode), flag);
}

static void put_fraction(ep_buffer *out, uint64_t time, bool nanoseconds)
{
	ep_buffer_u8(out, '.');
	if (nanoseconds)
		ep_put_digits(out, time % EP_NS_PER_SECOND, 10, 9, '0');
	else
		ep_put_digits(out, time % EP_NS_PER_SECOND / 1000, 10, 6, '0');
}

static void put_time_of_day(ep_buffer *out, const struct ep_line_head *head)
{
	time_t seconds = (time_t)(head->wall_time / EP_NS_PER_SECOND);
	struct tm local = { 0 };
	char text[64];
	localtime_r(&seconds, &local);
	ep_buffer_put(out, text, strftime(text, sizeof(text), "%F %T", &local));
	put_fraction(out, head->wall_time, head->nanoseconds);
	ep_buffer_u8(out, ' ');
}

static void put_tasks(ep_buffer *out, const struct ep_line_head *head, uint32_t fields)
{
	ep_put_task(out, fields & EP_SHOW_PID ? head->pid : head->tid, 5);
	if (fields & EP_SHOW_PID && fields & EP_SHOW_TID) {
		ep_buffer_u8(out, '/');
		size_t end = out->count + 5;
		ep_put_task(out, head->tid, 0);
		while (out->count < end)
			ep_buffer_u8(out, ' ');
	}
	ep_buffer_u8(out, ' ');
}

void ep_put_line_head(ep_buffer *out, const struct ep_line_head *head, uint32_t fields)
{
	if (fields & EP_SHOW_COMM) {
		ep_put_padded(out, (const char *)head->comm.data, head->comm.size, head->comm_width,
			      ' ');
		ep_buffer_u8(out, ' ');
	}
	if (fields & (EP_SHOW_PID | EP_SHOW_TID))
		put_tasks(out, head, fields);
	if (fields & EP_SHOW_CPU) {
		ep_buffer_u8(out, '[');
		if (head->cpu == UINT32_MAX)
			ep_buffer_text(out, "-01");
		else
			ep_put_digits(out, head->cpu, 10, 3, '0');
		ep_buffer_text(out, "] ");
	}
	if (fields & EP_SHOW_MISC)
		put_misc(out, head);
	if (fields & EP_SHOW_TOD)
		put_time_of_day(out, head);
	if (fields & EP_SHOW_TIME) {
		ep_put_decimal(out, head->time / EP_NS_PER_SECOND, 5);
		put_fraction(out, head->time, head->nanoseconds);
		ep_buffer_text(out, ": ");
	}
}

/* Appends the word at this place among the names. False if there are too few. */
static bool put_word(ep_buffer *out, const char *names, unsigned place)
{
	for (; place && *names; place--) {
		names += strcspn(names, " ");
		names += *names == ' ';
	}
	ep_buffer_put(out, names, strcspn(names, " "));
	return *names;
}

/* The kernel's union perf_mem_data_src. In each set of flags, the lowest says "not available". */
static void put_data_source(ep_buffer *out, uint64_t source)
{
	static const struct {
		const char *title;
		unsigned shift, width;
		const char *names;
	} parts[] = {
		{ "OP", 0, 5, "N/A LOAD STORE PFETCH EXEC" },
		{ "LVL", 5, 14,
		  "N/A hit miss L1 LFB L2 L3 RAM Remote-RAM-1 Remote-RAM-2 Remote-cache-1 "
		  "Remote-cache-2 I/O Uncached" },
		{ "SNP", 19, 5, "N/A None Hit Miss HitM" },
		{ "TLB", 26, 7, "N/A hit miss L1 L2 Walker Fault" },
		{ "LCK", 24, 2, "N/A Yes" },
		{ "BLK", 40, 3, "N/A Data Addr" },
	};
	static const char levels[] = "- L1 L2 L3 L4 L2-MHB MSC L0 Uncached CXL I/O Any-cache LFB "
				     "RAM PMEM";
	ep_put_hex(out, source, 16);
	ep_buffer_u8(out, ' ');
	for (size_t i = 0; i < EP_ARRAY_LEN(parts); i++) {
		ep_buffer_printf(out, "|%s", parts[i].title);
		size_t start = out->count;
		unsigned level = source >> 33 & 15;
		if (parts[i].shift == 5 && level && level != 15) {
			ep_buffer_text(out, source >> 37 & 1 ? " Remote-" : " ");
			put_word(out, levels, level);
			source &= ~(UINT64_C(0x7ff) << 8); /* The older bits say the same. */
		}
		for (unsigned bit = parts[i].width; --bit;) {
			if (source >> (parts[i].shift + bit) & 1) {
				ep_buffer_u8(out, ' ');
				put_word(out, parts[i].names, bit);
			}
		}
		bool unlocked = parts[i].shift == 24 && !(source >> 24 & 1);
		if (out->count == start)
			ep_buffer_text(out, unlocked ? " No" : " N/A");
	}
}

void ep_put_access(ep_buffer *out, const struct ep_sample *sample, uint32_t fields)
{
	bool weight_has_parts = sample->fields & PERF_SAMPLE_WEIGHT_STRUCT;
	if (fields & EP_SHOW_ADDR)
		ep_put_hex(out, sample->addr, 16);
	if (fields & EP_SHOW_DATA_SRC)
		put_data_source(out, sample->data_src);
	if (fields & EP_SHOW_WEIGHT)
		ep_put_decimal(out, weight_has_parts ? (uint32_t)sample->weight : sample->weight,
			       16);
	if (fields & EP_SHOW_INS_LAT)
		ep_put_decimal(out, (uint16_t)(sample->weight >> 32), 16);
}

static const char *register_names(const char *machine)
{
	if (!machine)
		return "";
	if (strcmp(machine, "x86_64") == 0 || ep_ends_with(machine, "86"))
		return "AX BX CX DX SI DI BP SP IP FLAGS CS SS DS ES FS GS R8 R9 R10 R11 R12 R13 "
		       "R14 "
		       "R15";
	if (strcmp(machine, "aarch64") == 0)
		return "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 "
		       "x21 x22 x23 x24 x25 x26 x27 x28 x29 lr sp pc";
	return "";
}

void ep_put_registers(ep_buffer *out, const struct ep_registers *registers, uint64_t mask,
		      const char *machine)
{
	if (registers->abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	ep_buffer_printf(out, " ABI:%" PRIu64 " ", registers->abi);
	EP_AUTO_BUFFER ep_buffer name = { 0 };
	uint64_t value;
	for (unsigned number = 0; number < 64; number++) {
		if (!ep_register_get(registers, mask, number, &value))
			continue;
		name.count = 0;
		if (!put_word(&name, register_names(machine), number))
			ep_buffer_printf(&name, "reg%u", number);
		ep_put_padded(out, ep_buffer_string(&name), name.count, 5, ' ');
		ep_buffer_text(out, ":0x");
		ep_put_hex(out, value, 0);
		ep_buffer_u8(out, ' ');
	}
}

/* The flags of the kernel's struct perf_branch_entry. */
static void put_branch_flags(ep_buffer *out, uint64_t flags)
{
	static const char types[] = " COND UNCOND IND CALL IND_CALL RET SYSCALL SYSRET COND_CALL "
				    "COND_RET ERET IRQ SERROR NO_TX";
	ep_buffer_text(out, flags & 1 ? "/M" : flags & 2 ? "/P" : "/-");
	ep_buffer_text(out, flags & 4 ? "/X" : "/-");
	ep_buffer_text(out, flags & 8 ? "/A/" : "/-/");
	ep_put_decimal(out, flags >> 4 & UINT16_MAX, 0);
	ep_buffer_u8(out, '/');
	put_word(out, types, flags >> 20 & 15);
	ep_buffer_u8(out, ' ');
}

static void put_branches(ep_buffer *out, const struct ep_sample *sample, uint32_t fields,
			 const struct ep_catalog *catalog)
{
	for (size_t i = 0; i < sample->branches.count / EP_WORDS_PER_BRANCH; i++) {
		for (size_t end = 0; end < 2; end++) {
			uint32_t frame = sample->branch_frames[2 * i + end];
			if (fields & EP_SHOW_BRSTACK) {
				ep_buffer_text(out, end ? "/0x" : " 0x");
				ep_put_hex(out,
					   ep_word(sample->branches, EP_WORDS_PER_BRANCH * i + end),
					   0);
			} else {
				ep_buffer_text(out, end ? "/" : i ? "" : " ");
				ep_put_symbol(out, catalog, frame);
			}
			if (fields & EP_SHOW_DSO)
				ep_put_object(out, catalog, frame);
		}
		put_branch_flags(out, ep_word(sample->branches, EP_WORDS_PER_BRANCH * i + 2));
	}
}

static void put_page_size(ep_buffer *out, uint64_t size)
{
	const char *unit = "BKMG";
	for (; size >= 1024 && unit[1]; size /= 1024)
		unit++;
	if (size)
		ep_buffer_printf(out, " %" PRIu64 "%c", size, *unit);
	else
		ep_buffer_text(out, " N/A");
}

void ep_put_line_tail(ep_buffer *out, const struct ep_sample *sample, uint32_t fields,
		      const struct ep_catalog *catalog, const char *machine)
{
	const struct perf_event_attr *attr = &sample->evsel->attr;
	if (fields & EP_SHOW_IREGS)
		ep_put_registers(out, &sample->intr_regs, attr->sample_regs_intr, machine);
	if (fields & EP_SHOW_UREGS)
		ep_put_registers(out, &sample->user_regs, attr->sample_regs_user, machine);
	if (fields & (EP_SHOW_BRSTACK | EP_SHOW_BRSTACKSYM))
		put_branches(out, sample, fields, catalog);
	if (fields & EP_SHOW_PHYS_ADDR)
		ep_put_hex(out, sample->phys_addr, 16);
	if (fields & EP_SHOW_DATA_PAGE_SIZE)
		put_page_size(out, sample->data_page_size);
	if (fields & EP_SHOW_CODE_PAGE_SIZE)
		put_page_size(out, sample->code_page_size);
}
