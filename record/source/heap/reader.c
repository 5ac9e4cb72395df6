#include "record/source/heap/reader.h"

#include <limits.h>
#include <math.h>

#include "lib/base/clock.h"
#include "lib/event/stack_state.h"
#include "record/process/procfs.h"

#define LARGEST_BLOCK (UINT64_C(1) << 56)
#define LARGEST_PID (UINT32_C(1) << 22)
#define LONGEST_MAPS_LINE (PATH_MAX + 256)

struct ep_heap_process *ep_heap_reader_process(struct ep_heap_reader *reader, uint32_t pid)
{
	uint64_t *slot = ep_map_at(&reader->processes, pid);
	if (!*slot)
		*slot = (uintptr_t)ep_memdup(&(struct ep_heap_process){ pid },
					     sizeof(struct ep_heap_process));
	return (struct ep_heap_process *)(uintptr_t)*slot;
}

/* A thread that was killed in the middle of a message has left its lane taken. */
static void end_image(struct ep_heap_reader *reader, struct ep_heap_process *process)
{
	for (size_t i = 0; process->image && i < EP_HEAP_LANES; i++)
		atomic_compare_exchange_strong(&reader->shared->lanes[i].owner,
					       &(uint32_t){ process->image }, 0);
	ep_buffer_free(&process->maps);
	ep_pool_free(&process->known_maps);
	ep_map_free(&process->maps_by_start);
	ep_heap_codes_free(&process->codes);
}

/* Times rise strictly, so that ordering by time keeps the order of the messages. */
static uint64_t next_time(struct ep_heap_reader *reader, uint64_t time)
{
	return reader->time = EP_MAX(time, reader->time + 1);
}

static struct ep_record_builder builder_at(struct ep_heap_reader *reader, uint32_t pid,
					   uint64_t time)
{
	return (struct ep_record_builder){ &reader->records,
					   &reader->evlist->evsels.items[0]->attr,
					   { next_time(reader, time), .pid = pid, .tid = pid } };
}

void ep_heap_reader_add(struct ep_heap_reader *reader, struct ep_heap_record record, uint64_t time)
{
	struct ep_record_builder builder = builder_at(reader, record.pid, time);
	ep_build_heap(&builder, &record);
}

void ep_heap_reader_end_process(struct ep_heap_reader *reader, uint32_t pid, uint64_t time)
{
	struct ep_heap_process *process = ep_heap_reader_process(reader, pid);
	end_image(reader, process);
	free(process);
	ep_map_remove(&reader->processes, pid);
	ep_heap_reader_add(reader, (struct ep_heap_record){ EP_HEAP_RECORD_EXIT, pid }, time);
}

void ep_heap_reader_end_thread(struct ep_heap_reader *reader, uint32_t pid, uint32_t tid,
			       uint64_t time)
{
	const struct ep_heap_process *process = ep_map_get_pointer(&reader->processes, pid);
	time = EP_MAX(time, process ? process->last_time + 1 : 0);
	ep_build_heap(&(struct ep_record_builder){ &reader->records,
						   &reader->evlist->evsels.items[0]->attr,
						   { time, .pid = pid, .tid = pid } },
		      &(struct ep_heap_record){ EP_HEAP_RECORD_EXIT, pid, tid });
}

/* A block of S bytes is sampled with the probability 1 - exp(-S / interval). */
static int64_t weight_of(uint64_t size, uint32_t interval)
{
	double bytes = (double)size;
	return interval && size ? llround(bytes / -expm1(-bytes / interval)) : (int64_t)size;
}

static bool add_sample(struct ep_heap_reader *reader, struct ep_heap_process *process,
		       const struct ep_heap_message *message, struct ep_cursor body)
{
	struct ep_heap_sample head;
	const uint8_t *bytes = ep_cursor_take(&body, 1, sizeof(head));
	if (!bytes || message->value > LARGEST_BLOCK)
		return false;
	memcpy(&head, bytes, sizeof(head));
	bool is_mapping = message->kind == EP_HEAP_MAPPED;
	struct ep_sample sample = {
		.id = reader->allocated->ids.items[0],
		.pid = message->pid,
		.tid = message->tid,
		.misc = PERF_RECORD_MISC_USER,
		.ip = head.registers[EP_HEAP_PC],
		.time = next_time(reader, message->time),
		.addr = (message->address & ~EP_HEAP_IS_MAPPING) |
			(is_mapping * EP_HEAP_IS_MAPPING),
		.period = weight_of(message->value, head.interval),
		.weight = message->value,
		.user_regs = { PERF_SAMPLE_REGS_ABI_64,
			       { (uint8_t *)head.registers, EP_HEAP_REGISTERS } },
		.stack_dump = ep_cursor_bytes(&body, head.stack_size),
	};
	if (head.frames > EP_HEAP_MOST_FRAMES)
		return false;
	if (head.frames)
		sample.interp =
			ep_heap_codes_name(&process->codes, &body, head.frames,
					   head.frames_state != EP_STACK_COMPLETE, &reader->interp);
	if (!body.overrun)
		ep_build_long_sample(&reader->records, &reader->allocated->attr, &sample);
	return !body.overrun;
}

static void add_mapping(struct ep_heap_reader *reader, struct ep_heap_process *process,
			const char *line, uint64_t time)
{
	struct ep_mmap_record mapping;
	if (!ep_parse_maps_line(line, &mapping) || !mapping.executable)
		return;
	uint32_t number = ep_pool_add_string(&process->known_maps, line);
	uint64_t *known = ep_map_at(&process->maps_by_start, mapping.start);
	if (*known == number)
		return;
	*known = number;
	struct ep_record_builder builder = builder_at(reader, process->pid, time);
	mapping.pid = mapping.tid = process->pid;
	reader->has_mappings |= ep_build_mmap2(&builder, &mapping);
}

static bool add_maps(struct ep_heap_reader *reader, struct ep_heap_process *process,
		     const struct ep_heap_message *message, struct ep_cursor body)
{
	ep_buffer *line = &process->maps;
	struct ep_bytes text = ep_cursor_bytes(&body, message->value);
	line->count = message->address ? line->count : 0;
	for (size_t i = 0; i < text.size; i++) {
		if (text.data[i] == '\n') {
			add_mapping(reader, process, ep_buffer_string(line), message->time);
			line->count = 0;
		} else if (line->count < LONGEST_MAPS_LINE) {
			ep_buffer_u8(line, text.data[i]);
		}
	}
	return !body.overrun;
}

/* False if it is malformed. */
static bool take_message(struct ep_heap_reader *reader, const struct ep_heap_message *message,
			 struct ep_cursor body)
{
	if (!message->pid || message->pid > LARGEST_PID || message->tid > LARGEST_PID)
		return false;
	struct ep_heap_process *process = ep_heap_reader_process(reader, message->pid);
	process->last_time = EP_MAX(message->time, reader->time + 1);
	struct ep_heap_record record = { .pid = message->pid,
					 .first = message->address,
					 .second = message->value };
	switch (message->kind) {
	case EP_HEAP_HELLO:
		end_image(reader, process);
		process->image = (uint32_t)message->value;
		record.kind = EP_HEAP_RECORD_HELLO;
		record.first &= EP_HEAP_OWN_MALLOC;
		break;
	case EP_HEAP_ALLOCATED:
	case EP_HEAP_MAPPED:
		return add_sample(reader, process, message, body);
	case EP_HEAP_FREED:
		record.kind = EP_HEAP_RECORD_FREE;
		break;
	case EP_HEAP_UNMAPPED:
		record.kind = EP_HEAP_RECORD_UNMAP;
		break;
	case EP_HEAP_MOVED:
		record.kind = EP_HEAP_RECORD_MOVE;
		break;
	case EP_HEAP_MAPS:
		return add_maps(reader, process, message, body);
	case EP_HEAP_CODE:
		return ep_heap_codes_add(&process->codes, message->address, body);
	default:
		return false;
	}
	ep_heap_reader_add(reader, record, message->time);
	return true;
}

static void copy_out(const struct ep_heap_reader *reader, size_t lane, void *to, size_t size)
{
	size_t offset = reader->tails[lane] % EP_HEAP_LANE_SIZE;
	size_t part = EP_MIN(size, EP_HEAP_LANE_SIZE - offset);
	memcpy(to, &reader->shared->bytes[lane][offset], part);
	memcpy((uint8_t *)to + part, reader->shared->bytes[lane], size - part);
}

/* One pass over the lanes. Only messages from before it began are taken: any that these depend on
 * were published before then, and so are in view. */
struct pass {
	uint64_t end_sequence, now;
	uint64_t heads[EP_HEAP_LANES];
	struct ep_heap_message next[EP_HEAP_LANES]; /* Of size 0 if the lane has none. */
	bool is_corrupt;
};

static void skip_lane(struct ep_heap_reader *reader, struct pass *pass, size_t lane)
{
	reader->tails[lane] = pass->heads[lane];
	pass->next[lane].size = 0;
	pass->is_corrupt = true;
}

static void peek(struct ep_heap_reader *reader, struct pass *pass, size_t lane)
{
	struct ep_heap_message *next = &pass->next[lane];
	uint64_t left = pass->heads[lane] - reader->tails[lane];
	next->size = 0;
	if (!left)
		return;
	copy_out(reader, lane, next, sizeof(*next));
	if (left > EP_HEAP_LANE_SIZE || next->size < sizeof(*next) || next->size > left ||
	    (next->sequence >= pass->end_sequence && next->sequence >= reader->shared->sequence))
		skip_lane(reader, pass, lane);
	else if (next->sequence >= pass->end_sequence)
		next->size = 0;
}

static void forget_blocks(struct ep_heap_reader *reader, uint64_t time)
{
	ep_heap_reader_add(reader, (struct ep_heap_record){ EP_HEAP_RECORD_LOSS }, time);
}

static size_t earliest_lane(const struct pass *pass)
{
	size_t best = EP_HEAP_LANES;
	for (size_t lane = 0; lane < EP_HEAP_LANES; lane++)
		if (pass->next[lane].size &&
		    (best == EP_HEAP_LANES ||
		     pass->next[lane].sequence < pass->next[best].sequence))
			best = lane;
	return best;
}

/* A program may have a clock of its own: in a time namespace, or through a preloaded library. */
static uint64_t time_of(const struct ep_heap_reader *reader, const struct pass *pass, uint64_t time)
{
	time += reader->clock_offset;
	return time > pass->now + EP_NS_PER_MS || time + EP_NS_PER_SECOND < reader->time ? pass->now
											 : time;
}

static void take_next(struct ep_heap_reader *reader, struct pass *pass, size_t lane)
{
	struct ep_heap_message *message = &pass->next[lane];
	size_t offset = reader->tails[lane] % EP_HEAP_LANE_SIZE;
	/* The bytes may change meanwhile, so whatever is checked is first copied from them. */
	const uint8_t *bytes = &reader->shared->bytes[lane][offset];
	if (offset + message->size > EP_HEAP_LANE_SIZE) {
		ep_vec_reserve(&reader->message, message->size);
		copy_out(reader, lane, reader->message.items, message->size);
		bytes = reader->message.items;
	}
	reader->tails[lane] += message->size;
	struct ep_cursor body =
		ep_cursor_over(bytes + sizeof(*message), message->size - sizeof(*message));
	if (take_message(reader, message, body))
		peek(reader, pass, lane);
	else
		skip_lane(reader, pass, lane);
}

void ep_heap_reader_drain(struct ep_heap_reader *reader, uint64_t now)
{
	struct ep_heap_shared *shared = reader->shared;
	uint64_t lost_free = shared->lost_free_time;
	struct pass pass = { shared->sequence, now };
	uint64_t loss_time = lost_free ? time_of(reader, &pass, lost_free) : UINT64_MAX;
	for (size_t lane = 0; lane < EP_HEAP_LANES; lane++) {
		pass.heads[lane] = shared->lanes[lane].head;
		peek(reader, &pass, lane);
	}
	for (size_t lane; (lane = earliest_lane(&pass)) < EP_HEAP_LANES;) {
		pass.next[lane].time = time_of(reader, &pass, pass.next[lane].time);
		if (pass.next[lane].time >= loss_time) {
			forget_blocks(reader, loss_time);
			loss_time = UINT64_MAX;
		}
		take_next(reader, &pass, lane);
	}
	for (size_t lane = 0; lane < EP_HEAP_LANES; lane++)
		shared->lanes[lane].tail = reader->tails[lane];
	if (lost_free || pass.is_corrupt)
		forget_blocks(reader, loss_time == UINT64_MAX ? 0 : loss_time);
	if (lost_free)
		shared->lost_free_time = 0;
	shared->passes++;
	uint64_t lost = atomic_exchange(&shared->lost, 0);
	reader->lost += lost > UINT32_MAX ? 0 : lost;
	reader->has_lost_frees |= lost_free;
	reader->was_overwritten |= pass.is_corrupt;
}

void ep_heap_reader_free(struct ep_heap_reader *reader)
{
	ep_map_for(struct ep_heap_process, process, &reader->processes) {
		end_image(reader, process);
		free(process);
	}
	ep_map_free(&reader->processes);
	ep_buffer_free(&reader->records);
	ep_buffer_free(&reader->message);
	ep_buffer_free(&reader->interp.bytes);
}
