/* Reads a thread's frames from CPython. Other threads run meanwhile, and this one may have been
 * stopped halfway through a call, so every object is checked for its type before it is believed.
 * Only code objects are read: their names, files and lines. */
#include "lib/base/text.h"
#include "lib/runtime/python_layout.h"
#include "lib/runtime/python_lines.h"
#include "lib/runtime/runtime.h"

#define MOST_THREADS 65536
#define LONGEST_TEXT 4096
#define LARGEST_LINE_TABLE (4 * EP_MIB)
#define INSTRUCTION_SIZE 2
#define OWNED_BY_LOOP 3 /* The owner of the frame that the loop puts on the C stack. */
#define REFERENCE_TAGS UINT64_C(3)
/* pthread_self() is the thread pointer on x86-64, and lies a little below it on aarch64. */
#define LARGEST_PTHREAD 4096
#define PACKAGES "-packages/"
#define GIL_SIZE 224 /* With the largest mutexes. */

enum type {
	CODE,
	TEXT,
	BYTES
};

struct walk {
	const struct ep_python_layout *at;
	struct ep_memory *memory;
	struct ep_interp_stack *interp;
	uint64_t *types; /* By enum type. */
	ep_buffer name, file, raw;
};

static uint64_t word(struct walk *w, uint64_t object, uint32_t offset)
{
	return ep_memory_word(w->memory, object + offset);
}

static bool has_type(struct walk *w, uint64_t object, enum type wanted)
{
	const char *name = (const char *[]){ "code", "str", "bytes" }[wanted];
	char found[8];
	uint64_t type = word(w, object, w->at->object_type);
	if (type && type == w->types[wanted])
		return true;
	ep_memory_read(w->memory, word(w, type, w->at->type_name), found, strlen(name) + 1);
	if (memcmp(found, name, strlen(name) + 1) != 0)
		return false;
	w->types[wanted] = type;
	return true;
}

static void read_raw(struct walk *w, uint64_t address, size_t size)
{
	ep_vec_reserve(&w->raw, size);
	ep_memory_read(w->memory, address, w->raw.items, w->raw.count = size);
}

static bool read_text(struct walk *w, uint64_t text, ep_buffer *out)
{
	const struct ep_python_layout *at = w->at;
	uint64_t length = word(w, text, at->text_length);
	uint64_t state = word(w, text, at->text_state) >> at->text_kind_shift;
	size_t width = state & 7;
	bool is_compact = state & 8, is_ascii = state & 16;
	if (!has_type(w, text, TEXT) || !is_compact || length > LONGEST_TEXT ||
	    (width != 1 && width != 2 && width != 4))
		return false;
	size_t more_fields = is_ascii ? 0 : at->minor >= 12 ? 2 : 3;
	read_raw(w, text + at->text_ascii_data + 8 * more_fields, (length + 1) * width);
	out->count = 0;
	if (is_ascii)
		ep_buffer_put(out, w->raw.items, length);
	else
		ep_python_text(out, (struct ep_bytes){ w->raw.items, length * width }, width);
	return !ep_load(w->raw.items + length * width, width) &&
	       strlen(ep_buffer_string(out)) == out->count;
}

/* In bytes; negative before the first instruction. */
static int64_t instruction_offset(struct walk *w, uint64_t frame, uint64_t code)
{
	const struct ep_python_layout *at = w->at;
	if (at->minor <= 10) {
		int64_t last =
			(int32_t)ep_memory_number(w->memory, frame + at->frame_instruction, 4);
		return at->minor == 10 ? last * INSTRUCTION_SIZE : last;
	}
	uint64_t start = code + at->code_instructions;
	if (at->code_copies) { /* Each thread has its own, in an array that starts with its size. */
		uint64_t index = ep_memory_number(w->memory, frame + at->frame_copy_index, 4);
		start = ep_memory_word(w->memory, word(w, code, at->code_copies) + 8 * (index + 1));
	}
	return (int64_t)(word(w, frame, at->frame_instruction) - start);
}

static uint32_t line_of(struct walk *w, uint64_t frame, uint64_t code, uint32_t first_line)
{
	int64_t offset = instruction_offset(w, frame, code);
	if (offset < 0)
		return offset >= -INSTRUCTION_SIZE ? first_line : 0;
	uint64_t table = word(w, code, w->at->code_lines), size = word(w, table, w->at->bytes_size);
	if (!has_type(w, table, BYTES) || size > LARGEST_LINE_TABLE)
		return 0;
	read_raw(w, table + w->at->bytes_data, size);
	return ep_python_line(w->at->minor, (struct ep_bytes){ w->raw.items, size }, first_line,
			      (uint64_t)offset);
}

/* False if it does not check out. */
static bool add_frame(struct walk *w, uint64_t frame)
{
	const struct ep_python_layout *at = w->at;
	uint64_t code = word(w, frame, at->frame_code) & ~REFERENCE_TAGS;
	if (!has_type(w, code, CODE) || !read_text(w, word(w, code, at->code_name), &w->name) ||
	    !read_text(w, word(w, code, at->code_file), &w->file))
		return false;
	struct ep_interp_frame found = { .name = ep_buffer_string(&w->name),
					 .file = ep_buffer_string(&w->file) };
	if (ep_python_is_shim(at->minor, found.file))
		return true;
	found.first_line = (uint32_t)ep_memory_number(w->memory, code + at->code_first_line, 4);
	found.line = line_of(w, frame, code, found.first_line);
	if (!w->memory->failed)
		ep_interp_stack_add(w->interp, &found);
	return !w->memory->failed;
}

/* Moves *frame to its caller. 3.11 has a cframe on the C stack for each call of the loop, later
 * versions a frame of their own, and in earlier ones each call runs one frame. */
static bool step(struct walk *w, uint64_t *frame, uint64_t *cframe)
{
	const struct ep_python_layout *at = w->at;
	uint64_t caller = word(w, *frame, at->frame_previous);
	if (at->frame_owner &&
	    ep_memory_number(w->memory, *frame + at->frame_owner, 1) == OWNED_BY_LOOP) {
		ep_interp_stack_mark_entry(w->interp, *frame);
		*frame = caller;
		return !w->memory->failed;
	}
	if (!add_frame(w, *frame))
		return false;
	if (at->minor <= 10) {
		ep_interp_stack_mark_entry(w->interp, 0);
	} else if (at->frame_is_entry &&
		   ep_memory_number(w->memory, *frame + at->frame_is_entry, 1)) {
		ep_interp_stack_mark_entry(w->interp, *cframe);
		*cframe = word(w, *cframe, at->cframe_previous);
		if (word(w, *cframe, at->cframe_frame) != caller)
			return false;
	} else if (!caller) {
		return false;
	}
	*frame = caller;
	return !w->memory->failed;
}

static uint64_t current_frame(struct walk *w, uint64_t state, uint64_t *cframe)
{
	const struct ep_python_layout *at = w->at;
	*cframe = at->thread_cframe ? word(w, state, at->thread_cframe) : 0;
	return at->thread_cframe ? word(w, *cframe, at->cframe_frame)
				 : word(w, state, at->thread_frame);
}

static enum ep_stack_state add_frames(struct walk *w, uint64_t state)
{
	uint64_t cframe, frame = current_frame(w, state, &cframe), landmark = 0;
	w->memory->failed = false;
	for (size_t steps = 1; frame; steps++) {
		if (steps > EP_MAX_STACK_DEPTH)
			return EP_STACK_TRUNCATED;
		bool is_loop = frame == landmark;
		if (!(steps & (steps - 1)))
			landmark = frame;
		if (is_loop || !step(w, &frame, &cframe))
			return EP_STACK_BROKEN;
	}
	return EP_STACK_COMPLETE;
}

/* A state that is made for a new thread starts with its maker's IDs, but with no frame. */
static bool runs_on(struct walk *w, uint64_t state, const struct ep_interp_thread *thread)
{
	uint64_t cframe;
	bool is_its = thread->thread_pointer
			      ? thread->thread_pointer - word(w, state, w->at->thread_id) <
					LARGEST_PTHREAD
			      : w->at->thread_native_id &&
					word(w, state, w->at->thread_native_id) == thread->tid;
	return is_its && current_frame(w, state, &cframe);
}

static uint64_t find_state(struct walk *w, uint64_t interpreter,
			   const struct ep_interp_thread *thread, size_t *steps_left)
{
	uint64_t state = word(w, interpreter, w->at->interpreter_threads);
	for (; state && *steps_left; state = word(w, state, w->at->thread_next), --*steps_left)
		if (runs_on(w, state, thread))
			return state;
	return 0;
}

static void read_thread(const void *described, uint64_t bias, struct ep_interp_thread *thread,
			struct ep_memory *memory, struct ep_interp_stack *interp)
{
	const struct ep_python_binary *binary = described;
	const struct ep_python_layout *at = &binary->layout;
	struct walk w = { at, memory, interp, thread->types };
	uint64_t runtime = binary->runtime + bias, next;
	uint64_t first = word(&w, runtime, at->runtime_interpreters);
	size_t steps_left = MOST_THREADS;
	/* The newest interpreter comes first. A thread that is in several called the newer from the
	 * older. */
	for (uint64_t interpreter = first; interpreter && steps_left; interpreter = next) {
		steps_left--;
		next = word(&w, interpreter, at->interpreter_next);
		uint64_t gil = at->runtime_gil ? runtime + at->runtime_gil
					       : interpreter + at->interpreter_gil;
		if (thread->futex - gil < GIL_SIZE && !interp->header.count)
			ep_interp_stack_add(interp, &(struct ep_interp_frame){
							    EP_INTERP_REASON,
							    .name = "[waiting for the GIL]" });
		bool is_alone = interpreter == first && !next;
		if (!is_alone || !thread->state || !runs_on(&w, thread->state, thread))
			thread->state = find_state(&w, interpreter, thread, &steps_left);
		if (thread->state && interp->header.state == EP_STACK_COMPLETE)
			interp->header.state = (uint8_t)add_frames(&w, thread->state);
	}
	if (interp->header.state == EP_STACK_BROKEN)
		ep_interp_stack_add(interp, &(struct ep_interp_frame){ 0 });
	ep_buffer_free(&w.name);
	ep_buffer_free(&w.file);
	ep_buffer_free(&w.raw);
}

static bool owns_function(const char *name)
{
	return ep_starts_with(name + (*name == '_'), "Py");
}

static bool is_standard_source(const char *path)
{
	if (strstr(path, "/lib/python3"))
		return !strstr(path, PACKAGES);
	return ep_starts_with(path, "<frozen ") || strcmp(path, "[python]") == 0;
}

/* Of -X perf and -X perf_jit. The second form is that of 3.12 and early 3.13:
 *
 *   push %rbp; mov %rsp, %rbp; call *%rcx; pop %rbp; ret
 *   sub $8, %rsp; call *%rcx; add $8, %rsp; ret */
static const struct ep_trampoline trampoline = { "py::", EM_X86_64, .size_with_record = 8,
						 .size_without_record = 11, .return_offset = 6 };

const struct ep_runtime ep_python = {
	.name = "python",
	.title = "Python",
	.files = (const char *const[]){ "python", "python[0-9]*", "libpython[0-9]*", NULL },
	.sources = (const char *const[]){ "*.py", NULL },
	.interpreter = &(const struct ep_interpreter){ "_PyEval_EvalFrameDefault", owns_function,
						       ep_python_inspect, read_thread,
						       is_standard_source, &trampoline, PACKAGES },
};
