# make test-sanitized, test-threads, test-fuzz; make fuzz [FUZZ='targets'] [FUZZ_SECONDS=600].
# All but test-threads share one build. See docs/testing.md.

SANITIZED_LEVEL ?= -O1
SANITIZED := BUILD=$(BUILD)/sanitized CC=clang CFLAGS='$(SANITIZED_LEVEL) -gline-tables-only \
	-fno-omit-frame-pointer -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all \
	$(filter -Werror,$(CFLAGS))'

THREAD_SANITIZED := BUILD=$(BUILD)/threads CC=clang CFLAGS='-gline-tables-only -fsanitize=thread'
THREADED_TESTS := tests/e2e/test_record_control.py tests/e2e/test_record_command.py \
	tests/e2e/test_perf_data_layouts.py tests/e2e/test_profile.py::test_more_files_than_descriptors

FUZZ ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(sort $(wildcard tests/fuzz/*_fuzz.c)))
FUZZ_SECONDS ?= 600
FUZZ_RUNS ?= 1000
FUZZED_COMMANDS := $(patsubst %,$(BUILD)/fuzz/%_main.o,$(filter-out record list doctor compare top,$(COMMANDS)))
rename_main = $(call show,COPY) objcopy --redefine-sym main=$(basename $(@F)) $< $@
run_fuzzers = /usr/bin/python3 tests/fuzz/run.py $(BUILD)/sanitized/fuzz $(FUZZ)

$(BUILD)/fuzz/stat_main.o: $(call objects,record/cmd_stat.c)
	$(rename_main)
$(BUILD)/fuzz/%_main.o: $(BUILD)/obj/report/cmd_%.o
	$(rename_main)
$(BUILD)/fuzz/evp $(BUILD)/fuzz/perf_data $(BUILD)/fuzz/imports $(BUILD)/fuzz/perf_script: $(call objects,tests/fuzz/commands.c) $(FUZZED_COMMANDS)
$(BUILD)/fuzz/unwind: $(call objects,tests/support/stack_rig.c)
$(BUILD)/fuzz/perf_map $(BUILD)/fuzz/jitdump: $(call objects,tests/fuzz/jit.c)
$(FUZZ:%=$(BUILD)/fuzz/%): $(BUILD)/fuzz/%: $(addprefix $(BUILD)/obj/tests/fuzz/,%_fuzz.o fuzz.o) $(ARCHIVE)
	$(call show,LINK) $(LINK) -fsanitize=fuzzer $(filter %.o,$^) $(ARCHIVE) $(EP_LIBS) $(LDLIBS) -o $@

.PHONY: fuzz-targets sanitized-fuzz-targets fuzz test-fuzz test-sanitized test-threads
fuzz-targets: $(FUZZ:%=$(BUILD)/fuzz/%)
sanitized-fuzz-targets:
	@$(MAKE) $(SANITIZED) fuzz-targets
fuzz: sanitized-fuzz-targets
	$(run_fuzzers) --seconds $(FUZZ_SECONDS) --recordings $(RECORDINGS)
test-fuzz: sanitized-fuzz-targets
	$(run_fuzzers) --runs $(FUZZ_RUNS)
test-sanitized:
	@$(MAKE) $(SANITIZED) test
test-threads:
	@TSAN_OPTIONS=halt_on_error=1 $(MAKE) $(THREAD_SANITIZED) test-e2e TESTS='$(THREADED_TESTS)'
