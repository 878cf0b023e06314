#include "output/text_write.h"

#include <limits.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

void text_put(FILE *file, const char *text)
{
	size_t size = strlen(text) + 1;
	AUTO_FREE char *shown = xcalloc(size, 1);

	text_fit(shown, size, text, INT_MAX);
	fputs(shown, file);
}

void text_put_field(FILE *file, const struct column *column, const char *text, bool last)
{
	int padding = last ? 0 : MAX(column->width - text_width(text), 0);

	fprintf(file, "%*s", column->style == STYLE_TEXT ? 0 : padding, "");
	text_put(file, text);
	fprintf(file, "%*s%c", column->style == STYLE_TEXT ? padding : 0, "", last ? '\n' : ' ');
}
