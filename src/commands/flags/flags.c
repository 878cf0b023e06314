#include "commands/flags/flags.h"

#include <getopt.h>
#include <string.h>

#include "commands/flags/perf_flags.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

/* getopt's code for a word that is no flag. */
#define CODE_WORD 1

/* Its code for a flag without a letter is this plus the flag's index. */
#define CODE_LONG_ONLY 256

static int code_of(const struct flag_name *flag)
{
	return flag->letter ? flag->letter : CODE_LONG_ONLY + (int)flag->index;
}

static bool take(const struct flag_reader *reader, int code, const char *word, struct error *error)
{
	const char letter[] = { '-', (char)optopt, '\0' };
	const struct flag_name *flag = reader->names;

	if (code == '?' || code == ':')
		return reader->refuse(reader->context,
				      text_starts(word, "--") || !optopt ? word : letter,
				      code == ':', error);
	while (code != CODE_WORD && code_of(flag) != code)
		flag++;
	return reader->apply(reader->context, code == CODE_WORD ? FLAG_WORD : flag->index, optarg,
			     error);
}

/*
 * getopt would take the start of a name for all of it, so that another program's --table would be
 * --tables; and -output for -o utput.
 */
static bool check_spelling(const struct flag_reader *reader, const char *word, struct error *error)
{
	size_t dashes = MIN(strspn(word, "-"), 2), length = strcspn(word + dashes, "=");
	char longer[256] = "";

	if (!dashes || !word[dashes])
		return true;
	for (const struct flag_name *flag = reader->names; flag < reader->names + reader->count;
	     flag++) {
		if (!length || strncmp(flag->name, word + dashes, length) != 0)
			continue;
		if (!flag->name[length])
			return dashes == 2 ||
			       error_usage(error, "%s lacks a dash; write -%s", word, word);
		text_append(longer, sizeof(longer), "%s--%s", *longer ? " or " : "", flag->name);
	}
	if (dashes == 1)
		return true;
	reader->refuse(reader->context, word, false, error);
	if (*longer && !perf_flag_equivalent(word))
		text_append(error->text, sizeof(error->text), "; if you mean %s, write it in full",
			    longer);
	return false;
}

int flags_read(const struct flag_reader *reader, int argc, char **argv, struct error *error)
{
	AUTO_FREE struct option *longs = xcalloc(reader->count + 1, sizeof(*longs));
	char letters[256] = { reader->stops_at_word ? '+' : '-', ':' };
	bool valid = true;

	for (size_t i = 0; i < reader->count; i++) {
		const struct flag_name *flag = &reader->names[i];

		longs[i] = (struct option){ flag->name,
					    flag->takes_value ? required_argument : no_argument,
					    NULL, code_of(flag) };
		if (flag->letter)
			text_append(letters, sizeof(letters), "%c%s", flag->letter,
				    flag->takes_value ? ":" : "");
	}
	optind = 0;
	for (int code = 0; valid && code != -1;) {
		int next = MAX(optind, 1);

		valid = (next >= argc || check_spelling(reader, argv[next], error)) &&
			((code = getopt_long(argc, argv, letters, longs, NULL)) == -1 ||
			 take(reader, code, argv[optind - 1], error));
	}
	return valid ? optind : -1;
}
