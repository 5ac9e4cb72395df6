/* Spins with its input on its stack. */
#include <unistd.h>

#include "spin.h"

KEEP void ponder(volatile char *secret)
{
	SPIN(0.05);
}

KEEP int main(void)
{
	char secret[256];
	if (read(0, secret, sizeof(secret)) <= 0)
		return 1;
	ponder(secret);
	return 0;
}
