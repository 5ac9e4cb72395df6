#include "record/source/ptrace/interpreters.h"

#include <unistd.h>
#include <xxhash.h>

#include "lib/symbol/mapped_file.h"

/* A binary that has been looked at. */
struct ep_interp_binary {
	void *described; /* NULL if it holds no interpreter that can be read. */
	uint8_t runtime;
	ep_segments segments;
};

static struct ep_elf *open_mapped(const struct ep_mmap_record *mapping)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec paths = { 0 };
	ep_mapped_file_paths(mapping, &paths);
	ep_vec_for(path, &paths) {
		struct ep_elf *file = ep_elf_open(*path);
		if (file && ep_is_mapped_inode(mapping, file->fd))
			return file;
		ep_elf_free(file);
	}
	return NULL;
}

static struct ep_interp_binary *inspect(struct ep_tracer *tracer,
					const struct ep_mmap_record *mapping)
{
	EP_AUTO_ELF struct ep_elf *file = open_mapped(mapping);
	if (!file)
		return NULL;
	struct ep_interp_binary *binary = ep_new(struct ep_interp_binary);
	for (uint8_t i = 0; i < EP_RUNTIME_COUNT && !binary->described; i++) {
		binary->runtime = i;
		if (tracer->options.interpreters >> i & 1)
			binary->described = ep_runtimes[i]->interpreter->inspect(
				file, mapping->path, &tracer->notes);
	}
	if (binary->described)
		ep_elf_segments(file, &binary->segments);
	return binary;
}

void ep_interpreters_see_mapping(struct ep_tracer *tracer, struct ep_traced_process *process,
				 const struct ep_mmap_record *mapping, bool is_program)
{
	/* To look into every library would hold up each program that starts. */
	if (!tracer->options.interpreters || !mapping->inode ||
	    (!is_program && ep_runtime_of_file(mapping->path) < 0))
		return;
	uint64_t key = XXH3_64bits_withSeed(mapping->path, strlen(mapping->path), mapping->inode);
	struct ep_interp_binary *binary = ep_map_get_pointer(&tracer->interp_binaries, key);
	if (!binary && !(binary = inspect(tracer, mapping)))
		return;
	ep_map_set_pointer(&tracer->interp_binaries, key, binary);
	ep_vec_for(segment, &binary->segments) {
		if (!segment->executable || segment->offset >= mapping->offset + mapping->length ||
		    segment->offset + segment->size <= mapping->offset)
			continue;
		process->interpreter = binary;
		process->interpreter_bias =
			mapping->start - mapping->offset - (segment->address - segment->offset);
	}
}

void ep_interpreters_read(struct ep_tracer *tracer, struct ep_tracee *tracee)
{
	const struct ep_traced_process *process = tracee->process;
	const struct ep_interp_binary *binary = process->interpreter;
	ep_interp_stack_begin(&tracer->interp, binary ? binary->runtime : 0);
	if (!binary)
		return;
	uint64_t began_ns = ep_now_ns();
	tracee->interp.tid = (uint64_t)tracee->tid;
	ep_memory_visit(&tracer->memory, tracee->tid, process->memory_fd, &tracee->interp.used);
	ep_runtimes[binary->runtime]->interpreter->read(binary->described,
							process->interpreter_bias, &tracee->interp,
							&tracer->memory, &tracer->interp);
	tracer->interp_ns = ep_now_ns() - began_ns;
}
