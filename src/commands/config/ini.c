#include "commands/config/ini.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define NAME_MAX_BYTES 48
#define KEY_MAX_BYTES 197

struct reader {
	char *next; /* the text that is still to be read */
	int line;
	struct ini_section *sections;
	size_t count;
	size_t entries; /* keys and section headings */
	struct error *error;
};

size_t ini_line_length(const char *text, size_t *with_ending)
{
	size_t length = strcspn(text, "\r\n");

	*with_ending = length + (text_starts(text + length, "\r\n") ? 2 : text[length] != '\0');
	return length;
}

/* Where a formula needs an operand, a word such as #smt_on is a constant. */
static bool starts_constant(const char *line, size_t at, size_t length)
{
	if (line[at] != '#' || at + 1 == length || !isalpha((unsigned char)line[at + 1]) ||
	    strncasecmp(line + strspn(line, " \t"), "metric", strlen("metric")) != 0)
		return false;
	while (isspace((unsigned char)line[at - 1]))
		at--;

	AUTO_FREE char *before = xstrndup(line, at);

	return strchr("+-*/%(,<>=&|^", line[at - 1]) || text_ends(before, " if") ||
	       text_ends(before, " else");
}

size_t ini_comment_start(const char *line, size_t length)
{
	size_t at = 0;

	while (at < length && !((line[at] == '#' || line[at] == ';') &&
				(!at || isspace((unsigned char)line[at - 1])) &&
				!starts_constant(line, at, length)))
		at++;
	return at;
}

static char *take_line(struct reader *reader)
{
	char *line = reader->next;
	size_t step, length = ini_line_length(line, &step);

	/* Editors and web pages leave tabs, and no-break spaces. */
	for (size_t i = 0; i < length; i++) {
		if (text_starts(line + i, "\xc2\xa0"))
			line[i] = line[i + 1] = ' ';
		else if (line[i] == '\t')
			line[i] = ' ';
	}
	reader->next += step;
	reader->line++;
	line[ini_comment_start(line, length)] = '\0';
	return text_trim(line);
}

/* Copies the first word in lower case, and the rest as it is. */
static void split_words(const char *text, char **word, char **name)
{
	text += strspn(text, " ");

	size_t length = strcspn(text, " ");
	AUTO_FREE char *rest = xstrdup(text + length);

	*word = text_lower(text_clean(xstrndup(text, length)));
	*name = text_clean(xstrdup(text_trim(rest)));
}

/* In a formula, quotes mark an event. */
static char *unquote(const struct ini_entry *entry, const char *value)
{
	const char *close =
		*value == '"' && !text_equal(entry->key, "metric") ? strchr(value + 1, '"') : NULL;

	return close && !close[1] ? xstrndup(value + 1, (size_t)(close - value - 1))
				  : xstrdup(value);
}

static bool count_entry(struct reader *reader)
{
	return ++reader->entries <= INI_ENTRIES_MAX ||
	       error_usage(reader->error, "there are over 20000 keys; remove some");
}

static bool read_section(struct reader *reader, char *line)
{
	struct ini_section section = { .line = reader->line };
	char *close = strchr(line, ']');

	if (!close || close[1])
		return error_usage(reader->error,
				   "expected ']' at the end of the line, as in [set NAME]");
	*close = '\0';
	if (strlen(line + 1) > NAME_MAX_BYTES)
		return error_usage(reader->error,
				   "the section's name is over 48 bytes; shorten it");
	if (!count_entry(reader))
		return false;
	split_words(line + 1, &section.kind, &section.name);
	APPEND(reader->sections, reader->count, section);
	return true;
}

static bool read_entry(struct reader *reader, char *line)
{
	struct ini_entry entry = { .line = reader->line };
	char *equals = strchr(line, '=');

	if (!equals || equals == line || memchr(line, ':', strcspn(line, " =")))
		return error_usage(reader->error, "expected KEY = VALUE, [SECTION] or a # comment");
	*equals = '\0';

	char *key = text_trim(line);

	if (strlen(key) > KEY_MAX_BYTES)
		return error_usage(reader->error, "the key is too long; shorten it");
	if (!count_entry(reader))
		return false;
	if (!reader->count)
		return error_usage(
			reader->error,
			"this key is outside any section; put [settings] or [set NAME] above it");

	struct ini_section *last = &reader->sections[reader->count - 1];

	split_words(key, &entry.key, &entry.name);
	entry.value = text_clean(unquote(&entry, text_trim(equals + 1)));
	APPEND(last->entries, last->count, entry);
	return true;
}

static bool read_lines(struct reader *reader)
{
	/* Some editors add one at each save. */
	while (text_byte_order_mark(reader->next))
		reader->next += text_byte_order_mark(reader->next);
	while (*reader->next) {
		char *line = take_line(reader);

		if (*line &&
		    !(*line == '[' ? read_section(reader, line) : read_entry(reader, line)))
			return false;
	}
	return true;
}

bool ini_is_condition(const struct ini_entry *entry)
{
	return !*entry->name && (text_equal(entry->key, "cpu") || text_equal(entry->key, "needs") ||
				 text_equal(entry->key, "smt"));
}

void ini_free_entries(struct ini_entry *entries, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		free(entries[i].key);
		free(entries[i].name);
		free(entries[i].value);
	}
	free(entries);
}

void ini_free_sections(struct ini_section *sections, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		free(sections[i].kind);
		free(sections[i].name);
		ini_free_entries(sections[i].entries, sections[i].count);
	}
	free(sections);
}

bool ini_read(const char *path, const char *text, size_t length, struct ini_section **sections,
	      size_t *count, struct error *error)
{
	*sections = NULL;
	*count = 0;
	if (length > INI_SIZE_MAX)
		return error_usage(error, "%s is over 1 MiB; is it a pmtop configuration?", path);
	if (memchr(text, '\0', length))
		return error_usage(
			error, "%s:1: the file is binary or UTF-16; save it as UTF-8 text", path);

	AUTO_FREE char *copy = xstrndup(text, length);
	struct reader reader = { .next = copy, .error = error };
	bool valid = read_lines(&reader);

	*sections = reader.sections;
	*count = reader.count;
	return valid || error_prefix(error, "%s:%d: ", path, reader.line);
}
