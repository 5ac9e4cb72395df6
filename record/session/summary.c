#include "record/session/summary.h"

#include "lib/base/number.h"
#include "lib/base/secrets.h"
#include "lib/base/text.h"
#include "record/source/ptrace/source.h"
#include "record/source/sources.h"

char *ep_summary(const struct ep_file_totals *totals, bool raw, const char *name)
{
	const struct ep_writer_stats *written = &totals->written;
	uint64_t whole = written->stacks[EP_STACK_COMPLETE];
	uint64_t stacks =
		whole + written->stacks[EP_STACK_TRUNCATED] + written->stacks[EP_STACK_BROKEN];
	ep_buffer line = { 0 };
	ep_buffer_printf(&line, "%s sample%s, %s lost, ", ep_show_count(written->samples).text,
			 written->samples == 1 ? "" : "s", ep_show_count(totals->lost).text);
	if (stacks)
		ep_buffer_printf(&line, "%s whole stacks, ", ep_show_share(whole, stacks).text);
	else
		ep_buffer_text(&line, raw ? "not unwound, " : "no stacks, ");
	ep_buffer_printf(&line, "%s in ", ep_show_size(written->bytes).text);
	if (totals->files > 1)
		ep_buffer_printf(&line, "%s files, the last ", ep_show_count(totals->files).text);
	ep_buffer_text(&line, name);
	return ep_buffer_string(&line);
}

static bool could_read_interpreters(const struct ep_record_settings *settings,
				    struct ep_source_options options)
{
	EP_CLEANUP(ep_notes_free) struct ep_notes ignored = { 0 };
	EP_CLEANUP(ep_sources_free) struct ep_sources tried = { 0 };
	options.notes = &ignored;
	struct ep_source *source = ep_ptrace_source_new(&options, &(struct ep_error){ 0 });
	bool could = source && settings->sampler != EP_SAMPLER_PERF &&
		     settings->sampling.call_graph != EP_CALL_GRAPH_NONE;
	if (source)
		ep_sources_add(&tried, source);
	return could;
}

static void put_words(ep_buffer *line, char *const *words)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec masked = { 0 };
	for (; *words; words++)
		ep_vec_push(&masked, ep_strdup(*words));
	ep_mask_words(&masked);
	ep_text_shell_words(line, masked.items, masked.count);
}

char *ep_runtime_hint(const struct ep_record_settings *settings,
		      const struct ep_source_options *source, ep_runtime_set missed)
{
	bool keeps_options =
		!(missed & ep_interpreted_runtimes()) || could_read_interpreters(settings, *source);
	EP_AUTO_BUFFER ep_buffer titles = { 0 };
	EP_AUTO_BUFFER ep_buffer names = { 0 };
	for (int i = 0; i < EP_RUNTIME_COUNT; i++) {
		const struct ep_runtime *runtime = ep_runtimes[i];
		bool can_attach =
			runtime->compiler ? runtime->compiler->map_program != NULL : keeps_options;
		if (!(missed >> i & 1) || (!settings->command && !can_attach))
			continue;
		ep_buffer_printf(&titles, "%s%s", titles.count ? " and " : "", runtime->title);
		ep_buffer_printf(&names, "%s%s", names.count ? "," : "", runtime->name);
	}
	if (!names.count)
		return NULL;
	ep_buffer line = { 0 };
	ep_buffer_printf(&line, "to see %s functions, run: evprof record --runtime %s ",
			 ep_buffer_string(&titles), ep_buffer_string(&names));
	keeps_options |= !settings->command;
	ep_buffer_text(&line, keeps_options ? "" : "-- ");
	put_words(&line, keeps_options ? settings->argv : ep_typed_command(settings));
	return ep_buffer_string(&line);
}
