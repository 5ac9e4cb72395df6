#include "lib/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void ep_buffer_printf(ep_buffer *b, const char *format, ...)
{
	for (size_t needed = 64;;) {
		ep_vec_reserve(b, b->count + needed);
		size_t room = b->capacity - b->count;
		va_list arguments;
		va_start(arguments, format);
		int length = vsnprintf((char *)b->items + b->count, room, format, arguments);
		va_end(arguments);
		if (length < 0)
			ep_out_of_memory();
		if ((size_t)length < room) {
			b->count += (size_t)length;
			return;
		}
		needed = (size_t)length + 1;
	}
}
