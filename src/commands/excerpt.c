#include "commands/excerpt.h"

#include "commands/flags/replay_setup.h"

static bool copy_frames(const struct replay_setup *replay, struct recorder *recorder,
			const struct options *options, struct error *error)
{
	uint64_t copied = 0;
	struct error warning;
	bool good = true;

	while (good && (!options->iterations || copied < options->iterations)) {
		struct frame *frame = reader_step(replay->reader, true);
		bool wanted = frame && frame->position <= replay->to;

		if (reader_warning(replay->reader, &warning))
			error_print(&warning);
		if (wanted) {
			good = recorder_copy(recorder, reader_line(replay->reader), frame,
					     reader_listed_sleepers(replay->reader), error);
			copied += !frame_is_summary(frame);
		}
		frame_unref(frame);
		if (!wanted)
			break;
	}
	return good &&
	       (copied ||
		error_usage(
			error,
			"no interval ends in that part of the recording; change --from or --to"));
}

bool excerpt_write(const struct options *options, struct error *error)
{
	struct recorder_options record = options->record;
	struct recorder *recorder = NULL;
	struct replay_setup replay;

	if (replay_setup_open(&replay, options, error)) {
		record.machine = json_object_get(reader_header(replay.reader), "machine");
		record.lacks_start =
			replay.from > replay.span.first ||
			json_is_true(json_object_get(reader_header(replay.reader), "excerpt"));
		recorder = recorder_new(&record, error);
	}

	bool written = recorder && copy_frames(&replay, recorder, options, error);

	recorder_free(recorder);
	reader_free(replay.reader);
	return written;
}
