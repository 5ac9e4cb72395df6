/* perf stores only its own command line, so what it ran has to be found after its options. */
#include "format/perfdata/features.h"
#include "lib/base/secrets.h"

/* The options that take the next word as their value, in perf and in simpleperf. */
static const char record_letters[] = "CDFGcefjkmoprtu";
static const char stat_letters[] = "CDGIMbeoprtx";
static const char long_options[] =
	" add-counter add-meta-info addr-filter affinity app aux-buffer-size binary branch-filter"
	" call-graph callchain-joiner-min-matching-nodes cgroup clang-opt clang-path clockid "
	"control"
	" count cpu cpu-percent cputype delay duration event field-separator filter for-each-cgroup"
	" freq interval-count interval-print log log-fd max-size metrics mmap-flush mmap-pages"
	" num-thread-synthesize off-cpu-thresh out-fd output pfm-events pid post pre"
	" proc-map-timeout realtime repeat setup-filter size-limit start_profiling_fd"
	" stop-signal-fd switch-max-files switch-output-event symfs synth td-level tid timeout"
	" tp-filter tracepoint-events uid user-buffer-size vmlinux ";

static const struct target_option {
	char letter;
	const char *name, *meaning;
} target_options[] = {
	{ 'a', "all-cpus", "all CPUs" }, { 'C', "cpu", "CPUs" }, { 'p', "pid", "pid" },
	{ 't', "tid", "tid" },		 { 'u', "uid", "user" }, { 0, "app", "app" },
};

struct words {
	char **next, **end;
	const char *letters;
	struct ep_header *header;
};

static const char *take(struct words *words)
{
	return words->next < words->end ? *words->next++ : "";
}

static void note_target(struct words *words, char letter, const char *name, const char *value)
{
	for (size_t i = 0; i < EP_ARRAY_LEN(target_options); i++) {
		const struct target_option *option = &target_options[i];
		if (letter ? letter != option->letter : strcmp(name, option->name) != 0)
			continue;
		free(words->header->target);
		words->header->target =
			ep_format("%s%s%s", option->meaning, *value ? " " : "", value);
	}
}

static void take_long_option(struct words *words, const char *word)
{
	size_t length = strcspn(word, "=");
	EP_AUTO_FREE char *name = ep_strndup(word, length);
	EP_AUTO_FREE char *listed = ep_format(" %s ", word);
	const char *value = word + length + (word[length] == '=');
	if (strstr(long_options, listed))
		value = take(words);
	note_target(words, 0, name, value);
}

static void take_short_options(struct words *words, const char *letters)
{
	for (; *letters; letters++) {
		if (strchr(words->letters, *letters)) {
			note_target(words, *letters, NULL, letters[1] ? letters + 1 : take(words));
			return;
		}
		if (strchr("ISz", *letters) && words->letters == record_letters)
			return; /* The rest, if any, is its value. */
		note_target(words, *letters, NULL, "");
	}
}

/* Stops at the first word that is no option. */
static void take_options(struct words *words)
{
	while (words->next < words->end && **words->next == '-') {
		const char *word = take(words);
		if (strcmp(word, "--") == 0)
			return;
		if (word[1] == '-')
			take_long_option(words, word + 2);
		else
			take_short_options(words, word + 1);
	}
}

static bool take_word(struct words *words, const char *wanted)
{
	return words->next < words->end && strcmp(*words->next, wanted) == 0 && take(words);
}

void ep_perf_read_command_line(struct ep_header *header)
{
	const ep_string_vec *all = &header->recorder_command;
	if (!all->count)
		return;
	ep_mask_words(&header->recorder_command);
	struct words words = { all->items + 1, all->items + all->count, record_letters, header };
	/* Past perf's own options, and the "sched" of "perf sched record". */
	while (words.next < words.end && !take_word(&words, "record")) {
		if (strcmp(take(&words), "stat") == 0)
			words.letters = stat_letters;
		if (words.letters == stat_letters)
			take_options(&words);
	}
	take_options(&words);
	while (words.next < words.end)
		ep_vec_push(&header->command, ep_strdup(take(&words)));
}
