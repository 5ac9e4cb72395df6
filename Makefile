# make [BUILD=dir] [CC=..] [CFLAGS=..] [LDFLAGS=..]. docs/contributing.md leads to the targets.
# A file named cmd_NAME.c becomes the program NAME; every other source is shared.

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.DEFAULT_GOAL := all

# `make deps GOAL` installs first, and only then looks for libraries, in a second make.
ifneq ($(filter deps,$(MAKECMDGOALS)),)
AFTER_DEPS := $(filter-out deps,$(MAKECMDGOALS))
.PHONY: deps $(AFTER_DEPS)
deps:
	@tools/deps
	$(if $(AFTER_DEPS),@$(MAKE) $(AFTER_DEPS))
$(AFTER_DEPS): deps
	@:
else
include tools/make/build.mk
include $(filter-out tools/make/build.mk,$(sort $(wildcard tools/make/*.mk)))
endif
