#include "commands/print.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "pmtop/base/text.h"
#include "pmtop/model/profile_sum.h"
#include "pmtop/view/profile/profile_caption.h"
#include "pmtop/view/table/table_total.h"

struct printer {
	struct sink sink;
	struct output output;
	uint64_t left; /* intervals, by -n and --duration */
	struct table_total total;
	struct profile_sum profiles;
	uint64_t left_out; /* of that sum */
	struct profile *profile;
	uint64_t start_ns; /* its wall time */
	bool failed;
	struct error *error;
};

/* Takes over the table, which may be NULL. */
static void print(struct printer *self, struct run *run, struct table *table)
{
	struct error warning;

	if (table && !self->failed)
		self->failed = !output_table(&self->output, table, self->error);
	if (output_take_warning(&self->output, &warning))
		run_warn(run, &warning);
	table_free(table);
}

static bool change_set(struct run *run, struct error *error)
{
	struct config *config = run->config;
	size_t index = (size_t)setlist_find(&config->sets, config->settings.set) + run->set_steps;

	run->set_steps = 0;
	text_copy(config->settings.set, sizeof(config->settings.set),
		  config->sets.items[index % config->sets.count]->name);
	run_update_orders(run);
	return engine_configure(run->engine, &run->orders, error) && run_begin(run, error);
}

/* Live counting with -p or -t ends with the last of those tasks. */
static bool targets_have_exited(const struct run *run, const struct frame *frame)
{
	const struct selection *selection = &run->config->settings.selection;

	if (!selection->pid_count || engine_file(run->engine))
		return false;
	for (size_t i = 0; i < frame->row_count; i++)
		if (!frame->rows[i]->exited &&
		    selection_names_task(selection, frame->rows[i]->task))
			return false;
	return true;
}

static bool wants_another(struct printer *self, struct run *run, const struct frame *frame)
{
	self->left -= self->left && !frame_is_summary(frame);
	if (engine_has_lasted(run->engine))
		self->left = 0;
	/* A launched command is counted to its end, even if the output fails. */
	if (run->child.pid)
		return true;
	if (run->ended || !self->left || self->failed || targets_have_exited(run, frame))
		return false;
	self->failed = run->set_steps && !change_set(run, self->error);
	return !self->failed;
}

static bool take_table(struct sink *sink, struct run *run, struct frame *frame)
{
	struct printer *self = (struct printer *)sink;

	if (self->left)
		print(self, run, table_new(frame, &run->config->settings));
	return wants_another(self, run, frame);
}

/* An interval that a signal has cut short is not printed. */
static bool before_table(UNUSED struct sink *sink, struct run *run)
{
	if (run->ended)
		run_limit_ending(run);
	return !run->ending_signal;
}

/* Each stretch that counts one set gets a total. */
static bool take_total(struct sink *sink, struct run *run, struct frame *frame)
{
	struct printer *self = (struct printer *)sink;
	const struct settings *settings = &run->config->settings;
	bool adds = !frame_is_summary(frame) && !frame->profile;

	if (!adds || !table_total_fits(&self->total, frame))
		print(self, run, table_total_finish(&self->total, settings));
	if (!adds || !self->left)
		return take_table(sink, run, frame);
	table_total_add(&self->total, frame, settings);
	return wants_another(self, run, frame);
}

static bool before_total(UNUSED struct sink *sink, struct run *run)
{
	run_expect_interrupt(run);
	if (run->ended)
		run_limit_ending(run);
	return true;
}

/* Says how to end a run that would otherwise be silent for ever. */
static void prompt(const struct run *run, const char *activity, const char *result)
{
	if (!engine_file(run->engine) && !run->options->iterations && !run->options->duration_ns &&
	    !run->child.pid && isatty(STDERR_FILENO))
		fprintf(stderr, "pmtop: %s; Ctrl-C ends it and prints the %s\n", activity, result);
}

static void print_tables(struct printer *self, struct run *run)
{
	self->sink = (struct sink){ take_table, before_table };
	if (run->options->total) {
		self->sink = (struct sink){ take_total, before_total };
		prompt(run, "counting", "total");
	}
	run->steps_sets = !run->child.pid;
	run_feed(run, &self->sink);
	print(self, run, table_total_finish(&self->total, &run->config->settings));
	if (run->child.pid)
		print(self, run, run_summarize(run));
}

static bool add_profile(struct sink *sink, struct run *run, struct frame *frame)
{
	struct printer *self = (struct printer *)sink;

	if (frame->profile && !self->start_ns)
		self->start_ns = subtract_capped(frame->time_ns, frame->profile->span_ns);
	if (frame->profile && profile_sum_add(&self->profiles, frame->profile))
		self->left--;
	else
		self->left_out += !frame_is_summary(frame);
	/* In a file, another run may follow. */
	return self->left && !engine_has_lasted(run->engine) &&
	       (engine_file(run->engine) || !frame->profile || !frame->profile->ended);
}

/* A live profile that is not recorded has one interval. */
static bool take_profile(struct sink *sink, UNUSED struct run *run, struct frame *frame)
{
	struct printer *self = (struct printer *)sink;

	self->profile = frame->profile;
	self->start_ns =
		subtract_capped(frame->time_ns, frame->profile ? frame->profile->span_ns : 0);
	frame->profile = NULL;
	return false;
}

static void add_up_profiles(struct printer *self, struct run *run)
{
	struct error warning;

	self->sink.take = add_profile;
	self->profiles.figures.detail.no_inline = run->options->no_inline;
	run_feed(run, &self->sink);
	if (self->left_out) {
		error_fail(&warning,
			   "left out %" PRIu64 " interval%s of counts, or of other events; choose "
			   "one part with --from and --to",
			   self->left_out, text_plural(self->left_out));
		run_warn(run, &warning);
	}
	self->profile = profile_sum_report(&self->profiles, run_splits_profile(run));
	profile_sum_clear(&self->profiles);
}

static void print_profile(struct printer *self, struct run *run)
{
	const struct options *options = run->options;
	struct profile_print print = {
		.order = { .column = OPTIONS_GAVE(options, sort) ? options->settings->sort : NULL,
			   .reverse = OPTIONS_GAVE(options, reverse) },
		.lines = options->lines,
		.assembly = options->assembly,
	};
	struct error note;

	prompt(run, "sampling", "profile");
	if (engine_file(run->engine) || run->recorder) {
		add_up_profiles(self, run);
	} else {
		self->sink.take = take_profile;
		run_feed(run, &self->sink);
	}
	run_expect_interrupt(run);
	/* Sampling stops now, though the command may go on. */
	engine_free(run->engine);
	run->engine = NULL;
	run_wait_for_command(run);
	run_limit_ending(run);
	if (!self->profile) {
		self->failed = !error_fail(
			self->error,
			"that part of the recording has no profile; change --from or --to");
		return;
	}
	if (run->child.pid)
		self->profile->exit_status = run->child.status;

	char text[CAPTION_MAX];

	/* A format of stacks has no place for notes, so they go to standard error. */
	for (size_t i = 0;
	     !options->format->interval && profile_caption_note(self->profile, i, text); i++) {
		error_fail(&note, "%s", text);
		run_warn(run, &note);
	}
	if (options->lines && self->profile->count && !self->profile->by_line) {
		error_fail(&note, "the recording has no source lines; record the profile again");
		run_warn(run, &note);
	}
	print.start_ns = self->start_ns;
	self->failed = !output_profile(&self->output, self->profile, &print, self->error);
	profile_free(self->profile);
}

bool print_run(struct run *run, struct error *error)
{
	const struct options *options = run->options;
	struct printer self = { .left = options->iterations ? options->iterations : UINT64_MAX,
				.error = error };
	struct error closing;

	if (!output_open(&self.output, options->format, options->output_path,
			 run->recorder && !options->profile, error))
		return false;
	self.failed = !run_begin(run, error);
	if (!self.failed)
		(options->profile || run->replay.of_profiles ? print_profile : print_tables)(&self,
											     run);
	if (!self.failed && !run->ending_signal)
		self.failed = !output_drop_earlier(&self.output, error);
	if (!output_close(&self.output, self.failed ? &closing : error))
		self.failed = true;
	if (self.output.closed_by_reader && !run->child.pid && !options->profile &&
	    !options->read_path)
		run->ending_signal = SIGPIPE;
	return !self.failed || self.output.closed_by_reader;
}
