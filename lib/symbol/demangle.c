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
#include "lib/symbol/stem.h"

/* Back-references let a short name expand exponentially. One that passes this stays mangled. */
#define MAX_DEMANGLED_SIZE (64 * EP_KIB)

/* libiberty takes about 200 bytes of stack for each byte, and by itself stops at 1 KiB. */
#define MAX_MANGLED_SIZE (8 * EP_KIB)

#define MAX_CUTS 32 /* Tried on one name. */
#define DIGITS "0123456789"
#define RUST_HASH_SIZE 16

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

/* C++20 and C++23, which libiberty may be too old for. */

/* The size of the identifier or the number that starts here in a C++ symbol; otherwise 1. */
static size_t token_size(const char *symbol, const char *at)
{
	size_t digits = strspn(at, DIGITS);
	size_t index = (size_t)(at - symbol);
	if (!digits || index < 2)
		return 1;
	char kind = symbol[index - 1];
	bool is_number = symbol[index - 2] == 'L' && islower((unsigned char)kind);
	bool is_index = at[digits] == '_' && strchr("STA", kind);
	bool is_constructor = strchr("CD", kind) && isupper((unsigned char)at[1]);
	if (is_number || is_index || is_constructor)
		return digits;
	return digits + strnlen(at + digits, strtoul(at, NULL, 10));
}

/* Leaves out what is no part of a name, and what nothing later in the symbol can refer to: the mark
 * of an explicit `this`, and a plain concept that constrains a template's parameter. */
static char *without_new_marks(const char *symbol)
{
	ep_buffer plain = { 0 };
	for (const char *at = symbol; *at;) {
		size_t size = token_size(symbol, at);
		const char *concept = !ep_starts_with(at, "Tk")	   ? ""
				      : ep_starts_with(at, "TkSt") ? at + strlen("TkSt")
								   : at + strlen("Tk");
		if (isdigit((unsigned char)*concept) &&
		    concept[token_size(symbol, concept)] != 'I') {
			at = concept + token_size(symbol, concept);
			continue;
		}
		ep_buffer_put(&plain, at, size);
		at += size + ep_starts_with(at, "NH");
	}
	return ep_buffer_string(&plain);
}

/* Demangles what stands before a requires-clause ('Q') or a list of template arguments ('I'). */
static bool demangle_up_to(ep_buffer *out, const char *symbol, const char *cut)
{
	EP_AUTO_FREE char *start = ep_format("%.*s%s%s", (int)(cut - symbol), symbol,
					     *cut == 'Q' ? "E" : "", symbol[2] == 'N' ? "E" : "");
	size_t size = out->count;
	/* With parameters, libiberty insists on reading all of it. */
	if (!demangle_with(cplus_demangle_v3_callback, out, start, DMGL_PARAMS))
		return false;
	if (ep_ends_with(ep_buffer_string(out) + size, " const"))
		out->count -= strlen(" const");
	if (*cut == 'I')
		ep_buffer_text(out, "<\u2026>");
	return true;
}

/* Other constraints cannot be left out, as what follows refers to their parts by number. They stand
 * among the function's own template arguments, so its name is whole without those. */
static bool demangle_constrained(ep_buffer *out, const char *symbol)
{
	const char *cuts[MAX_CUTS];
	size_t count = 0;
	for (const char *at = symbol; *at && count < MAX_CUTS; at += token_size(symbol, at)) {
		if (*at == 'I' || *at == 'Q')
			cuts[count++] = at;
		if (*at != 'Q' && !(*at == 'T' && at[1] && strchr("knpty", at[1])))
			continue;
		while (count--)
			if (demangle_up_to(out, symbol, cuts[count]))
				return true;
		break;
	}
	return false;
}

static bool demangle_cxx(ep_buffer *out, const char *symbol, int style)
{
	if (demangle_with(cplus_demangle_v3_callback, out, symbol, style))
		return true;
	if (!ep_starts_with(symbol, "_Z") || strlen(symbol) > MAX_MANGLED_SIZE)
		return false;
	EP_AUTO_FREE char *plain = without_new_marks(symbol);
	return demangle_with(cplus_demangle_v3_callback, out, plain, style) ||
	       (!style && demangle_constrained(out, plain));
}

/* Fortran writes its own names in lower case, so that the capitals are the compiler's. */

static size_t fortran_name_size(const char *text)
{
	return strspn(text, "abcdefghijklmnopqrstuvwxyz_" DIGITS);
}

/* __MODULE_MOD_PROCEDURE */
static bool is_gfortran(const char *name)
{
	size_t size = fortran_name_size(name);
	return ep_starts_with(name, "__") && size > strlen("___") &&
	       ep_starts_with(name + size - 1, "_MOD_");
}

static bool demangle_gfortran(ep_buffer *out, const char *name)
{
	if (!is_gfortran(name))
		return false;
	const char *mark = strstr(name, "_MOD_");
	ep_buffer_printf(out, "%.*s::%s", (int)(mark - name - 2), name + 2, mark + strlen("_MOD_"));
	return true;
}

/* _Q, and then each scope after a capital: module, submodule, host, and last the procedure. */
static bool demangle_flang(ep_buffer *out, const char *name)
{
	size_t start = out->count;
	if (!ep_starts_with(name, "_Q"))
		return false;
	for (const char *at = name + 2; *at && strchr("MSFP", *at);) {
		char kind = *at++;
		size_t size = fortran_name_size(at);
		if (kind == 'P' && size && (!at[size] || at[size] == '.')) {
			ep_buffer_text(out, at);
			return true;
		}
		ep_buffer_printf(out, "%.*s%s", (int)size, at, size ? "::" : "");
		at += size;
	}
	out->count = start;
	return false;
}

/* OCaml: camlStdlib__List__map_482. Releases differ in what stands after a module's name. */

static bool is_ocaml(const char *name)
{
	return ep_starts_with(name, "caml") && isupper((unsigned char)name[4]) &&
	       (strstr(name, "__") || strpbrk(name, ".$"));
}

/* Where its "_482" begins, or else its end. */
static const char *ocaml_stamp(const char *name)
{
	const char *last = strrchr(name, '_');
	bool is_stamp = last && last[1] && !last[1 + strspn(last + 1, DIGITS)] && last[-1] != '_';
	return is_stamp ? last : name + strlen(name);
}

static bool demangle_ocaml(ep_buffer *out, const char *name)
{
	if (!is_ocaml(name))
		return false;
	bool in_module = true;
	for (const char *at = name + strlen("caml"), *end = ocaml_stamp(name); at < end;) {
		const char *code = at + 1 + (*at == '$' && at[1] == '$');
		if (*at == '$' && *code >= '2' && *code <= '7' &&
		    isxdigit((unsigned char)code[1])) {
			ep_buffer_u8(out,
				     (uint8_t)strtoul((char[]){ code[0], code[1], 0 }, NULL, 16));
			at = code + 2;
		} else if (in_module && (ep_starts_with(at, "__") || *at == '.' || *at == '$')) {
			ep_buffer_u8(out, '.');
			at += *at == '_' ? 2 : 1;
			in_module = isupper((unsigned char)*at);
		} else {
			ep_buffer_u8(out, (uint8_t)*at++);
		}
	}
	return true;
}

bool ep_is_mangled(const char *name)
{
	return (name[0] == '_' && name[1] && strchr("ZRDQ", name[1])) || is_gfortran(name) ||
	       is_ocaml(name);
}

void ep_demangle(ep_buffer *out, const char *mangled)
{
	EP_AUTO_FREE char *name = without_version(mangled);

	/* Rust first: its older names are valid C++ names too. */
	if (demangle_with(rust_demangle_callback, out, name, DMGL_NO_OPTS) ||
	    demangle_cxx(out, name, DMGL_NO_OPTS) || demangle_gfortran(out, name) ||
	    demangle_flang(out, name) || demangle_ocaml(out, name))
		return;
	EP_AUTO_FREE char *d_name =
		ep_starts_with(name, "_D") ? dlang_demangle(name, DMGL_NO_OPTS) : NULL;
	ep_buffer_text(out, d_name ? d_name : name);
}

/* Only its hash tells it from the other closures of its function. */
static void put_closure_number(ep_buffer *out, const char *symbol)
{
	const char *hash = strstr(symbol, "closure$u7d$$u7d$17h");
	char digits[RUST_HASH_SIZE / 2 + 1] = { 0 };
	if (!hash)
		return;
	strncpy(digits, strchr(hash, 'h') + 1, sizeof(digits) - 1);
	ep_buffer_printf(out, "#%lu", strtoul(digits, NULL, 16));
}

static void put_signature(ep_buffer *out, char *symbol, const char *name)
{
	symbol[strcspn(symbol, ".")] = '\0'; /* A compiler's copy, f.cold, is the same overload. */
	EP_AUTO_BUFFER ep_buffer signature = { 0 };
	if (demangle_cxx(&signature, symbol, DMGL_PARAMS | DMGL_RET_DROP)) {
		if (ep_starts_with(ep_buffer_string(&signature), name) &&
		    signature.items[strlen(name)] == '(')
			ep_buffer_text(out, ep_buffer_string(&signature) + strlen(name));
	} else if (ep_ends_with(name, ">")) {
		ep_buffer_printf(out, "(%s)", symbol); /* Nothing else tells its instances apart. */
	}
}

void ep_demangle_parameters(ep_buffer *out, const char *mangled, const char *name)
{
	if (!ep_is_mangled(mangled))
		return;
	EP_AUTO_FREE char *symbol = without_version(mangled);
	if (is_ocaml(symbol) && *ocaml_stamp(symbol))
		ep_buffer_printf(out, "#%s", ocaml_stamp(symbol) + 1);
	else if (ep_ends_with(name, EP_RUST_CLOSURE))
		put_closure_number(out, symbol);
	else if (ep_starts_with(symbol, "_Z"))
		put_signature(out, symbol, name);
}

/* An overload ends in "__2", and a nested subprogram in ".2". */
static unsigned long ada_number(const char *symbol)
{
	const char *digits = symbol + strlen(symbol);
	while (digits > symbol && isdigit((unsigned char)digits[-1]))
		digits--;
	bool is_numbered = *digits && digits - symbol > 2 &&
			   (digits[-1] == '.' || ep_starts_with(digits - 2, "__"));
	return is_numbered ? strtoul(digits, NULL, 10) : 1;
}

bool ep_demangle_ada(ep_buffer *name, ep_buffer *parameters, const char *mangled)
{
	EP_AUTO_FREE char *whole = without_version(mangled);
	size_t stem = ep_function_stem_length(whole);
	EP_AUTO_FREE char *symbol = ep_strndup(whole, stem);
	if (!strstr(symbol, "__") && !ep_starts_with(symbol, "_ada_"))
		return false;
	EP_AUTO_FREE char *found = ada_demangle(symbol, DMGL_NO_OPTS);
	if (*found == '<')
		return false;
	ep_buffer_printf(name, "%s%s", found, whole + stem);
	ep_buffer_printf(parameters, "#%lu", ada_number(symbol));
	return true;
}
