#include "record/source/ptrace/emitter/mappings.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/symbol/elf/elf_file.h"
#include "record/source/ptrace/emitter/interpreters.h"

/* The fault that gives a change away may be that of an idle thread, which is seldom looked at. */
#define LONGEST_UNCHECKED_NS (100 * EP_NS_PER_MS)
/* Generated code that is only ever a caller gives no other sign, so the maps are read after any
 * page fault too, while that takes under 1% of the time. Quiet times save up for bursts. */
#define READ_COST_RATIO 100
#define MOST_CREDIT_NS (500 * EP_NS_PER_MS)

struct ep_region *ep_region_find(const ep_region_vec *regions, uint64_t address)
{
	size_t low = 0, high = regions->count;
	if (!high || address < regions->items[0].start)
		return NULL;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;
		*(regions->items[middle].start <= address ? &low : &high) = middle;
	}
	return address < regions->items[low].end ? &regions->items[low] : NULL;
}

/* A library may be rebuilt and loaded again, under the same name and at the same address. */
static uint64_t identity_of(pid_t tid, const char *path)
{
	EP_AUTO_FREE char *rooted = ep_format("/proc/%d/root%s", tid, path);
	struct stat status = { 0 };
	stat(rooted, &status);
	return XXH3_64bits_withSeed(path, strlen(path), status.st_ino ^ ep_modified_ns(&status)) |
	       1;
}

static uint64_t code_size(struct ep_emitter *emitter, const struct ep_emitter_thread *thread)
{
	char status[8 * EP_KIB];
	ep_proc_read(&emitter->host->files, thread->id, EP_PROC_STATUS, status, sizeof(status));
	return ep_status_code_size(status);
}

static bool is_program(pid_t tid, const char *path)
{
	char link[32], program[PATH_MAX] = "";
	snprintf(link, sizeof(link), "/proc/%d/exe", tid);
	return readlink(link, program, sizeof(program) - 1) >= 0 && strcmp(path, program) == 0;
}

/* The loader and the C library are never unloaded, and are in nearly every stack. */
static bool is_system_library(const char *path)
{
	const char *name = ep_basename(path);
	return ep_starts_with(name, "libc.so") || ep_starts_with(name, "ld-");
}

static void add_code(struct ep_emitter *emitter, const struct ep_emitter_thread *thread,
		     struct ep_mmap_record *mapping, ep_region_vec *code)
{
	const struct ep_emitter_process *process = thread->process;
	const struct ep_region *old = ep_region_find(&process->code, mapping->start);
	struct ep_region region = { mapping->start, mapping->start + mapping->length,
				    mapping->offset, mapping->inode };
	if (old && old->start == region.start && old->end == region.end &&
	    old->offset == region.offset && old->inode == region.inode) {
		ep_vec_push(code, *old);
		return;
	}
	bool of_program = region.inode && is_program(thread->id.tid, mapping->path);
	/* The program stays too. */
	if (region.inode && !of_program && !is_system_library(mapping->path))
		region.identity = identity_of(thread->id.tid, mapping->path);
	region.checked = process->changes;
	ep_vec_push(code, region);
	struct ep_record_builder b = ep_emitter_builder(emitter, thread);
	b.trailer.time = emitter->mapping_time ?: b.trailer.time;
	mapping->pid = b.trailer.pid;
	mapping->tid = b.trailer.tid;
	ep_build_mmap2(&b, mapping);
	ep_interpreters_see_mapping(emitter, thread->process, mapping, of_program);
}

static void charge_for_read(struct ep_emitter_process *process, uint64_t cost_ns)
{
	uint64_t now = ep_now_ns(), due = process->next_read_ns;
	uint64_t credit = due ? EP_MIN(now - EP_MIN(due, now), MOST_CREDIT_NS) : 0;
	process->next_read_ns = now - credit + READ_COST_RATIO * cost_ns;
}

void ep_mappings_read(struct ep_emitter *emitter, const struct ep_emitter_thread *thread)
{
	struct ep_emitter_process *process = thread->process;
	uint64_t began_cpu_ns = ep_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	process->code_size = code_size(emitter, thread);
	EP_AUTO_FREE char *text = ep_proc_read_maps(&emitter->host->files, thread->id);
	ep_region_vec code = { 0 };
	process->stacks.count = 0;
	uint64_t guard_end = 0, vvar_end = 0;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		struct ep_mmap_record mapping;
		if (!ep_parse_maps_line(line, &mapping))
			continue;
		uint64_t end = mapping.start + mapping.length;
		if (mapping.start == vvar_end && mapping.executable &&
		    !mapping.inode) { /* gVisor leaves it unnamed. */
			mapping.path = "[vdso]";
			mapping.offset = 0;
		}
		vvar_end = strcmp(mapping.path, "[vvar]") == 0 ? end : 0;
		if (mapping.executable)
			add_code(emitter, thread, &mapping, &code);
		if (!mapping.protection)
			guard_end = end;
		else if (!mapping.inode &&
			 (mapping.start == guard_end || strcmp(mapping.path, "[stack]") == 0))
			ep_vec_push(&process->stacks, { mapping.start, end });
	}
	ep_vec_free(&process->code);
	process->code = code;
	memset(process->has_code, 0, sizeof(process->has_code));
	ep_vec_for(region, &code)
		for (size_t slot = ep_code_filter_slot(region->start),
			    left = (region->end - region->start) / EP_CODE_FILTER_STEP + 2;
		     left--; slot++)
			process->has_code[slot % EP_CODE_FILTER_SIZE] = true;
	process->changes_read = process->changes;
	charge_for_read(process, ep_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_cpu_ns);
}

/* Forgets the region if its file is another by now, so that the next reading records it anew. */
static bool still_holds(const struct ep_emitter_thread *thread, struct ep_region *region)
{
	if (!region->identity || region->checked == thread->process->changes)
		return true;
	char link[80], path[PATH_MAX];
	snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, thread->id.tid,
		 region->start, region->end);
	ssize_t size = readlink(link, path, sizeof(path) - 1);
	region->checked = thread->process->changes;
	if (size < 0) /* It has gone, or the link may not be read: the maps will tell. */
		return false;
	path[size] = '\0';
	if (identity_of(thread->id.tid, path) == region->identity)
		return true;
	region->inode = UINT64_MAX;
	return false;
}

static bool are_current(struct ep_emitter *emitter, const struct ep_emitter_thread *thread,
			uint64_t pc, struct ep_words stack)
{
	struct ep_emitter_process *process = thread->process;
	uint64_t now = ep_now_ns();
	process->changes += now - process->checked_ns > LONGEST_UNCHECKED_NS;
	if (process->changes != process->changes_read && now > process->next_read_ns)
		return false;
	struct ep_region *leaf = ep_region_find(&process->code, pc);
	bool current = leaf && still_holds(thread, leaf);
	for (size_t i = 0; i < stack.count; i++) {
		struct ep_region *caller = ep_code_find(process, ep_word(stack, i));
		current &= !caller || still_holds(thread, caller);
	}
	if (process->changes == process->changes_seen)
		return current;
	process->changes_seen = process->changes;
	process->checked_ns = now;
	return current && code_size(emitter, thread) == process->code_size;
}

void ep_mappings_check(struct ep_emitter *emitter, const struct ep_emitter_thread *thread,
		       uint64_t pc, struct ep_words stack)
{
	if (!are_current(emitter, thread, pc, stack))
		ep_mappings_read(emitter, thread);
}
