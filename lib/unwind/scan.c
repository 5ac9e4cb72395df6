#include "lib/unwind/scan.h"

#include "lib/base/map.h"
#include "lib/base/vec.h"

#define MAX_STORES 24
#define CALL_ALIGNMENT 16

/* In terms of the registers and memory as they are where the scan starts. */
struct value {
	uint8_t base;	/* EP_OTHER_VALUE if it is unknown. */
	bool is_loaded; /* It is the word at base + offset, not that sum. */
	int64_t offset;
};

struct store {
	struct value address, value;
};

struct path {
	uint64_t pc;
	struct value registers[EP_OTHER_VALUE + 1];
	struct store stores[MAX_STORES];
	size_t store_count;
	struct value sp_at_call;
};

struct scan {
	struct ep_code code;
	unsigned budget;
	struct ep_map seen;
	EP_VEC(struct path) untried;
};

static const struct value unknown = { EP_OTHER_VALUE };

static bool is_sum(struct value value)
{
	return value.base != EP_OTHER_VALUE && !value.is_loaded;
}

static struct value add(struct value value, int64_t offset)
{
	return is_sum(value) ? (struct value){ value.base, false, value.offset + offset } : unknown;
}

static size_t find_store(const struct path *path, struct value address)
{
	size_t i = 0;
	while (i < path->store_count && (path->stores[i].address.base != address.base ||
					 path->stores[i].address.offset != address.offset))
		i++;
	return i;
}

static struct value load(const struct path *path, struct value address)
{
	if (!is_sum(address))
		return unknown;
	size_t i = find_store(path, address);
	return i < path->store_count ? path->stores[i].value
				     : (struct value){ address.base, true, address.offset };
}

static bool store(struct path *path, struct value address, struct value value)
{
	if (!is_sum(address))
		return true;
	size_t i = find_store(path, address);
	if (i == MAX_STORES)
		return false;
	path->stores[i] = (struct store){ address, value };
	path->store_count += i == path->store_count;
	return true;
}

static bool apply(struct path *path, const struct ep_effect *effect)
{
	struct value sum = add(path->registers[effect->base], effect->offset);
	if (effect->kind == EP_EFFECT_STORE)
		return store(path, sum, path->registers[effect->reg]);
	if (effect->reg != EP_OTHER_VALUE)
		path->registers[effect->reg] = effect->kind == EP_EFFECT_SET	? sum
					       : effect->kind == EP_EFFECT_LOAD ? load(path, sum)
										: unknown;
	return true;
}

/* A call that never returns is followed by some other function, whose return says nothing of this
 * one. It gives itself away: the stack is aligned at every call and at the CFA, but not on entry.
 */
static bool agrees_with_calls(const struct ep_arch *arch, const struct path *path)
{
	struct value sp = path->registers[arch->sp];
	return !is_sum(sp) || sp.base != path->sp_at_call.base ||
	       (sp.offset - path->sp_at_call.offset) % CALL_ALIGNMENT == 0;
}

static bool pass_call(const struct ep_arch *arch, struct path *path)
{
	if (!agrees_with_calls(arch, path))
		return false;
	if (is_sum(path->registers[arch->sp]))
		path->sp_at_call = path->registers[arch->sp];
	for (unsigned i = 0; i < EP_MAX_REGISTERS; i++)
		if (i != arch->sp && !(arch->callee_saved & EP_REGISTER_BIT(i)))
			path->registers[i] = unknown;
	return true;
}

static struct ep_whereabouts locate(struct value value, struct value cfa)
{
	if (is_sum(value))
		return ep_location(EP_IS_REGISTER, value.base, value.offset);
	if (value.base == cfa.base && value.offset < cfa.offset)
		return ep_at_cfa(value.offset - cfa.offset);
	return (struct ep_whereabouts){ EP_LOST };
}

/* Runtimes have paths that shift the return address or drop frames. Those describe no frame. */
static bool is_conventional(const struct ep_arch *arch, const struct ep_rule *rule)
{
	const struct ep_whereabouts *fp = ep_rule_find(rule, arch->fp);
	struct ep_whereabouts return_address = rule->return_address;
	if (fp && fp->kind != EP_AT_CFA)
		return false;
	if (arch->has_link_register)
		return return_address.kind != EP_LOST;
	return return_address.kind == EP_AT_CFA && return_address.operand == -EP_WORD_SIZE;
}

static bool make_rule(const struct ep_arch *arch, const struct path *path, struct ep_rule *rule)
{
	struct value cfa = path->registers[arch->sp];
	if (!is_sum(cfa) || cfa.offset < 0 || !agrees_with_calls(arch, path))
		return false;
	*rule = (struct ep_rule){
		.cfa = locate(cfa, cfa),
		.return_address = locate(path->registers[arch->link], cfa),
	};
	for (unsigned i = 0; i < arch->register_count; i++) {
		struct value value = path->registers[i];
		bool is_same = is_sum(value) && value.base == i && !value.offset;
		if (arch->callee_saved & EP_REGISTER_BIT(i) && !is_same)
			ep_rule_save(rule, i, locate(value, cfa));
	}
	return is_conventional(arch, rule);
}

static bool is_new(struct scan *scan, uint64_t pc)
{
	return (*ep_map_at(&scan->seen, pc))++ == 0;
}

/* True if the path ends in a return. The branches that it does not take are left for later. */
static bool follow(struct scan *scan, struct path *path)
{
	struct ep_instruction instruction;
	while (scan->budget && is_new(scan, path->pc) &&
	       ep_code_decode(scan->code, path->pc, &instruction)) {
		scan->budget--;
		for (size_t i = 0; i < instruction.effect_count; i++)
			if (!apply(path, &instruction.effects[i]))
				return false;
		uint64_t target = path->pc + (uint64_t)instruction.target;
		path->pc += instruction.size;
		switch (instruction.flow) {
		case EP_FLOW_NEXT:
			break;
		case EP_FLOW_BRANCH:
			ep_vec_push(&scan->untried, *path)->pc = target;
			break;
		case EP_FLOW_JUMP:
			path->pc = target;
			break;
		case EP_FLOW_CALL:
			if (!pass_call(scan->code.arch, path))
				return false;
			break;
		case EP_FLOW_RETURN:
			return true;
		case EP_FLOW_UNKNOWN:
			return false;
		}
	}
	return false;
}

bool ep_scan_rule(struct ep_code code, uint64_t pc, bool is_return, unsigned budget,
		  struct ep_rule *rule)
{
	struct path path = { .pc = pc, .sp_at_call = unknown };
	for (unsigned i = 0; i <= EP_OTHER_VALUE; i++)
		path.registers[i].base = (uint8_t)i;
	if (is_return)
		pass_call(code.arch, &path);

	struct scan scan = { .code = code, .budget = budget };
	ep_vec_push(&scan.untried, path);
	bool found = false;
	while (!found && scan.untried.count) {
		path = scan.untried.items[--scan.untried.count];
		found = follow(&scan, &path) && make_rule(code.arch, &path, rule);
	}
	ep_vec_free(&scan.untried);
	ep_map_free(&scan.seen);
	return found;
}
