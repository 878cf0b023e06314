/* pmtop -r: shows a file, or with -w copies a part of it to a recording. */
#include "commands/commands.h"
#include "commands/flags/setup.h"
#include "commands/interactive/interactive.h"
#include "commands/print.h"

bool command_replay(struct run *run, struct error *error)
{
	if (!setup_settings(run->options, error))
		return false;
	/* A printed replay has nothing to tidy up, so signals may simply end it. */
	if (run->options->batch)
		return run_open_file(run, &(struct engine_options){ 0 }, error) &&
		       print_run(run, error);
	return run_launch(run, CHILD_OUTPUT_CAPTURED, error) &&
	       run_open_file(run, &(struct engine_options){ .for_history = true }, error) &&
	       interactive_run(run, error);
}

struct copy_sink {
	struct sink sink;
	struct recorder *recorder;
	uint64_t intervals;
	bool failed;
	struct error *error;
};

static bool copy(struct sink *sink, struct run *run, struct frame *frame)
{
	struct copy_sink *self = (struct copy_sink *)sink;

	self->failed = !engine_copy(run->engine, self->recorder, self->error);
	return !self->failed && !engine_has_lasted(run->engine) &&
	       (frame_is_summary(frame) || ++self->intervals != run->options->iterations);
}

bool command_excerpt(struct run *run, struct error *error)
{
	run->options->batch = true;
	if (!setup_settings(run->options, error) ||
	    !run_open_file(run, &(struct engine_options){ .pass_through = true }, error))
		return false;

	const struct file_facts *file = engine_file(run->engine);
	struct recorder_options record = run->options->record;

	record.machine = file->machine_json;
	record.lacks_start = file->lacks_start || run->replay.from > file->span.first;

	struct copy_sink self = { { .take = copy }, recorder_new(&record, error), .error = error };

	if (!self.recorder)
		return false;
	run_feed(run, &self.sink);
	recorder_free(self.recorder);
	return !self.failed &&
	       (self.intervals ||
		error_usage(
			error,
			"no interval ends in that part of the recording; change --from or --to"));
}
