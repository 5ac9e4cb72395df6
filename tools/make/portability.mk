# make test-current, check-musl and test-toolchains: compilers and libraries beyond the usual.

# A conda-forge prefix with gcc_impl_linux-64 and elfutils. The other libraries are this machine's.
CURRENT ?= $(abspath $(BUILD))/conda
CURRENT_CC = $(wildcard $(CURRENT)/bin/*-conda-linux-gnu-gcc)
MULTIARCH = $(shell $(CC) -print-multiarch)
# conda-forge's libdebuginfod cannot download.
SYMBOL_TESTS := $(addprefix tests/e2e/test_,names.py lines.py symbolize.py) -k "not debuginfod"

.PHONY: test-current check-musl
test-current:
	$(if $(CURRENT_CC),,$(error $(CURRENT) has no gcc. See docs/testing.md))
	@PKG_CONFIG_PATH=$(CURRENT)/lib/pkgconfig $(MAKE) BUILD=$(BUILD)/current \
		CC='$(CURRENT_CC) --sysroot=/ -B/usr/lib/$(MULTIARCH)' CFLAGS='-O1 -Werror' \
		CPPFLAGS='-idirafter /usr/include/$(MULTIARCH)' \
		LDFLAGS='-Wl,-rpath,$(CURRENT)/lib,-rpath-link,/usr/lib/$(MULTIARCH)' WITHOUT=ncursesw \
		test-e2e TESTS='$(SYMBOL_TESTS)'

# Debian builds no libraries for musl, so this compiles without linking. The headers are musl's, the
# kernel's and those of our libraries: all of /usr/include would let glibc's fill musl's gaps.
MUSL_HEADERS := $(abspath $(BUILD))/musl/include
LIBRARY_HEADERS = linux asm-generic $(MULTIARCH)/asm elfutils dwarf.h gelf.h libelf.h libiberty \
	zstd*.h xxhash.h libdeflate.h zlib.h zconf.h lzma lzma.h jansson*.h protobuf-c traceevent capstone \
	*curses*.h unctrl.h perfmon

check-musl:
	@mkdir -p $(MUSL_HEADERS)
	@ln -sf $(wildcard $(addprefix /usr/include/,$(LIBRARY_HEADERS))) $(MUSL_HEADERS)
	@$(MAKE) BUILD=$(BUILD)/musl CC=musl-gcc CFLAGS='-fsyntax-only -Werror' CPPFLAGS='-isystem $(MUSL_HEADERS)' \
		$(patsubst %.c,$(BUILD)/musl/obj/%.o,$(SOURCES) tools/evprof.c)

.PHONY: test-toolchains
test-toolchains: all
	python3 tests/toolchains/survey.py $(BUILD)/bin/evprof
