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
	ini_visitor *visit;
	void *context;
	struct error *error;
};

static char *take_line(struct reader *reader)
{
	char *line = reader->next;
	char *end = line + strcspn(line, "\r\n");

	reader->next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
	reader->line++;
	*end = '\0';
	for (char *at = line; *at; at++) {
		if ((*at == '#' || *at == ';') && (at == line || isspace((unsigned char)at[-1]))) {
			/* A semicolon inside a sentence has no space before it. */
			*at = '\0';
			break;
		}
	}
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

static const char *split_words(char *text, const char **name)
{
	char *word = text_trim(text), *at = word;

	for (; *at && !isspace((unsigned char)*at); at++)
		*at = (char)tolower((unsigned char)*at);
	*name = text_trim(at);
	*at = '\0';
	return word;
}

static int handle(void *user, const char *section, const char *key, UNUSED const char *value)
{
	struct reader *reader = user;
	char *section_words = xstrdup(section), *key_words = xstrdup(key);
	struct ini_entry entry = { .line = reader->line, .value = reader->value };

	entry.section = split_words(section_words, &entry.section_name);
	if (reader->value)
		entry.key = split_words(key_words, &entry.key_name);
	reader->failed = !reader->visit(reader->context, &entry, reader->error);
	free(section_words);
	free(key_words);
	return !reader->failed;
}

bool ini_read(const char *path, const char *text, size_t length, ini_visitor *visit, void *context,
	      struct error *error)
{
	if (length > INI_SIZE_MAX)
		return error_usage(error, "%s is over 1 MiB; is it a pmtop configuration?", path);
	if (memchr(text, '\0', length))
		return error_usage(
			error, "%s:1: the file is binary or UTF-16; save it as UTF-8 text", path);

	char *copy = xstrndup(text, length);
	struct reader reader = { .next = copy, .visit = visit, .context = context, .error = error };

	if (text_starts(copy, "\xef\xbb\xbf"))
		reader.next += 3;
	if (ini_parse_stream(feed, &reader, handle, &reader) && !reader.failed)
		refuse(&reader, "this is not an INI file; see pmtop.conf(5)");
	free(copy);
	return !reader.failed || error_prefix(error, "%s:%d: ", path, reader.line);
}
