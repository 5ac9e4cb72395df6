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

struct parser {
	ep_command_options options;
	EP_VEC(struct option) long_options;
	ep_buffer letters;
	char *settings;
};

static bool is_among(const char *name, const char *names)
{
	for (size_t length; name && *names; names += length + (names[length] == ' ')) {
		length = strcspn(names, " ");
		if (length == strlen(name) && strncmp(names, name, length) == 0)
			return true;
	}
	return false;
}

/* May take the letter from *option. */
static bool is_forwarded(struct ep_option *option, const struct ep_forwarding *forwarding,
			 const ep_command_options *earlier)
{
	if (!option->help || (forwarding->only && !is_among(option->name, forwarding->only)) ||
	    (forwarding->except && is_among(option->name, forwarding->except)))
		return false;
	ep_vec_for(other, earlier) {
		if (other->option.name && is_among(option->name, other->option.name))
			return false;
		if (other->option.letter == option->letter)
			option->letter = 0;
	}
	return option->name || option->letter;
}

ep_command_options ep_command_list_options(const struct ep_command *command)
{
	ep_command_options options = { 0 };
	for (const struct ep_option_group *group = command->groups; group->options; group++) {
		for (const struct ep_option *row = group->options; row->set; row++) {
			struct ep_option option = *row;
			if (!group->forwarding ||
			    is_forwarded(&option, group->forwarding, &options))
				ep_vec_push(&options, { option, group });
		}
	}
	return options;
}

static void build_parser(struct parser *parser, const struct ep_command *command)
{
	parser->options = ep_command_list_options(command);
	ep_buffer_text(&parser->letters, command->runs_program ? "+:h" : ":h");
	for (size_t i = 0; i < parser->options.count; i++) {
		const struct ep_option *option = &parser->options.items[i].option;
		int argument = !option->value	       ? no_argument
			       : *option->value == '[' ? optional_argument
						       : required_argument;
		if (option->name)
			ep_vec_push(&parser->long_options,
				    { option->name, argument, NULL, CODE_FIRST_OPTION + (int)i });
		if (option->letter)
			ep_buffer_printf(&parser->letters, "%c%.*s", option->letter, argument,
					 "::");
	}
	ep_vec_push(&parser->long_options, { "help", no_argument, NULL, CODE_HELP });
	ep_vec_push(&parser->long_options, { "version", no_argument, NULL, CODE_VERSION });
	ep_vec_push(&parser->long_options, { 0 });
}

static void free_parser(struct parser *parser)
{
	ep_vec_free(&parser->options);
	ep_vec_free(&parser->long_options);
	ep_buffer_free(&parser->letters);
}

static const struct ep_command_option *find_option(const struct parser *parser, int code)
{
	ep_vec_for(bound, &parser->options)
		if (code && (code == bound->option.letter ||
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
	for (size_t i = 0; parser->long_options.items[i].name; i++) {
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

static int set(const struct parser *parser, const struct ep_command_option *bound, const char *text,
	       struct ep_error *err)
{
	const struct ep_option *option = &bound->option;
	const struct ep_option_group *group = bound->group;
	if (option->set(parser->settings + group->offset + option->offset, text, option, err) < 0)
		return -1;
	if (group->forwarding)
		ep_vec_push((ep_string_vec *)(parser->settings + group->forwarding->words),
			    option->name ? ep_format("--%s%s%s", option->name, text ? "=" : "",
						     text ?: "")
					 : ep_format("-%c%s", option->letter, text ?: ""));
	return 0;
}

static int apply(const struct parser *parser, int code, const char *typed, struct ep_error *err)
{
	bool wrong = code == ':' || code == '?';
	const struct ep_command_option *bound = find_option(parser, wrong ? optopt : code);
	if (!bound)
		return fail_unknown(parser, typed, err);
	const struct ep_option *option = &bound->option;
	if (code == ':')
		ep_fail(err, EP_ERR_USAGE, 0, NULL, "needs a value: %s", option->value);
	else if (code == '?')
		ep_fail(err, EP_ERR_USAGE, 0, NULL, "takes no value");
	else if (set(parser, bound, optarg, err) == 0)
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
	EP_CLEANUP(free_parser) struct parser parser = { .settings = settings };
	build_parser(&parser, command);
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
