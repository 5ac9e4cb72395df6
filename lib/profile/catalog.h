/* Everything that samples refer to by number: stacks, frames, functions, objects, source lines and
 * strings. The resolver or a file's reader appends to it; numbers never change.
 *
 * Equal strings have equal numbers. Other entries may repeat, so compare functions by
 * ep_function_identity(). */
#pragma once
#include "lib/base/buffer.h"
#include "lib/base/pool.h"
#include "lib/symbol/object.h"
#include "lib/unwind/unwind.h"

struct ep_object {
	enum ep_object_kind kind;
	uint32_t flags;		      /* enum ep_object_flag */
	uint32_t path, name, problem; /* Strings; see struct ep_dso_info. */
	uint32_t label;		      /* What to show; see identity.h. */
	uint64_t base;
	struct ep_object_id id;
};

struct ep_function {
	uint32_t object;
	uint32_t name; /* A string; 0 if it is unknown. */
	/* What to show: the name, and what tells it from a namesake; see identity.h. Without a
	 * name, "libz.so+0x1a40" or "[unknown]". */
	uint32_t label;
	uint32_t parameters; /* A string: "(int) const" in C++, "#2" in Ada; otherwise 0. */
	uint64_t start;	     /* If not even the range is known, the frame's own address, */
	uint64_t size;	     /* and 0. */
	uint32_t linkage_name, unit, folded; /* Strings; see struct ep_symbol. */
	/* These are not stored: */
	uint32_t file;	     /* A string: its source file; 0 if unknown. */
	uint32_t identity;   /* Its number in an ep_identities, or 0. */
	uint32_t long_label; /* With its object, if another has a namesake; otherwise 0. */
	bool is_programs;    /* It is in a program, so that its command tells it from a namesake. */
};

/* A source line, and the calls that were inlined to get there. */
struct ep_location {
	uint32_t caller; /* The location that this was inlined at; 0 in the frame's own function. */
	uint32_t function;	/* A string: the inlined function. 0 in the frame's own function. */
	uint32_t file;		/* A string; 0 if unknown. */
	uint32_t line;		/* 0 if unknown. */
	uint32_t parameters;	/* A string: those of the inlined function. */
	uint32_t function_line; /* Where the function that it lies in begins; 0 if unknown. */
	uint32_t label;		/* What to show for that function, if not its name; otherwise 0. */
};

struct ep_frame {
	uint64_t address; /* Inside the object. For a return address one less: inside the call. */
	uint32_t function;
	uint32_t location : 31; /* The innermost; 0 if there is none. */
	uint32_t is_return : 1;
};

/* A stack: a frame, called from the stack `parent`, whose number is lower. */
struct ep_node {
	uint32_t parent;
	uint32_t frame : 29;
	uint32_t state : 3; /* enum ep_stack_state; the same all the way to the root. */
};

/* Machine code or source text that was stored on request. The catalog owns the bytes. */
struct ep_attachment {
	enum ep_attachment_kind {
		EP_ATTACHED_CODE,
		EP_ATTACHED_SOURCE
	} kind;
	uint32_t object;  /* Code: whose, */
	uint64_t address; /* and from where. Source: the lines in earlier pieces of the file. */
	uint32_t path;	  /* Source: a string, as locations name it. */
	struct ep_bytes bytes;
};

struct ep_sighting {
	uint32_t recording, function;
};

/* The object of all generated code, whatever its process. */
#define EP_JIT_LABEL "[JIT]"
/* The function, and its object, of time that was used and has no real sample. */
#define EP_UNSAMPLED_LABEL "[unsampled]"
/* The first nodes are the roots, one per state and numbered by it. They have no frame. */
#define EP_FIRST_NODE ((uint32_t)EP_STACK_STATES)
/* Entry 0 of the objects, functions and frames stands for one that was lost: "[damaged]". */
#define EP_DAMAGED 0
/* The whole stack of a sample whose node was lost: the damaged frame, under the damaged root. */
#define EP_DAMAGED_NODE EP_FIRST_NODE
#define EP_MAX_ATTACHMENT_SIZE (8 * EP_MIB)
#define EP_MAX_INLINE_DEPTH 512
#define EP_MAX_CATALOG_ENTRIES (UINT32_C(1) << 28)

struct ep_catalog {
	struct ep_pool strings;
	EP_VEC(struct ep_object) objects;
	EP_VEC(struct ep_function) functions;
	EP_VEC(struct ep_location) locations; /* Entry 0 is unused. A caller's number is lower. */
	EP_VEC(struct ep_frame) frames;
	EP_VEC(struct ep_node) nodes;
	EP_VEC(struct ep_attachment) attachments;
	struct ep_arena attached_bytes;
	/* In a file that was merged from several recordings: which of them saw which functions. */
	EP_VEC(struct ep_sighting) sightings;
};

void ep_catalog_init(struct ep_catalog *catalog);
void ep_catalog_free(struct ep_catalog *catalog); /* Accepts a zeroed one. */
size_t ep_catalog_bytes(const struct ep_catalog *catalog);

/* Each appends an entry, with a first label, and returns its number. */
uint32_t ep_catalog_add_object(struct ep_catalog *catalog, const struct ep_dso_info *info);
uint32_t ep_catalog_push_object(struct ep_catalog *catalog, struct ep_object object);
uint32_t ep_catalog_add_function(struct ep_catalog *catalog, uint32_t object, uint32_t name,
				 uint64_t start, uint64_t size);
uint32_t ep_catalog_add_node(struct ep_catalog *catalog, uint32_t parent, uint32_t frame);
/* Saves looking at the parent, for a caller that knows the state. */
uint32_t ep_catalog_push_node(struct ep_catalog *catalog, struct ep_node node);
/* Copies the bytes. False if there are more than EP_MAX_ATTACHMENT_SIZE. */
bool ep_catalog_attach(struct ep_catalog *catalog, struct ep_attachment attachment);

/* In as many pieces as it takes. */
void ep_catalog_attach_source(struct ep_catalog *catalog, uint32_t path, struct ep_bytes text);

/* The inverse of ep_catalog_add_object(). The strings are the catalog's. */
struct ep_dso_info ep_catalog_object_info(const struct ep_catalog *catalog, uint32_t object);

static inline const char *ep_catalog_string(const struct ep_catalog *catalog, uint32_t string)
{
	return ep_pool_string(&catalog->strings, string);
}

static inline bool ep_node_is_root(uint32_t node)
{
	return node < EP_FIRST_NODE;
}

static inline const struct ep_frame *ep_node_frame(const struct ep_catalog *catalog, uint32_t node)
{
	return &catalog->frames.items[catalog->nodes.items[node].frame];
}

static inline const struct ep_function *ep_frame_function(const struct ep_catalog *catalog,
							  const struct ep_frame *frame)
{
	return &catalog->functions.items[frame->function];
}

static inline const struct ep_object *ep_frame_object(const struct ep_catalog *catalog,
						      const struct ep_frame *frame)
{
	return &catalog->objects.items[ep_frame_function(catalog, frame)->object];
}

static inline bool ep_object_is_program(const struct ep_catalog *catalog,
					const struct ep_object *object)
{
	return object->kind == EP_OBJECT_FILE &&
	       !strstr(ep_catalog_string(catalog, object->name), ".so");
}

/* As tools show it: without the bits that tell apart versions of JIT code. */
static inline uint64_t ep_frame_address(const struct ep_catalog *catalog,
					const struct ep_frame *frame)
{
	bool is_jit = ep_frame_object(catalog, frame)->kind == EP_OBJECT_JIT;
	return is_jit ? ep_jit_sampled_address(frame->address) : frame->address;
}

/* What stands for a stack's missing callers: "[truncated]", "[broken]", "[damaged]", or NULL. */
const char *ep_stack_state_marker(enum ep_stack_state state);

/* One line of a stack as people see it: a frame, or a call that was inlined into one. */
struct ep_stack_entry {
	uint32_t frame;
	uint32_t label; /* A string: the function's. */
	uint32_t file, line;
	bool inlined;
	uint32_t name, parameters; /* Strings: what the label was made of. */
	uint32_t function_line;
};

/* Two entries are the same function if their labels and their objects' labels are equal. So a
 * function is one whether it was inlined or not, in every process, and in every build of its
 * object. */
static inline uint64_t ep_function_identity(const struct ep_catalog *catalog,
					    const struct ep_stack_entry *entry)
{
	return ep_map_key(ep_frame_object(catalog, &catalog->frames.items[entry->frame])->label,
			  entry->label);
}

/* For an output that names no objects: "get (billing/views.py)" where "get" would be ambiguous. */
static inline uint32_t ep_function_long_label(const struct ep_function *function)
{
	return function->long_label && !function->is_programs ? function->long_label
							      : function->label;
}

static inline uint32_t ep_entry_long_label(const struct ep_catalog *catalog,
					   const struct ep_stack_entry *entry)
{
	const struct ep_function *own =
		ep_frame_function(catalog, &catalog->frames.items[entry->frame]);
	return entry->inlined || !own->long_label || own->is_programs ? entry->label
								      : own->long_label;
}

/* For an output about machine code, which tells a compiler's copies of a function apart. */
uint32_t ep_function_code_label(const struct ep_catalog *catalog,
				const struct ep_function *function);

typedef EP_VEC(struct ep_stack_entry) ep_stack_entries;

/* Appends a frame's entries, innermost first; its own function comes last. */
void ep_catalog_expand_frame(const struct ep_catalog *catalog, uint32_t frame, bool with_inlined,
			     ep_stack_entries *entries);
/* Replaces the entries with a whole stack's, innermost first. */
void ep_catalog_expand_stack(const struct ep_catalog *catalog, uint32_t node, bool with_inlined,
			     ep_stack_entries *entries);
