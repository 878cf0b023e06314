#include "pmtop/output/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/files.h"
#include "pmtop/base/text.h"

static const struct format *const formats[] = { &format_text, &format_csv, &format_json,
						&format_prometheus };

const struct format *output_find_format(const char *name, struct error *error)
{
	char known[64] = "";

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (strcasecmp(formats[i]->name, name) == 0)
			return formats[i];
		text_append(known, sizeof(known), "%s%s", i ? ", " : "", formats[i]->name);
	}
	error_usage(error, "no format is called '%s'; choose from %s", name, known);
	return NULL;
}

static bool write_failure(struct output *output, struct error *error)
{
	output->closed_by_reader = errno == EPIPE;
	return error_fail(error,
			  "cannot write %s: %s; check the path, its permissions and the free space",
			  output->path ? output->path : "the output", strerror(errno));
}

bool output_open(struct output *output, const struct format *format, const char *path,
		 struct error *error)
{
	*output = (struct output){ .format = format, .path = text_equal(path, "-") ? NULL : path };
	/* The existing file is left alone until there is something to replace it with. */
	if (output->path && format->replaces_file)
		return true;
	output->file = output->path ? fopen(path, "we") : stdout;
	return output->file || write_failure(output, error);
}

static bool flush(struct output *output, struct error *error)
{
	output->written++;
	return (fflush(output->file) == 0 && !ferror(output->file)) || write_failure(output, error);
}

static bool replace_file(struct output *output, const struct table *table, struct error *error)
{
	char *text;
	size_t length;

	output->file = xmemstream(&text, &length);
	output->format->interval(output, table);
	fclose(output->file);
	output->file = NULL;

	int result = files_replace(output->path, text, length, 0666, false);

	free(text);
	errno = -result;
	return !result || write_failure(output, error);
}

bool output_table(struct output *output, const struct table *table, struct error *error)
{
	bool summary = frame_is_summary(table->frame);

	if (summary && !output->format->summary)
		return true;
	if (!output->file)
		return replace_file(output, table, error);
	if (summary)
		output->format->summary(output, table);
	else
		output->format->interval(output, table);
	return flush(output, error);
}

bool output_profile(struct output *output, const struct profile *profile,
		    const struct function_order *order, struct error *error)
{
	const struct profile_function **sorted = function_list_sort(profile, order);

	output->format->profile(output, profile, sorted);
	free(sorted);
	return flush(output, error);
}

bool output_close(struct output *output, struct error *error)
{
	FILE *file = output->file;

	output->file = NULL;
	if (output->state)
		output->format->free_state(output->state);
	output->state = NULL;
	return !file || file == stdout || fclose(file) == 0 || write_failure(output, error);
}
