/* The launcher: `evprof NAME ...` runs the program NAME that was built or installed with it. */
#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "lib/base/options.h"
#include "lib/base/programs.h"
#include "lib/base/text.h"
#include "lib/base/version.h"

static const struct {
	const char *name, *summary;
} commands[] = {
	{ "record", "sample a command, a process or the machine into one file" },
	{ "report", "show where the samples fell" },
	{ "top", "show that live, for a command, a process or the machine" },
	{ "annotate", "show a function's cost by line and by instruction" },
	{ "diff", "say what got slower between two recordings, and whether it is real" },
	{ "compare", "run two commands until it is clear which is slower, and where" },
	{ "trend", "find when the total or a function changed, over many recordings" },
	{ "stat", "count events" },
	{ "script", "print every sample in time order" },
	{ "convert", "write a recording in another format" },
	{ "symbolize", "add names and lines to a recording" },
	{ "info", "describe a recording" },
	{ "verify", "check a recording's integrity and quality" },
	{ "list", "show the events, and whether they open here" },
	{ "doctor", "say what this machine allows, and how to get the rest" },
};

static void print_usage(FILE *out)
{
	fputs("Usage: evprof COMMAND [OPTIONS]\n\n"
	      "A sampling profiler whose recording is one small file that needs nothing else.\n\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < EP_ARRAY_LEN(commands); i++)
		fprintf(out, "  %-11s %s\n", commands[i].name, commands[i].summary);
	fputs("\nExamples:\n  evprof record -- ./program\n  evprof report\n  evprof help record\n",
	      out);
}

/* As ep_command_describe(), with lines of the form: command NAME SUMMARY */
static void describe(void)
{
	for (size_t i = 0; i < EP_ARRAY_LEN(commands); i++)
		printf("command\t%s\t%s\n", commands[i].name, commands[i].summary);
}

static const char *nearest_command(const char *typed)
{
	const char *nearest = commands[0].name;
	for (size_t i = 1; i < EP_ARRAY_LEN(commands); i++)
		if (ep_text_distance(typed, commands[i].name) < ep_text_distance(typed, nearest))
			nearest = commands[i].name;
	return nearest;
}

static int run(const char *name, char **argv)
{
	struct ep_error err;
	EP_AUTO_FREE char *program = ep_program_path(name, &err);
	if (!program) {
		ep_error_print(&err);
		return EP_EXIT_FAILED;
	}
	argv[0] = program;
	execv(program, argv);
	ep_say("cannot run %s: %s; build or install evprof again", program, strerror(errno));
	return EP_EXIT_FAILED;
}

static bool is_any(const char *word, const char *a, const char *b, const char *c)
{
	return strcmp(word, a) == 0 || strcmp(word, b) == 0 || strcmp(word, c) == 0;
}

int main(int argc, char **argv)
{
	ep_text_init();
	bool help = argc > 1 && is_any(argv[1], "help", "--help", "-h");
	if (argc < 2 + help) {
		print_usage(help ? stdout : stderr);
		return help ? EP_EXIT_OK : EP_EXIT_USAGE;
	}
	if (is_any(argv[1], "version", "--version", "-v")) {
		puts("evprof " EP_VERSION);
		return EP_EXIT_OK;
	}
	if (strcmp(argv[1], "--describe") == 0) {
		describe();
		return EP_EXIT_OK;
	}
	const char *typed = argv[1 + help], *name = nearest_command(typed);
	if (strcasecmp(typed, name) != 0) {
		if (ep_text_distance(typed, name) <= 2)
			ep_say("'%s' is not a command; did you mean '%s'?", typed, name);
		else
			ep_say("'%s' is not a command; see 'evprof --help'", typed);
		return EP_EXIT_USAGE;
	}
	char help_option[] = "--help";
	return run(name, help ? (char *[]){ NULL, help_option, NULL } : argv + 1);
}
