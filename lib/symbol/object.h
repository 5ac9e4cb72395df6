/* What identifies a piece of code, in a form that can be stored. */
#pragma once
#include "lib/base/util.h"

#define EP_MAX_OBJECT_ID_SIZE 64

/* The values below are stored in files: never renumber. */

enum ep_object_kind {
	EP_OBJECT_UNKNOWN, /* Nothing was mapped there. Addresses are as sampled. */
	EP_OBJECT_FILE,
	EP_OBJECT_VDSO,
	EP_OBJECT_JIT,
	EP_OBJECT_KERNEL,      /* Addresses are as sampled. */
	EP_OBJECT_MODULE,      /* Also BPF programs and trampolines. */
	EP_OBJECT_INTERPRETED, /* A source file that an interpreter runs. Addresses are lines. */
};

enum ep_object_id_kind {
	EP_ID_NONE,
	EP_ID_BUILD,
	EP_ID_CONTENT_HASH,
};

enum ep_object_flag {
	/* The file was not at hand, so addresses are offsets in it and not ELF addresses. */
	EP_OBJECT_FILE_OFFSETS = 1 << 0,
	/* Names came from a file at the right path that could not be proved to be the right one. */
	EP_OBJECT_UNCHECKED = 1 << 1,
	/* It was linked with --emit-relocs, so that a tool such as BOLT can rewrite it. */
	EP_OBJECT_KEEPS_RELOCATIONS = 1 << 2,
};

struct ep_object_id {
	enum ep_object_id_kind kind;
	uint8_t size;
	uint8_t bytes[EP_MAX_OBJECT_ID_SIZE];
};

static inline bool ep_object_is_kernel(enum ep_object_kind kind)
{
	return kind == EP_OBJECT_KERNEL || kind == EP_OBJECT_MODULE;
}

/* In a JIT object, the bits above these tell apart the pieces of code that had one address. */
#define EP_JIT_ADDRESS_BITS 48

static inline uint64_t ep_jit_sampled_address(uint64_t address)
{
	return address & ((UINT64_C(1) << EP_JIT_ADDRESS_BITS) - 1);
}
