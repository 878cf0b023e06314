#include "commands/flags/perf_flags.h"

#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

static const struct {
	const char *words, *remedy;
} equivalents[] = {
	{ "-x,--field-separator", "for perf's, use: pmtop stat -x, or --format csv" },
	{ "-A,--no-aggr", "for perf's, use: pmtop stat -a -A, or -a --by cpu" },
	{ "-r,--repeat", "to repeat a command, use: pmtop stat -r N, or pmtop compare" },
	{ "-d,--detailed", "for perf's -d, use: pmtop stat -d, or -S cache" },
	{ "-D", "for perf's, use: pmtop stat -D MS" },
	{ "-i,--no-inherit", "for perf's, use: pmtop stat -i; to read a recording, use -r" },
	{ "--input", "to read a recording, use -r" },
	{ "--interval-print", "use -I, or: pmtop stat -I" },
	{ "--interval-count", "use -n, or: pmtop stat --interval-count" },
	{ "--timeout", "use -d and -n, or: pmtop stat --timeout" },
	{ "--per-thread", "use -H" },
	{ "--per-core,--per-socket,--per-die,--per-node", "for each CPU, use: -a --by cpu" },
	{ "--for-each-cgroup", "use: -a --by cgroup" },
	{ "--topdown,--td-level", "use: -S topdown, or -M topdown2" },
	{ "--table", "for the spread of the runs, use: pmtop stat -r N, or pmtop compare -j" },
	{ "--json-output", "use -j" },
	{ "--freq", "use -F" },
	{ "--count", "use --period" },
	{ "--uid", "use -u" },
	{ "-B,--big-num,--no-big-num,--null,--log-fd,--summary,--all-user",
	  "perf's flag is taken by: pmtop stat" },
	{ "record", "to record samples, use: pmtop --profile -w FILE -- COMMAND" },
	{ "report,script", "to read a recording, use: pmtop -r FILE" },
	{ "top", "run pmtop alone, and press p on a row to sample it" },
	{ "annotate",
	  "for instructions or source lines, use: pmtop --profile --asm -- COMMAND, or --lines" },
};

const char *perf_flag_equivalent(const char *word)
{
	AUTO_FREE char *name = xstrndup(word, strcspn(word, "="));

	for (size_t i = 0; i < ARRAY_SIZE(equivalents); i++)
		if (text_lists(equivalents[i].words, name))
			return equivalents[i].remedy;
	return NULL;
}
