# make format; make lint [FILES='...']; make strict.

FILES ?= $(shell git ls-files --cached --others --exclude-standard)
C_FILES = $(filter %.c %.h %.cc,$(FILES))
# Workloads misbehave on purpose, and are built with flags of their own.
TIDY_FILES = $(filter-out tests/workloads/% tests/golden/%,$(filter %.c,$(FILES)))
PYTHON_FILES = $(filter %.py,$(FILES))
TYPED_PYTHON_FILES = $(filter-out tests/%,$(PYTHON_FILES))
SHELL_FILES = $(shell grep -lIE '^#!.*\b(ba)?sh$$' $(filter-out %.md %.py,$(FILES)) /dev/null) $(filter %.bash,$(FILES))
# How far the analyzer follows each function. Its own default, 225000, takes ten times as long.
ANALYZER_NODES ?= 10000
BLACK := black --quiet --line-length 100

.PHONY: format lint lint-format lint-includes lint-c lint-python lint-shell strict strict-gcc strict-clang
format:
	$(if $(C_FILES),clang-format -i $(C_FILES))
	$(if $(PYTHON_FILES),$(BLACK) $(PYTHON_FILES))

lint: lint-format lint-includes lint-c lint-python lint-shell
lint-format:
	$(if $(C_FILES),@clang-format --dry-run --Werror $(C_FILES))
lint-includes:
	@tools/check_includes.py $(shell find lib format preload record report tools -name '*.[ch]')
lint-c: all
	$(if $(TIDY_FILES),@printf '%s\n' $(TIDY_FILES) | xargs -P $(shell nproc) -I{} \
		clang-tidy --quiet {} -- $(EP_CPPFLAGS) -Iformat/api $(EP_CFLAGS) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES))
lint-python:
	$(if $(PYTHON_FILES),@$(BLACK) --check --diff $(PYTHON_FILES))
	$(if $(PYTHON_FILES),@flake8 --max-line-length 100 --extend-ignore E203 $(PYTHON_FILES))
	$(if $(TYPED_PYTHON_FILES),@mypy --strict --cache-dir $(BUILD)/mypy $(TYPED_PYTHON_FILES))
lint-shell:
	$(if $(strip $(SHELL_FILES)),@shellcheck $(SHELL_FILES))

# Warnings are errors here, and not in an ordinary build, where a newer compiler may add some.
strict: strict-gcc strict-clang
strict-gcc:
	$(MAKE) BUILD=$(BUILD)/strict-gcc CC=gcc CFLAGS='-O2 -Werror' all
strict-clang:
	$(MAKE) BUILD=$(BUILD)/strict-clang CC=clang CFLAGS='-O0 -Werror' all \
		WITHOUT='libtraceevent ncursesw capstone libpfm libdeflate'
