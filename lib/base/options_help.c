/* --help for people, and --describe for programs. */
#include "lib/base/options.h"
#include "lib/base/terminal.h"
#include "lib/base/text.h"

#define HELP_COLUMN 30
#define WIDEST 100

static void put_option(ep_buffer *out, const struct ep_option *option, size_t width)
{
	size_t start = out->count;
	if (option->letter)
		ep_buffer_printf(out, "  -%c%s", option->letter, option->name ? ", " : "");
	else
		ep_buffer_text(out, "      ");
	if (option->name)
		ep_buffer_printf(out, "--%s", option->name);
	if (option->value && *option->value == '[')
		ep_buffer_printf(out, "[%s%s", option->name ? "=" : "", option->value + 1);
	else if (option->value)
		ep_buffer_printf(out, " %s", option->value);

	size_t used = out->count - start;
	if (used + 2 > HELP_COLUMN) {
		ep_buffer_u8(out, '\n');
		used = 0;
	}
	ep_buffer_printf(out, "%*s", (int)(HELP_COLUMN - used), "");
	ep_text_wrap(out, option->help, HELP_COLUMN, width);
}

static ep_string_vec lines_of(const char *text)
{
	ep_string_vec lines = { 0 };
	ep_text_split(&lines, text ? text : "", '\n');
	return lines;
}

void ep_command_help(const struct ep_command *command, FILE *out)
{
	size_t width = ep_terminal_of(out).width;
	width = width == SIZE_MAX ? WIDEST : EP_MAX(width, HELP_COLUMN * 2);
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	EP_CLEANUP(ep_string_vec_free) ep_string_vec forms = lines_of(command->usage);
	EP_CLEANUP(ep_string_vec_free) ep_string_vec paragraphs = lines_of(command->description);
	EP_CLEANUP(ep_string_vec_free) ep_string_vec examples = lines_of(command->examples);

	ep_vec_for(form, &forms)
		ep_buffer_printf(&text, "%6s evprof %s %s\n",
				 form == forms.items ? "Usage:" : "or:", command->name, *form);
	ep_vec_for(paragraph, &paragraphs) {
		ep_buffer_u8(&text, '\n');
		ep_text_wrap(&text, *paragraph, 0, width);
	}
	ep_command_options options = ep_command_list_options(command);
	for (const struct ep_option_group *group = command->groups; group->options; group++) {
		if (group->title)
			ep_buffer_printf(&text, "\n%s:\n", group->title);
		ep_vec_for(each, &options)
			if (each->group == group && each->option.help)
				put_option(&text, &each->option, width);
	}
	ep_vec_free(&options);
	ep_buffer_text(&text, "\nExamples:\n");
	ep_vec_for(example, &examples)
		ep_buffer_printf(&text, "  %s\n", *example);
	fputs(ep_buffer_string(&text), out);
}

static void describe_lines(const char *kind, const char *text, FILE *out)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec lines = lines_of(text);
	ep_vec_for(line, &lines)
		fprintf(out, "%s\t%s\n", kind, *line);
}

static void describe_option(const struct ep_option *option, FILE *out)
{
	fprintf(out, "option\t-%.1s\t-%s%s\t%s\t%s\n", &option->letter, option->name ? "-" : "",
		option->name ? option->name : "", option->value ? option->value : "-",
		option->help);
}

void ep_command_describe(const struct ep_command *command, FILE *out)
{
	if (command->runs_program)
		fputs("runs-program\n", out);
	describe_lines("usage", command->usage, out);
	describe_lines("text", command->description, out);
	ep_command_options options = ep_command_list_options(command);
	for (const struct ep_option_group *group = command->groups; group->options; group++) {
		describe_lines("group", group->title, out);
		ep_vec_for(each, &options)
			if (each->group == group && each->option.help)
				describe_option(&each->option, out);
	}
	ep_vec_free(&options);
	describe_option(&(struct ep_option){ 'h', "help", .help = "show the options" }, out);
	describe_option(&(struct ep_option){ 0, "version", .help = "show the version" }, out);
	describe_lines("example", command->examples, out);
}
