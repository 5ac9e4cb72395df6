#include "record/source/ptrace/tracer/detour.h"

#include <string.h>
#include <sys/syscall.h>

#include "lib/base/clock.h"

#define NOWHERE UINT64_MAX

/* Where the copies of a shielded call's operands lie in the frame's data. */
enum {
	BLOCK = 0,
	MASK = EP_OPERAND_BLOCK_WORDS,
	TIMEOUT,
};

/* A shielded call, as it is being changed. */
struct change {
	const struct ep_detour_site *site;
	struct ep_syscall call;
	struct ep_trampoline_frame frame;
	uint64_t address; /* The frame's. */
	bool has_block;
};

/* The vDSO's last bytes are padding or section headers, which no running program reads. It is
 * looked at each time, as a program may move it. */
uint64_t ep_trampoline_install(struct ep_kernel *kernel, struct ep_thread_id id, uint64_t *place)
{
	struct ep_bytes code = ep_trampoline().code;
	uint8_t found[EP_LARGEST_TRAMPOLINE];
	if (*place == NOWHERE)
		return 0;
	if (*place && kernel->read(kernel, id, *place, found, code.size) &&
	    memcmp(found, code.data, code.size) == 0)
		return *place;
	uint64_t end = kernel->vdso_end(kernel, id);
	bool is_written = end && kernel->write(kernel, id, end - code.size, code.data, code.size);
	*place = is_written ? end - code.size : NOWHERE;
	return is_written ? *place : 0;
}

static uint64_t frame_address(const struct ep_user_regs *regs)
{
	return ep_regs_sp(regs) - EP_TRAMPOLINE_DEPTH;
}

static uint64_t data_address(uint64_t frame, size_t word)
{
	return frame + offsetof(struct ep_trampoline_frame, data) + word * sizeof(uint64_t);
}

static bool read_memory(const struct ep_detour_site *site, uint64_t address, void *bytes,
			size_t size)
{
	return site->kernel->read(site->kernel, site->id, address, bytes, size);
}

/* The first saved word is the result that the thread has so far. */
static bool write_frame(const struct ep_detour_site *site, const struct ep_user_regs *home,
			long result, struct ep_trampoline_frame *frame)
{
	ep_regs_save(home, frame->saved);
	frame->saved[0] = (uint64_t)result;
	return site->kernel->write(site->kernel, site->id, frame_address(home), frame,
				   sizeof(*frame));
}

static void set_regs(const struct ep_detour_site *site, const struct ep_user_regs *regs,
		     bool renumbers)
{
	site->kernel->set_regs(site->kernel, site->id.tid, regs, renumbers);
}

/* The pointer to an operand, where it may be changed; NULL if the call has none. */
static uint64_t *find_pointer(struct change *change, struct ep_operand operand)
{
	uint64_t *pointer = &change->call.args[operand.argument];
	uint64_t *block = change->frame.data + BLOCK;
	if (operand.form == EP_OPERAND_IN_BLOCK && *pointer && !change->has_block) {
		if (!read_memory(change->site, *pointer, block,
				 EP_OPERAND_BLOCK_WORDS * sizeof(*block)))
			return NULL;
		*pointer = data_address(change->address, BLOCK);
		change->has_block = true;
	}
	if (operand.form == EP_OPERAND_IN_BLOCK && *pointer)
		pointer = &block[operand.word];
	return operand.form >= EP_OPERAND_POINTER && *pointer ? pointer : NULL;
}

/* The program's own memory is left alone: it may be used again, or by another thread. */
static uint64_t *copy_operand(struct change *change, uint64_t *pointer, size_t word, size_t words)
{
	uint64_t *copy = change->frame.data + word;
	if (!pointer || !read_memory(change->site, *pointer, copy, words * sizeof(*copy)))
		return NULL;
	*pointer = data_address(change->address, word);
	return copy;
}

static void shorten_timeout(struct change *change, struct ep_operand timeout, uint64_t waited_ns)
{
	uint64_t *argument = &change->call.args[timeout.argument];
	if (timeout.form == EP_OPERAND_MILLISECONDS && (int)*argument > 0)
		*argument =
			(uint32_t)*argument - EP_MIN((uint32_t)*argument, waited_ns / EP_NS_PER_MS);
	uint64_t *left = copy_operand(change, find_pointer(change, timeout), TIMEOUT, 2);
	if (!left)
		return;
	__uint128_t left_ns = (__uint128_t)left[0] * EP_NS_PER_SECOND + left[1];
	left_ns -= EP_MIN(left_ns, waited_ns);
	left[0] = (uint64_t)(left_ns / EP_NS_PER_SECOND);
	left[1] = (uint64_t)(left_ns % EP_NS_PER_SECOND);
}

void ep_detour_shield(struct ep_detour *detour, const struct ep_detour_site *site,
		      ep_signal_set signals, uint64_t waited_ns)
{
	struct ep_kernel *kernel = site->kernel;
	struct ep_user_regs regs = *site->regs;
	struct change change = { site, ep_regs_call(&regs), .address = frame_address(&regs) };
	struct ep_call_kind kind = ep_call_kind(&change.call);
	ep_signal_set mask = 0;
	if (waited_ns)
		shorten_timeout(&change, kind.timeout, waited_ns);
	uint64_t *own_mask = find_pointer(&change, kind.mask);
	uint64_t *copy = copy_operand(&change, own_mask, MASK, 1);
	if (copy)
		*copy |= signals;
	if (!own_mask && kernel->get_mask(kernel, site->id.tid, &mask))
		change.frame.unblock = signals & ~mask;
	if ((!copy && !change.frame.unblock && !waited_ns) ||
	    !write_frame(site, &regs, 0, &change.frame))
		return;

	*detour = (struct ep_detour){ true, site->trampoline,	 regs, change.address,
				      mask, change.frame.unblock };
	ep_regs_change_call(&regs, &change.call);
	if (site->trampoline)
		ep_regs_jump(&regs, site->trampoline + ep_trampoline().after_shielded_call,
			     change.address);
	set_regs(site, &regs, false);
	if (detour->added)
		kernel->set_mask(kernel, site->id.tid, mask | detour->added);
}

void ep_detour_back_out(struct ep_detour *detour, const struct ep_detour_site *site,
			bool is_skipped)
{
	struct ep_user_regs regs = *site->regs, home = regs;
	struct ep_syscall call = ep_regs_call(&regs);
	ep_regs_rewind(&home, &call);
	*detour = (struct ep_detour){ true, true, home };
	if (is_skipped) {
		set_regs(site, &home, false);
		return;
	}
	detour->undoes_itself = site->trampoline && write_frame(site, &home, ep_regs_result(&home),
								&(struct ep_trampoline_frame){ 0 });
	call.number = SYS_getpid;
	ep_regs_change_call(&regs, &call);
	if (detour->undoes_itself)
		ep_regs_jump(&regs, site->trampoline + ep_trampoline().after_own_call,
			     frame_address(&home));
	set_regs(site, &regs, true);
}

/* The call is made by the instruction before return_offset. */
static bool lead_to_call(struct ep_detour *detour, const struct ep_detour_site *site,
			 const struct ep_own_call *own, size_t return_offset, ep_signal_set unblock)
{
	struct ep_user_regs regs = *site->regs;
	struct ep_trampoline_frame frame = { unblock };
	struct ep_syscall call = own->call;
	uint64_t data = data_address(frame_address(&regs), 0);
	for (size_t i = 0; i < EP_CALL_ARGUMENTS; i++)
		call.args[i] += own->in_data >> i & 1 ? data : 0;
	for (size_t i = 0; i < EP_TRAMPOLINE_DATA_WORDS; i++)
		frame.data[i] =
			own->data[i] + (own->in_data >> (EP_CALL_ARGUMENTS + i) & 1 ? data : 0);
	if (!site->trampoline || !write_frame(site, &regs, ep_regs_result(&regs), &frame))
		return false;
	*detour = (struct ep_detour){ true, true, regs, frame_address(&regs) };
	ep_regs_jump(&regs, site->trampoline + return_offset, detour->frame);
	ep_regs_rewind(&regs, &call);
	set_regs(site, &regs, false);
	return true;
}

bool ep_detour_call(struct ep_detour *detour, const struct ep_detour_site *site,
		    const struct ep_own_call *call)
{
	return lead_to_call(detour, site, call, ep_trampoline().after_own_call, 0);
}

bool ep_detour_go_on(struct ep_detour *detour, const struct ep_detour_site *site,
		     const struct ep_own_call *call, ep_signal_set signals)
{
	ep_signal_set mask;
	if (!site->kernel->get_mask(site->kernel, site->id.tid, &mask) ||
	    !lead_to_call(detour, site, call, ep_trampoline().after_shielded_call, signals & ~mask))
		return false;
	detour->mask = mask;
	detour->added = signals & ~mask;
	site->kernel->set_mask(site->kernel, site->id.tid, mask | signals);
	return true;
}

uint64_t ep_detour_data(const struct ep_detour *detour, const struct ep_detour_site *site,
			size_t word)
{
	uint64_t value = 0;
	read_memory(site, data_address(detour->frame, word), &value, sizeof(value));
	return value;
}

void ep_detour_end(struct ep_detour *detour, const struct ep_detour_site *site)
{
	if (!detour->is_open)
		return;
	if (detour->added)
		site->kernel->set_mask(site->kernel, site->id.tid, detour->mask);
	ep_regs_restore(site->regs, &detour->home);
	set_regs(site, site->regs, false);
	*detour = (struct ep_detour){ 0 };
}
