/* Runtimes that compile as they run, known by the files that they map. */
#pragma once

/* How to make the runtime that this file belongs to name its code; NULL if it belongs to none. */
const char *ep_runtime_advice(const char *path);
