# The library that `record --heap` preloads. It goes into other programs, so it takes none of the
# build's flags, such as a sanitizer's. See preload/preload.h.

HEAP_LIBRARY := $(BUILD)/bin/libevprof-heap.so
HEAP_SOURCES := $(sort $(wildcard preload/*.c)) lib/runtime/python_versions.c
HEAP_CFLAGS := -O2 -g1 -std=gnu17 -fPIC -fvisibility=hidden -fno-builtin -fno-stack-protector \
	-fno-math-errno -fasynchronous-unwind-tables -fno-plt -U_FORTIFY_SOURCE $(WARNINGS) \
	$(if $(findstring aarch64,$(shell $(CC) -dumpmachine)),-mno-outline-atomics) \
	$(filter -Werror -ffile-prefix-map=%,$(CFLAGS))
# It names no C library, and so no versions of symbols. glibc before 2.34 has dlsym in libdl.so.2,
# and musl takes that name for itself.
DL_STUB := $(BUILD)/obj/preload/libdl.so.2

$(DL_STUB):
	$(call show,LINK) $(CC) -shared -nostdlib -Wl,-soname,$(@F) -xc /dev/null -o $@

$(HEAP_LIBRARY): $(HEAP_SOURCES) $(wildcard preload/*.h lib/runtime/python_*.h) \
		record/source/heap/ring.h $(DL_STUB) $(BUILD)/obj/flags
	$(call show,LINK) $(CC) -I. -D_GNU_SOURCE $(CPPFLAGS) $(HEAP_CFLAGS) -shared -nostdlib \
		-Wl,-z,now,-z,relro,-z,noexecstack,--build-id,--eh-frame-hdr,--no-as-needed \
		$(HEAP_SOURCES) $(DL_STUB) -o $@

all: $(HEAP_LIBRARY)

# The recorder carries a copy, for where it stands alone.
ifeq ($(filter -fsyntax-only,$(CFLAGS)),)
$(call objects,record/source/heap/library.c): $(HEAP_LIBRARY)
endif
$(call objects,record/source/heap/library.c): private FILE_FLAGS = -Wa,-I$(dir $(HEAP_LIBRARY))
