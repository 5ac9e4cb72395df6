// The faults of named.c, under C++ names.
#include "touch.h"

namespace shapes
{
template <typename T> struct Box {
	__attribute__((always_inline)) void fill(T *memory)
	{
		TOUCH(memory); // Line of the faults.
	}

	KEEP void hot(T *memory)
	{
		fill(memory);
	}
};
} // namespace shapes

KEEP int main()
{
	shapes::Box<char>().hot(fresh_memory());
}
