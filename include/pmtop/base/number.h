/* Numbers and times, to and from text. None of it depends on the locale. */
#ifndef PMTOP_BASE_NUMBER_H
#define PMTOP_BASE_NUMBER_H

#include "pmtop/base/util.h"

#define NUMBER_TEXT 40

/* The whole string must be a number. Unsigned numbers are decimal, or hexadecimal after 0x. */
bool number_parse_unsigned(const char *text, uint64_t *value);
bool number_parse_real(const char *text, double *value);

/* Formats three digits and a suffix, as in 3.10G. A value that isn't 0 is never shown as 0. */
const char *number_compact(char out[NUMBER_TEXT], double value);

/* Formats with that many decimals. Large values lose the decimals, or use the compact form. */
const char *number_fixed(char out[NUMBER_TEXT], double value, int decimals);

/* Formats with thousands separators. */
const char *number_grouped(char out[NUMBER_TEXT], uint64_t value);

/* These format nanoseconds since the epoch, as 2026-12-25T10:42:07.250Z or in local time. */
const char *number_utc(char out[NUMBER_TEXT], uint64_t ns);
const char *number_local_time(char out[NUMBER_TEXT], uint64_t ns, bool with_date);

#endif
