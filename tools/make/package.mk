# make dist, make deb, make static and make test-package: see docs/install.md.

STATIC_PROGRAMS := $(addprefix $(BUILD)/static/evprof-,$(filter record stat doctor,$(COMMANDS)))
STATIC_LIBS = -Wl,--start-group $(shell $(PKG_CONFIG) --static --libs $(filter-out ncursesw capstone,$(PACKAGES))) \
	-liberty -lm -Wl,--end-group

$(foreach s,$(COMMAND_SOURCES),$(eval $(BUILD)/static/evprof-$(patsubst cmd_%.c,%,$(notdir $(s))): $(call objects,$(s))))
$(STATIC_PROGRAMS): $(call objects,tools/static_libc.c) $(ARCHIVE)
	$(call show,LINK) $(LINK) -static -s -pthread -Wl,--wrap=dlopen,--wrap=dlerror,--wrap=getpwnam \
		$(filter %.o,$^) $(ARCHIVE) $(STATIC_LIBS) $(LDLIBS) -o $@

.PHONY: static dist deb test-package
static: $(STATIC_PROGRAMS)

dist:
	@mkdir -p $(BUILD)/dist
	@git diff --quiet HEAD || echo 'The tarball holds the last commit, without your changes.' >&2
	git archive --prefix=evprof-$(VERSION)/ -o $(BUILD)/dist/evprof-$(VERSION).tar.gz HEAD

DEB_ROOT := $(BUILD)/deb/debian/evprof
deb: all man library
	@rm -rf $(BUILD)/deb
	@$(MAKE) install DESTDIR=$(DEB_ROOT) PREFIX=/usr ZSH_FOLDER=vendor-completions \
		LIBDIR=/usr/lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH) >/dev/null
	@tools/make-deb $(VERSION) $(BUILD)/deb $(BUILD)/dist

test-package: TESTS = tests/e2e/package
test-package: all
	$(run_e2e_tests)
