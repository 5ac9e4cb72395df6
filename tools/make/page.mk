# The web page. Its modules are joined by dropping their imports, so building needs no Node; each
# must therefore follow those it imports, and top-level names must differ.

PAGE := report/html/page
PAGE_MODULES := $(patsubst %,$(PAGE)/%.js,dom names data state search weights boxes flame timeline \
	processes memory filters table panels main)
PAGE_SCRIPT := $(BUILD)/generated/page.js

$(PAGE_SCRIPT): $(PAGE_MODULES)
	$(call show,JOIN) sed -e '/^import .*;$$/d' -e '/^import {$$/,/;$$/d' -e 's/^export //' $^ >$@

$(call objects,report/html/page.c): $(PAGE_SCRIPT) $(PAGE)/page.html $(PAGE)/page.css
$(call objects,report/html/page.c): FILE_FLAGS = -Wa,-I$(BUILD)/generated

# The linters come from `npm ci --prefix tests`.
NODE_TOOLS := tests/node_modules/.bin
WEB_FILES = $(filter %.js %.mjs %.css %.html,$(FILES))
SCRIPT_FILES = $(filter %.js %.mjs,$(FILES))
PRETTIER := $(NODE_TOOLS)/prettier --log-level warn --print-width 100

.PHONY: format-web lint-web
format: format-web
format-web:
	$(if $(WEB_FILES),$(PRETTIER) --write $(WEB_FILES))
lint: lint-web
lint-web:
	$(if $(WEB_FILES),@$(PRETTIER) --check $(WEB_FILES))
	$(if $(SCRIPT_FILES),@$(NODE_TOOLS)/eslint --config tests/eslint.config.mjs $(SCRIPT_FILES))
	$(if $(SCRIPT_FILES),@$(NODE_TOOLS)/tsc --noEmit --allowJs --checkJs --strict --target es2022 \
		--module es2022 $(PAGE_MODULES))
