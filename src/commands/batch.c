#include "commands/batch.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/profile_sum.h"
#include "pmtop/output/writer.h"
#include "pmtop/view/profile/profile_caption.h"
#include "pmtop/view/table/table_total.h"

struct batch {
	struct run *run;
	struct output output;
	struct writer *warnings; /* NULL until there is one to print while recording */
	struct table_total total;
	bool failed;
	size_t set_steps; /* asked for by SIGUSR1, and taken when the interval ends */
	struct error *error;
};

/* Returns false if the run ends first. */
static bool wait_for_frame(struct batch *batch)
{
	struct run *run = batch->run;
	struct signal_event event;

	while (engine_wait(run->engine, run->signals)) {
		if (!signals_read(run->signals, &event))
			continue;
		if (event.number == SIGUSR1 && !run->child.pid && !run->options->profile)
			batch->set_steps++;
		else if (!run_handle_signal(run, &event))
			return false;
	}
	return true;
}

static bool change_set(struct batch *batch)
{
	struct run *run = batch->run;
	struct config *config = run->config;
	size_t index = (size_t)setlist_find(&config->sets, config->settings.set) + batch->set_steps;

	batch->set_steps = 0;
	text_copy(config->settings.set, sizeof(config->settings.set),
		  config->sets.items[index % config->sets.count]->name);
	run_update_orders(run);
	return engine_configure(run->engine, &run->orders, batch->error) &&
	       run_begin(run, batch->error);
}

/* Standard error may go to the same stopped reader as the output. */
static void warn(struct batch *batch, const struct error *warning)
{
	if (batch->run->recorder && !batch->warnings)
		batch->warnings = writer_start(STDERR_FILENO);
	if (!batch->warnings) {
		error_print(warning);
	} else if (!writer_is_behind(batch->warnings)) {
		char *line = xasprintf("pmtop: %s\n", warning->text);

		writer_add(batch->warnings, line, strlen(line));
	}
}

static void print(struct batch *batch, struct table *table)
{
	struct error warning;

	if (!batch->failed)
		batch->failed = !output_table(&batch->output, table, batch->error);
	if (output_take_warning(&batch->output, &warning))
		warn(batch, &warning);
	table_free(table);
}

static void print_total(struct batch *batch)
{
	struct table *table = table_total_finish(&batch->total, &batch->run->config->settings);

	if (table)
		print(batch, table);
}

/* With --total, each stretch that counts one set gets a table. */
static void take_frame(struct batch *batch, struct frame *frame)
{
	const struct settings *settings = &batch->run->config->settings;
	bool adds = batch->run->options->total && !frame_is_summary(frame) && !frame->profile;

	if (!adds || !table_total_fits(&batch->total, frame))
		print_total(batch);
	if (adds)
		table_total_add(&batch->total, frame, settings);
	else
		print(batch, table_new(frame, settings));
}

/* Live counting with -p or -t ends with the last of those tasks. */
static bool targets_have_exited(const struct run *run, const struct frame *frame)
{
	const struct selection *selection = &run->config->settings.selection;

	if (!selection->pid_count || run->options->read_path)
		return false;
	for (size_t i = 0; i < frame->row_count; i++)
		if (!frame->rows[i]->exited &&
		    selection_names_task(selection, frame->rows[i]->task))
			return false;
	return true;
}

static bool is_past_end(const struct run *run, const struct frame *frame)
{
	return run->options->to && frame->position > run->replay.to;
}

static void print_tables(struct batch *batch)
{
	struct run *run = batch->run;
	uint64_t left = run->options->iterations ? run->options->iterations : UINT64_MAX;
	bool total = run->options->total;
	struct error warning;

	if (total && !run->options->read_path && !run->options->iterations && !run->child.pid &&
	    isatty(STDERR_FILENO))
		fputs("pmtop: counting; Ctrl-C ends it and prints the total\n", stderr);
	for (bool going = true; going;) {
		if (batch->set_steps && !change_set(batch)) {
			batch->failed = true;
			break;
		}
		going = wait_for_frame(batch);
		/* Ctrl-C is how a total without -n is meant to end. */
		if (total && run->ending_signal == SIGINT)
			run->ending_signal = 0;
		if (!going)
			run_limit_ending(run);
		if (run->ending_signal && !total)
			return;

		struct frame *frame = engine_next(run->engine);

		if (engine_take_warning(run->engine, &warning))
			warn(batch, &warning);
		if (!frame || is_past_end(run, frame))
			break;
		if (left) {
			take_frame(batch, frame);
			left -= !frame_is_summary(frame);
		}
		/* With a launched command, keep waiting for it even if the output fails. */
		if (!run->child.pid)
			going &= left && !batch->failed && !targets_have_exited(run, frame);
	}
	print_total(batch);
	if (run->child.pid)
		print(batch, run_summarize(run));
}

/* Returns a profile of the whole run, or NULL if a replay has none where it was asked for. */
static struct profile *add_up_intervals(struct batch *batch)
{
	struct run *run = batch->run;
	uint64_t left = run->options->iterations ? run->options->iterations : UINT64_MAX,
		 others = 0;
	struct profile_sum sum = { 0 };
	struct error warning;

	for (bool going = true; going && left;) {
		going = wait_for_frame(batch);

		struct frame *frame = engine_next(run->engine);

		if (engine_take_warning(run->engine, &warning))
			warn(batch, &warning);
		if (!frame || is_past_end(run, frame))
			break;
		if (frame->profile && profile_sum_add(&sum, frame->profile))
			left--;
		else
			others += !frame_is_summary(frame);
		going &= run->options->read_path || !(frame->profile && frame->profile->ended);
	}
	if (others) {
		error_fail(&warning,
			   "left out %" PRIu64 " interval%s of counts, or of other events; choose "
			   "one part with --from and --to",
			   others, text_plural(others));
		warn(batch, &warning);
	}

	struct profile *profile = profile_sum_report(&sum, run_splits_profile(run));

	profile_sum_clear(&sum);
	return profile;
}

static struct profile *take_only_interval(struct batch *batch)
{
	wait_for_frame(batch);

	struct frame *frame = engine_next(batch->run->engine);
	struct profile *profile = frame->profile;

	frame->profile = NULL;
	return profile;
}

/* A format of stacks has no place for notes, so they go to standard error. */
static void warn_of_omissions(struct batch *batch, const struct profile *profile)
{
	char note[CAPTION_MAX];
	struct error warning;

	for (size_t i = 0;
	     !batch->output.format->interval && profile_caption_note(profile, i, note); i++) {
		error_fail(&warning, "%s", note);
		warn(batch, &warning);
	}
}

static void print_profile(struct batch *batch)
{
	struct run *run = batch->run;
	const struct options *options = run->options;

	if (!options->read_path && !options->iterations && !run->child.pid && isatty(STDERR_FILENO))
		fputs("pmtop: sampling; Ctrl-C ends it and prints the profile\n", stderr);

	struct profile *profile = options->read_path || run->recorder ? add_up_intervals(batch)
								      : take_only_interval(batch);
	struct function_order order = { .column = OPTIONS_GAVE(options, sort)
							  ? options->settings->sort
							  : NULL,
					.reverse = OPTIONS_GAVE(options, reverse) };

	/* Ctrl-C is how a profile without -n is meant to end. */
	if (run->ending_signal == SIGINT)
		run->ending_signal = 0;
	/* Sampling stops now, though the command may go on. */
	engine_free(run->engine);
	run->engine = NULL;
	run_wait_for_command(run);
	run_limit_ending(run);
	if (!profile) {
		batch->failed = !error_fail(
			batch->error,
			"that part of the recording has no profile; change --from or --to");
		return;
	}
	if (run->child.pid)
		profile->exit_status = run->child.status;
	warn_of_omissions(batch, profile);
	batch->failed = !output_profile(&batch->output, profile, &order, batch->error);
	profile_free(profile);
}

bool batch_run(struct run *run, struct error *error)
{
	const struct options *options = run->options;
	struct batch batch = { .run = run, .error = error };
	struct error closing;

	if (!output_open(&batch.output, options->format, options->output_path,
			 run->recorder && !options->profile, error))
		return false;
	batch.failed = !run_begin(run, error);
	if (!batch.failed)
		(options->profile || run->replay.of_profiles ? print_profile
							     : print_tables)(&batch);
	if (!batch.failed && !run->ending_signal)
		batch.failed = !output_drop_earlier(&batch.output, error);
	if (batch.warnings)
		writer_finish(batch.warnings);
	if (!output_close(&batch.output, batch.failed ? &closing : error))
		batch.failed = true;
	if (batch.output.closed_by_reader && !run->child.pid && !options->profile &&
	    !options->read_path)
		run->ending_signal = SIGPIPE;
	return !batch.failed || batch.output.closed_by_reader;
}
