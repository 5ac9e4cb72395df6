#include "record/process/environment.h"

static bool is_given(const struct ep_runtime_setting *setting)
{
	const char *own = getenv(setting->variable);
	return own && (setting->unless ? strstr(own, setting->unless) != NULL : *own);
}

static bool is_among(const char *text, char *const *words)
{
	while (text && *words && !strstr(*words, text))
		words++;
	return text && *words;
}

/* Ours come first, so that the user's own options override them. The settings of a runtime are all
 * for one variable. */
static void add_settings(struct ep_environment *environment,
			 const struct ep_runtime_setting *settings, struct ep_notes *notes)
{
	EP_AUTO_BUFFER ep_buffer added = { 0 };
	for (const struct ep_runtime_setting *setting = settings; setting->variable; setting++)
		if (!is_given(setting))
			ep_buffer_printf(&added, "%s%s", added.count ? " " : "", setting->value);
	if (!added.count)
		return;
	const char *variable = settings->variable, *own = getenv(variable) ?: "";
	ep_vec_push(
		&environment->variables,
		ep_format("%s=%s%s%s", variable, ep_buffer_string(&added), *own ? " " : "", own));
	ep_note(notes, "added to the command's %s: %s", variable, ep_buffer_string(&added));
}

void ep_environment_prepare(struct ep_environment *environment, ep_runtime_set runtimes,
			    char *const *command, struct ep_notes *notes)
{
	for (int i = 0; i < EP_RUNTIME_COUNT; i++) {
		const struct ep_compiler *compiler = ep_runtimes[i]->compiler;
		if (!(runtimes >> i & 1) || !compiler)
			continue;
		add_settings(environment, compiler->settings, notes);
		if (!is_given(compiler->settings) && !is_among(compiler->settings->unless, command))
			environment->made_to_write |= 1u << i;
	}
}
