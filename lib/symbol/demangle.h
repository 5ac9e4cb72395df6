/* Turns a linker's name for a function into a programmer's. */
#pragma once
#include "lib/base/buffer.h"

/* Appends the name without parameter list, symbol version or Rust hash. */
void ep_demangle(ep_buffer *out, const char *mangled);

/* Appends what tells a function from others of its name. In C++ that is what follows the name in
 * its signature: "(int, char*) const". For an OCaml function or a Rust closure, it is '#' and the
 * number that the compiler gave it. `name` is what ep_demangle() gave. */
void ep_demangle_parameters(ep_buffer *out, const char *mangled, const char *name);

/* Does the job of both for a name that is known to be GNAT's, since one of those could also be a C
 * function's. Overloads are numbered. Returns false, and appends nothing, if it has no Ada name. */
bool ep_demangle_ada(ep_buffer *name, ep_buffer *parameters, const char *mangled);

/* Whether it has the form of some compiler's encoding. */
bool ep_is_mangled(const char *name);

/* What the older encoding of Rust calls every closure. */
#define EP_RUST_CLOSURE "{{closure}}"
