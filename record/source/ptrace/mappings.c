#include "record/source/ptrace/mappings.h"

#include <fcntl.h>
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
#include "record/source/ptrace/interpreters.h"

/* The fault that gives a change away may be that of an idle thread, which is seldom looked at. */
#define LONGEST_UNCHECKED_NS (100 * EP_NS_PER_MS)
/* Generated code that is only ever a caller gives no other sign, so the maps are read after any
 * page fault too, while that takes under 1% of the time. Quiet times save up for bursts. */
#define READ_COST_RATIO 100
#define FIRST_CREDIT_NS (50 * EP_NS_PER_MS)
#define MOST_CREDIT_NS (500 * EP_NS_PER_MS)
#define READ_SIZE (64 * EP_KIB)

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

/* It changes with each library that comes or goes, unless another of its size takes its place. */
static uint64_t code_size(pid_t tid)
{
	EP_AUTO_FREE char *status = ep_read_line("/proc/%d/status", tid);
	const char *program = ep_status_value(status, "VmExe"),
		   *rest = ep_status_value(status, "VmLib");
	if (!rest) /* gVisor */
		rest = ep_status_value(status, "VmSize");
	return strtoull(program ?: "", NULL, 10) + strtoull(rest ?: "", NULL, 10);
}

static void read_whole(int fd, ep_buffer *text)
{
	for (ssize_t size = READ_SIZE; size == READ_SIZE; text->count += (size_t)EP_MAX(size, 0)) {
		ep_vec_reserve(text, text->count + READ_SIZE);
		size = ep_pread_full(fd, text->items + text->count, READ_SIZE, text->count);
	}
}

/* The descriptor that was kept is that of one thread, which may have ended. */
static void read_maps(const struct ep_tracee *tracee, ep_buffer *text)
{
	read_whole(tracee->process->maps_fd, text);
	if (text->count)
		return;
	EP_AUTO_FREE char *path = ep_format("/proc/%d/maps", tracee->tid);
	EP_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	read_whole(fd, text);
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

static void add_code(struct ep_tracer *tracer, const struct ep_tracee *tracee,
		     struct ep_mmap_record *mapping, ep_region_vec *code)
{
	const struct ep_traced_process *process = tracee->process;
	const struct ep_region *old = ep_region_find(&process->code, mapping->start);
	struct ep_region region = { mapping->start, mapping->start + mapping->length,
				    mapping->offset, mapping->inode };
	if (old && old->start == region.start && old->end == region.end &&
	    old->offset == region.offset && old->inode == region.inode) {
		ep_vec_push(code, *old);
		return;
	}
	bool of_program = region.inode && is_program(tracee->tid, mapping->path);
	/* The program stays too. */
	if (region.inode && !of_program && !is_system_library(mapping->path))
		region.identity = identity_of(tracee->tid, mapping->path);
	region.checked = process->changes;
	ep_vec_push(code, region);
	struct ep_record_builder b = ep_tracer_builder(tracer, tracee);
	mapping->pid = b.trailer.pid;
	mapping->tid = b.trailer.tid;
	ep_build_mmap2(&b, mapping);
	ep_interpreters_see_mapping(tracer, tracee->process, mapping, of_program);
}

static void charge_for_read(struct ep_traced_process *process, uint64_t cost_ns)
{
	uint64_t now = ep_now_ns(), due = process->next_read_ns;
	uint64_t credit = due ? EP_MIN(now - EP_MIN(due, now), MOST_CREDIT_NS) : FIRST_CREDIT_NS;
	process->next_read_ns = now - credit + READ_COST_RATIO * cost_ns;
}

void ep_mappings_read(struct ep_tracer *tracer, const struct ep_tracee *tracee)
{
	struct ep_traced_process *process = tracee->process;
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	uint64_t began_cpu_ns = ep_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	process->code_size = code_size(tracee->tid);
	read_maps(tracee, &text);
	ep_region_vec code = { 0 };
	process->stacks.count = 0;
	uint64_t guard_end = 0, vvar_end = 0;
	for (char *rest = ep_buffer_string(&text), *line; (line = strsep(&rest, "\n"));) {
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
			add_code(tracer, tracee, &mapping, &code);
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
static bool still_holds(const struct ep_tracee *tracee, struct ep_region *region)
{
	if (!region->identity || region->checked == tracee->process->changes)
		return true;
	char link[80], path[PATH_MAX];
	snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tracee->tid,
		 region->start, region->end);
	ssize_t size = readlink(link, path, sizeof(path) - 1);
	region->checked = tracee->process->changes;
	if (size < 0) /* It has gone, or the link may not be read: the maps will tell. */
		return false;
	path[size] = '\0';
	if (identity_of(tracee->tid, path) == region->identity)
		return true;
	region->inode = UINT64_MAX;
	return false;
}

static bool are_current(const struct ep_tracee *tracee, uint64_t pc, struct ep_words stack)
{
	struct ep_traced_process *process = tracee->process;
	uint64_t now = ep_now_ns();
	process->changes += now - process->checked_ns > LONGEST_UNCHECKED_NS;
	if (process->changes != process->changes_read && now > process->next_read_ns)
		return false;
	struct ep_region *leaf = ep_region_find(&process->code, pc);
	bool current = leaf && still_holds(tracee, leaf);
	for (size_t i = 0; i < stack.count; i++) {
		struct ep_region *caller = ep_code_find(process, ep_word(stack, i));
		current &= !caller || still_holds(tracee, caller);
	}
	if (process->changes == process->changes_seen)
		return current;
	process->changes_seen = process->changes;
	process->checked_ns = now;
	return current && code_size(tracee->tid) == process->code_size;
}

void ep_mappings_check(struct ep_tracer *tracer, const struct ep_tracee *tracee, uint64_t pc,
		       struct ep_words stack)
{
	if (!are_current(tracee, pc, stack))
		ep_mappings_read(tracer, tracee);
}
