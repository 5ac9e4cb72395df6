#include "lib/unwind/code.h"

#include <string.h>

#define LOOK_BEHIND 16
#define MAX_START_SIZE 128
#define MAX_THREAD_START_SIZE 32

static void fill_buffer(struct ep_code *code, uint64_t start)
{
	struct ep_bytes bytes = ep_dso_code(code->dso, start, sizeof(code->buffer));
	code->start = start;
	code->size = bytes.size;
	if (bytes.size)
		memcpy(code->buffer, bytes.data, bytes.size);
}

/* As ep_dso_code(), which costs several system calls each time. */
static struct ep_bytes read_code(struct ep_code *code, uint64_t address, size_t size)
{
	uint64_t offset = address - code->start;
	bool is_buffered = offset < code->size && offset + size <= sizeof(code->buffer);
	if (!is_buffered) /* Code is read in both directions, so put the address in the middle. */
		fill_buffer(code, address - sizeof(code->buffer) / 2);
	if (address - code->start >= code->size) /* Its segment starts later than that. */
		fill_buffer(code, address);
	offset = address - code->start;
	return (struct ep_bytes){ code->buffer + offset, EP_MIN(size, code->size - offset) };
}

bool ep_code_decode(struct ep_code *code, uint64_t address, struct ep_instruction *instruction)
{
	for (int at = LOOK_BEHIND; at >= 0; at--) { /* There is less at the start of a segment. */
		size_t size = (size_t)at + EP_MAX_INSTRUCTION_SIZE;
		struct ep_bytes bytes = read_code(code, address - (uint64_t)at, size);
		if (bytes.size > (size_t)at)
			return code->arch->decode(bytes, (size_t)at, instruction);
	}
	return false;
}

static bool matches(struct ep_code *code, uint64_t address, struct ep_code_pattern pattern)
{
	struct ep_bytes bytes = read_code(code, address, pattern.size);
	return bytes.size && bytes.size == pattern.size &&
	       memcmp(bytes.data, pattern.bytes, pattern.size) == 0;
}

/* Before its first instruction, before the system call, or in it. */
bool ep_code_is_sigreturn(struct ep_code *code, uint64_t pc)
{
	struct ep_code_pattern pattern = code->arch->sigreturn;
	for (size_t done = 0; done <= pattern.size; done++)
		if (matches(code, pc - done, pattern))
			return true;
	return false;
}

bool ep_code_follows_clone(struct ep_code *code, uint64_t pc)
{
	for (size_t i = 0; i < EP_ARRAY_LEN(code->arch->clones); i++)
		if (matches(code, pc - code->arch->clones[i].size, code->arch->clones[i]))
			return true;
	return false;
}

bool ep_code_follows_call(struct ep_code *code, uint64_t pc)
{
	struct ep_instruction instruction;
	for (size_t size = 1; size <= EP_MAX_CALL_SIZE; size++)
		if (ep_code_decode(code, pc - size, &instruction) && instruction.size == size &&
		    instruction.flow == EP_FLOW_CALL)
			return true;
	return false;
}

bool ep_code_follows_gap(struct ep_code *code, uint64_t pc)
{
	struct ep_instruction before;
	for (size_t size = 1; size <= EP_MAX_INSTRUCTION_SIZE; size++)
		if (ep_code_decode(code, pc - size, &before) && before.size == size &&
		    (before.is_nop || !ep_falls_through(before.flow)))
			return true;
	return false;
}

bool ep_code_follows_cleared_fp(struct ep_code *code, uint64_t pc)
{
	for (size_t distance = 1; distance <= MAX_THREAD_START_SIZE; distance++)
		if (matches(code, pc - distance, code->arch->clear_fp) &&
		    ep_code_runs_into(code, pc - distance, pc))
			return true;
	return false;
}

bool ep_code_runs_into(struct ep_code *code, uint64_t start, uint64_t pc)
{
	if (pc - start > MAX_START_SIZE)
		return false;
	struct ep_instruction instruction;
	uint64_t done = 0;
	while (done < pc - start && ep_code_decode(code, start + done, &instruction) &&
	       ep_falls_through(instruction.flow))
		done += instruction.size;
	return done == pc - start;
}
