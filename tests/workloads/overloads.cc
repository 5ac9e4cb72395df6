/* overloads PAGES: two functions of one name take 3 and 1 parts of the page faults, an operator
 * takes 2, and a function that is always inlined takes 4. */
#include <cstdlib>
#include <sys/mman.h>

#define TOUCH(pages)                       \
	for (long i = 0; i < (pages); i++) \
	*static_cast<volatile char *>(     \
		mmap(nullptr, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1
#define KEEP __attribute__((noipa))

namespace a_namespace_with_a_name_that_is_far_too_long_for_any_column
{
template <class Key, class Value> struct table {
	KEEP void operator[](long pages)
	{
		TOUCH(2 * pages);
	}
};
} // namespace a_namespace_with_a_name_that_is_far_too_long_for_any_column

KEEP void crunch(long pages)
{
	TOUCH(3 * pages);
}

KEEP void crunch(const char *pages, int base)
{
	long count = strtol(pages, nullptr, base);
	TOUCH(count);
}

static inline __attribute__((always_inline)) void melted(long pages)
{
	TOUCH(4 * pages);
}

int main(int argc, char **argv)
{
	long pages = atol(argv[1]);
	crunch(pages);
	crunch(argv[1], 10);
	a_namespace_with_a_name_that_is_far_too_long_for_any_column::table<int, long>()[pages];
	melted(pages);
}
