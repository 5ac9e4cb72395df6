/* The program that `make demo` profiles. It counts words, with a hash function that looks fine and
 * is not: the report shows where the time goes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BUCKETS 4096
#define WORDS 150000
#define NOINLINE __attribute__((noinline))

struct entry {
	struct entry *next;
	long count;
	char word[8];
};

static struct entry *table[BUCKETS];

/* A sum of letters fills only about a hundred of the buckets. */
static unsigned hash(const char *word)
{
	unsigned sum = 0;
	while (*word)
		sum += (unsigned char)*word++;
	return sum % BUCKETS;
}

static NOINLINE struct entry *find(const char *word)
{
	struct entry *entry = table[hash(word)];
	while (entry && strcmp(entry->word, word) != 0)
		entry = entry->next;
	return entry;
}

/* Returns 1 if the word is new. */
static NOINLINE int count_word(const char *word)
{
	struct entry *entry = find(word);
	if (!entry) {
		entry = calloc(1, sizeof(*entry));
		if (!entry)
			abort();
		snprintf(entry->word, sizeof(entry->word), "%s", word);
		entry->next = table[hash(word)];
		table[hash(word)] = entry;
	}
	return !entry->count++;
}

static NOINLINE void invent_word(char word[8], unsigned long *state)
{
	*state = *state * 6364136223846793005ul + 1442695040888963407ul;
	unsigned long number = (*state >> 33) % 40000;
	for (int i = 0; i < 7; i++, number = number / 26 + i)
		word[i] = (char)('a' + number % 26);
	word[7] = '\0';
}

int main(void)
{
	unsigned long state = 1;
	long distinct = 0;
	for (long i = 0; i < WORDS; i++) {
		char word[8];
		invent_word(word, &state);
		distinct += count_word(word);
	}
	printf("%d words, %ld distinct\n", WORDS, distinct);
	return 0;
}
