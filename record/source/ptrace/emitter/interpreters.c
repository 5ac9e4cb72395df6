#include "record/source/ptrace/emitter/interpreters.h"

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

static struct ep_interp_binary *inspect(struct ep_emitter *emitter,
					const struct ep_mmap_record *mapping)
{
	EP_AUTO_ELF struct ep_elf *file = open_mapped(mapping);
	if (!file)
		return NULL;
	struct ep_interp_binary *binary = ep_new(struct ep_interp_binary);
	for (uint8_t i = 0; i < EP_RUNTIME_COUNT && !binary->described; i++) {
		binary->runtime = i;
		if (emitter->options.interpreters >> i & 1)
			binary->described = ep_runtimes[i]->interpreter->inspect(
				file, mapping->path, emitter->notes);
	}
	if (binary->described)
		ep_elf_segments(file, &binary->segments);
	return binary;
}

void ep_interpreters_see_mapping(struct ep_emitter *emitter, struct ep_emitter_process *process,
				 const struct ep_mmap_record *mapping, bool is_program)
{
	/* To look into every library would hold up each program that starts. */
	if (!emitter->options.interpreters || !mapping->inode ||
	    (!is_program && ep_runtime_of_file(mapping->path) < 0))
		return;
	uint64_t key = XXH3_64bits_withSeed(mapping->path, strlen(mapping->path), mapping->inode);
	struct ep_interp_binary *binary = ep_map_get_pointer(&emitter->interp_binaries, key);
	if (!binary && !(binary = inspect(emitter, mapping)))
		return;
	ep_map_set_pointer(&emitter->interp_binaries, key, binary);
	ep_vec_for(segment, &binary->segments) {
		if (!segment->executable || segment->offset >= mapping->offset + mapping->length ||
		    segment->offset + segment->size <= mapping->offset)
			continue;
		process->interpreter = binary;
		process->interpreter_bias =
			mapping->start - mapping->offset - (segment->address - segment->offset);
	}
}

void ep_interpreters_read(struct ep_emitter *emitter, struct ep_emitter_thread *thread,
			  uint64_t futex)
{
	const struct ep_emitter_process *process = thread->process;
	const struct ep_interp_binary *binary = process->interpreter;
	ep_interp_stack_begin(&emitter->interp, binary ? binary->runtime : 0);
	if (!binary)
		return;
	thread->interp.tid = (uint64_t)thread->id.tid;
	thread->interp.futex = futex;
	if (!thread->interp.thread_pointer)
		thread->interp.thread_pointer = ep_linux_thread_pointer(thread->id.tid);
	ep_memory_visit(&emitter->memory, thread->id.tid, ep_emitter_memory_fd(emitter, thread),
			&thread->interp.used);
	ep_runtimes[binary->runtime]->interpreter->read(binary->described,
							process->interpreter_bias, &thread->interp,
							&emitter->memory, &emitter->interp);
}
