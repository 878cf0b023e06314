#include "pmtop/base/quantity.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/text.h"

#define QUANTITY_TEXT_MAX 64

static bool has_ambiguous_comma(const char *text)
{
	const char *digits = text + strspn(text, " \t+-0");
	size_t whole = strspn(digits, "0123456789");

	return whole >= 1 && whole <= 3 && digits[whole] == ',' &&
	       strspn(digits + whole + 1, "0123456789") == 3;
}

const char *quantity_remark(const char *text)
{
	return has_ambiguous_comma(text)
		       ? " (its comma could be a decimal sign, or separate thousands)"
		       : "";
}

/* Returns the unit that follows the number, which is in `copy`; or NULL if there is no number. */
static const char *split(const char *text, char copy[QUANTITY_TEXT_MAX], double *number)
{
	char *end;

	if (strlen(text) >= QUANTITY_TEXT_MAX || has_ambiguous_comma(text))
		return NULL;
	text_copy(copy, QUANTITY_TEXT_MAX, text);

	char *comma = strchr(copy, ',');

	if (comma)
		*comma = '.';
	*number = strtod(copy, &end);
	return end != copy && isfinite(*number) ? text_trim(end) : NULL;
}

bool quantity_parse_duration(const char *text, uint64_t plain_ns, double *ns)
{
	const struct {
		const char *name;
		double ns;
	} units[] = { { "", (double)plain_ns }, { "us", 1e3 }, { "ms", 1e6 },	{ "s", 1e9 },
		      { "sec", 1e9 },		{ "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 },
		      { "d", 86400e9 } };
	char copy[QUANTITY_TEXT_MAX];
	const char *unit = split(text, copy, ns);

	for (size_t i = 0; unit && i < ARRAY_SIZE(units); i++) {
		if (strcasecmp(unit, units[i].name) == 0) {
			*ns *= units[i].ns;
			return true;
		}
	}
	return false;
}

bool quantity_parse_size(const char *text, double *bytes)
{
	static const char prefixes[] = "KMGT";
	char copy[QUANTITY_TEXT_MAX];
	const char *unit = split(text, copy, bytes);

	if (!unit)
		return false;

	const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
	const char *rest = prefix ? unit + 1 : unit;
	bool decimal = strcasecmp(rest, "B") == 0;

	if (prefix)
		*bytes *= pow(decimal ? 1000 : 1024, (double)(prefix - prefixes + 1));
	return !*rest || decimal ||
	       (prefix && (strcasecmp(rest, "iB") == 0 || strcasecmp(rest, "i") == 0));
}

bool quantity_parse_percent(const char *text, double *percent)
{
	char copy[QUANTITY_TEXT_MAX];

	return text_equal(split(text, copy, percent), "%");
}
