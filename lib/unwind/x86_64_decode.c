/* Enough of x86-64 to find each instruction's length and to follow %rsp and %rbp. */
#include "lib/base/cursor.h"
#include "lib/unwind/rule.h"
#include "lib/unwind/x86_64.h"

/* What follows each opcode:
 *   .  nothing        m  ModRM             x  not an instruction     p  it is a prefix
 *   b  a byte         B  ModRM, a byte     w  two bytes              o  an address
 *   z  2 or 4 bytes   Z  ModRM, 2 or 4     v  2, 4 or 8 bytes */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"
				     "mmmmbzxxmmmmbzxx"
				     "mmmmbzpxmmmmbzpx"
				     "mmmmbzpxmmmmbzpx"
				     "xxxxxxxxxxxxxxxx"
				     "................"
				     "xxxmppppzZbB...."
				     "bbbbbbbbbbbbbbbb"
				     "BZxBmmmmmmmmmmmm"
				     "..........x....."
				     "oooo....bz......"
				     "bbbbbbbbvvvvvvvv"
				     "BBw.xxBZx.xx.bxx"
				     "mmmmxxx.mmmmmmmm"
				     "bbbbbbbbzzxb...."
				     "pxpp..mm......mm";
static const char two_byte_forms[] = "mmmmx.x...x.xm.x"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmxxxxmmmmmmmm"
				     "....xxx.xxxxxxxx"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "BBBBmmm.mmxxmmmm"
				     "zzzzzzzzzzzzzzzz"
				     "mmmmmmmmmmmmmmmm"
				     "xx.mBmxxxx.mBmmm"
				     "mmmmmmmmmxBmmmmm"
				     "mmBmBBBm........"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmx";

enum opcode_map {
	MAP_ONE_BYTE,
	MAP_0F,
	MAP_0F38,
	MAP_0F3A,
};

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8,
};

struct fields {
	unsigned rex, map, opcode;
	bool is_narrow, is_vector;
	unsigned extension; /* ModRM's middle field, as a part of the opcode. */
	unsigned reg;	    /* The same, as a register. */
	unsigned rm;	    /* The register operand, or EP_OTHER_VALUE if it is in memory. */
	unsigned base;	    /* Of a memory operand without an index, or EP_OTHER_VALUE. */
	int64_t displacement, immediate;
};

static unsigned dwarf_number(unsigned code, bool is_extended)
{
	static const uint8_t numbers[] = { EP_RAX, EP_RCX, EP_RDX, EP_RBX,
					   EP_RSP, EP_RBP, EP_RSI, EP_RDI };
	return is_extended ? EP_R8 + (code & 7) : numbers[code & 7];
}

static int64_t read_signed(struct ep_cursor *c, unsigned size)
{
	return size ? ep_sign_extend(ep_cursor_number(c, size), 8 * size) : 0;
}

static void read_opcode(struct ep_cursor *c, struct fields *f)
{
	uint8_t byte = ep_cursor_u8(c);
	for (; one_byte_forms[byte] == 'p'; byte = ep_cursor_u8(c))
		f->is_narrow |= byte == 0x66;
	if (byte >> 4 == 4) {
		f->rex = byte;
		byte = ep_cursor_u8(c);
	}
	f->is_vector = byte == 0xc5 || byte == 0xc4 || byte == 0x62; /* VEX and EVEX */
	if (f->is_vector) {
		f->map = byte == 0xc5 ? MAP_0F : ep_cursor_u8(c) & 7;
		ep_cursor_take(c, byte == 0x62 ? 2 : 1, 1);
		byte = ep_cursor_u8(c);
	} else if (byte == 0x0f) {
		byte = ep_cursor_u8(c);
		f->map = byte == 0x38 ? MAP_0F38 : byte == 0x3a ? MAP_0F3A : MAP_0F;
		if (f->map != MAP_0F)
			byte = ep_cursor_u8(c);
	}
	f->opcode = byte;
}

static char form_of(const struct fields *f)
{
	if (f->map == MAP_ONE_BYTE)
		return one_byte_forms[f->opcode];
	if (f->map == MAP_0F && (!f->is_vector || f->opcode >> 1 != 0x7a >> 1))
		return two_byte_forms[f->opcode];
	return f->map == MAP_0F3A ? 'B' : 'm';
}

static void read_modrm(struct ep_cursor *c, struct fields *f)
{
	unsigned modrm = ep_cursor_u8(c), mode = modrm >> 6, code = modrm & 7;
	f->extension = modrm >> 3 & 7;
	f->reg = dwarf_number(f->extension, f->rex & REX_R);
	if (mode == 3) {
		f->rm = dwarf_number(code, f->rex & REX_B);
		return;
	}
	bool has_sib = code == 4, has_index = false;
	if (has_sib) {
		unsigned sib = ep_cursor_u8(c);
		has_index = (sib >> 3 & 7) != 4 || f->rex & REX_X;
		code = sib & 7;
	}
	bool has_base = mode || code != 5;
	if (has_base && !has_index)
		f->base = dwarf_number(code, f->rex & REX_B);
	else if (!has_base && !has_sib)
		f->base = EP_RIP;
	f->displacement = read_signed(c, has_base && mode < 2 ? mode : 4);
}

static unsigned immediate_size(const struct fields *f, char form)
{
	unsigned full = f->is_narrow && !(f->rex & REX_W) ? 2 : 4;
	/* Of the group at f6 and f7 only `test` has one. */
	if (f->map == MAP_ONE_BYTE && (f->opcode | 1) == 0xf7 && f->extension < 2)
		return f->opcode & 1 ? full : 1;
	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'z':
	case 'Z':
		return full;
	case 'v':
		return f->rex & REX_W ? 8 : full;
	case 'o':
		return 8;
	default:
		return 0;
	}
}

static bool read_fields(struct ep_cursor *c, struct fields *f)
{
	*f = (struct fields){ .rm = EP_OTHER_VALUE, .base = EP_OTHER_VALUE };
	read_opcode(c, f);
	char form = form_of(f);
	if (form == 'm' || form == 'B' || form == 'Z')
		read_modrm(c, f);
	f->immediate = read_signed(c, immediate_size(f, form));
	return form != 'x' && form != 'p' && !c->overrun;
}

static void adjust_sp(struct ep_instruction *out, int64_t amount)
{
	ep_instruction_add(out, EP_EFFECT_SET, EP_RSP, EP_RSP, amount);
}

static void push(struct ep_instruction *out, unsigned reg)
{
	ep_instruction_add(out, EP_EFFECT_STORE, reg, EP_RSP, -EP_WORD_SIZE);
	adjust_sp(out, -EP_WORD_SIZE);
}

static void pop(struct ep_instruction *out, unsigned reg)
{
	adjust_sp(out, EP_WORD_SIZE);
	ep_instruction_add(out, EP_EFFECT_LOAD, reg, EP_RSP, -EP_WORD_SIZE);
}

static bool is_followed(unsigned reg)
{
	return reg == EP_RSP || reg == EP_RBP;
}

static void clobber(struct ep_instruction *out, unsigned reg)
{
	if (is_followed(reg))
		ep_instruction_add(out, EP_EFFECT_CLOBBER, reg, 0, 0);
}

static void set(const struct fields *f, unsigned to, unsigned from, int64_t offset,
		struct ep_instruction *out)
{
	if (f->rex & REX_W && is_followed(to) && is_followed(from))
		ep_instruction_add(out, EP_EFFECT_SET, to, from, offset);
	else
		clobber(out, to);
}

static void move(const struct fields *f, bool to_reg, struct ep_instruction *out)
{
	bool is_saved = f->reg == EP_RBX || f->reg == EP_RBP || f->reg >= EP_R12;
	if (f->rex & REX_W && is_saved && is_followed(f->base))
		ep_instruction_add(out, to_reg ? EP_EFFECT_LOAD : EP_EFFECT_STORE, f->reg, f->base,
				   f->displacement);
	else
		set(f, to_reg ? f->reg : f->rm, to_reg ? f->rm : f->reg, 0, out);
}

static void arithmetic(const struct fields *f, struct ep_instruction *out)
{
	enum {
		ADD = 0,
		SUB = 5,
		CMP = 7
	};
	if (f->extension == ADD || f->extension == SUB)
		set(f, f->rm, f->rm, f->extension == ADD ? f->immediate : -f->immediate, out);
	else if (f->extension != CMP)
		clobber(out, f->rm);
}

/* The PLT's header ends in push x(%rip); jmp *y(%rip). The resolver pops that word and the index
 * that was pushed before it. */
static bool ends_plt_header(struct ep_bytes code, size_t at)
{
	const size_t push_size = 6;
	return at >= push_size && memcmp(code.data + at - push_size, "\xff\x35", 2) == 0;
}

/* Opcode ff. A jump through a fixed pointer is a tail call; any other may be a switch. */
static void indirect(const struct fields *f, bool in_plt_header, struct ep_instruction *out)
{
	enum {
		DEC = 1,
		CALL = 2,
		JUMP = 4,
		PUSH = 6
	};
	out->is_indirect = f->extension == CALL || f->extension == JUMP;
	if (f->extension <= DEC) {
		clobber(out, f->rm);
	} else if (f->extension == CALL) {
		out->flow = EP_FLOW_CALL;
	} else if (f->extension == PUSH) {
		push(out, f->rm);
	} else if (f->extension == JUMP && f->base == EP_RIP) {
		adjust_sp(out, in_plt_header ? 2 * EP_WORD_SIZE : 0);
		pop(out, EP_RIP);
		out->flow = EP_FLOW_RETURN;
	} else {
		out->flow = EP_FLOW_UNKNOWN;
	}
}

static enum ep_flow flow_of(const struct fields *f)
{
	switch (f->map << 8 | f->opcode) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case 0x180 ... 0x18f:
		return EP_FLOW_BRANCH;
	case 0xe9:
	case 0xeb:
		return EP_FLOW_JUMP;
	case 0xe8:
		return EP_FLOW_CALL;
	case 0xc2:
	case 0xc3:
		return EP_FLOW_RETURN;
	case 0xcc:  /* int3 */
	case 0xf4:  /* hlt */
	case 0x10b: /* ud2 */
		return EP_FLOW_UNKNOWN;
	default:
		return EP_FLOW_NEXT;
	}
}

static void find_effects(const struct fields *f, struct ep_instruction *out)
{
	unsigned in_opcode = dwarf_number(f->opcode, f->rex & REX_B);
	switch (f->map << 8 | f->opcode) {
	case 0x00 ... 0x37: /* Arithmetic; the odd opcodes work on whole registers. */
		if ((f->opcode & 5) == 1)
			clobber(out, f->opcode & 2 ? f->reg : f->rm);
		break;
	case 0x50 ... 0x57:
		push(out, in_opcode);
		break;
	case 0x68:
	case 0x6a:
	case 0x9c:
		push(out, EP_OTHER_VALUE);
		break;
	case 0x58 ... 0x5f:
		pop(out, in_opcode);
		break;
	case 0x8f:
	case 0x9d:
		pop(out, f->rm);
		break;
	case 0xc2:
	case 0xc3:
		pop(out, EP_RIP);
		break;
	case 0xc9: /* leave */
		ep_instruction_add(out, EP_EFFECT_SET, EP_RSP, EP_RBP, 0);
		pop(out, EP_RBP);
		break;
	case 0x81:
	case 0x83:
		arithmetic(f, out);
		break;
	case 0x89:
	case 0x8b:
		move(f, f->opcode == 0x8b, out);
		break;
	case 0x8d: /* lea */
		set(f, f->reg, f->base, f->displacement, out);
		break;
	case 0x87: /* xchg */
		clobber(out, f->rm);
		__attribute__((fallthrough));
	case 0x140 ... 0x14f: /* cmov */
		clobber(out, f->reg);
		break;
	case 0x91 ... 0x97: /* xchg */
	case 0xb8 ... 0xbf: /* mov */
		clobber(out, in_opcode);
		break;
	}
}

bool ep_x86_64_decode(struct ep_bytes code, size_t at, struct ep_instruction *out)
{
	size_t room = EP_MIN(code.size - at, EP_MAX_INSTRUCTION_SIZE);
	struct ep_cursor cursor = ep_cursor_over(code.data + at, room);
	struct fields f;
	if (!read_fields(&cursor, &f))
		return false;
	*out = (struct ep_instruction){ .size = room - cursor.left };
	if (f.is_vector)
		return true;
	out->flow = flow_of(&f);
	out->is_nop = f.opcode == (f.map == MAP_0F ? 0x1f : 0x90) && f.map <= MAP_0F;
	out->target = (int64_t)(out->size + (uint64_t)f.immediate);
	if (f.map == MAP_ONE_BYTE && f.opcode == 0xff)
		indirect(&f, ends_plt_header(code, at), out);
	else
		find_effects(&f, out);
	return true;
}
