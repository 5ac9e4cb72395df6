# Compiling and linking.

have = $(shell $(PKG_CONFIG) --exists $(1) && echo $(1))
REQUIRED_PACKAGES := libzstd libxxhash libdw libelf jansson zlib libprotobuf-c
# Without one of these, its feature is slower or says which package it needs.
# WITHOUT=name leaves one out.
OPTIONAL_PACKAGES := $(foreach p,$(filter-out $(WITHOUT),libtraceevent ncursesw capstone libdeflate),$(call have,$(p)))
PACKAGES := $(foreach p,$(REQUIRED_PACKAGES),$(call have,$(p))) $(OPTIONAL_PACKAGES)
MISSING_PACKAGES := $(filter-out $(PACKAGES),$(REQUIRED_PACKAGES))
# libpfm4 has no pkg-config file, and is loaded at run time.
HAVE_LIBPFM := $(if $(filter libpfm,$(WITHOUT)),0,$(shell \
	$(CC) $(CPPFLAGS) -E -include perfmon/pfmlib.h -xc /dev/null >/dev/null 2>&1 && echo 1 || echo 0))
has = $(if $(filter $(1),$(OPTIONAL_PACKAGES)),1,0)

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings -Wpointer-arith \
	-Wstrict-prototypes -Wmissing-prototypes -Wimplicit-fallthrough \
	-Wno-unused-parameter -Wno-missing-field-initializers
EP_CPPFLAGS := -I. -I$(BUILD)/generated -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-DEP_HAVE_TRACEEVENT=$(call has,libtraceevent) -DEP_HAVE_NCURSES=$(call has,ncursesw) \
	-DEP_HAVE_CAPSTONE=$(call has,capstone) -DEP_HAVE_LIBPFM=$(HAVE_LIBPFM) \
	-DEP_HAVE_LIBDEFLATE=$(call has,libdeflate) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(PACKAGES) 2>/dev/null))
# The same objects make the commands and the shared library.
EP_CFLAGS := -std=gnu17 -pthread -fPIC -fvisibility=hidden $(WARNINGS)
# --as-needed: a command loads only the libraries that it calls.
EP_LIBS := -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null) -liberty -lm -pthread
# musl gives a thread 128 KiB of stack unless the program asks for more. The demangler needs more.
EP_LIBS += -Wl,-z,stack-size=8388608

COMPILE = $(CC) $(EP_CPPFLAGS) $(CPPFLAGS) $(EP_CFLAGS) $(CFLAGS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS)
# V=1 shows whole commands.
SILENT := $(findstring s,$(firstword -$(MAKEFLAGS)))
show = $(if $(V),,@$(if $(SILENT),,printf '  %-5s %s\n' $(1) $@;)) mkdir -p $(@D);

SOURCES := $(sort $(shell find lib format record report tools/compare tools/join -name '*.c') $(wildcard tools/cmd_*.c))
COMMAND_SOURCES := $(foreach s,$(SOURCES),$(if $(filter cmd_%,$(notdir $(s))),$(s)))
SHARED_SOURCES := $(filter-out $(COMMAND_SOURCES),$(SOURCES))
COMMANDS := $(patsubst cmd_%.c,%,$(notdir $(COMMAND_SOURCES)))
PROGRAMS := $(addprefix $(BUILD)/bin/,evprof $(COMMANDS))
ARCHIVE := $(BUILD)/obj/evprof.a
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

.PHONY: all clean FORCE
all: $(PROGRAMS)

clean:
	rm -rf $(BUILD)

# Each of these files changes only when its text does, so that what depends on it is rebuilt.
remember = @mkdir -p $(@D); echo '$(subst ','\'',$(1))' | cmp -s - $@ || echo '$(subst ','\'',$(1))' >$@
$(BUILD)/obj/flags: FORCE
	$(if $(MISSING_PACKAGES),$(error Missing libraries: $(MISSING_PACKAGES). Run 'make deps'))
	$(call remember,$(COMPILE) $(LINK) $(EP_LIBS) $(LDLIBS))
$(BUILD)/obj/sources: FORCE
	$(call remember,$(SHARED_SOURCES))

$(BUILD)/obj/%.o: %.c $(BUILD)/obj/flags
	$(call show,CC) $(COMPILE) $(FILE_FLAGS) -MMD -MP -c $< -o $@

$(ARCHIVE): $(call objects,$(SHARED_SOURCES)) $(BUILD)/obj/sources
	$(call show,AR) rm -f $@; $(AR) qcs $@ $(filter %.o,$^)

$(foreach s,$(COMMAND_SOURCES),$(eval $(BUILD)/bin/$(patsubst cmd_%.c,%,$(notdir $(s))): $(call objects,$(s))))
$(BUILD)/bin/evprof: $(call objects,tools/evprof.c)
$(PROGRAMS): $(ARCHIVE)
	$(call show,LINK) $(LINK) $(filter %.o,$^) $(ARCHIVE) $(EP_LIBS) $(LDLIBS) -o $@

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
