/* An error message that gives the cause of a failure and its remedy. */
#ifndef PMTOP_BASE_ERROR_H
#define PMTOP_BASE_ERROR_H

#include "pmtop/base/util.h"

/* The values are the exit statuses. */
enum error_kind {
	ERROR_NONE,
	ERROR_FAILURE,
	ERROR_USAGE,
	ERROR_LIMIT /* of --fail-above */
};

struct error {
	enum error_kind kind;
	char text[1024]; /* "cause; remedy", free of control characters */
	size_t offset;	 /* where in its input a parser found the mistake, in bytes */
};

/* All return false, so that a caller can fail in one statement. */
bool error_fail(struct error *error, const char *format, ...) PRINTF_LIKE(2);
bool error_usage(struct error *error, const char *format, ...) PRINTF_LIKE(2);
bool error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

void error_print(const struct error *error);

/* Prints a problem that does not stop pmtop. */
void error_warn(const char *format, ...) PRINTF_LIKE(1);

#endif
