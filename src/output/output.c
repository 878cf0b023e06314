#include "pmtop/output/output.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/safe_path.h"
#include "pmtop/base/text.h"

static const struct format *const formats[] = { &format_text,	    &format_csv,    &format_json,
						&format_prometheus, &format_folded, &format_pprof };

const struct format *output_find_format(const char *name, struct error *error)
{
	char known[64] = "";

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (strcasecmp(formats[i]->name, name) == 0)
			return formats[i];
		text_append_item(known, sizeof(known), formats[i]->name);
	}
	error_usage(error, "no format is called '%s'; choose from %s", name, known);
	return NULL;
}

static const char *name_of(const struct output *output)
{
	return output->destination.path ? output->destination.path : "the output";
}

static bool fail(struct output *output, int result, struct error *error)
{
	output->closed_by_reader = result == -EPIPE;
	return safe_path_explain(error, "write", name_of(output), result);
}

bool output_open(struct output *output, const struct format *format, const char *path,
		 bool recording, struct error *error)
{
	*output = (struct output){ .format = format };

	bool opened =
		destination_open(&output->destination, path,
				 &(struct destination_options){ .replaces = format->replaces_file,
								.never_wait = recording },
				 error);

	output->keeps_going = recording || output->destination.replaces;
	return opened;
}

static void note_missed(struct output *output, int result)
{
	if (result && result != output->failure) {
		fail(output, result, &output->warning);
		error_prefix(&output->warning, "trying again at each refresh: ");
	}
	output->failure = result;
	output->missed++;
	output->all_missed++;
}

static void note_written(struct output *output, bool taken)
{
	if (output->missed)
		error_fail(&output->warning, "writing %s again, after %" PRIu64 " interval%s",
			   name_of(output), output->missed, text_plural(output->missed));
	else if (taken && !output->warned_file_replaced && !output->destination.replaces)
		error_fail(&output->warning,
			   "%s was removed, so what is printed is lost; start pmtop again",
			   name_of(output));
	else if (taken && !output->warned_file_replaced)
		error_fail(&output->warning,
			   "%s was removed or replaced, and has been written anew; check that no "
			   "other program uses that name",
			   name_of(output));
	output->warned_file_replaced = taken;
	output->failure = 0;
	output->missed = 0;
	output->written++;
}

bool output_table(struct output *output, const struct table *table, struct error *error)
{
	bool summary = frame_is_summary(table->frame), taken = false;
	bool discard = !summary && destination_is_behind(&output->destination);
	unsigned explained = output->explained;

	if (summary && !output->format->summary)
		return true;
	/* Even a table that is discarded is printed, as Prometheus's totals need it. */
	output->file = destination_begin(&output->destination);
	(summary ? output->format->summary : output->format->interval)(output, table);

	int result = destination_end(&output->destination, output->file, discard, &taken);

	/* A first failure for any other cause is a mistake in the path. */
	bool may_pass =
		result != -EPIPE && (output->written || result == -ENOSPC || result == -EDQUOT);

	if (result && !(output->keeps_going && may_pass))
		return fail(output, result, error);
	if (result || discard) {
		output->explained = explained;
		note_missed(output, result);
	} else {
		note_written(output, taken);
	}
	return true;
}

bool output_take_warning(struct output *output, struct error *warning)
{
	*warning = output->warning;
	output->warning.kind = ERROR_NONE;
	return warning->kind;
}

bool output_profile(struct output *output, const struct profile *profile,
		    const struct profile_print *print, struct error *error)
{
	bool taken;

	output->file = destination_begin(&output->destination);
	output->format->profile(output, profile, print);

	int result = destination_end(&output->destination, output->file, false, &taken);

	return !result || fail(output, result, error);
}

bool output_drop_earlier(struct output *output, struct error *error)
{
	int result = output->all_missed ? 0 : destination_drop_earlier(&output->destination);

	return !result || fail(output, result, error);
}

bool output_close(struct output *output, struct error *error)
{
	int result = destination_close(&output->destination);

	if (output->state)
		output->format->free_state(output->state);
	output->state = NULL;
	layout_unref(output->remarked_on);
	output->remarked_on = NULL;
	if (result || output->failure)
		return fail(output, result ? result : output->failure, error);
	/* A file of totals has lost nothing once it has been written again. */
	return !output->all_missed || output->destination.replaces ||
	       error_fail(error,
			  "%" PRIu64
			  " interval%s missing from %s; replay the recording with -r to get them",
			  output->all_missed, output->all_missed == 1 ? " is" : "s are",
			  name_of(output));
}
