#pragma once
#include "lib/event/build.h"

/* Makes a KSYMBOL record for each function of the BPF programs that are loaded, named as the kernel
 * names them. Without privilege it finds none. */
void ep_existing_bpf_programs(const struct ep_record_builder *builder);
