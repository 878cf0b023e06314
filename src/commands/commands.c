#include "commands/commands.h"

#include <ctype.h>
#include <string.h>

#include "commands/flags/perf_flags.h"
#include "commands/flags/stat_options.h"
#include "commands/flags/unused_flags.h"
#include "pmtop/base/text.h"
#include "pmtop/model/setting.h"

#define SECTION(name) (1U << HELP_##name)

/* Flags choose these three, and a word chooses the rest. */
enum {
	WATCH,
	REPLAY,
	EXCERPT,
	FIRST_BY_WORD
};

/* clang-format off */
static const struct command commands[] = {
	[WATCH] = { "a live run", .run = command_watch, .flags = "write,append,max-size,keep",
	  SECTION(COUNTING) | SECTION(ROWS) | SECTION(PROFILING) | SECTION(OUTPUT),
	  .launches = true },
	[REPLAY] = { "a replay", .run = command_replay,
	  .flags = "read,from,to,iterations,duration,metric,config,tables,delay,interval-ms,"
		   "syscalls,profile,call-graph,lines,asm,no-inline,frequency,period",
	  SECTION(ROWS) | SECTION(OUTPUT), .reads_files = true },
	[EXCERPT] = { "an excerpt", .run = command_excerpt,
	  .flags = "read,write,append,from,to,iterations,duration,config,batch,"
		   FLAGS_UNUSED_IN_EXCERPT,
	  .reads_files = true },
	{ "why", "PID|NAME|-- COMMAND", "where its time goes, and why", command_why,
	  "duration,pid,tid,no-inline,config,tables,batch,format,json,output", .launches = true },
	{ "stat", "[OPTION...] [COMMAND...]", "as perf stat; see its --help", command_stat,
	  .parse = stat_options_parse, .print_help = stat_options_print_help },
	{ "compare", "[OPTION...] 'CMD' 'CMD'", "which is faster, and by how much", command_compare,
	  "events,event-filter,metric,metrics,set,config,tables,batch,format,json,output",
	  .sections = SECTION(COMPARING) },
	{ "diff", "[OPTION...] FILE FILE", "what changed between recordings", command_diff,
	  "by,metric,sort,no-inline,config,batch,format,json,output", .reads_files = true },
	{ "list", "KIND [TEXT]", "events, metrics, sets or columns", command_list,
	  .flags = "config,tables" },
	{ "explain", "[-j] EVENT", "how EVENT encodes, and if it opens", command_explain,
	  .flags = "config,tables,json,format" },
	{ "doctor", "[-p PID]", "what works here, and how to fix it", command_doctor,
	  .flags = "config,tables,pid" },
};

/* What to do about a refused flag, where there is more to say than to drop it. */
static const struct {
	const char *commands, *flags, *text;
} remedies[] = {
	{ "a live run,a replay", "runs,warmup,fail-above",
	  "it is for: pmtop compare 'COMMAND' 'COMMAND'" },
	{ "a live run", "from,to", "it needs a recording, so add -r FILE" },
	{ "a replay,an excerpt", "--",
	  "-r replays a recording, so to repeat a command, use: pmtop stat -r N, or pmtop compare" },
	{ "a replay", "all-cpus,cpu,events,metrics,set", "it counts nothing, so drop that, or -r" },
	{ "a replay", "append", "it needs a recording, so add -w FILE" },
	{ "a replay,diff", "debuginfod",
	  "a recording keeps the names that it was made with, so record with --debuginfod" },
	{ "why,compare", "lines,asm,debuginfod", "it is for: pmtop --profile" },
	{ "compare", "no-inline", "it is for: pmtop --profile, why and diff" },
	{ "diff", "lines,asm", "it compares functions; to look into one, use: pmtop -r FILE" },
	{ "a replay", "off-cpu", "a recording knows what its profile is of, so drop --off-cpu" },
	{ "an excerpt", NULL,
	  "it copies whole intervals and prints nothing, so give only --from, --to, --duration and -n" },
	{ "why", "iterations,delay", "use --duration" },
	{ "compare", "--", "put each command in quotes, without --" },
	{ "compare", "filter", "for a tracepoint's, use --event-filter" },
	{ "compare", "iterations,duration", "use --runs" },
	{ "diff", "threads", "it matches rows --by command, user or cgroup" },
	{ "diff", "from,to,iterations,duration,pid,tid,user,cgroup,filter",
	  "to compare parts of recordings, cut them first with -r, --from, --to and -w" },
};
/* clang-format on */

const struct command *commands_find(const char *word)
{
	for (size_t i = FIRST_BY_WORD; i < ARRAY_SIZE(commands); i++)
		if (text_equal(word, commands[i].name))
			return &commands[i];
	return NULL;
}

/* The flag "--" stands for a command to launch. */
static bool refuse_flag(const struct command *command, const char *flag, struct error *error)
{
	const char *remedy = "drop it";

	for (size_t i = ARRAY_SIZE(remedies); i--;)
		if (text_lists(remedies[i].commands, command->name) &&
		    (!remedies[i].flags || text_lists(remedies[i].flags, flag)))
			remedy = remedies[i].text;
	return error_usage(error, "%s has no use for --%s; %s", command->name,
			   text_equal(flag, "--") ? " COMMAND" : flag, remedy);
}

static bool check_flags(const struct command *command, const struct options *options,
			struct error *error)
{
	if (options->command && !command->launches)
		return refuse_flag(command, "--", error);
	for (size_t i = 0; i < options->flags.count; i++) {
		const char *flag = options->flags.items[i];

		if (!text_lists(command->flags, flag) &&
		    !(command->sections >> options_section_of(flag) & 1))
			return refuse_flag(command, flag, error);
	}
	return true;
}

static bool refuse_word(const struct options *options, const char *word, struct error *error)
{
	if (commands_find(word))
		return error_usage(error, "%s comes before its flags; write: pmtop %s OPTION...",
				   word, word);
	if (perf_flag_equivalent(word))
		return error_usage(error, "'%s' is perf's subcommand; %s", word,
				   perf_flag_equivalent(word));
	if (options->pids.count && isdigit((unsigned char)*word))
		return error_usage(error, "-p takes its PIDs as one word; join them with commas, "
					  "or quote them, as in: -p \"$(pidof NAME)\"");
	return error_usage(error,
			   "'%s' is no option or subcommand; to run a command, write: pmtop -- %s, "
			   "or with perf's flags: pmtop stat",
			   word, word);
}

const struct command *commands_choose(const struct options *options, struct error *error)
{
	const char *word = options->words.count ? options->words.items[0] : NULL;
	const struct command *command = word		       ? commands_find(word)
					: !options->read_path  ? &commands[WATCH]
					: options->record.path ? &commands[EXCERPT]
							       : &commands[REPLAY];
	bool valid = word && (!command || command->parse) ? refuse_word(options, word, error)
							  : check_flags(command, options, error);

	return valid ? command : NULL;
}

void commands_print_help(FILE *file)
{
	fputs("Usage: pmtop [OPTION...]                      watch every process you may watch\n"
	      "       pmtop [OPTION...] -- COMMAND [ARG...]  run COMMAND and count it\n",
	      file);
	for (size_t i = FIRST_BY_WORD; i < ARRAY_SIZE(commands); i++)
		fprintf(file, "       pmtop %s %-*s %s\n", commands[i].name,
			31 - (int)strlen(commands[i].name), commands[i].usage, commands[i].purpose);
	options_print_help(file);
}
