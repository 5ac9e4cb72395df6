// Each form of new allocates two blocks, and one of them is deleted. It also works as a plugin.
#include <cstdlib>
#include <cstring>
#include <new>

struct Plain {
	char bytes[1001];
};

struct alignas(256) Aligned {
	char bytes[1024];
};

template <typename T> static inline __attribute__((always_inline)) T *used(T *block)
{
	__asm__ volatile("" : : "r"(block) : "memory");
	return block;
}

#define BY(name, allocate, release)                        \
	extern "C" __attribute__((noipa)) void by_##name() \
	{                                                  \
		release used(allocate);                    \
		used(allocate);                            \
	}

BY(new, new Plain, delete)
BY(array, new char[1002], delete[])
BY(nothrow, new (std::nothrow) char[1003], delete[])
BY(aligned, new Aligned, delete)

static bool can_throw()
{
	const char *preloads = getenv("LD_PRELOAD");
	if (preloads && strstr(preloads, "mimalloc")) // It aborts instead.
		return true;
	try {
		used(new char[reinterpret_cast<size_t>(used(reinterpret_cast<char *>(1L << 60)))]);
	} catch (const std::bad_alloc &) {
		return true;
	}
	return false;
}

extern "C" int allocate_each_way()
{
	bool has_thrown = can_throw();
	by_new(), by_array(), by_nothrow(), by_aligned();
	return !has_thrown;
}

int main()
{
	return allocate_each_way();
}
