#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <malloc.h>
#include <string.h>
#include <unistd.h>

#include "commands/batch.h"
#include "commands/commands.h"
#include "commands/config/userconfig.h"
#include "commands/excerpt.h"
#include "commands/flags/perf_flags.h"
#include "commands/flags/set_setup.h"
#include "commands/flags/setup.h"
#include "commands/flags/stat_options.h"
#include "commands/interactive/interactive.h"
#include "commands/stat.h"
#include "pmtop/base/advice.h"
#include "pmtop/base/text.h"
#include "pmtop/events/eventlist.h"
#include "pmtop/events/pmu/machine_facts.h"
#include "pmtop/events/pmu/tables.h"
#include "pmtop/events/pmu/tracepoint.h"
#include "pmtop/linux/privilege.h"
#include "pmtop/linux/self.h"
#include "pmtop/linux/signals.h"
#include "pmtop/tui/terminal.h"

#define STATUS_OWN_FAILURE 125 /* with a command, as the lower statuses are the command's */

/* Keeps descriptors 0 to 2 open. Otherwise a counter could get descriptor 1, and be written to. */
static void fill_standard_descriptors(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			_exit(ERROR_FAILURE);
}

static int fail(const struct options *options, const struct error *error)
{
	error_print(error);
	return options->command ? STATUS_OWN_FAILURE : (int)error->kind;
}

static int monitor(struct options *options, struct config *config)
{
	struct error error;
	struct run run;

	/* The command must run wherever it would without pmtop, as in an editor's shell window. */
	if (options->command && !options->batch && !terminal_is_usable())
		options->batch = true;
	if (!(options->stat.given ? setup_check_tasks : setup_settings)(options, &error) ||
	    (!options->read_path && !setup_set(options, config, &error)))
		return fail(options, &error);
	if (options->read_path && options->record.path)
		return excerpt_write(options, &error) ? 0 : fail(options, &error);

	bool good = run_open(&run, options, config, &error) &&
		    (options->stat.given ? stat_run
		     : options->batch	 ? batch_run
					 : interactive_run)(&run, &error);

	good = good && (!run.recorder || recorder_check_complete(run.recorder, &error));
	run_close(&run);

	int status = good ? run.child.status : fail(options, &error);

	if (run.ending_signal)
		signals_raise(run.ending_signal);
	return run.exec_status ? run.exec_status : status;
}

static bool run_subcommand(const struct options *options, struct config *config,
			   struct error *error)
{
	static const struct {
		const char *name;
		bool (*run)(const struct options *options, const struct config *config,
			    struct error *error);
		const char *flags; /* the ones that it uses; NULL if it checks them itself */
	} commands[] = { { "list", command_list, "config tables" },
			 { "explain", command_explain, "config tables json format" },
			 { "doctor", command_doctor, "config tables pid" },
			 { "diff", command_diff, NULL } };
	const char *word = options->words.items[0];

	if (text_equal(word, "compare"))
		return !options->command
			       ? command_compare(options, config, error)
			       : error_usage(error,
					     "compare takes no --; put each command in quotes");
	for (size_t i = 0; !options->command && i < ARRAY_SIZE(commands); i++) {
		if (!text_equal(word, commands[i].name))
			continue;
		/* It is only a warning, because scripts may rely on other flags being accepted. */
		if (commands[i].flags && !options_check_only(options, commands[i].flags, error))
			error_print(error);
		return commands[i].run(options, config, error);
	}
	if (text_equal(word, "stat"))
		return error_usage(error,
				   "stat comes before its flags; write: pmtop stat OPTION...");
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

/* Flags override the configuration, but --config says where that is, so they are read twice. */
static bool load(struct options *options, struct config *config, int argc, char **argv,
		 struct error *error)
{
	bool (*parse)(struct options *, int, char **, struct error *) =
		argc > 1 && text_equal(argv[1], "stat") ? stat_options_parse : options_parse;
	struct settings scratch = config->settings;
	struct options first = { .settings = &scratch };
	bool loaded = parse(&first, argc, argv, error);

	formula_set_machine(machine_fact);
	eventlist_set_expander(tracepoint_expand);
	tables_choose(OPTIONS_GAVE(&first, tables) ? scratch.tables : config->settings.tables);
	loaded = loaded && (first.help || first.version ||
			    ((!*scratch.tables || tables_check_folder(error)) &&
			     userconfig_load(config, &first, error)));
	tables_choose(config->settings.tables);
	if (first.read_path || (first.words.count && text_equal(first.words.items[0], "diff")))
		formula_set_machine(NULL);

	options->command = first.command;
	options_free(&first);
	return loaded && parse(options, argc, argv, error);
}

static int dispatch(struct options *options, struct config *config)
{
	struct error error;

	if (options->help)
		(options->stat.given ? stat_options_print_help : options_print_help)(stdout);
	else if (options->version)
		puts(PACKAGE_STRING);
	else if (!options->words.count)
		return monitor(options, config);
	else if (!run_subcommand(options, config, &error))
		return fail(options, &error);
	if (fflush(stdout) == 0 && !ferror(stdout))
		return 0;
	error_fail(&error, "cannot write the output: %s; check where it goes", strerror(errno));
	return fail(options, &error);
}

int main(int argc, char **argv)
{
	struct config config;
	struct options options = { .settings = &config.settings };
	struct error error;

	fill_standard_descriptors();
#ifdef M_TRIM_THRESHOLD
	/* Each refresh frees about what the next one needs; giving it back costs page faults. */
	mallopt(M_TRIM_THRESHOLD, 4 << 20);
	mallopt(M_MMAP_THRESHOLD, 512 << 10);
	mallopt(M_ARENA_MAX, 1);
#endif
	/* Only the character set: numbers are written the same way everywhere. */
	setlocale(LC_CTYPE, "");

	advice_set_root(self_uid() == 0);
	config_init(&config);

	bool ready = privilege_init(&error) && load(&options, &config, argc, argv, &error);
	int status = ready ? dispatch(&options, &config) : fail(&options, &error);

	options_free(&options);
	config_free(&config);
	tables_unload();
	return status;
}
