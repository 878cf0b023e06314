#include "pmtop/output/difference_report.h"

#include <ctype.h>
#include <jansson.h>
#include <math.h>

#include "output/json_write.h"
#include "pmtop/base/text.h"
#include "pmtop/output/output.h"

#define VALUE_WIDTH 9
#define NOTE_MAX 1100

#define REASON_BOUND "one side is only a lower bound"
#define REASON_UNSEEN "it may be among the other side's processes that were too short to be seen"

/* Why a line has no ratio though its cells have values; or NULL. */
static const char *withheld(const struct difference *difference, const struct difference_line *line,
			    size_t measure)
{
	if (*difference->unlike)
		return difference->unlike;
	if (!line->cells[BEFORE] || !line->cells[AFTER])
		return line->may_be_unseen ? REASON_UNSEEN : NULL;
	return line->cells[BEFORE][measure].lower_bound || line->cells[AFTER][measure].lower_bound
		       ? REASON_BOUND
		       : NULL;
}

static const char *format_side(const struct difference *difference,
			       const struct difference_line *line, enum side side,
			       char out[NUMBER_TEXT])
{
	return line->cells[side] ? measure_format(difference->measures, line->cells[side], out)
				 : "-";
}

/* In percent of the value before, or else why there is no such number. */
static const char *format_change(const struct difference *difference,
				 const struct difference_line *line, size_t measure,
				 char out[NUMBER_TEXT])
{
	bool unknown = withheld(difference, line, measure);

	if (!line->cells[BEFORE] || !line->cells[AFTER])
		return measure ? "" : unknown ? "?" : line->cells[AFTER] ? "new" : "gone";

	const struct cell *before = &line->cells[BEFORE][measure],
			  *after = &line->cells[AFTER][measure];
	const char *mark = cell_is_approximate(before) || cell_is_approximate(after) ? "~" : "";

	if (!*difference->unlike && (isnan(before->value) || isnan(after->value)))
		return cell_sign(isnan(before->value) ? before->status : after->status);
	if (unknown)
		return "?";
	if (before->value == 0)
		return after->value == 0 ? "0" : "from 0";

	double percent = 100 * (after->value - before->value) / fabs(before->value);

	snprintf(out, NUMBER_TEXT, "%s%+.*f%%", mark, fabs(percent) < 100,
		 fabs(percent) < 0.05 ? 0 : percent);
	return out;
}

static int width_of(const struct measure *measure)
{
	return MAX(text_width(measure->name), VALUE_WIDTH - 1);
}

static void print_right(FILE *file, const char *text, int width)
{
	fprintf(file, "%*s%s ", MAX(width - text_width(text), 0), "", text);
}

/* NULL unless the function was in another file before. */
static const char *object_before(const struct difference_line *line)
{
	return text_equal(line->objects[BEFORE], difference_object(line)) ? NULL
									  : line->objects[BEFORE];
}

/* NULL if neither side has the function inlined. */
static const char *where_inlined(const struct difference_line *line)
{
	if (line->inlined[BEFORE])
		return line->inlined[AFTER] ? "both" : "before";
	return line->inlined[AFTER] ? "after" : NULL;
}

static void print_line(FILE *file, const struct difference *difference,
		       const struct difference_line *line)
{
	char text[NUMBER_TEXT];

	for (enum side side = BEFORE; side < SIDE_COUNT; side++)
		print_right(file, format_side(difference, line, side, text), VALUE_WIDTH);
	for (size_t i = 0; i < difference->measure_count; i++)
		print_right(file, format_change(difference, line, i, text),
			    width_of(&difference->measures[i]));
	fprintf(file, " %s", line->name ? line->name : "[all]");
	if (line->inlined[BEFORE] != line->inlined[AFTER])
		fprintf(file, " (inlined %s)", where_inlined(line));
	if (object_before(line))
		fprintf(file, "  %s -> %s", object_before(line), line->objects[AFTER]);
	else if (difference_object(line))
		fprintf(file, "  %s", difference_object(line));
	fputc('\n', file);
}

static bool withholds(const struct difference *difference, const char *reason)
{
	for (size_t measure = 0; measure < difference->measure_count; measure++)
		for (size_t i = 0; i <= difference->count; i++)
			if (text_equal(withheld(difference,
						i ? &difference->lines[i - 1] : &difference->all,
						measure),
				       reason))
				return true;
	return false;
}

static void print_notes(FILE *file, const struct difference *difference)
{
	char note[NOTE_MAX];

	if (withholds(difference, REASON_BOUND))
		fputs("?: " REASON_BOUND "; pmtop -r FILE --total says why\n", file);
	if (withholds(difference, REASON_UNSEEN))
		fputs("? for a row that one side lacks: " REASON_UNSEEN "; record with -a\n", file);
	for (size_t i = 0; difference_note(difference, i, note, sizeof(note)); i++)
		fprintf(file, "%c%s\n", toupper((unsigned char)*note), note + 1);
}

void difference_print_text(FILE *file, const struct difference *difference)
{
	fprintf(file, "Change in %s by %s. Counts are %s: %.2f s before, %.2f s after\n",
		difference->measures[0].name, difference->key,
		difference->per_second ? "per second" : "of the whole run",
		to_seconds(difference->span_ns[BEFORE]), to_seconds(difference->span_ns[AFTER]));
	fprintf(file, "%*s %*s", VALUE_WIDTH, "BEFORE", VALUE_WIDTH, "AFTER");
	for (size_t i = 0; i < difference->measure_count; i++)
		fprintf(file, " %*s", width_of(&difference->measures[i]),
			difference->measures[i].name);
	fprintf(file, "  %s\n", difference->key);
	print_line(file, difference, &difference->all);
	for (size_t i = 0; i < difference->count; i++)
		print_line(file, difference, &difference->lines[i]);
	print_notes(file, difference);
}

static json_t *measures_json(const struct difference *difference,
			     const struct difference_line *line)
{
	json_t *measures = json_object();

	for (size_t i = 0; i < difference->measure_count; i++) {
		const struct cell absent = { .status = STATUS_OK, .value = NAN };
		const struct cell *before = line->cells[BEFORE] ? &line->cells[BEFORE][i] : &absent;
		const struct cell *after = line->cells[AFTER] ? &line->cells[AFTER][i] : &absent;
		const char *reason = withheld(difference, line, i);

		/* jansson makes no NaN or infinity, so those become null. */
		json_object_set_new(
			measures, difference->measures[i].name,
			json_pack("{s:o?,s:o?,s:o?,s:s,s:s*,s:o*}", "before",
				  json_real(before->value), "after", json_real(after->value),
				  "ratio", json_real(reason ? NAN : after->value / before->value),
				  "status",
				  status_name(status_first(before->status, after->status)),
				  "reason", reason, "approximate",
				  cell_is_approximate(before) || cell_is_approximate(after)
					  ? json_true()
					  : NULL));
	}
	return measures;
}

/* NULL if there are none. */
static json_t *left_out_json(const struct difference *difference)
{
	json_t *reasons = difference->left_out_count ? json_object() : NULL;

	for (size_t i = 0; i < difference->left_out_count; i++)
		json_object_set_new(reasons, difference->left_out[i].name,
				    json_sprintf("the recordings %s",
						 like_measure_reason(difference->left_out[i].why)));
	return reasons;
}

void difference_print_json(FILE *file, const struct difference *difference)
{
	json_t *rows = json_array();

	for (const struct difference_line *line = difference->lines;
	     line < difference->lines + difference->count; line++)
		json_array_append_new(rows,
				      json_pack("{s:s,s:s*,s:s*,s:s*,s:s*,s:o}", difference->key,
						line->name, "object", difference_object(line),
						"object_before", object_before(line), "inlined",
						where_inlined(line), "only",
						!line->cells[BEFORE]  ? "after"
						: !line->cells[AFTER] ? "before"
								      : NULL,
						"measures", measures_json(difference, line)));

	json_t *line = json_pack("{s:s,s:i,s:s,s:s,s:b,s:f,s:f,s:s*,s:o*,s:o,s:o}", "type",
				 "difference", "schema", JSON_SCHEMA, "by", difference->key, "sort",
				 difference->measures[0].name, "per_second", difference->per_second,
				 "seconds_before", to_seconds(difference->span_ns[BEFORE]),
				 "seconds_after", to_seconds(difference->span_ns[AFTER]), "reason",
				 *difference->unlike ? difference->unlike : NULL, "left_out",
				 left_out_json(difference), "all",
				 measures_json(difference, &difference->all), "rows", rows);

	json_print(file, line, 0);
	fputc('\n', file);
}
