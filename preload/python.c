#include "preload/python.h"

#include <dlfcn.h>

#include "lib/event/stack_state.h"
#include "lib/runtime/python_versions.h"

#define INSTRUCTION_SIZE 2
#define OWNED_BY_LOOP 3 /* The owner of the frame that the loop puts on the C stack. */
#define REFERENCE_TAGS ((uintptr_t)3)
#define LONGEST_TEXT 4096
#define LARGEST_LINE_TABLE (192 * EP_KIB)

#define FIELD(type, object, offset) (*(const type *)((object) + at.offset))
#define POINTER(object, offset) FIELD(uintptr_t, object, offset)

static struct ep_python_layout at;
static uintptr_t code_type;
static uintptr_t (*this_thread_state)(void); /* NULL if frames are not read. */
static int (*is_finalizing)(void);

struct walk {
	uintptr_t frame, cframe;
};

/* As the interpreter ends, it frees the states of threads that still run. */
static struct walk begin_walk(void)
{
	uintptr_t state = this_thread_state && !is_finalizing() ? this_thread_state() : 0;
	if (!state || !at.thread_cframe)
		return (struct walk){ state ? POINTER(state, thread_frame) : 0 };
	uintptr_t cframe = POINTER(state, thread_cframe);
	return (struct walk){ cframe ? POINTER(cframe, cframe_frame) : 0, cframe };
}

static bool is_loops_own(uintptr_t frame)
{
	return frame && at.frame_owner && FIELD(uint8_t, frame, frame_owner) >= OWNED_BY_LOOP;
}

static int32_t instruction_offset(uintptr_t frame, uintptr_t code)
{
	if (at.minor <= 10)
		return FIELD(int32_t, frame, frame_instruction) *
		       (at.minor == 10 ? INSTRUCTION_SIZE : 1);
	uintptr_t start = code + at.code_instructions;
	if (at.code_copies) /* Each thread has its own, in an array that starts with its size. */
		start = ((const uintptr_t *)POINTER(
			code, code_copies))[FIELD(uint32_t, frame, frame_copy_index) + 1];
	return (int32_t)(POINTER(frame, frame_instruction) - start);
}

/* lib/runtime/python.c tells how each version marks the calls of its loop. A frame that is being
 * cleared may have no code, and is left out. */
static bool next_frame(struct walk *walk, struct ep_heap_frame *found)
{
	for (uintptr_t frame; (frame = walk->frame);) {
		walk->frame = POINTER(frame, frame_previous);
		uintptr_t code =
			is_loops_own(frame) ? 0 : POINTER(frame, frame_code) & ~REFERENCE_TAGS;
		if (!code || POINTER(code, object_type) != code_type)
			continue;
		*found = (struct ep_heap_frame){ code, 0, instruction_offset(frame, code),
						 at.minor <= 10 };
		if (is_loops_own(walk->frame)) {
			found->is_entry = true;
			found->stack_address = walk->frame;
		} else if (at.frame_is_entry && FIELD(uint8_t, frame, frame_is_entry)) {
			found->is_entry = true;
			found->stack_address = walk->cframe;
			walk->cframe = walk->cframe ? POINTER(walk->cframe, cframe_previous) : 0;
		}
		return true;
	}
	return false;
}

static const void *text_of(uintptr_t text, uint32_t *size, uint32_t *width)
{
	uint32_t state = FIELD(uint32_t, text, text_state) >> at.text_kind_shift;
	uint64_t length = FIELD(uint64_t, text, text_length);
	bool is_compact = state & 8, is_ascii = state & 16;
	size_t more_fields = is_ascii ? 0 : at.minor >= 12 ? 2 : 3;
	*width = state & 7;
	*size = is_compact && length <= LONGEST_TEXT ? (uint32_t)length * *width : 0;
	return (const void *)(text + at.text_ascii_data + 8 * more_fields);
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

/* Another code object may come to lie at the same address, even with its parts at theirs. Names
 * are interned, so each has its hash, which follows its length. */
static uint64_t fingerprint(uintptr_t code)
{
	uintptr_t name = POINTER(code, code_name), lines = POINTER(code, code_lines);
	uint64_t hash = mix(mix(code, lines), POINTER(code, code_file));
	hash = mix(hash, POINTER(name + sizeof(uint64_t), text_length) ^ name);
	hash = mix(hash, POINTER(POINTER(code, code_file), text_length));
	return mix(hash, POINTER(lines, bytes_size) << 32 | FIELD(uint32_t, code, code_first_line));
}

static bool send_code(uintptr_t code)
{
	uintptr_t lines = POINTER(code, code_lines);
	struct ep_heap_code body = { at.minor, FIELD(uint32_t, code, code_first_line) };
	const void *name = text_of(POINTER(code, code_name), &body.name_size, &body.name_width);
	const void *file = text_of(POINTER(code, code_file), &body.file_size, &body.file_width);
	body.lines_size = EP_MIN(POINTER(lines, bytes_size), LARGEST_LINE_TABLE);
	struct writer writer;
	if (!writer_begin(&writer,
			  (struct ep_heap_message){ .kind = EP_HEAP_CODE, .address = code },
			  sizeof(body) + EP_ALIGN8(body.name_size) + EP_ALIGN8(body.file_size) +
				  EP_ALIGN8(body.lines_size)))
		return false;
	writer_put(&writer, &body, sizeof(body));
	writer_put(&writer, name, body.name_size);
	writer_put(&writer, file, body.file_size);
	writer_put(&writer, (const void *)(lines + at.bytes_data), body.lines_size);
	writer_end(&writer);
	return true;
}

static bool describe(uintptr_t code)
{
	_Atomic uint64_t *known =
		&process->described_code[mix(0, code) % EP_ARRAY_LEN(process->described_code)];
	uint64_t print = fingerprint(code);
	if (atomic_load_explicit(known, memory_order_acquire) == print)
		return true;
	if (!send_code(code))
		return false;
	atomic_store_explicit(known, print, memory_order_release);
	return true;
}

void python_describe_frames(struct ep_heap_sample *sample)
{
	struct walk walk = begin_walk();
	for (struct ep_heap_frame frame; next_frame(&walk, &frame); sample->frames++) {
		if (sample->frames == EP_HEAP_MOST_FRAMES || !describe(frame.code)) {
			sample->frames_state = EP_STACK_TRUNCATED;
			return;
		}
	}
}

void python_put_frames(struct writer *writer, uint32_t count)
{
	struct walk walk = count ? begin_walk() : (struct walk){ 0 };
	while (count--) {
		struct ep_heap_frame frame = { 0 };
		next_frame(&walk, &frame);
		writer_put(writer, &frame, sizeof(frame));
	}
}

static void *find(const char *name)
{
	return dlsym(RTLD_DEFAULT, name);
}

bool python_start(void)
{
	const uint64_t *runtime = find("_PyRuntime");
	if (!runtime)
		return false;
	const uint64_t *stated = find("Py_Version");
	uint64_t version = stated		     ? *stated
			   : find("PyIter_Send")     ? EP_PYTHON_3_10
			   : find("PyFrame_GetCode") ? EP_PYTHON_3_9
						     : 0;
	if (!ep_python_layout_of(runtime, version, &at))
		return false;
	code_type = (uintptr_t)find("PyCode_Type");
	is_finalizing = find("Py_IsFinalizing") ?: find("_Py_IsFinalizing");
	if (shared->wants_frames && code_type && is_finalizing)
		this_thread_state = find("PyGILState_GetThisThreadState");
	return true;
}
