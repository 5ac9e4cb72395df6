/* Linked into a program with --wrap=main, runs its main() in a thread and ends the first one. */
#include <pthread.h>
#include <stdlib.h>

int __real_main(int argc, char **argv);

static void *run_main(void *argv)
{
	exit(__real_main(2, argv));
}

int __wrap_main(int argc, char **argv)
{
	pthread_t thread;
	pthread_create(&thread, NULL, run_main, argv);
	pthread_exit(NULL);
}
