/* The kernel is loaded at a random address, which is a secret. A recording has it at a fixed one.
 */
#pragma once
#include "lib/base/util.h"

/* x86-64 keeps this range for the kernel's image. Modules lie above it, at their own random place.
 * Elsewhere they lie within a branch's reach of the image, and move with it. */
#define EP_X86_IMAGE_START UINT64_C(0xffffffff80000000)
#define EP_X86_IMAGE_SIZE (UINT64_C(1) << 30)
#define EP_MODULE_REACH (UINT64_C(1) << 31)

static inline bool ep_is_in_x86_image(uint64_t address)
{
	return address - EP_X86_IMAGE_START < EP_X86_IMAGE_SIZE;
}

/* Where a recording has a kernel whose text starts at `base`. No kernel is really loaded there. */
static inline uint64_t ep_kaslr_fixed_base(uint64_t base)
{
	return ep_is_in_x86_image(base) ? EP_X86_IMAGE_START : UINT64_C(0xff00000080000000);
}

/* Whether the address would tell where the kernel at `base` is. */
static inline bool ep_kaslr_moves(uint64_t base, uint64_t address)
{
	return ep_is_in_x86_image(base) ? ep_is_in_x86_image(address)
					: address - (base - EP_MODULE_REACH) < 2 * EP_MODULE_REACH;
}
