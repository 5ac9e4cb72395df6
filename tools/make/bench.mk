# make bench [BENCH='tables, --rounds N']: see docs/performance.md.

.PHONY: bench
bench: all
	python3 tools/bench/bench.py $(BUILD) $(BENCH)
