#include "lib/symbol/demangle.h"

#include <ctype.h>
#include <setjmp.h>

/* Debian keeps libiberty's headers in a folder, and Fedora and Alpine do not. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "lib/base/text.h"

/* Back-references let a short name expand exponentially. One that passes this stays mangled. */
#define MAX_DEMANGLED_SIZE (64 * EP_KIB)

/* libiberty takes about 200 bytes of stack for each byte, and by itself stops at 1 KiB. */
#define MAX_MANGLED_SIZE (8 * EP_KIB)

struct sink {
	ep_buffer *out;
	size_t limit;
	jmp_buf too_long;
};

static void append(const char *text, size_t size, void *context)
{
	struct sink *sink = context;
	if (sink->out->count + size > sink->limit)
		longjmp(sink->too_long, 1);
	ep_buffer_put(sink->out, text, size);
}

static int limit_for(const char *name)
{
	return ep_starts_with(name, "_Z") && strlen(name) <= MAX_MANGLED_SIZE
		       ? DMGL_NO_RECURSE_LIMIT
		       : 0;
}

static bool demangle_with(typeof(rust_demangle_callback) *demangler, ep_buffer *out,
			  const char *name, int style)
{
	const size_t start = out->count;
	struct sink sink = { .out = out, .limit = start + MAX_DEMANGLED_SIZE };
	if (setjmp(sink.too_long) == 0) {
		if (demangler(name, style | limit_for(name), append, &sink))
			return true;
	}
	out->count = start;
	return false;
}

static char *without_version(const char *mangled)
{
	const char *version = strchr(mangled, '@');
	bool versioned = version && (version[1] == '@' || isupper((unsigned char)version[1]));
	return ep_strndup(mangled, versioned ? (size_t)(version - mangled) : SIZE_MAX);
}

void ep_demangle(ep_buffer *out, const char *mangled)
{
	EP_AUTO_FREE char *name = without_version(mangled);

	/* Rust first: its older names are valid C++ names too. */
	if (demangle_with(rust_demangle_callback, out, name, DMGL_NO_OPTS) ||
	    demangle_with(cplus_demangle_v3_callback, out, name, DMGL_NO_OPTS))
		return;
	EP_AUTO_FREE char *d_name =
		ep_starts_with(name, "_D") ? dlang_demangle(name, DMGL_NO_OPTS) : NULL;
	ep_buffer_text(out, d_name ? d_name : name);
}

void ep_demangle_parameters(ep_buffer *out, const char *mangled, const char *name)
{
	if (!ep_starts_with(mangled, "_Z"))
		return;
	EP_AUTO_FREE char *symbol = without_version(mangled);
	symbol[strcspn(symbol, ".")] = '\0'; /* A compiler's copy, f.cold, is the same overload. */
	EP_AUTO_BUFFER ep_buffer signature = { 0 };
	if (demangle_with(cplus_demangle_v3_callback, &signature, symbol,
			  DMGL_PARAMS | DMGL_RET_DROP) &&
	    ep_starts_with(ep_buffer_string(&signature), name) &&
	    signature.items[strlen(name)] == '(')
		ep_buffer_text(out, ep_buffer_string(&signature) + strlen(name));
}
