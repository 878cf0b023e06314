#include "pmtop/base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "pmtop/base/text.h"

__attribute__((format(printf, 3, 0))) static void fill(struct error *error, enum error_kind kind,
						       const char *format, va_list arguments)
{
	error->kind = kind;
	vsnprintf(error->text, sizeof(error->text), format, arguments);
	text_clean(error->text);
}

bool error_fail(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fill(error, ERROR_FAILURE, format, arguments);
	va_end(arguments);
	return false;
}

bool error_usage(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fill(error, ERROR_USAGE, format, arguments);
	va_end(arguments);
	return false;
}

bool error_prefix(struct error *error, const char *format, ...)
{
	struct error inner = *error;
	va_list arguments;

	va_start(arguments, format);
	fill(error, inner.kind, format, arguments);
	va_end(arguments);
	text_append(error->text, sizeof(error->text), "%s", inner.text);
	text_clean(error->text);
	return false;
}

void error_print(const struct error *error)
{
	fprintf(stderr, "pmtop: %s\n", error->text);
}

void error_warn(const char *format, ...)
{
	struct error warning;
	va_list arguments;

	va_start(arguments, format);
	fill(&warning, ERROR_FAILURE, format, arguments);
	va_end(arguments);
	error_print(&warning);
}
