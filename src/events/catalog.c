#include "pmtop/events/catalog.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define COMPARED_MAX 96
#define NEAREST 3

void catalog_add(struct catalog *catalog, const char *name, const char *kind, const char *help)
{
	catalog->entries = xgrow(catalog->entries, catalog->count, sizeof(*catalog->entries));
	catalog->entries[catalog->count++] =
		(struct catalog_entry){ .name = text_clean(xstrdup(name)),
					.help = text_clean(xstrdup(help ? help : "")),
					.kind = kind,
					.status = STATUS_PENDING };
}

void catalog_free(struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->count; i++) {
		free(catalog->entries[i].name);
		free(catalog->entries[i].help);
		free(catalog->entries[i].reason);
	}
	free(catalog->entries);
	*catalog = (struct catalog){ 0 };
}

bool catalog_is_event(const struct catalog_entry *entry)
{
	return !text_equal(entry->kind, CATALOG_METRIC) && !text_equal(entry->kind, CATALOG_GROUP);
}

bool catalog_matches(const struct catalog_entry *entry, const char *text)
{
	char word[256];

	for (size_t length; (length = strcspn(text += strspn(text, " "), " ")); text += length) {
		text_copy(word, MIN(length + 1, sizeof(word)), text);
		if (!strcasestr(entry->name, word) && !strcasestr(entry->kind, word) &&
		    !strcasestr(entry->help, word))
			return false;
	}
	return true;
}

static int fold(char letter)
{
	return strchr("_.:", letter) ? '-' : tolower((unsigned char)letter);
}

/* The edit distance between two names. Swapping two adjacent letters counts as one edit. */
static size_t distance(const char *a, const char *b)
{
	size_t rows[3][COMPARED_MAX + 1], height = strnlen(a, COMPARED_MAX),
					  width = strnlen(b, COMPARED_MAX);

	for (size_t i = 0; i <= height; i++) {
		size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *far = rows[(i + 1) % 3];

		for (size_t j = 0; j <= width; j++) {
			row[j] = i + j;
			if (!i || !j)
				continue;
			row[j] = MIN(MIN(above[j], row[j - 1]) + 1,
				     above[j - 1] + (fold(a[i - 1]) != fold(b[j - 1])));
			if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
			    fold(a[i - 2]) == fold(b[j - 1]))
				row[j] = MIN(row[j], far[j - 2] + 1);
		}
	}
	return rows[height % 3][width];
}

void catalog_nearest(const struct catalog *catalog, const char *name, char *out, size_t size)
{
	AUTO_FREE size_t *distances = xcalloc(catalog->count, sizeof(*distances));
	size_t limit = MIN(strlen(name) / 3 + 1, 5), found = 0;

	for (size_t i = 0; i < catalog->count; i++) {
		distances[i] = distance(name, catalog->entries[i].name);
		if (strlen(name) > 3 && strcasestr(catalog->entries[i].name, name))
			distances[i] = MIN(distances[i], limit);
	}
	*out = '\0';
	for (size_t edits = 0; edits <= limit; edits++) {
		for (size_t i = 0; i < catalog->count && found < NEAREST; i++)
			if (distances[i] == edits)
				text_append(out, size, "%s%s", found++ ? ", " : "",
					    catalog->entries[i].name);
		if (found)
			limit = MIN(limit, edits + 1);
	}
}
