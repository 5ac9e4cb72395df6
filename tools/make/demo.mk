# make demo: records the bundled example and prints its report.

$(BUILD)/demo/words: docs/examples/words.c
	$(call show,CC) $(CC) -O2 -g $< -o $@

.PHONY: demo
demo: all $(BUILD)/demo/words
	$(BUILD)/bin/evprof record -o $(BUILD)/demo/words.evp -- $(BUILD)/demo/words
	EVPROF_PAGER= $(BUILD)/bin/evprof report --percent-limit 0.5 $(BUILD)/demo/words.evp
