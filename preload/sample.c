#include "preload/sample.h"

#include <fcntl.h>
#include <link.h>

#include "preload/interval.h"
#include "preload/python.h"
#include "preload/stack.h"

#define MAPPING_MARK 1 /* In the set of blocks. */

static bool takes_all, wants_maps, is_musl;
static uint32_t fixed_interval;
static atomic_bool has_new_code = true;

extern const char *gnu_get_libc_version(void) __attribute__((weak));

void sample_start(const struct ep_heap_shared *memory)
{
	takes_all = memory->takes_all;
	wants_maps = memory->wants_maps;
	fixed_interval = memory->interval;
	is_musl = !gnu_get_libc_version;
}

void note_loading(void)
{
	if (!relaxed_load(&has_new_code))
		has_new_code = true;
}

static int count_loads(struct dl_phdr_info *object, size_t size, void *context)
{
	static _Atomic unsigned long long loads;
	if (relaxed_load(&loads) != object->dlpi_adds) {
		loads = object->dlpi_adds;
		note_loading();
	}
	return 1;
}

/* For a sampler that only finds the mappings of the code that it samples itself. glibc's loader
 * shows itself by allocating. musl's does not, but it can be asked without a lock. */
static void send_new_maps(void)
{
	static _Alignas(8) char text[16 * EP_KIB];
	if (is_musl)
		dl_iterate_phdr(count_loads, NULL);
	if (!relaxed_load(&has_new_code) || atomic_exchange(&process->is_sending_maps, true))
		return;
	has_new_code = false;
	long fd = KERNEL(openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	struct ep_heap_message header = { .kind = EP_HEAP_MAPS };
	for (long size; fd >= 0 && (size = KERNEL(read, fd, text, sizeof(text))) > 0;) {
		struct writer writer;
		header.address += header.value;
		header.value = (uint64_t)size;
		if (!writer_begin(&writer, header, EP_ALIGN8(header.value))) {
			has_new_code = true;
			break;
		}
		writer_put(&writer, text, header.value);
		writer_end(&writer);
	}
	if (fd >= 0)
		KERNEL(close, fd);
	process->is_sending_maps = false;
}

/* Returns the size of the message's body, or 0 if it was lost. */
static SLOW size_t send_sample(struct ep_heap_message header, uint32_t interval)
{
	struct ep_heap_sample sample = { interval };
	stack_take_registers(sample.registers);
	uintptr_t sp = sample.registers[EP_HEAP_SP];
	if (wants_maps)
		send_new_maps();
	python_describe_frames(&sample);
	size_t most = stack_size(sp), frames_size = sample.frames * sizeof(struct ep_heap_frame);
	struct writer writer;
	if (!writer_begin(&writer, header, sizeof(sample) + most + frames_size))
		return 0;
	struct writer at_start = writer;
	writer.position += sizeof(sample);
	sample.stack_size = (uint32_t)stack_put(&writer, sp, most);
	python_put_frames(&writer, sample.frames);
	writer_put(&at_start, &sample, sizeof(sample));
	writer_end(&writer);
	return sizeof(sample) + sample.stack_size + frames_size;
}

static void draw(struct stratum *stratum)
{
	stratum->interval = fixed_interval ?: interval_for((size_t)(stratum - thread.strata));
	stratum->left = interval_draw(stratum->interval);
}

/* Returns whether the block was sent, and is now in the set. */
static bool take(struct stratum *stratum, struct ep_heap_message header, uintptr_t key)
{
	if (!takes_all && !stratum->left)
		draw(stratum);
	if (!takes_all && count_down(stratum, header.value))
		return false;
	size_t sent = send_sample(header, stratum->interval);
	if (takes_all && sent)
		return true;
	struct block block = { 0 };
	if (sent)
		block = interval_count_sample((size_t)(stratum - thread.strata), header.value,
					      stratum->interval, sent);
	bool is_kept = sent && blocks_add(key, block);
	if (!is_kept)
		relaxed_add(&shared->lost, 1);
	if (sent && !is_kept) { /* Its free would go unseen. */
		interval_count_free(block);
		send_message(key == header.address ? EP_HEAP_FREED : EP_HEAP_UNMAPPED,
			     header.address, header.value);
	}
	if (!takes_all)
		draw(stratum);
	return is_kept;
}

/* After a call that does not count, the distance is known to be short, so it is drawn anew. */
void *sample_block(struct stratum *stratum, void *address, size_t size)
{
	bool was_inside = enter();
	if (!is_recording()) {
		stratum->left = was_inside || !has_started() ? 0 : UINT32_MAX;
	} else if (address && !was_inside) {
		take(stratum,
		     (struct ep_heap_message){ .kind = EP_HEAP_ALLOCATED,
					       .address = (uintptr_t)address,
					       .value = size },
		     (uintptr_t)address);
	} else if (!takes_all) {
		draw(stratum);
	}
	leave(was_inside);
	return address;
}

/* Every mapping goes into the set, which is how mremap knows it from a file's. */
void sample_mapping(uintptr_t caller, void *address, size_t size)
{
	bool was_inside = enter();
	uintptr_t key = (uintptr_t)address | MAPPING_MARK;
	struct ep_heap_message header = { .kind = EP_HEAP_MAPPED,
					  .address = (uintptr_t)address,
					  .value = size };
	if (!was_inside && is_recording()) {
		process->has_mappings = true;
		if (!take(stratum_of(caller, size), header, key) || takes_all)
			blocks_add(key, (struct block){ 0 });
	}
	leave(was_inside);
}

bool release_mapping(void *address, size_t size)
{
	struct block block;
	if (!is_recording() || !relaxed_load(&process->has_mappings))
		return false;
	send_message(EP_HEAP_UNMAPPED, (uintptr_t)address, size);
	if (!blocks_remove((uintptr_t)address | MAPPING_MARK, &block))
		return false;
	interval_count_free(block);
	return true;
}

static bool was_sampled(void *address, struct block *block)
{
	*block = (struct block){ 0 };
	return address && (takes_all || blocks_remove((uintptr_t)address, block)) && is_recording();
}

void release_block(void *address)
{
	struct block block;
	if (!was_sampled(address, &block))
		return;
	send_message(EP_HEAP_FREED, (uintptr_t)address, 0);
	if (!takes_all)
		interval_count_free(block);
}

/* Another thread may get the address before realloc returns, so meanwhile the block is known by
 * the place of its `resizing`. */
void begin_resizing(struct resizing *resizing, void *address)
{
	if (!was_sampled(address, &resizing->block))
		return;
	resizing->address = address;
	send_message(EP_HEAP_MOVED, (uintptr_t)address, (uintptr_t)resizing | 2);
}

void end_resizing(const struct resizing *resizing, bool was_freed)
{
	uintptr_t address = (uintptr_t)resizing->address, key = (uintptr_t)resizing | 2;
	if (!is_recording())
		return;
	if (!was_freed && (takes_all || blocks_add(address, resizing->block))) {
		send_message(EP_HEAP_MOVED, key, address);
		return;
	}
	send_message(EP_HEAP_FREED, key, 0);
	if (!takes_all)
		interval_count_free(resizing->block);
}
