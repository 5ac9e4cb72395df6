#include "lib/base/options.h"

#include <getopt.h>

#include "lib/base/text.h"
#include "lib/base/version.h"

/* What getopt returns for a long option: past every letter. */
enum {
	CODE_HELP = 256,
	CODE_VERSION,
	CODE_FIRST_OPTION
};

struct bound_option {
	const struct ep_option *option;
	void *field;
};

struct parser {
	EP_VEC(struct bound_option) options;
	EP_VEC(struct option) long_options;
	size_t name_count; /* Of long_options. Abbreviations follow them. */
	ep_buffer letters;
};

static void add_option(struct parser *parser, const struct ep_option *option, void *field)
{
	int argument = !option->value	       ? no_argument
		       : *option->value == '[' ? optional_argument
					       : required_argument;
	int code = CODE_FIRST_OPTION + (int)parser->options.count;
	ep_vec_push(&parser->options, { option, field });
	if (option->name)
		ep_vec_push(&parser->long_options, { option->name, argument, NULL, code });
	if (option->letter)
		ep_buffer_printf(&parser->letters, "%c%.*s", option->letter, argument, "::");
}

static void add_abbreviation(struct parser *parser, const struct ep_abbreviation *abbreviation)
{
	for (size_t i = 0; i < parser->name_count; i++) {
		struct option option = parser->long_options.items[i];
		if (strcmp(option.name, abbreviation->name) == 0) {
			option.name = abbreviation->typed;
			ep_vec_push(&parser->long_options, option);
		}
	}
}

static void build_parser(struct parser *parser, const struct ep_command *command, char *settings)
{
	ep_buffer_text(&parser->letters, command->runs_program ? "+:h" : ":h");
	for (const struct ep_option_group *group = command->groups; group->options; group++)
		for (const struct ep_option *option = group->options; option->set; option++)
			add_option(parser, option, settings + group->offset + option->offset);
	ep_vec_push(&parser->long_options, { "help", no_argument, NULL, CODE_HELP });
	ep_vec_push(&parser->long_options, { "version", no_argument, NULL, CODE_VERSION });
	parser->name_count = parser->long_options.count;
	for (const struct ep_abbreviation *kept = command->abbreviations; kept && kept->typed;
	     kept++)
		add_abbreviation(parser, kept);
	ep_vec_push(&parser->long_options, { 0 });
}

static void free_parser(struct parser *parser)
{
	ep_vec_free(&parser->options);
	ep_vec_free(&parser->long_options);
	ep_buffer_free(&parser->letters);
}

static const struct bound_option *find_option(const struct parser *parser, int code)
{
	ep_vec_for(bound, &parser->options)
		if (code && (code == bound->option->letter ||
			     code == CODE_FIRST_OPTION + (bound - parser->options.items)))
			return bound;
	return NULL;
}

static int blame(const struct ep_option *option, struct ep_error *err)
{
	if (option->letter && option->name)
		return ep_error_prefix(err, "-%c/--%s", option->letter, option->name);
	return option->name ? ep_error_prefix(err, "--%s", option->name)
			    : ep_error_prefix(err, "-%c", option->letter);
}

static int fail_unknown(const struct parser *parser, const char *typed, struct ep_error *err)
{
	if (optopt > 0 && optopt < CODE_HELP)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "unknown option -%c", optopt);
	typed += strspn(typed, "-");
	EP_AUTO_FREE char *name = ep_strndup(typed, strcspn(typed, "="));
	const char *nearest = NULL;
	size_t least = strlen(name) / 3 + 2;
	for (size_t i = 0; i < parser->name_count; i++) {
		const char *known = parser->long_options.items[i].name;
		size_t distance = ep_starts_with(known, name) ? 0 : ep_text_distance(name, known);
		if (distance < least) {
			least = distance;
			nearest = known;
		}
	}
	EP_AUTO_FREE char *remedy = nearest ? ep_format("did you mean --%s?", nearest) : NULL;
	return ep_fail(err, EP_ERR_USAGE, 0, remedy, "unknown option --%s", name);
}

static int apply(const struct parser *parser, int code, const char *typed, struct ep_error *err)
{
	bool wrong = code == ':' || code == '?';
	const struct bound_option *bound = find_option(parser, wrong ? optopt : code);
	if (!bound)
		return fail_unknown(parser, typed, err);
	const struct ep_option *option = bound->option;
	if (code == ':')
		ep_fail(err, EP_ERR_USAGE, 0, NULL, "needs a value: %s", option->value);
	else if (code == '?')
		ep_fail(err, EP_ERR_USAGE, 0, NULL, "takes no value");
	else if (option->set(bound->field, optarg, option, err) == 0)
		return 0;
	return blame(option, err);
}

int ep_command_parse(const struct ep_command *command, int argc, char **argv, void *settings)
{
	ep_alloc_tune();
	ep_text_init();
	if (argc == 2 && strcmp(argv[1], "--describe") == 0) {
		ep_command_describe(command, stdout);
		exit(EP_EXIT_OK);
	}
	EP_CLEANUP(free_parser) struct parser parser = { 0 };
	build_parser(&parser, command, settings);
	const char *letters = ep_buffer_string(&parser.letters);

	optind = 0;
	for (;;) {
		struct ep_error err;
		int code = getopt_long(argc, argv, letters, parser.long_options.items, NULL);
		if (code == -1)
			return optind;
		if (code == 'h' || code == CODE_HELP) {
			ep_command_help(command, stdout);
			exit(EP_EXIT_OK);
		}
		if (code == CODE_VERSION) {
			puts("evprof " EP_VERSION);
			exit(EP_EXIT_OK);
		}
		if (apply(&parser, code, argv[optind - 1], &err) < 0)
			exit(ep_command_fail(command, &err));
	}
}

int ep_command_fail(const struct ep_command *command, const struct ep_error *err)
{
	struct ep_error shown = *err;
	if (err->kind == EP_ERR_USAGE && !err->remedy[0])
		snprintf(shown.remedy, sizeof(shown.remedy), "see 'evprof %s --help'",
			 command->name);
	ep_error_print(&shown);
	if (command->runs_program)
		return EP_EXIT_OWN_FAILURE;
	return err->kind == EP_ERR_USAGE ? EP_EXIT_USAGE : EP_EXIT_FAILED;
}
