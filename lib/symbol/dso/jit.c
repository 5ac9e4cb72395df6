/* The code that a process makes as it runs. One address holds different code at different times, so
 * an address inside this object is the sampled one with a version number above it. */
#include "lib/symbol/dso/jit.h"

#include <sys/uio.h>

#include "lib/base/file.h"
#include "lib/symbol/demangle.h"
#include "lib/symbol/dso/jit_file.h"

#define MAX_VERSION 0x7fff
#define MAX_DUMPS 16
/* While a jitdump lags behind, samples are kept apart in spans of time that can be named later.
 * Each span costs a new set of frames and stacks, so they lengthen as the process ages. */
#define MIN_SPAN_NS (50 * EP_NS_PER_MS)
#define MAX_SPAN_NS (10 * EP_NS_PER_SECOND)
#define SPANS_PER_AGE 4

/* An address, for as long as it held one piece of code. */
struct version {
	struct ep_jit_code code; /* Without a name while it is not known. */
	uint64_t first_time, last_time;
	struct ep_jit_line line; /* Once it is compacted. */
};

struct jit {
	struct ep_dso dso;
	struct ep_jit_home home;
	struct ep_jit_file map;
	EP_VEC(struct ep_jit_file) dumps;
	uint32_t pid;	    /* As the recorder knows it. */
	const char *advice; /* On how to get names from its runtime, or NULL. */
	bool located, was_read, ended;
	bool was_closed; /* To spare descriptors. */
	bool has_names, is_compacted;
	struct ep_pool names; /* Of the versions, once it is compacted. */

	uint64_t first_time, time, span_start; /* Of samples. */
	EP_VEC(struct version) versions;
	size_t due_versions;	       /* So many will not wait for a better answer. */
	struct ep_map latest;	       /* An address inside the object, by the sampled one. */
	struct ep_map version_numbers; /* 1 + the index, by address inside the object. */
};

static void report(struct jit *jit, const struct ep_jit_file *file, const char *fault)
{
	if (!fault || jit->dso.info.problem)
		return;
	EP_AUTO_FREE char *problem = ep_format("%s %s", file->path, fault);
	ep_dso_set_problem(&jit->dso, problem, NULL);
}

/* Reading. */

static const char *open_map(struct jit *jit)
{
	const char *fault = ep_jit_file_open_map(&jit->map, &jit->home, jit->dso.set);
	if (jit->map.fd >= 0)
		ep_dso_mark_open(&jit->dso);
	return fault;
}

static void lose(struct jit *jit, struct ep_jit_file *file)
{
	file->stale = true;
	report(jit, file,
	       "was closed as there were too many open files, and was gone when "
	       "needed; " EP_DESCRIPTOR_REMEDY);
}

static void open_again(struct jit *jit)
{
	if (!jit->was_closed || !jit->dso.set->options.live)
		return;
	jit->was_closed = false;
	ep_dso_mark_open(&jit->dso);
	if (jit->home.has_own_tmp)
		ep_jit_home_locate(&jit->home, jit->pid);
	open_map(jit);
	if (jit->map.fd < 0 && jit->map.offset)
		lose(jit, &jit->map);
	ep_vec_for(dump, &jit->dumps)
		if (dump->fd < 0 && ep_jit_file_open_dump(dump, &dump->mapping, jit->dso.set))
			lose(jit, dump);
}

static void read_on(struct jit *jit)
{
	if (jit->dso.set->options.live)
		ep_jit_file_follow_map(&jit->map, jit->dso.set->options.clock);
	else
		ep_jit_file_read_on(&jit->map);
	ep_vec_for(dump, &jit->dumps)
		ep_jit_file_read_on(dump);
}

/* Reads as if nothing more will be written, and says what is wrong with the files. */
static void read_to_end(struct jit *jit)
{
	open_again(jit);
	const char *refusal = open_map(jit); /* Again: another may have been renamed to its path. */
	read_on(jit);
	ep_buffer *last_line = &jit->map.unread;
	if (last_line->count) {
		ep_buffer_u8(last_line, '\n');
		ep_perf_map_parse(&jit->map.log,
				  (struct ep_bytes){ last_line->items, last_line->count-- });
	}
	jit->has_names = jit->dumps.count || jit->map.log.table.codes.count;
	if (!jit->dumps.count)
		report(jit, &jit->map, refusal);
	report(jit, &jit->map, jit->map.log.fault);
	ep_vec_for(dump, &jit->dumps) {
		report(jit, dump, dump->log.fault);
		if (dump->unread.count || !dump->offset)
			report(jit, dump,
			       "is cut short, or its process has not written it all yet");
	}
}

static void read_until(struct jit *jit, uint64_t time)
{
	if (jit->ended || (jit->was_read && (time == jit->time || !jit->dso.set->options.live)))
		return;
	if (jit->dso.set->options.live) {
		open_again(jit);
		if (jit->map.fd < 0)
			open_map(jit);
		read_on(jit);
	} else {
		read_to_end(jit);
		if (jit->map.log.table.codes.count)
			ep_dso_set_unchecked(&jit->dso, jit->map.path);
	}
	if (!jit->was_read) {
		jit->first_time = time;
		jit->advice = ep_map_get_pointer(&jit->dso.set->advice_by_pid, jit->pid);
	}
	jit->was_read = true;
	jit->time = time;
}

/* Versions. */

static struct ep_jit_code find(const struct jit *jit, uint64_t address, uint64_t time)
{
	const struct ep_jit_code *best = NULL;
	ep_vec_for(dump, &jit->dumps) {
		const struct ep_jit_code *code = ep_jit_table_find(&dump->log.table, address, time);
		if (code && !dump->stale &&
		    (!best || (code->time <= time && code->time > best->time)))
			best = code;
	}
	if (!best && !jit->map.stale)
		best = ep_jit_table_find(&jit->map.log.table, address, time);
	return best ? *best : (struct ep_jit_code){ 0 };
}

static bool same_code(struct ep_jit_code a, struct ep_jit_code b)
{
	return a.name == b.name && a.start == b.start && a.size == b.size;
}

/* A runtime that buffers its jitdump leaves it empty, or ending inside a record. */
static bool is_lagging(const struct jit *jit, uint64_t time)
{
	ep_vec_for(dump, &jit->dumps)
		if (jit->dso.set->options.live && dump->fd >= 0 && !dump->log.stopped &&
		    (dump->unread.count || !dump->log.table.codes.count) &&
		    ep_jit_table_last_time(&dump->log.table) < time)
			return true;
	return false;
}

static void advance_span(struct jit *jit, uint64_t time)
{
	uint64_t span = EP_MIN((time - jit->first_time) / SPANS_PER_AGE, MAX_SPAN_NS);
	if (time > jit->span_start + EP_MAX(span, MIN_SPAN_NS))
		jit->span_start = time;
}

static struct version *version_at(const struct jit *jit, uint64_t inner_address)
{
	uint64_t number = ep_map_get(&jit->version_numbers, inner_address);
	return number ? &jit->versions.items[number - 1] : NULL;
}

static uint64_t jit_address(struct ep_dso *dso, uint64_t address, uint64_t offset, uint64_t time)
{
	struct jit *jit = (struct jit *)dso;
	read_until(jit, time);
	if (!address || address >> EP_JIT_ADDRESS_BITS)
		return address;
	bool lagging = is_lagging(jit, time);
	if (lagging)
		advance_span(jit, time);
	/* A line that is still in the runtime's buffer may give the address to other code. */
	bool waits = lagging || (jit->map.is_buffered && !jit->dumps.count && !jit->ended);
	struct ep_jit_code code = waits ? (struct ep_jit_code){ 0 } : find(jit, address, time);

	uint64_t *latest = ep_map_at(&jit->latest, address);
	struct version *version = version_at(jit, *latest);
	if (version && same_code(version->code, code) &&
	    (!lagging || version->first_time >= jit->span_start)) {
		version->last_time = time;
		return *latest;
	}
	if (*latest >> EP_JIT_ADDRESS_BITS == MAX_VERSION)
		return *latest; /* This one has no version, and so no name. */
	*latest = *latest ? *latest + (UINT64_C(1) << EP_JIT_ADDRESS_BITS) : address;
	if (*latest >> EP_JIT_ADDRESS_BITS < MAX_VERSION) {
		ep_vec_push(&jit->versions, { code, time, time });
		*ep_map_at(&jit->version_numbers, *latest) = jit->versions.count;
	}
	return *latest;
}

static struct ep_jit_code code_of(const struct jit *jit, uint64_t inner_address)
{
	const struct version *version = version_at(jit, inner_address);
	if (!version)
		return (struct ep_jit_code){ 0 };
	if (version->code.name || version >= jit->versions.items + jit->due_versions)
		return version->code;
	/* If the code changed between the first and the last sample, neither name fits them all. */
	uint64_t address = ep_jit_sampled_address(inner_address);
	struct ep_jit_code code = find(jit, address, version->first_time);
	return same_code(code, find(jit, address, version->last_time)) ? code : version->code;
}

struct ep_symbol ep_jit_symbol(const struct ep_jit_code *code, uint64_t inner_address)
{
	uint64_t start = inner_address - (ep_jit_sampled_address(inner_address) - code->start);
	return (struct ep_symbol){ start, code->size, code->name,
				   .may_be_mangled = ep_is_mangled(code->name) };
}

static bool jit_function(struct ep_dso *dso, uint64_t inner_address, struct ep_symbol *symbol)
{
	struct ep_jit_code code = code_of((struct jit *)dso, inner_address);
	uint64_t address = ep_jit_sampled_address(inner_address);
	if (!code.name) {
		*symbol = (struct ep_symbol){ .start = address };
		return address != inner_address;
	}
	*symbol = ep_jit_symbol(&code, inner_address);
	return true;
}

static struct ep_jit_line line_of(const struct jit *jit, uint64_t inner_address)
{
	const struct version *version = version_at(jit, inner_address);
	struct ep_jit_code code = code_of(jit, inner_address);
	const struct ep_jit_line *line =
		ep_jit_code_line(&code, ep_jit_sampled_address(inner_address));
	return line ? *line : version ? version->line : (struct ep_jit_line){ 0 };
}

static void jit_lines(struct ep_dso *dso, const uint64_t *addresses, size_t count,
		      ep_lines_callback *callback, void *context)
{
	for (size_t i = 0; i < count; i++) {
		struct ep_jit_line line = line_of((struct jit *)dso, addresses[i]);
		if (line.file)
			callback(context, i, &(struct ep_srcline){ NULL, line.file, line.line }, 1);
	}
}

/* While the jitdump lags, its latest entry for the address is still better than a guessed rule. */
static bool jit_fde(struct ep_dso *dso, uint64_t inner_address, struct ep_fde *fde)
{
	const struct jit *jit = (struct jit *)dso;
	const struct version *version = version_at(jit, inner_address);
	uint64_t address = ep_jit_sampled_address(inner_address);
	struct ep_jit_code code = { 0 };
	if (version)
		code = version->code.name ? version->code : find(jit, address, version->first_time);
	const struct ep_jit_unwind_table *table = code.unwind_table;
	if (!table)
		return false;
	uint64_t loaded_at =
		inner_address - (address - code.start) + (code.size + 7) / 8 * 8 + table->offset;
	EP_CLEANUP(ep_frame_table_free)
	struct ep_frame_table frames = {
		.section = { { table->eh_frame, table->size }, loaded_at, sizeof(uint64_t) }
	};
	return ep_frame_table_find(&frames, inner_address, fde);
}

/* As it is now, which may not be what was sampled. */
static struct ep_bytes jit_code(struct ep_dso *dso, uint64_t inner_address, size_t size)
{
	const struct jit *jit = (struct jit *)dso;
	if (!dso->set->options.live || jit->ended)
		return (struct ep_bytes){ 0 };
	ep_buffer *code = &dso->set->code;
	ep_vec_reserve(code, size);
	struct iovec local = { code->items, size };
	struct iovec remote = { (void *)(uintptr_t)ep_jit_sampled_address(inner_address), size };
	ssize_t got = process_vm_readv((pid_t)jit->pid, &local, 1, &remote, 1, 0);
	return (struct ep_bytes){ code->items, got > 0 ? (size_t)got : 0 };
}

static bool jit_refresh(struct ep_dso *dso)
{
	struct jit *jit = (struct jit *)dso;
	if (dso->set->options.live && !jit->ended)
		read_to_end(jit);
	jit->due_versions = jit->versions.count;
	if (!dso->info.problem && !jit->has_names && !jit->map.log.table.codes.count)
		ep_dso_set_problem(dso, "it wrote no perf map or jitdump file",
				   jit->advice ?: "ask its runtime for one");
	return true;
}

/* Its life. */

static void jit_release(struct ep_dso *dso)
{
	struct jit *jit = (struct jit *)dso;
	read_on(jit);
	ep_close(&jit->home.tmp_fd);
	jit->was_closed = true;
	ep_close(&jit->map.fd);
	ep_vec_for(dump, &jit->dumps)
		ep_close(&dump->fd);
}

static bool jit_needs_descriptors(const struct ep_dso *dso)
{
	return dso->set->options.live && dso->references;
}

static void free_files(struct jit *jit)
{
	ep_jit_file_free(&jit->map);
	jit->map = (struct ep_jit_file){ .fd = -1 };
	ep_vec_for(dump, &jit->dumps)
		ep_jit_file_free(dump);
	ep_vec_free(&jit->dumps);
}

static const char *keep(struct jit *jit, const char *text)
{
	return text ? ep_pool_string(&jit->names, ep_pool_add_string(&jit->names, text)) : NULL;
}

/* Once the process and the children that inherited its code have ended, only the names of sampled
 * code are kept. */
static void jit_compact(struct ep_dso *dso)
{
	struct jit *jit = (struct jit *)dso;
	if (!jit->ended || dso->references || jit->is_compacted || !dso->set->options.live)
		return;
	jit->is_compacted = true;
	jit->due_versions = jit->versions.count;
	struct ep_map_slot entry;
	for (size_t at = 0; ep_map_next(&jit->version_numbers, &at, &entry);) {
		struct ep_jit_code code = code_of(jit, entry.key);
		struct ep_jit_line line = line_of(jit, entry.key);
		struct version *version = version_at(jit, entry.key);
		version->code = (struct ep_jit_code){ code.start, code.size, code.time,
						      keep(jit, code.name) };
		version->line = (struct ep_jit_line){ 0, line.line, keep(jit, line.file) };
	}
	free_files(jit);
}

static void jit_trim(struct ep_dso *dso, bool short_of_memory)
{
	struct jit *jit = (struct jit *)dso;
	ep_vec_free(&jit->versions);
	ep_map_free(&jit->latest);
	ep_map_free(&jit->version_numbers);
	ep_pool_free(&jit->names);
	jit->due_versions = 0;
}

static void jit_destroy(struct ep_dso *dso)
{
	struct jit *jit = (struct jit *)dso;
	ep_close(&jit->home.tmp_fd);
	free_files(jit);
	jit_trim(dso, true);
}

static struct jit *new_jit(struct ep_dsos *set, uint32_t pid)
{
	static const struct ep_dso_ops ops = {
		.address = jit_address,
		.function = jit_function,
		.lines = jit_lines,
		.code = jit_code,
		.refresh = jit_refresh,
		.fde = jit_fde,
		.release = jit_release,
		.needs_descriptors = jit_needs_descriptors,
		.unmapped = jit_compact,
		.trim = jit_trim,
		.destroy = jit_destroy,
	};
	EP_AUTO_FREE char *path = ep_format("/tmp/perf-%u.map", pid);
	EP_AUTO_FREE char *name = ep_format("[JIT] tid %u", pid);
	struct jit *jit = ep_dso_new(
		set, sizeof(*jit), &ops,
		&(struct ep_dso_info){ .kind = EP_OBJECT_JIT, .path = path, .name = name });
	jit->pid = pid;
	jit->home = (struct ep_jit_home){ .pid = pid, .tmp_fd = -1 };
	jit->map = (struct ep_jit_file){ .parse = ep_perf_map_parse, .fd = -1 };
	return jit;
}

struct ep_dso *ep_jit_for_process(struct ep_dsos *set, uint32_t pid, struct ep_dso *known)
{
	struct jit *jit = (struct jit *)known;
	if (!jit || jit->ended)
		jit = new_jit(set, pid);
	if (set->options.live && !jit->located) {
		ep_jit_home_locate(&jit->home, pid);
		if (jit->home.tmp_fd >= 0)
			ep_dso_mark_open(&jit->dso);
	}
	jit->located = true;
	return &jit->dso;
}

void ep_jit_add_dump(struct ep_dso *dso, const struct ep_mmap_record *mapping)
{
	struct jit *jit = (struct jit *)dso;
	ep_vec_for(dump, &jit->dumps)
		if (dump->mapping.inode == mapping->inode && strcmp(dump->path, mapping->path) == 0)
			return;
	if (jit->dumps.count == MAX_DUMPS)
		return;
	struct ep_jit_file *dump = ep_vec_push(&jit->dumps, { .parse = ep_jitdump_parse,
							      .path = ep_strdup(mapping->path),
							      .mapping = *mapping });
	dump->mapping.path = dump->path;
	report(jit, dump, ep_jit_file_open_dump(dump, mapping, dso->set));
	ep_jit_file_read_on(dump);
	ep_dso_mark_open(dso);
}

void ep_jit_end(struct ep_dso *dso)
{
	struct jit *jit = (struct jit *)dso;
	/* Mappings are previewed before their turn, so an object without samples may already hold
	 * the files of the next program. It is kept for that program. */
	jit->located = false;
	if (!jit->was_read || jit->ended)
		return;
	if (dso->set->options.live)
		read_to_end(jit);
	ep_dso_release(dso);
	jit->ended = true;
	jit_compact(dso);
}
