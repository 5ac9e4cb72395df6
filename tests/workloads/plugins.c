/* plugins: for each line "LIBRARY TIMES" of its input, closes the last library and opens that one,
 * so many times over. It then calls its entry(), and says "done". It says "ready" first. */
#include <dlfcn.h>
#include <stdio.h>

#include "spin.h"

KEEP int main(void)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	void *library = NULL;
	char path[256];
	for (int times; scanf("%255s %d", path, &times) == 2; puts("done")) {
		for (; times; times--) {
			if (library)
				dlclose(library);
			library = dlopen(path, RTLD_NOW);
		}
		((void (*)(void))dlsym(library, "entry"))();
	}
	return 0;
}
