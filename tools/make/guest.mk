# make test-guest [TESTS='pytest arguments']: the tests that need a PMU or another architecture,
# in an emulated aarch64 machine. See tests/e2e/guest/.

GUEST := $(abspath $(BUILD))/guest
SYSROOT := $(GUEST)/sysroot
SYSROOT_LIBS := $(SYSROOT)/usr/lib/aarch64-linux-gnu
GUEST_CC ?= aarch64-linux-gnu-gcc
GUEST_COMMANDS := $(filter record stat list doctor report info,$(COMMANDS))

$(SYSROOT)/ready: tools/guest/sysroot
	$(call show,FETCH) rm -rf $(SYSROOT); $< $(SYSROOT) && touch $@

.PHONY: guest-programs test-guest
# Unoptimised, as compiling takes far longer than the guest runs.
guest-programs: $(SYSROOT)/ready
	@PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) PKG_CONFIG_LIBDIR=$(SYSROOT_LIBS)/pkgconfig \
	$(MAKE) BUILD=$(GUEST) CC='$(GUEST_CC) --sysroot=$(SYSROOT)' CFLAGS='-O0 -Werror' \
		CPPFLAGS='-isystem $(SYSROOT)/usr/include/aarch64-linux-gnu -isystem $(SYSROOT)/usr/include' \
		LDFLAGS='-Wl,-rpath-link,$(SYSROOT_LIBS):$(SYSROOT)/lib/aarch64-linux-gnu' \
		$(addprefix $(GUEST)/bin/,evprof $(GUEST_COMMANDS))

test-guest: TESTS = tests/e2e/guest
test-guest: all guest-programs
	$(run_e2e_tests)

# Every row of the table of system calls, under every disturbance.
.PHONY: test-guest-calls
test-guest-calls: TESTS = tests/e2e/guest/test_guest_calls.py
test-guest-calls: all guest-programs
	EVPROF_EVERY_CALL=1 $(run_e2e_tests)
