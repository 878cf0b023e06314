#include "pmtop/base/number.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "pmtop/base/text.h"

bool number_parse_unsigned(const char *text, uint64_t *value)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return false;
	errno = 0;
	*value = strtoull(text, &end, text_starts(text, "0x") || text_starts(text, "0X") ? 16 : 10);
	return !errno && !*end;
}

bool number_parse_real(const char *text, double *value)
{
	char *end;

	*value = strtod(text, &end);
	return end != text && !*end && isfinite(*value);
}

const char *number_compact(char out[NUMBER_TEXT], double value)
{
	static const char *const suffixes[] = { "", "k", "M", "G", "T", "P", "E" };
	size_t step = 0;

	while (fabs(value) >= 999.5 && step + 1 < ARRAY_SIZE(suffixes)) {
		value /= 1000;
		step++;
	}

	double size = fabs(value);
	int decimals = size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;

	if (size >= 999.5 || (size > 0 && size < 0.005))
		snprintf(out, NUMBER_TEXT, "%.0e", value * pow(1000, (double)step));
	else if (size == 0)
		text_copy(out, NUMBER_TEXT, "0");
	else
		snprintf(out, NUMBER_TEXT, "%.*f%s", decimals, value, suffixes[step]);
	return out;
}

/* A screen has hundreds of such numbers. It leaves near ties to printf, which rounds exactly. */
static bool write_small(char out[NUMBER_TEXT], double value, int decimals)
{
	static const double scales[] = { 1, 10, 100 };

	if (signbit(value) || isnan(value) || (size_t)decimals >= ARRAY_SIZE(scales))
		return false;

	double scaled = value * scales[decimals];
	unsigned digits = (unsigned)(scaled + 0.5);
	char text[16], *first = text + sizeof(text);

	if (fabs(scaled - digits) > 0.4999)
		return false;
	*--first = '\0';
	for (int place = 0; digits || place <= decimals; place++, digits /= 10) {
		if (place && place == decimals)
			*--first = '.';
		*--first = (char)('0' + digits % 10);
	}
	text_copy(out, NUMBER_TEXT, first);
	return true;
}

const char *number_fixed(char out[NUMBER_TEXT], double value, int decimals)
{
	if (fabs(value) >= 10000)
		return number_compact(out, value);
	if (fabs(value) >= 999.5)
		decimals = 0;
	if (!write_small(out, value, decimals))
		snprintf(out, NUMBER_TEXT, "%.*f", decimals, value);
	return out;
}

const char *number_grouped(char out[NUMBER_TEXT], uint64_t value)
{
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, value);
	char *next = out;

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits[i];
	}
	*next = '\0';
	return out;
}

const char *number_utc(char out[NUMBER_TEXT], uint64_t ns)
{
	time_t seconds = (time_t)(ns / NS_PER_S);
	struct tm parts;

	strftime(out, NUMBER_TEXT, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
	text_append(out, NUMBER_TEXT, ".%03uZ", (unsigned)(ns % NS_PER_S / NS_PER_MS));
	return out;
}

const char *number_local_time(char out[NUMBER_TEXT], uint64_t ns, bool with_date)
{
	time_t seconds = (time_t)(ns / NS_PER_S);
	struct tm parts;

	strftime(out, NUMBER_TEXT, with_date ? "%Y-%m-%d %H:%M:%S" : "%H:%M:%S",
		 localtime_r(&seconds, &parts));
	return out;
}
