#include "report/info/verify.h"

#include <inttypes.h>

#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "lib/base/text.h"
#include "report/info/facts.h"
#include "report/info/summary.h"

#define GATES 4

struct gate {
	const char *name, *subject;
	double limit;
	uint64_t part, whole;
	bool is_minimum;
	bool is_unknown; /* The file cannot tell, so the gate fails. */
};

/* With nothing to measure, a minimum is not met. */
static bool passes(const struct gate *gate)
{
	double percent = ep_percent(gate->part, gate->whole);
	return !gate->is_unknown &&
	       (gate->is_minimum ? percent >= gate->limit : percent <= gate->limit);
}

static size_t list_gates(const struct ep_profile *profile, const struct ep_gates *gates,
			 struct gate set[GATES])
{
	struct ep_quality quality = ep_profile_quality(profile);
	uint64_t samples = ep_profile_samples(profile);
	struct ep_run cpu = ep_recording_cpu_time(profile->files.items[0].recording);
	const struct gate all[GATES] = {
		{ "min-complete-stacks", "whole stacks", gates->min_complete_stacks,
		  quality.stacks[EP_STACK_COMPLETE], ep_quality_stacks(&quality), true,
		  quality.losses_unknown },
		{ "min-named", "named samples", gates->min_named, samples - quality.unnamed,
		  samples, true },
		{ "max-lost", "lost samples", gates->max_lost, quality.lost,
		  ep_add_saturating(samples, quality.lost), false, quality.losses_unknown },
		{ "min-sampled", "sampled milliseconds of CPU time", gates->min_sampled,
		  EP_MIN(cpu.sampled_ns, cpu.used_ns) / EP_NS_PER_MS, cpu.used_ns / EP_NS_PER_MS,
		  true },
	};
	size_t count = 0;
	for (size_t i = 0; i < GATES; i++)
		if (all[i].limit >= 0)
			set[count++] = all[i];
	return count;
}

static void put_time(ep_buffer *out, uint64_t time, const char *if_unknown)
{
	if (time)
		ep_buffer_printf(out, "%" PRIu64 ".%06" PRIu64 " s", time / EP_NS_PER_SECOND,
				 time % EP_NS_PER_SECOND / EP_NS_PER_US);
	else
		ep_buffer_text(out, if_unknown);
}

static void put_damage(ep_buffer *out, const struct ep_damage *damage)
{
	ep_buffer_printf(out, "  at byte %" PRIu64 ": ", damage->offset);
	ep_text_escape(out, damage->what, "");
	if (damage->holds_samples) {
		ep_buffer_text(out, "\n    affects the samples from ");
		put_time(out, damage->from_time, "the start");
		ep_buffer_text(out, " to ");
		put_time(out, damage->to_time, "the end");
	}
	ep_buffer_u8(out, '\n');
}

static void print_text(const struct ep_profile *profile, const struct gate *gates, size_t count,
		       FILE *out)
{
	const struct ep_profile_file *file = &profile->files.items[0];
	const struct ep_recording *recording = file->recording;
	struct ep_quality quality = ep_profile_quality(profile);
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_text_escape(&text, ep_input_name(file->path), "");
	ep_buffer_printf(&text, ": %s; ", ep_file_state_name(recording->state));
	if (recording->blocks)
		ep_buffer_printf(&text, "%s blocks checked\n",
				 ep_show_count(recording->blocks).text);
	else
		ep_buffer_printf(&text, "%s has no checksums, so only its structure was checked\n",
				 recording->format);
	ep_vec_for(damage, &recording->damage)
		put_damage(&text, damage);
	if (recording->missing_samples)
		ep_buffer_printf(&text, "  %s samples are missing\n",
				 ep_show_count(recording->missing_samples).text);
	if (recording->skipped_blocks)
		ep_buffer_printf(&text, "  %s blocks of unknown, ignorable types were skipped\n",
				 ep_show_count(recording->skipped_blocks).text);
	if (recording->source_state != EP_FILE_COMPLETE)
		ep_buffer_printf(&text, "  it was salvaged from a %s file\n",
				 ep_file_state_name(recording->source_state));
	ep_buffer_printf(&text, "%s samples; ", ep_show_count(ep_profile_samples(profile)).text);
	ep_summary_quality(&text, &quality, ep_profile_samples(profile));
	ep_buffer_u8(&text, '\n');
	for (const struct gate *gate = gates; gate < gates + count; gate++)
		ep_buffer_printf(&text, "%s  %s: %s of %s; at %s %g%% %s\n",
				 passes(gate) ? "pass" : "FAIL", gate->subject,
				 gate->is_unknown ? "an unknown share"
						  : ep_show_share(gate->part, gate->whole).text,
				 ep_show_count(gate->whole).text,
				 gate->is_minimum ? "least" : "most", gate->limit,
				 gate->is_minimum ? "are needed" : "are allowed");
	if (recording->state != EP_FILE_COMPLETE)
		ep_buffer_text(
			&text,
			"'evprof convert FILE -o NEW.evp' saves the rest in a sound file.\n");
	fputs(ep_buffer_string(&text), out);
}

static json_t *time_json(const struct ep_damage *damage, uint64_t time)
{
	return damage->holds_samples && time ? ep_json_count(time) : json_null();
}

static void print_json(const struct ep_profile *profile, const struct gate *gates, size_t count,
		       FILE *out)
{
	const struct ep_recording *recording = profile->files.items[0].recording;
	struct ep_quality quality = ep_profile_quality(profile);
	json_t *damages = json_array(), *verdicts = json_array();
	ep_vec_for(damage, &recording->damage)
		json_array_append_new(damages,
				      json_pack("{s:o, s:o, s:o, s:b, s:o, s:o}", "offset",
						ep_json_count(damage->offset), "size",
						ep_json_count(damage->size), "what",
						ep_json_text(damage->what), "affects_samples",
						damage->holds_samples, "from_ns",
						time_json(damage, damage->from_time), "to_ns",
						time_json(damage, damage->to_time)));
	for (const struct gate *gate = gates; gate < gates + count; gate++)
		json_array_append_new(
			verdicts,
			json_pack("{s:s, s:f, s:o, s:b}", "name", gate->name, "limit", gate->limit,
				  "value",
				  gate->is_unknown ? json_null()
						   : json_real(ep_percent(gate->part, gate->whole)),
				  "passed", passes(gate)));
	json_t *object = json_pack(
		"{s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "state",
		ep_file_state_name(recording->state), "blocks", ep_json_count(recording->blocks),
		"damage", damages, "samples", ep_json_count(ep_profile_samples(profile)),
		"missing_samples", ep_json_count(recording->missing_samples), "lost",
		quality.losses_unknown ? json_null() : ep_json_count(quality.lost), "gates",
		verdicts);
	ep_quality_to_json(object, &quality);
	ep_json_print(object, out);
}

bool ep_verify_print(const struct ep_profile *profile, const struct ep_gates *gates, bool as_json,
		     FILE *out)
{
	struct gate set[GATES];
	size_t count = list_gates(profile, gates, set);
	(as_json ? print_json : print_text)(profile, set, count, out);
	bool passed = true;
	for (size_t i = 0; i < count; i++)
		passed &= passes(&set[i]);
	return passed;
}
