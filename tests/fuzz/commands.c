/* Calls the commands themselves, whose main() the build has renamed, so that all that lies behind
 * the parsers is fuzzed too. */
#include "lib/base/options.h"
#include "tests/fuzz/fuzz.h"

typedef int main_function(int argc, char **argv);
main_function annotate_main, convert_main, diff_main, info_main, report_main, script_main,
	stat_main, symbolize_main, trend_main, verify_main;

/* Saved inputs hold a place in this table: only append. */
static const struct {
	main_function *main;
	const char *words;
} commands[] = {
	{ verify_main, "verify --min-named 50" },
	{ verify_main, "verify --format json --max-lost 1" },
	{ info_main, "info" },
	{ info_main, "info --format json" },
	{ report_main, "report -n" },
	{ report_main, "report --format json --sort pid,tid,cpu,run,inline,srcfile,srcline" },
	{ report_main, "report --format folded" },
	{ report_main, "report --time 10%-90% --focus a --ignore z" },
	{ report_main, "report -g --children --sort comm,dso,symbol,srcline" },
	{ report_main, "report --format json -g --hierarchy" },
	{ report_main, "report --format html" },
	{ report_main, "report --format svg" },
	{ report_main, "report --format csv --group --sort time,cgroup,daddr,weight,mem" },
	{ report_main, "report --format markdown -b" },
	{ report_main, "report --header --stats" },
	{ report_main, "report --callers main" },
	{ report_main, "report --sort comm,pid,prio" },
	{ convert_main, "convert --format evp" },
	{ convert_main, "convert --format perf" },
	{ convert_main, "convert --format pprof" },
	{ convert_main, "convert --format folded" },
	{ convert_main, "convert --format speedscope" },
	{ convert_main, "convert --format firefox" },
	{ convert_main, "convert --format csv" },
	{ convert_main, "convert --format jsonl" },
	{ diff_main, "diff " EP_FUZZ_INPUT },
	{ script_main,
	  "script --header --show-task-events --show-mmap-events --show-switch-events "
	  "--show-lost-events --show-namespace-events --show-cgroup-events --show-bpf-events" },
	{ script_main, "script -D" },
	{ script_main,
	  "script -F +misc,+tod,+addr,+srcline,+brstack,+iregs,+uregs,+weight,+data_src "
	  "--deltatime" },
	{ annotate_main, "annotate --no-source" },
	{ annotate_main, "annotate --no-source --format json" },
	{ symbolize_main, "symbolize -o -" },
	{ stat_main, "stat report" },
	{ stat_main, "stat report -A -x," },
	{ convert_main, "convert --format evp --label a=b " EP_FUZZ_INPUT },
	{ convert_main, "convert --format stacks" },
	{ diff_main, "diff --inlines --resources --sequential --fail-above 5 " EP_FUZZ_INPUT },
	{ trend_main, "trend --fail-above 5 " EP_FUZZ_INPUT },
	{ trend_main, "trend --inlines --normalize --format html" },
};

void ep_fuzz_run_command(uint8_t choice)
{
	size_t index = choice % EP_ARRAY_LEN(commands);
	bool is_stat = commands[index].main == stat_main; /* It looks for no binaries. */
	EP_AUTO_FREE char *line = ep_format("%s%s " EP_FUZZ_INPUT, commands[index].words,
					    is_stat ? "" : " --symfs " EP_FUZZ_SYMFS);
	EP_VEC(char *) words = { 0 };
	for (char *rest = line; rest;)
		ep_vec_push(&words, strsep(&rest, " "));
	ep_vec_push(&words, NULL);
	int status = commands[index].main((int)words.count - 1, words.items);
	ep_vec_free(&words);
	ep_fuzz_require((status >= EP_EXIT_OK && status <= EP_EXIT_GATE) ||
			(is_stat && status == EP_EXIT_OWN_FAILURE));
}
