/* A program with three memory problems: a large table, a slow leak and a wasteful loop. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ITEMS 40000
#define OWN_FRAME __attribute__((noinline))

static char *items[ITEMS];
static char *volatile last_entry;

OWN_FRAME static void load_items(void)
{
	for (int i = 0; i < ITEMS; i++) {
		items[i] = malloc(1000);
		if (items[i])
			snprintf(items[i], 1000, "item %d", i);
	}
}

OWN_FRAME static void log_request(int number)
{
	last_entry = calloc(1, 120);
}

OWN_FRAME static int answer(int number)
{
	char *volatile reply = malloc(4000);
	int length = reply ? snprintf(reply, 4000, "<p>%s</p>", items[number % ITEMS]) : 0;
	free(reply);
	return length;
}

int main(void)
{
	long sent = 0;
	load_items();
	for (int number = 0; number < 100000; number++) {
		log_request(number);
		sent += answer(number);
		if (number % 100 == 0)
			usleep(1000);
	}
	for (int i = 0; i < ITEMS; i++)
		free(items[i]);
	printf("%ld bytes sent\n", sent);
	return 0;
}
