/* The memory that the recorder shares with every process that has the heap library (preload/).
 *
 * It holds a few rings, called lanes. A thread takes any free lane for the length of one message,
 * so a thread that is preempted or killed there holds up no other. The program can overwrite all
 * of it, so the recorder trusts nothing here. */
#pragma once
#include <stdatomic.h>

#include "lib/base/util.h"

/* Its value is the path of the memory, a space, and the name that the path must lead to. */
#define EP_HEAP_VARIABLE "EVPROF_HEAP"
#define EP_HEAP_PROTOCOL 1

#define EP_HEAP_LANES 16
#define EP_HEAP_LANE_SIZE (512 * EP_KIB)
/* All but the messages that end a block stay within this, so that those have room of their own. */
#define EP_HEAP_ROOM_FOR_SAMPLES (EP_HEAP_LANE_SIZE / 2)
#define EP_HEAP_LARGEST_DUMP (128 * EP_KIB)
#define EP_HEAP_MOST_FRAMES 2048 /* Of an interpreter. */
#define EP_HEAP_STRATA 256

/* The registers that a call preserves, with the stack pointer and the program counter. */
#if defined(__x86_64__)
#define EP_HEAP_REGISTER_MASK UINT64_C(0xf001c2)
#define EP_HEAP_REGISTERS 8
#define EP_HEAP_SP 2
#define EP_HEAP_PC 3
#else
#define EP_HEAP_REGISTER_MASK UINT64_C(0x1fff80000)
#define EP_HEAP_REGISTERS 14
#define EP_HEAP_SP 12
#define EP_HEAP_PC 13
#endif

enum ep_heap_message_kind {
	EP_HEAP_HELLO,	   /* From a new process or program. `value` is its image number. */
	EP_HEAP_ALLOCATED, /* `value` bytes at `address`. The body is a struct ep_heap_sample. */
	EP_HEAP_MAPPED,	   /* The same, by mmap. */
	EP_HEAP_FREED,
	EP_HEAP_UNMAPPED, /* `value` bytes, of any mappings. */
	EP_HEAP_MOVED,	  /* The block at `address` is now known by `value`. */
	EP_HEAP_MAPS,	  /* `value` bytes of /proc/self/maps, from offset `address` on. */
	EP_HEAP_CODE,	  /* The code object at `address`. The body is a struct ep_heap_code. */
};

#define EP_HEAP_OWN_MALLOC 1 /* In a hello's `address`: the program does not call ours. */

struct ep_heap_message {
	uint32_t size; /* With the body; a multiple of 8. */
	uint32_t kind;
	uint32_t pid, tid;
	/* Counts the messages of all lanes. A message is published before the program can act on
	 * it, so this order has each free between the allocations of its address. */
	uint64_t sequence;
	uint64_t time;
	uint64_t address, value;
};

/* The stack's bytes follow it, and then the interpreter's frames, innermost first. */
struct ep_heap_sample {
	uint32_t interval; /* The mean bytes between samples when it was drawn; 0 for all. */
	uint32_t stack_size;
	uint32_t frames;
	uint32_t frames_state; /* enum ep_stack_state */
	uint64_t registers[EP_HEAP_REGISTERS];
};

struct ep_heap_frame {
	uint64_t code;
	uint64_t stack_address; /* As in struct ep_interp_frame. */
	int32_t offset;		/* Of its instruction, in bytes. */
	uint32_t is_entry;
};

/* The name, the file and the table of lines follow it, each padded to 8 bytes. */
struct ep_heap_code {
	uint32_t minor; /* Python's version is 3.minor. */
	uint32_t first_line;
	uint32_t name_size, name_width; /* In bytes: of it all, and of a character. */
	uint32_t file_size, file_width;
	uint64_t lines_size;
};

/* What the processes choose their intervals by. See preload/interval.c. */
struct ep_heap_usage {
	_Atomic int64_t pressure;
	_Atomic uint64_t live, freed;
	struct {
		_Atomic uint64_t allocated, freed;
	} strata[EP_HEAP_STRATA];
};

#define EP_HEAP_SAMPLE_COST 256 /* The pressure of one sample with a small stack. */
#define EP_HEAP_RELIEF_PER_SECOND (1000 * EP_HEAP_SAMPLE_COST)

struct ep_heap_lane {
	_Alignas(EP_CACHE_LINE) _Atomic uint32_t owner; /* An image number; 0 if it is free. */
	_Atomic uint64_t head;
	_Alignas(EP_CACHE_LINE) _Atomic uint64_t tail;
};

struct ep_heap_shared { // NOLINT: the padding keeps what is often written apart.
	/* Set by the recorder before any process starts: */
	uint32_t protocol;
	int32_t clock;
	uint32_t interval;    /* As the user chose it; 0 to adapt. */
	uint32_t patience_ms; /* How long to wait for room while the recorder takes nothing. */
	uint8_t takes_all, wants_maps, wants_frames;
	/* Its thread's ID while it records. This is a robust futex, so the kernel clears that if
	 * the recorder dies. */
	_Atomic uint32_t recorder;

	_Alignas(EP_CACHE_LINE) _Atomic uint64_t sequence;
	_Atomic uint32_t images;  /* Each process takes a number, and another after an exec. */
	_Atomic uint64_t passes;  /* That the recorder has made, from 1. */
	_Atomic uint64_t stalled; /* Nobody waits while `passes` has this value. */
	_Atomic uint64_t lost;	  /* Samples. */
	/* The time of a free that found no room. No block is sampled until the recorder has
	 * forgotten them all and cleared this. */
	_Atomic uint64_t lost_free_time;

	_Alignas(EP_CACHE_LINE) struct ep_heap_usage usage;
	struct ep_heap_lane lanes[EP_HEAP_LANES];
	uint8_t bytes[EP_HEAP_LANES][EP_HEAP_LANE_SIZE];
};
