#include "record/events/values.h"

#include <strings.h>
#include <time.h>

#include "lib/base/number.h"
#include "lib/base/text.h"
#include "record/events/events_private.h"

/* In each list a word's place is its number. A dash holds a place, and "a=b" is two spellings. */
static const char call_graphs[] = "- none=no fp dwarf lbr";
static const char branch_kinds[] = "u k hv any any_call any_ret ind_call abort_tx in_tx no_tx cond "
				   "stack ind_jmp call no_flags "
				   "no_cycles save_type hw_index priv counter";
static const char clocks[] = "realtime=real monotonic=mono - - monotonic_raw=raw - - boottime=boot "
			     "- - - tai";
static const char registers[] =
#if defined(__x86_64__)
	"ax=rax bx=rbx cx=rcx dx=rdx si=rsi di=rdi bp=rbp sp=rsp ip=rip flags cs ss - - - - "
	"r8 r9 r10 r11 r12 r13 r14 r15";
#elif defined(__aarch64__)
	"x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22 x23 x24 "
	"x25 x26 x27 x28 x29=fp lr=x30 sp pc";
#elif defined(__riscv)
	"pc ra sp gp tp t0 t1 t2 s0=fp s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 "
	"t3 t4 t5 t6";
#else
	"";
#endif

static bool is_spelling(const char *word, const char *spellings)
{
	size_t length = strcspn(spellings, "=");
	if (strlen(word) == length && strncasecmp(word, spellings, length) == 0)
		return true;
	return spellings[length] && strcasecmp(word, spellings + length + 1) == 0;
}

/* Returns the word's place in the list, or -1. */
static int find_word(const char *list, const char *noun, const char *word, struct ep_error *err)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec known = { 0 };
	EP_AUTO_BUFFER ep_buffer remedy = { 0 };
	ep_text_split(&known, list, ' ');
	ep_buffer_text(&remedy, "choose from");
	for (size_t i = 0; i < known.count; i++) {
		const char *spellings = known.items[i];
		if (*spellings == '-')
			continue;
		if (is_spelling(word, spellings))
			return (int)i;
		ep_buffer_printf(&remedy, " %.*s", (int)strcspn(spellings, "="), spellings);
	}
	return ep_fail(err, EP_ERR_USAGE, 0, ep_buffer_string(&remedy), "'%s' is not a %s", word,
		       noun);
}

static int parse_mask(const char *list, const char *noun, const char *text, uint64_t *mask,
		      struct ep_error *err)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec words = { 0 };
	ep_text_split(&words, text, ',');
	*mask = 0;
	ep_vec_for(word, &words) {
		int bit = find_word(list, noun, *word, err);
		if (bit < 0)
			return -1;
		*mask |= UINT64_C(1) << bit;
	}
	return *mask ? 0 : find_word(list, noun, "", err);
}

int ep_parse_call_graph(const char *text, enum ep_call_graph *method, struct ep_error *err)
{
	int place = find_word(call_graphs, "call graph method", text, err);
	if (place < 0)
		return -1;
	*method = place;
	return 0;
}

int ep_parse_dump_size(const char *text, uint32_t *size, struct ep_error *err)
{
	uint64_t bytes;
	if (ep_parse_size(text, &bytes, err) < 0)
		return -1;
	if (!bytes || bytes > 64 * EP_KIB)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL,
			       "a stack dump is 8 bytes to 64K, and cannot be %s", text);
	*size = (uint32_t)EP_MIN(EP_ALIGN8(bytes), EP_MAX_DUMP_SIZE);
	return 0;
}

int ep_parse_stack_depth(const char *text, uint16_t *depth, struct ep_error *err)
{
	uint64_t frames;
	if (ep_parse_u64(text, &frames, err) < 0)
		return -1;
	if (!frames || frames > UINT16_MAX)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "a stack cannot be %s frames deep",
			       text);
	*depth = (uint16_t)frames;
	return 0;
}

int ep_parse_branch_filter(const char *text, uint64_t *filter, struct ep_error *err)
{
	if (parse_mask(branch_kinds, "kind of branch", text, filter, err) < 0)
		return -1;
	if (!(*filter & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL))
		*filter |= PERF_SAMPLE_BRANCH_ANY;
	return 0;
}

int ep_parse_registers(const char *text, uint64_t *mask, struct ep_error *err)
{
	if (!*registers)
		return ep_fail(err, EP_ERR_UNSUPPORTED, 0, NULL,
			       "evprof does not know this architecture's registers");
	if (text)
		return parse_mask(registers, "register", text, mask, err);
	EP_CLEANUP(ep_string_vec_free) ep_string_vec all = { 0 };
	ep_text_split(&all, registers, ' ');
	*mask = 0;
	for (size_t i = 0; i < all.count; i++)
		*mask |= (uint64_t)(*all.items[i] != '-') << i;
	return 0;
}

int ep_parse_clock(const char *text, clockid_t *clock, struct ep_error *err)
{
	static const char prefix[] = "CLOCK_";
	uint64_t number;
	if (ep_parse_u64(text, &number, err) == 0 && number <= CLOCK_TAI) {
		*clock = (clockid_t)number;
		return 0;
	}
	if (strncasecmp(text, prefix, strlen(prefix)) == 0)
		text += strlen(prefix);
	*clock = find_word(clocks, "clock", text, err);
	return *clock < 0 ? -1 : 0;
}
