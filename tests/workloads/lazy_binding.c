/* lazy_binding CALLS: under LD_BIND_NOT=1, each call goes through the dynamic loader's resolver. */
#include <stdlib.h>

#include "spin.h"

KEEP void caller(long calls)
{
	while (calls--)
		srand48(calls);
}

KEEP int main(int argc, char **argv)
{
	caller(atol(argv[1]));
	return 0;
}
