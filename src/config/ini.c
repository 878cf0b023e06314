#include "pmtop/config/ini.h"

#include <ctype.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define NAME_MAX_BYTES 48 /* inih cuts longer section names silently */

/*
 * inih also cuts long lines silently, and takes an indented line to continue the one before. So it
 * is fed each line trimmed and without its value, which the handler takes from here.
 */
struct reader {
	char *next;
	int line;
	const char
		*value; /* of the current line; NULL on the probe that follows a section's line */
	bool probe_due, failed;
	struct ini_section *sections;
	size_t count, entries;
	struct error *error;
};

size_t ini_line_length(const char *text, size_t *with_ending)
{
	size_t length = strcspn(text, "\r\n");

	*with_ending = length + (text_starts(text + length, "\r\n") ? 2 : text[length] != '\0');
	return length;
}

size_t ini_comment_start(const char *line, size_t length)
{
	size_t at = 0;

	while (at < length && !((line[at] == '#' || line[at] == ';') &&
				(!at || isspace((unsigned char)line[at - 1]))))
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

static char *refuse(struct reader *reader, const char *cause)
{
	reader->failed = true;
	error_usage(reader->error, "%s", cause);
	return NULL;
}

static char *feed(char *out, int size, void *stream)
{
	struct reader *reader = stream;

	reader->value = NULL;
	if (reader->failed || (!reader->probe_due && !*reader->next))
		return NULL;
	/* inih reports keys only, so a made-up one makes it report the section. */
	if (reader->probe_due) {
		reader->probe_due = false;
		text_copy(out, (size_t)size, "probe=");
		return out;
	}

	char *line = take_line(reader);
	char *equals = strchr(line, '=');

	if (*line == '[') {
		if (!text_ends(line, "]") || strchr(line, ']')[1])
			return refuse(reader,
				      "expected ']' at the end of the line, as in [set NAME]");
		if (strlen(line) > NAME_MAX_BYTES + 2)
			return refuse(reader, "the section's name is over 48 bytes; shorten it");
		reader->probe_due = true;
	} else if (*line) {
		if (!equals || equals == line || memchr(line, ':', (size_t)(equals - line)))
			return refuse(reader, "expected KEY = VALUE, [SECTION] or a # comment");
		*equals = '\0';
		reader->value = text_trim(equals + 1);
		line = text_trim(line);
		if (strlen(line) + 3 > (size_t)size)
			return refuse(reader, "the key is too long; shorten it");
	}
	snprintf(out, (size_t)size, "%s%s", line, reader->value ? "=" : "");
	return out;
}

/* Copies the first word in lower case, and the rest as it is. */
static void split_words(const char *text, char **word, char **name)
{
	text += strspn(text, " ");

	size_t length = strcspn(text, " ");
	char *rest = xstrdup(text + length);

	*word = text_clean(xstrndup(text, length));
	*name = text_clean(xstrdup(text_trim(rest)));
	for (char *at = *word; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	free(rest);
}

/* In a formula, quotes mark an event. */
static char *unquote(const struct ini_entry *entry, const char *value)
{
	const char *close =
		*value == '"' && !text_equal(entry->key, "metric") ? strchr(value + 1, '"') : NULL;

	return close && !close[1] ? xstrndup(value + 1, (size_t)(close - value - 1))
				  : xstrdup(value);
}

static int handle(void *user, const char *section, const char *key, UNUSED const char *value)
{
	struct reader *reader = user;
	struct ini_section added = { .line = reader->line };
	struct ini_entry entry = { .line = reader->line };

	if (++reader->entries > INI_ENTRIES_MAX) {
		refuse(reader, "there are over 20000 keys; remove some");
	} else if (!reader->value) {
		split_words(section, &added.kind, &added.name);
		APPEND(reader->sections, reader->count, added);
	} else if (!reader->count) {
		refuse(reader,
		       "this key is outside any section; put [settings] or [set NAME] above it");
	} else {
		struct ini_section *last = &reader->sections[reader->count - 1];

		split_words(key, &entry.key, &entry.name);
		entry.value = text_clean(unquote(&entry, reader->value));
		APPEND(last->entries, last->count, entry);
	}
	return !reader->failed;
}

bool ini_is_condition(const struct ini_entry *entry)
{
	return !*entry->name && (text_equal(entry->key, "cpu") || text_equal(entry->key, "needs") ||
				 text_equal(entry->key, "smt"));
}

struct ini_entry ini_copy_entry(const struct ini_entry *entry)
{
	return (struct ini_entry){ entry->line, xstrdup(entry->key), xstrdup(entry->name),
				   xstrdup(entry->value) };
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

	char *copy = xstrndup(text, length);
	struct reader reader = { .next = copy, .error = error };

	if (text_starts(copy, "\xef\xbb\xbf"))
		reader.next += 3;
	if (ini_parse_stream(feed, &reader, handle, &reader) && !reader.failed)
		refuse(&reader, "this is not an INI file; see pmtop.conf(5)");
	free(copy);
	*sections = reader.sections;
	*count = reader.count;
	return !reader.failed || error_prefix(error, "%s:%d: ", path, reader.line);
}
