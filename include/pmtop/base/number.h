/* Numbers and times, to and from text. None of it depends on the locale. */
#ifndef PMTOP_BASE_NUMBER_H
#define PMTOP_BASE_NUMBER_H

#include "pmtop/base/util.h"

#define NUMBER_TEXT 40

/* Whole strings only. Unsigned numbers are decimal, or hexadecimal after 0x. */
bool number_parse_unsigned(const char *text, uint64_t *value);
bool number_parse_real(const char *text, double *value);

/* Three digits and a suffix, as in 3.10G. A value that isn't 0 never reads as 0. */
const char *number_compact(char out[NUMBER_TEXT], double value);

/* With so many decimals, or compact where that would be long. */
const char *number_fixed(char out[NUMBER_TEXT], double value, int decimals);

/* With thousands separators. */
const char *number_grouped(char out[NUMBER_TEXT], uint64_t value);

/* Nanoseconds since the epoch, as 2026-12-25T10:42:07.250Z or by a local strftime format. */
const char *number_utc(char out[NUMBER_TEXT], uint64_t ns);
const char *number_local_time(char out[NUMBER_TEXT], uint64_t ns, bool with_date);

#endif
