# make install and make uninstall [PREFIX=/usr/local] [DESTDIR=]: see docs/install.md.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
ZSH_FOLDER ?= site-functions

VERSION := $(subst ",,$(lastword $(file <lib/base/version.h)))
SONAME := libevprof.so.0
LIBRARY := $(BUILD)/lib/libevprof.so.$(VERSION)
MAN_PAGES := $(BUILD)/man/evprof.1 $(COMMANDS:%=$(BUILD)/man/evprof-%.1)

$(LIBRARY): $(call objects,format/api/api.c) $(ARCHIVE) format/api/evprof.map
	$(call show,LINK) $(LINK) -shared -Wl,-soname,$(SONAME),--version-script,$(filter %.map,$^) \
		$(filter-out %.map,$^) $(EP_LIBS) $(LDLIBS) -o $@

MAN_DATE = $(shell date -u $(if $(SOURCE_DATE_EPOCH),-d @$(SOURCE_DATE_EPOCH)) +%F)
man_page = awk -v version=$(VERSION) -v date=$(MAN_DATE) -v name=$(1) -f tools/manual/man.awk
$(BUILD)/man/commands: $(BUILD)/bin/evprof
	$(call show,GEN) $< --describe >$@
$(BUILD)/man/%.description: $(BUILD)/bin/%
	@mkdir -p $(@D); $< --describe >$@
$(BUILD)/man/evprof.1: $(BUILD)/man/commands tools/manual/evprof.1.in tools/manual/man.awk
	$(call show,MAN) $(call man_page,) $(filter-out %.awk,$^) >$@
$(BUILD)/man/evprof-%.1: $(BUILD)/man/commands $(BUILD)/man/%.description tools/manual/man.awk
	$(call show,MAN) $(call man_page,$*) $(filter-out %.awk,$^) >$@

# $(call put,MODE,FOLDER,FILES)
put = install -D -m $(1) -t '$(DESTDIR)$(2)' $(3)

.PHONY: man library install uninstall
man: $(MAN_PAGES)
library: $(LIBRARY)

# The launcher looks in ../libexec/evprof, so these two folders are not variables.
install: all man library
	@$(call put,755,$(PREFIX)/bin,$(BUILD)/bin/evprof)
	@$(call put,755,$(PREFIX)/libexec/evprof,$(COMMANDS:%=$(BUILD)/bin/%))
	@$(call put,644,$(PREFIX)/libexec/evprof,$(HEAP_LIBRARY))
	@$(call put,644,$(LIBDIR),$(LIBRARY))
	@ln -sf $(notdir $(LIBRARY)) '$(DESTDIR)$(LIBDIR)/$(SONAME)'
	@ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libevprof.so'
	@$(call put,644,$(INCLUDEDIR),format/api/evprof.h)
	@sed $(foreach v,PREFIX LIBDIR INCLUDEDIR VERSION,-e 's|@$(v)@|$(subst $() ,\\ ,$($(v)))|') \
		format/api/evprof.pc.in | install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/evprof.pc'
	@$(call put,644,$(DATADIR)/man/man1,$(MAN_PAGES))
	@$(call put,644,$(DATADIR)/zsh/$(ZSH_FOLDER),tools/completion/_evprof)
	@install -D -m 644 tools/completion/evprof.bash '$(DESTDIR)$(DATADIR)/bash-completion/completions/evprof'
	@find $(wildcard README.md) docs -type f -exec install -D -m 644 {} '$(DESTDIR)$(DATADIR)/doc/evprof/{}' \;
	@echo 'Installed evprof $(VERSION) in $(DESTDIR)$(PREFIX).'

uninstall:
	rm -rf '$(DESTDIR)$(PREFIX)/libexec/evprof' '$(DESTDIR)$(DATADIR)/doc/evprof'
	rm -f '$(DESTDIR)$(PREFIX)/bin/evprof' '$(DESTDIR)$(INCLUDEDIR)/evprof.h' \
		'$(DESTDIR)$(LIBDIR)'/libevprof.so* '$(DESTDIR)$(LIBDIR)/pkgconfig/evprof.pc' \
		$(foreach p,$(notdir $(MAN_PAGES)),'$(DESTDIR)$(DATADIR)/man/man1/$(p)') \
		'$(DESTDIR)$(DATADIR)/zsh/$(ZSH_FOLDER)/_evprof' \
		'$(DESTDIR)$(DATADIR)/bash-completion/completions/evprof'
