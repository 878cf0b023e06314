#include "pmtop/base/cpu_id.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define PATTERN_MAX 256

bool cpu_id_match(const char *pattern, const char *id, bool *matches)
{
	regex_t compiled;
	AUTO_FREE char *anchored = xasprintf("^(%s)($|-)", pattern);
	/* Counted repeats and back-references can take the matcher exponential time and memory. */
	bool valid = strlen(pattern) <= PATTERN_MAX && !strpbrk(pattern, "{\\") &&
		     !strstr(pattern, "++") &&
		     regcomp(&compiled, anchored, REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0;

	*matches = valid && regexec(&compiled, id, 0, NULL, 0) == 0;
	if (valid)
		regfree(&compiled);
	return valid;
}

/* Reads the number after the next `skip` characters. */
static uint32_t take_number(const char **at, size_t skip, int base)
{
	char *end;
	unsigned long number = strtoul(*at + strnlen(*at, skip), &end, base);

	*at = end;
	return (uint32_t)number;
}

uint32_t cpu_id_midr(const char *id)
{
	const uint32_t architecture = 0xf;

	if (!text_starts(id, "0x"))
		return 0;

	uint32_t implementer = take_number(&id, 0, 16), part = take_number(&id, 1, 16),
		 variant = take_number(&id, 2, 10);

	return implementer << 24 | variant << 20 | architecture << 16 | part << 4 |
	       take_number(&id, 1, 10);
}

int cpu_id_zen(const char *id)
{
	if (!text_starts(id, "AuthenticAMD-"))
		return 0;

	uint32_t family = take_number(&id, strlen("AuthenticAMD-"), 10),
		 series = take_number(&id, 1, 16) >> 4;

	if (family == 23)
		return series < 3 ? 1 : 2;
	if (family == 25)
		return series == 1 || series >= 6 ? 4 : 3;
	return family < 23 ? 0 : family == 26 && series < 8 && series != 5 ? 5 : 6;
}
