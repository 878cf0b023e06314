#include "pmtop/output/comparison_report.h"

#include <jansson.h>
#include <math.h>

#include "output/json_write.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/output/output.h"
#include "pmtop/view/table/caption.h"

static const char *format_value(const struct measure *measure, struct cell accuracy, double value,
				char out[NUMBER_TEXT])
{
	accuracy.value = value;
	return measure_format(measure, &accuracy, out);
}

static void print_ratio(FILE *file, const struct ratio *ratio, bool constant)
{
	char interval[2 * NUMBER_TEXT] = "";

	if (!isnan(ratio->low))
		snprintf(interval, sizeof(interval), "%.3f to %.3f", ratio->low, ratio->high);
	fprintf(file, isnan(ratio->value) ? "        -" : " %8.3f", ratio->value);
	fprintf(file, "  %-16s %s", interval,
		ratio->significant ? "differs"
		: constant	   ? "same"
				   : "noise");
}

static void print_measure(FILE *file, const struct comparison *comparison, size_t command,
			  size_t index, int name_width)
{
	const struct measure *measure = &comparison->measures[index];
	const struct series *series = comparison_series(comparison, command, index);
	const char *sign = cell_sign(series->accuracy.status);
	char mean[NUMBER_TEXT], stddev[NUMBER_TEXT];
	struct statistics statistics = { 0 }, baseline;
	struct ratio ratio;

	fprintf(file, "  %-*s", name_width, measure->name);
	if (comparison_statistics(comparison, command, index, &statistics))
		fprintf(file, " %9s %9s",
			format_value(measure, series->accuracy, statistics.mean, mean),
			format_value(measure, (struct cell){ .status = STATUS_OK },
				     statistics.stddev, stddev));
	else
		fprintf(file, " %*s%s", MAX(9 - text_width(sign), 0), "", sign);
	if (command && comparison_ratio(comparison, command, index, &ratio) &&
	    comparison_statistics(comparison, 0, index, &baseline))
		print_ratio(file, &ratio, statistics.stddev == 0 && baseline.stddev == 0);
	fputc('\n', file);
}

/* Each measure's first reason, or else what limits its scope. */
static void print_remarks(FILE *file, const struct comparison *comparison)
{
	const struct layout *layout = comparison->layout;

	if (layout->set->fallback_reason)
		fprintf(file, "%s\n", layout->set->fallback_reason);
	for (size_t i = 0; i < comparison->measure_count; i++) {
		int event = eventset_find_event(layout->set, comparison->measures[i].name);
		const char *remark = NULL;

		for (size_t command = 0; !remark && command < comparison->command_count; command++)
			remark = comparison_series(comparison, command, i)->reason;
		if (!remark && event >= 0 && !layout->events[event].from_proc)
			remark = caption_origin(&layout->events[event]);
		if (remark && *remark)
			fprintf(file, "%s: %s\n", comparison->measures[i].name, remark);
	}
}

void comparison_print_text(FILE *file, const struct comparison *comparison)
{
	int width = 0;

	for (size_t i = 0; i < comparison->measure_count; i++)
		width = MAX(width, text_width(comparison->measures[i].name));
	fprintf(file, "%zu runs of each%s\n", comparison->runs,
		comparison->through_shell ? ", with the sh -c that starts it" : "");
	for (size_t command = 0; command < comparison->command_count; command++) {
		AUTO_FREE char *name = text_clean(xstrdup(comparison->commands[command]));

		fprintf(file, "\n%s%s\n  %*s %9s %9s%s\n", name, command ? "" : "  (baseline)",
			width, "", "MEAN", "STDDEV", command ? "    RATIO  95% INTERVAL" : "");
		for (size_t i = 0; i < comparison->measure_count; i++)
			print_measure(file, comparison, command, i, width);
	}
	fputc('\n', file);
	print_remarks(file, comparison);
}

/* jansson makes no NaN, so that becomes null. */
static json_t *measure_json(const struct comparison *comparison, size_t command, size_t index)
{
	const struct series *series = comparison_series(comparison, command, index);
	const struct cell *accuracy = &series->accuracy;
	struct statistics statistics = { 0, NAN, NAN, NAN, NAN };
	bool counted = comparison_statistics(comparison, command, index, &statistics);
	json_t *object =
		json_pack("{s:o?,s:o?,s:o?,s:o?,s:s}", "mean", json_real(statistics.mean), "stddev",
			  json_real(statistics.stddev), "min", json_real(statistics.min), "max",
			  json_real(statistics.max), "status", status_name(accuracy->status));
	struct ratio ratio;

	if (counted && cell_is_approximate(accuracy))
		json_put_marks(object, accuracy);
	if (series->reason)
		json_put(object, "reason", json_string(series->reason));
	if (command && comparison_ratio(comparison, command, index, &ratio))
		json_object_update_new(
			object, json_pack("{s:o?,s:o?,s:o?,s:b}", "ratio", json_real(ratio.value),
					  "ratio_low", json_real(ratio.low), "ratio_high",
					  json_real(ratio.high), "significant", ratio.significant));
	return object;
}

void comparison_print_json(FILE *file, const struct comparison *comparison)
{
	json_t *commands = json_array();

	for (size_t command = 0; command < comparison->command_count; command++) {
		AUTO_FREE char *name = text_clean(xstrdup(comparison->commands[command]));
		json_t *measures = json_object();

		for (size_t i = 0; i < comparison->measure_count; i++)
			json_object_set_new(measures, comparison->measures[i].name,
					    measure_json(comparison, command, i));
		json_array_append_new(
			commands, json_pack("{s:s,s:I,s:I,s:o}", "command", name, "runs",
					    (json_int_t)comparison->runs, "outliers",
					    (json_int_t)comparison_outliers(comparison, command),
					    "measures", measures));
	}

	json_t *line = json_pack("{s:s,s:i,s:s,s:b,s:o}", "type", "comparison", "schema",
				 JSON_SCHEMA, "set", comparison->layout->set->name, "shell",
				 comparison->through_shell, "commands", commands);

	json_print(file, line, 0);
	fputc('\n', file);
}
