#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>

#include "commands/commands.h"
#include "commands/config/userconfig.h"
#include "pmtop/base/advice.h"
#include "pmtop/base/alloc.h"
#include "pmtop/events/eventlist.h"
#include "pmtop/events/pmu/machine_facts.h"
#include "pmtop/events/pmu/tables.h"
#include "pmtop/events/pmu/tracepoint.h"
#include "pmtop/linux/privilege.h"
#include "pmtop/linux/self.h"
#include "pmtop/symbols/debuginfod_client.h"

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

static bool print_version(UNUSED struct run *run, UNUSED struct error *error)
{
	puts(PACKAGE_STRING);
	return true;
}

/*
 * Returns the command, or NULL on failure. Flags override the configuration, but --config says
 * where that is, so they are read twice.
 */
static const struct command *load(struct options *options, struct config *config, int argc,
				  char **argv, struct error *error)
{
	/* It stands in until the flags have chosen a command, which --help and --version don't. */
	static const struct command plain = { .run = print_version,
					      .parse = options_parse,
					      .print_help = commands_print_help };
	const struct command *named = argc > 1 ? commands_find(argv[1]) : NULL;
	const struct command *command = named && named->parse ? named : &plain;
	bool (*parse)(struct options *, int, char **, struct error *) = command->parse;
	struct settings scratch = config->settings;
	struct options first = { .settings = &scratch };
	bool loaded = parse(&first, argc, argv, error);

	formula_set_machine(machine_fact);
	eventlist_set_expander(tracepoint_expand);
	tables_choose(OPTIONS_GAVE(&first, tables) ? scratch.tables : config->settings.tables);
	if (loaded && !first.help && !first.version)
		loaded = (command != &plain || (command = commands_choose(&first, error))) &&
			 (!*scratch.tables || tables_check_folder(error)) &&
			 userconfig_load(config, &first, error);
	tables_choose(config->settings.tables);
	if (loaded && command->reads_files)
		formula_set_machine(NULL);

	options->command = first.command;
	options_free(&first);
	return loaded && parse(options, argc, argv, error) ? command : NULL;
}

static int dispatch(const struct command *command, struct options *options, struct config *config)
{
	struct run run = run_make(options, config);
	struct error error;
	bool good = true;

	if (options->help)
		command->print_help(stdout);
	else
		good = command->run(&run, &error);
	run_close(&run);
	/* A run that prints frames checks its output as it goes. */
	if (good && (options->words.count || options->help || options->version) &&
	    (fflush(stdout) || ferror(stdout)))
		good = error_fail(&error, "cannot write the output: %s; check where it goes",
				  strerror(errno));

	int status = good ? run.child.status : fail(options, &error);

	if (run.ending_signal)
		signals_raise(run.ending_signal);
	return options->command && run.exec_status ? run.exec_status : status;
}

int main(int argc, char **argv)
{
	struct config config;
	struct options options = { .settings = &config.settings };
	struct error error;

	fill_standard_descriptors();
	alloc_init();
	debuginfod_client_run(argc, argv);
	/* Only the character set: numbers are written the same way everywhere. */
	setlocale(LC_CTYPE, "");

	advice_set_root(self_uid() == 0);
	config_init(&config);

	const struct command *command =
		privilege_init(&error) ? load(&options, &config, argc, argv, &error) : NULL;
	int status = command ? dispatch(command, &options, &config) : fail(&options, &error);

	options_free(&options);
	config_free(&config);
	tables_unload();
	return status;
}
