/* Lengths of time and sizes, as people type them. */
#ifndef PMTOP_BASE_QUANTITY_H
#define PMTOP_BASE_QUANTITY_H

#include "pmtop/base/util.h"

/*
 * Both take a point or a comma as the decimal sign, and blanks around the number. They refuse a
 * number such as 1,000, in which the comma could also separate thousands.
 */

/*
 * Takes us, ms, s, m, min, h and d. A number without a unit is in `plain_ns`. It may be negative.
 */
bool quantity_parse_duration(const char *text, uint64_t plain_ns, double *ns);

/* As in coreutils, 500M and 500MiB are powers of 1024, and 500MB is a power of 1000. */
bool quantity_parse_size(const char *text, double *bytes);

bool quantity_parse_percent(const char *text, double *percent);

/* A remark for an error message, if the text was refused for its comma; or else "". */
const char *quantity_remark(const char *text);

#endif
