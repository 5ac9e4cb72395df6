# make test; make test-unit [SUITE=name]; make test-e2e [TESTS='pytest arguments'].

UNIT_SOURCES := $(sort $(shell find tests -name '*_test.c') $(wildcard tests/support/*.c))
UNIT_RUNNER := $(BUILD)/tests/unit
PYTEST ?= $(firstword $(shell command -v pytest-3; command -v pytest) pytest)
TESTS ?= tests/e2e

$(UNIT_RUNNER): $(call objects,$(UNIT_SOURCES)) $(ARCHIVE)
	$(call show,LINK) $(LINK) $^ $(shell $(PKG_CONFIG) --libs check) $(EP_LIBS) $(LDLIBS) -o $@

run_unit_tests = $(if $(SUITE),CK_RUN_SUITE=$(SUITE)) $(UNIT_RUNNER)
run_e2e_tests = EVPROF_BUILD=$(abspath $(BUILD)) $(PYTEST) -c tests/pytest.ini \
	-o cache_dir=$(abspath $(BUILD))/pytest $(TESTS)

.PHONY: test test-unit test-e2e
test: all $(UNIT_RUNNER)
	$(run_unit_tests)
	$(run_e2e_tests)
test-unit: $(UNIT_RUNNER)
	$(run_unit_tests)
test-e2e: all
	$(run_e2e_tests)

# The same in a container that refuses perf events: `record` samples by ptrace, and the tests that
# need more are skipped.
$(BUILD)/tests/confine: tests/workloads/confine.c
	$(call show,CC) $(CC) $< -o $@

.PHONY: test-confined
test-confined: all $(UNIT_RUNNER) $(BUILD)/tests/confine
	$(BUILD)/tests/confine 1 env $(run_unit_tests)
	$(BUILD)/tests/confine 1 env $(run_e2e_tests)

# Every workload of known shape in every place, under both samplers. It wants an idle machine.
.PHONY: test-shares
test-shares: TESTS = tests/e2e/test_true_shares.py -rsP
test-shares: all
	EVPROF_EVERY_SHAPE=1 $(run_e2e_tests)
