#include "output/assembly.h"

#include <inttypes.h>
#include <limits.h>

#include "output/json_write.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/view/profile/annotation.h"
#include "pmtop/view/profile/symbol.h"

#define NAMES_MAX 3 /* of the functions that lack instructions for one reason */

static bool is_share(const struct column *column)
{
	return column->kind == COLUMN_EVENT && !column->inclusive;
}

/* Takes over the text. */
static void put_shown(FILE *file, char *text)
{
	size_t size = strlen(text) + 1;
	AUTO_FREE char *shown = xcalloc(size, 1);

	text_fit(shown, size, text, INT_MAX);
	fputs(shown, file);
	free(text);
}

static const char *share_text(const struct profile *profile, const struct column *column,
			      const struct profile_count *counts, char out[NUMBER_TEXT])
{
	if (!counts || !counts[profile->layout->events[column->index].slot].samples)
		return "";

	struct cell cell = function_list_cell_of(profile, column, counts);

	return cell_format(&cell, STYLE_PERCENT, out);
}

static char *describe_line(const struct listed_line *line)
{
	const char *source = annotation_source(line);

	return line->file
		       ? xasprintf("%s:%u%s%s%s%s", symbol_object_name(line->file), line->line,
				   *source ? "  " : "", source, line->inlined ? "  inlined " : "",
				   line->inlined ? line->inlined : "")
		       : xstrdup("no line");
}

/* `share` is the row's, of the first event. */
static char *describe(const struct annotated_row *row, const char *share)
{
	switch (row->kind) {
	case ANNOTATED_INSTRUCTION:
		return xasprintf("  %s", row->instruction->text);
	case ANNOTATED_LINE:
		return describe_line(annotated_line(row));
	case ANNOTATED_LOOP:
		return xasprintf("loop%s%s%s", *share ? ": " : "", share, *share ? "%" : "");
	case ANNOTATED_OVERLOAD:
		return xstrdup("another function of this name");
	default:
		return xstrdup("at no known instruction");
	}
}

static void put_row(FILE *file, const struct profile *profile, const struct columns *columns,
		    const struct annotation *annotation, const struct annotated_row *row)
{
	char number[NUMBER_TEXT], gutter[GUTTER_TEXT], address[NUMBER_TEXT] = "";

	for (const struct column *at = columns->items; at < columns->items + columns->count; at++)
		if (is_share(at))
			fprintf(file, "%*s ", at->width,
				share_text(profile, at,
					   row->kind == ANNOTATED_LOOP ? NULL : row->counts,
					   number));
	if (row->kind == ANNOTATED_INSTRUCTION)
		snprintf(address, sizeof(address), "%" PRIx64, row->instruction->address);
	fprintf(file, " %*s %s ", annotation->address_width, address,
		annotation_gutter(annotation, row, gutter));
	put_shown(file, describe(row, columns->count ? share_text(profile, columns->items,
								  row->counts, number)
						     : ""));
	fputc('\n', file);
}

static void put_function(FILE *file, const struct profile *profile, const struct columns *columns,
			 const struct profile_function *function,
			 const struct annotation *annotation)
{
	put_shown(file, xasprintf("%s in %s%s%s", function->symbol, function->object,
				  function->command ? ", run by " : "",
				  function->command ? function->command : ""));
	fputc('\n', file);
	for (const struct column *at = columns->items; at < columns->items + columns->count; at++)
		if (is_share(at))
			fprintf(file, "%*s ", at->width, at->label);
	fprintf(file, " %*s %*s INSTRUCTION\n", annotation->address_width, "AT",
		annotation->gutter_width + 2, "");
	for (size_t i = 0; i < annotation->count; i++)
		put_row(file, profile, columns, annotation, &annotation->rows[i]);
}

/* One line for all the functions that share a problem. Each is cleared as it is told. */
static void put_problems(FILE *file, const struct profile_function *const *functions,
			 const char **problems, size_t count)
{
	for (size_t i = 0, told = 0; i < count; i++) {
		const char *problem = problems[i];
		size_t found = 0;

		if (!problem)
			continue;
		fputs(told++ ? "No instructions for " : "\nNo instructions for ", file);
		for (size_t same = i; same < count; same++) {
			if (!text_equal(problems[same], problem))
				continue;
			problems[same] = NULL;
			if (found++ < NAMES_MAX)
				put_shown(file, xasprintf("%s%s", same == i ? "" : ", ",
							  functions[same]->symbol));
		}
		if (found > NAMES_MAX)
			fprintf(file, " and %zu more", found - NAMES_MAX);
		put_shown(file, xasprintf(": %s", problem));
		fputc('\n', file);
	}
}

void assembly_print(FILE *file, const struct profile *profile,
		    const struct profile_function *const *sorted, size_t event)
{
	AUTO_FREE const char **problems = xcalloc(profile->count, sizeof(*problems));
	struct columns columns;
	size_t listed = 0;

	function_list_columns(profile, event, &columns, false);
	for (size_t i = 0; i < profile->count; i++) {
		if (!annotation_is_wanted(profile, sorted[i]))
			continue;

		struct annotation annotation = annotation_of(profile, sorted[i]);

		problems[i] = annotation.problem;
		if (annotation.count && !listed++)
			fprintf(file, "\nShares are of the whole profile. %s\n",
				annotation_skid(profile, event));
		if (annotation.count) {
			fputc('\n', file);
			put_function(file, profile, &columns, sorted[i], &annotation);
		}
		annotation_free(&annotation);
	}
	put_problems(file, sorted, problems, profile->count);
	columns_free(&columns);
}

static json_t *address_json(uint64_t address)
{
	return json_sprintf("0x%" PRIx64, address);
}

static json_t *events_json(const struct profile *profile, const struct columns *columns,
			   const struct profile_count *counts)
{
	json_t *events = json_object();

	for (const struct column *at = columns->items; at < columns->items + columns->count; at++) {
		if (!is_share(at))
			continue;

		json_t *event = json_object();

		json_put_count(event, "samples",
			       counts[profile->layout->events[at->index].slot].samples);
		json_put(event, "share",
			 json_real(function_list_cell_of(profile, at, counts).value / 100));
		json_put(events, at->name, event);
	}
	return events;
}

static json_t *instruction_json(const struct annotated_row *row, json_t *loop, json_t *events)
{
	const struct listed_line *line = row->listing ? annotated_line(row) : NULL;
	bool has_line = line && line->file;

	return json_pack("{s:o?,s:s?,s:s?,s:o?,s:s*,s:o*,s:o}", "address",
			 line ? address_json(row->instruction->address) : NULL, "text",
			 line ? row->instruction->text : NULL, "file", has_line ? line->file : NULL,
			 "line", has_line ? json_integer(line->line) : NULL, "inlined",
			 has_line ? line->inlined : NULL, "loop", loop, "events", events);
}

static json_t *loop_json(const struct annotated_row *row, json_t *parent, json_t *events)
{
	const struct listing *listing = row->listing;

	return json_pack(
		"{s:o,s:o,s:o*,s:o}", "first", address_json(row->instruction->address), "last",
		address_json(listing->instructions[listing->loops[row->loop].last].address),
		"parent", parent, "events", events);
}

static void put_rows_json(json_t *object, const struct profile *profile,
			  const struct columns *columns, const struct annotation *annotation)
{
	AUTO_FREE struct profile_count *zeros =
		xcalloc(profile_counts_length(profile->layout), sizeof(*zeros));
	/* The place in `loops` of each loop of the listing in hand. */
	AUTO_FREE json_int_t *places = xcalloc(annotation->count + 1, sizeof(*places));
	json_t *instructions = json_array(), *loops = json_array();
	json_t *none = events_json(profile, columns, zeros);

	for (size_t i = 0; i < annotation->count; i++) {
		const struct annotated_row *row = &annotation->rows[i];

		if (row->kind == ANNOTATED_LINE || row->kind == ANNOTATED_OVERLOAD)
			continue;

		bool is_loop = row->kind == ANNOTATED_LOOP;
		uint32_t around = is_loop ? row->listing->loops[row->loop].parent : row->loop;
		json_t *place = around ? json_integer(places[around]) : NULL;
		json_t *events = row->counts ? events_json(profile, columns, row->counts)
					     : json_incref(none);

		if (is_loop) {
			places[row->loop] = (json_int_t)json_array_size(loops);
			json_array_append_new(loops, loop_json(row, place, events));
		} else {
			json_array_append_new(instructions, instruction_json(row, place, events));
		}
	}
	json_decref(none);
	json_put(object, "instructions", instructions);
	json_put(object, "loops", loops);
}

void assembly_put_json(json_t *object, const struct profile *profile, const struct columns *columns,
		       const struct profile_function *function)
{
	if (!annotation_is_wanted(profile, function))
		return;

	struct annotation annotation = annotation_of(profile, function);

	if (annotation.problem) {
		json_put(object, "instructions", json_array());
		json_put(object, "instructions_reason", json_string(annotation.problem));
	} else {
		put_rows_json(object, profile, columns, &annotation);
	}
	annotation_free(&annotation);
}

void assembly_put_skid(json_t *events, const struct profile *profile)
{
	const struct eventset *set = profile->layout->set;

	for (size_t i = 0; i < set->event_count; i++)
		if (profile->layout->events[i].status == STATUS_OK)
			json_put(json_object_get(events, set->events[i].name), "skid",
				 json_string(annotation_skid(profile, i)));
}
