/* pmtop why: watches a process for a while, and says where its time went and because of whom. */
#include "commands/commands.h"
#include "commands/flags/named_tasks.h"
#include "commands/flags/setup.h"
#include "commands/report.h"
#include "commands/why_set.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/output/why_report.h"
#include "pmtop/sources/why/why_source.h"

#define DEFAULT_DURATION_NS (5 * NS_PER_S)

struct why_sink {
	struct sink sink;
	struct frame *frame;
};

static bool take(struct sink *sink, UNUSED struct run *run, struct frame *frame)
{
	((struct why_sink *)sink)->frame = frame_ref(frame);
	return false;
}

static bool choose_target(struct options *options, struct error *error)
{
	bool has_tasks = options->words.count > 1 || options->pids.count || options->tids.count;

	if (!has_tasks && !options->command)
		return error_usage(error,
				   "why needs a process; give its PID or its name, or to run "
				   "one, write: pmtop why -- COMMAND");
	if (has_tasks && options->command)
		return error_usage(error,
				   "why takes a process or a command, not both; drop one, and "
				   "to end sooner, use --duration");
	for (size_t i = 1; i < options->words.count; i++)
		if (!named_tasks_add(options, options->words.items[i], error))
			return false;
	return setup_check_tasks(options, error);
}

static struct source *new_source(const struct run *run)
{
	const struct options *options = run->options;
	AUTO_FREE struct profile_task *tasks = NULL;
	size_t count = 0;

	if (options->command)
		APPEND(tasks, count, (struct profile_task){ .pid = run->child.pid });
	for (size_t i = 0; i < options->tids.count; i++)
		APPEND(tasks, count,
		       (struct profile_task){ .pid = proc_process_of(options->tids.items[i]),
					      .tid = options->tids.items[i] });
	for (size_t i = 0; !options->tids.count && i < options->pids.count; i++)
		APPEND(tasks, count, (struct profile_task){ .pid = options->pids.items[i] });
	return why_source_new(&(struct why_target){ tasks, count,
						    .child = options->command ? &run->child : NULL,
						    .no_inline = options->no_inline });
}

/* Returns NULL on failure. */
static struct frame *watch(struct run *run, bool json, struct error *error)
{
	struct config *config = run->config;
	struct eventset *set = why_set_new(&config->sets);
	struct why_sink self = { .sink.take = take };
	bool keeps_output_apart = json && options_prints_to_stdout(run->options);

	text_copy(config->settings.set, sizeof(config->settings.set), set->name);
	setlist_put(&config->sets, set);
	if (!run_launch(run, keeps_output_apart ? CHILD_OUTPUT_TO_STDERR : CHILD_SHARES_OUTPUT,
			error) ||
	    !run_open_source(run, new_source(run), &(struct engine_options){ 0 }, error) ||
	    !run_begin(run, error))
		return NULL;
	run_feed(run, &self.sink);
	run_expect_interrupt(run);
	return self.frame;
}

bool command_why(struct run *run, struct error *error)
{
	struct options *options = run->options;
	struct report report;

	options->batch = options->in_one_interval = true;
	if (!options->duration_ns && !options->command)
		options->duration_ns = DEFAULT_DURATION_NS;
	if (!choose_target(options, error) || !report_open(&report, options, error))
		return false;

	struct frame *frame = watch(run, report.json, error);
	FILE *file = frame ? destination_begin(&report.destination) : NULL;

	if (file)
		(report.json ? why_print_json : why_print_text)(file, frame);
	frame_unref(frame);

	bool good = report_close(&report, file, error);

	/* Watching stops now, though the command may go on. */
	engine_free(run->engine);
	run->engine = NULL;
	if (file)
		run_wait_for_command(run);
	run_limit_ending(run);
	return good;
}
