/* CPython's frames. A thread reads its own, so they cannot change meanwhile. It sends only each
 * frame's code object and offset, and describes each code object once. */
#pragma once
#include "preload/writer.h"

#pragma GCC visibility push(hidden)

/* Whether the program holds a version of CPython that is known. */
bool python_start(void);
/* Sets the sample's count of frames, and sends the code objects that the recorder lacks. */
void python_describe_frames(struct ep_heap_sample *sample);
void python_put_frames(struct writer *writer, uint32_t count);

#pragma GCC visibility pop
