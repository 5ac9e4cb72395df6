/* api_dump FILE [SIZE]: prints all that libevprof gives. SIZE plays a caller whose options are of
 * another version: negative, with a member that this library does not know. */
#include <evprof.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print_callers_first(struct evprof_recording *recording, uint32_t stack, size_t depth)
{
	const struct evprof_frame *frame = evprof_get_frame(recording, stack, depth);
	if (!frame)
		return;
	const char *function = frame->function;
	print_callers_first(recording, stack, depth + 1);
	printf("\t%s", function);
}

static int print(struct evprof_recording *recording, struct evprof_error **error)
{
	const struct evprof_sample *sample;
	while (evprof_next(recording, &sample, error) > 0) {
		printf("sample\t%" PRIu64 "\t%d\t%s", sample->time, sample->stack_state,
		       sample->comm);
		print_callers_first(recording, sample->stack, 0);
		putchar('\n');
	}
	const struct evprof_event *event;
	for (uint32_t i = 0; (event = evprof_get_event(recording, i)); i++)
		printf("event\t%s\t%" PRIu64 "\t%" PRIu64 "\n", event->name, event->samples,
		       event->period);
	const struct evprof_info *info = evprof_get_info(recording);
	printf("file\t%d\t%s\t%s\n", info->state, info->format, info->command[0] ?: "");
	for (size_t i = 0; evprof_get_note(recording, i); i++)
		printf("note\t%s\n", evprof_get_note(recording, i));
	return evprof_get_frame(recording, UINT32_MAX, 0) != NULL;
}

int main(int argc, char **argv)
{
	struct {
		struct evprof_options known;
		long newer;
	} options = { EVPROF_OPTIONS_INIT, 0 };
	if (argc > 2) {
		options.known.size = (size_t)abs(atoi(argv[2]));
		options.newer = atoi(argv[2]) < 0;
	}
	struct evprof_error *error = NULL;
	struct evprof_recording *recording = evprof_open(argv[1], &options.known, &error);
	int status = recording ? print(recording, &error) : 1;
	if (error)
		printf("error\t%d\t%s\n", error->kind, error->cause);
	evprof_error_free(error);
	evprof_close(recording);
	return status;
}
