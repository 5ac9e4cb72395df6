/* Prints a recording's events, and the call stack on which most of the first one fell.
 *
 *     cc hottest_stack.c $(pkg-config --cflags --libs evprof) -o hottest_stack */
#include <evprof.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The sum of periods, by stack number. */
struct weights {
	uint64_t *of_stack;
	size_t count;
	uint32_t heaviest;
};

static void add(struct weights *weights, const struct evprof_sample *sample)
{
	if (sample->stack >= weights->count) {
		size_t count = 2 * (size_t)sample->stack + 1;
		uint64_t *grown = realloc(weights->of_stack, count * sizeof(*grown));
		if (!grown)
			abort();
		memset(grown + weights->count, 0, (count - weights->count) * sizeof(*grown));
		weights->of_stack = grown;
		weights->count = count;
	}
	weights->of_stack[sample->stack] += sample->period;
	if (weights->of_stack[sample->stack] > weights->of_stack[weights->heaviest])
		weights->heaviest = sample->stack;
}

static void print(struct evprof_recording *recording, uint32_t stack)
{
	const struct evprof_event *event;
	for (uint32_t i = 0; (event = evprof_get_event(recording, i)); i++)
		printf("%s: %" PRIu64 " samples\n", event->name, event->samples);

	const struct evprof_frame *frame;
	for (size_t depth = 0; (frame = evprof_get_frame(recording, stack, depth)); depth++) {
		printf("  %s%s in %s", frame->function, frame->inlined ? " (inlined)" : "",
		       frame->object);
		if (frame->line)
			printf(" at %s:%" PRIu32, frame->file, frame->line);
		putchar('\n');
	}
}

int main(int argc, char **argv)
{
	struct evprof_error *error = NULL;
	struct weights weights = { NULL, 0, 0 };
	const struct evprof_sample *sample;
	int status = 0;

	struct evprof_recording *recording =
		evprof_open(argc > 1 ? argv[1] : "evprof.evp", NULL, &error);
	while (recording && evprof_next(recording, &sample, &error) > 0)
		if (sample->event == 0)
			add(&weights, sample);

	if (error) {
		fprintf(stderr, "%s\n", error->cause);
		status = 1;
	} else {
		print(recording, weights.heaviest);
		if (evprof_get_info(recording)->state != EVPROF_FILE_COMPLETE) {
			fputs("part of the recording is missing\n", stderr);
			status = 3;
		}
	}
	free(weights.of_stack);
	evprof_error_free(error);
	evprof_close(recording);
	return status;
}
