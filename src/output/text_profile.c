#include "output/text_profile.h"

#include <math.h>
#include <unistd.h>

#include "output/assembly.h"
#include "output/text_write.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/view/profile/inlined.h"
#include "pmtop/view/profile/line_list.h"
#include "pmtop/view/profile/profile_caption.h"
#include "pmtop/view/profile/symbol.h"

#define SYMBOL_WIDTH 40

struct printing {
	FILE *file;
	const struct profile *profile;
	const struct profile_print *print;
	struct columns columns;
	size_t slot; /* that lines are sorted by */
};

/* Prints the headings if no function is given. Without inclusive counts, that column is blank. */
static void put_cells(const struct printing *self, const struct profile_function *function)
{
	const struct profile *profile = self->profile;

	for (const struct column *column = self->columns.items;
	     column < self->columns.items + self->columns.count; column++) {
		char number[NUMBER_TEXT], text[sizeof(column->label)];

		text_copy(text, sizeof(text), function ? "" : column->label);
		if (function && (!column->inclusive || function->inclusive)) {
			struct cell cell = function_list_cell(profile, column, function);
			bool doubtful = cell.weak && !isnan(cell.value) &&
					(column->kind == COLUMN_METRIC || cell.value > 0);

			snprintf(text, sizeof(text), "%s%s",
				 function_list_format(&cell, column, function, number),
				 doubtful ? "?" : "");
		}
		text_put_field(self->file, column, text, false);
	}
	fputc(' ', self->file);
	if (profile->detail.by_command)
		text_put_field(self->file,
			       &(struct column){ .style = STYLE_TEXT, .width = TASK_NAME_MAX + 1 },
			       function			   ? function->command
			       : profile->detail.by_thread ? "THREAD"
							   : "COMMAND",
			       false);
}

/* A part is a library's line, whose share is in that of the user's line above. */
static void put_line(const struct printing *self, const struct profile_line *line, bool is_part)
{
	FILE *file = self->file;

	put_cells(self, &(struct profile_function){
				.command = "", .counts = line->counts, .inlined = is_part });
	fputs(is_part ? "      " : "    ", file);
	text_put(file, line->file ? line->file : "no line is known; lines need debug information");
	if (line->file)
		fprintf(file, ":%u%s", line->line, line->inlined ? "  inlined " : "");
	text_put(file, line->inlined ? line->inlined : "");
	fputc('\n', file);
}

static void put_lines(const struct printing *self, const struct profile_function *function)
{
	struct line_list list = line_list_of(self->profile, function);
	AUTO_FREE const struct profile_line **own =
		lines_hottest_first(list.items, list.count, self->slot);
	AUTO_FREE const struct profile_line **all =
		lines_hottest_first(function->lines, function->line_count, self->slot);

	/* That there are no lines is said only once, of the hottest function. */
	for (size_t i = 0; i < list.count && (own[0]->file || function == self->profile->functions);
	     i++) {
		put_line(self, own[i], false);
		for (size_t j = 0; j < function->line_count; j++)
			if (line_leads_to(all[j], own[i]))
				put_line(self, all[j], true);
	}
	line_list_free(&list);
}

static void put_name(const struct printing *self, const char *name, const char *object)
{
	text_put_field(self->file, &(struct column){ .style = STYLE_TEXT, .width = SYMBOL_WIDTH },
		       name, false);
	fputc(' ', self->file);
	text_put(self->file, object);
	fputc('\n', self->file);
}

static void put_function(const struct printing *self, const struct profile_function *function)
{
	const char *mark = function->inlined ? INLINED_MARK : "";
	char shortened[SYMBOL_TEXT];
	/* Only a terminal gets shortened names. */
	AUTO_FREE char *name =
		xasprintf("%s%s",
			  isatty(fileno(self->file))
				  ? symbol_shorten(function->symbol,
						   SYMBOL_WIDTH - text_width(mark), shortened)
				  : function->symbol,
			  mark);

	put_cells(self, function);
	put_name(self, name, function->object);
	if (self->print->lines && !function->inlined)
		put_lines(self, function);
}

static void print_assembly(FILE *file, const struct profile *profile,
			   const struct function_order *order)
{
	AUTO_FREE const struct profile_function **sorted = function_list_sort(profile, order);

	assembly_print(file, profile, sorted, function_list_event(profile, order));
}

void text_print_profile(struct output *output, const struct profile *profile,
			const struct profile_print *print)
{
	struct filled_profile filled = inlined_fill_in(profile);
	size_t event = function_list_event(profile, &print->order);
	struct printing self = { output->file, &filled.profile, print,
				 .slot = profile->layout->events[event].slot };
	AUTO_FREE const struct profile_function **sorted =
		function_list_sort(self.profile, &print->order);
	char text[CAPTION_MAX];

	profile_caption_status(profile, text);
	fprintf(self.file, "Profile: %s\n", text);
	for (size_t i = 0; profile_caption_note(profile, i, text); i++)
		fprintf(self.file, "%s\n", text);
	function_list_columns(profile, profile->detail.stacks ? event : profile->lead,
			      &self.columns, false);
	put_cells(&self, NULL);
	put_name(&self, "FUNCTION", "OBJECT");
	for (size_t i = 0; i < profile->count; i++)
		put_function(&self, sorted[i]);
	if (!profile->count)
		fputs("No samples: nothing that was asked for ran.\n", self.file);
	if (print->assembly)
		print_assembly(self.file, profile, &print->order);
	columns_free(&self.columns);
	filled_profile_free(&filled);
}
