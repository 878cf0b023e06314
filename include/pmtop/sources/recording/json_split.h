/*
 * Splits the text of a JSON object or array into its values, without parsing them. jansson takes up
 * to 80 times a text's size, so it is given a line in small parts.
 */
#ifndef PMTOP_SOURCES_RECORDING_JSON_SPLIT_H
#define PMTOP_SOURCES_RECORDING_JSON_SPLIT_H

#include <jansson.h>

#include "pmtop/base/util.h"

struct json_text {
	const char *start;
	size_t length;
};

struct json_split {
	const char *at, *end;
	char closing;
	bool started;
	bool finished; /* the closing bracket has been reached, so the whole was well formed */
};

struct json_item {
	struct json_text key; /* with its quotes; empty in an array */
	struct json_text value;
	size_t values; /* about how many it has, at any depth */
};

/* `bracket` is the one that the text must start with. */
struct json_split json_split_start(struct json_text text, char bracket);

/* Returns false after the last item, or at a mistake. */
bool json_split_next(struct json_split *split, struct json_item *item);

bool json_item_is(const struct json_item *item, const char *key);

/* What parsing may take, in bytes of text and in values. */
#define JSON_TEXT_MAX ((size_t)4 << 20)
#define JSON_VALUES_MAX 65536

/* Returns NULL if the value is malformed, or over those limits. */
json_t *json_item_parse(const struct json_item *item);

/*
 * Parses an array's items one at a time, and gives each to `visit`, as NULL if it can't be parsed.
 * Returns false if `visit` did, which stops it, or if the array is malformed.
 */
bool json_split_each(struct json_text array, bool (*visit)(void *context, const json_t *item),
		     void *context);

#endif
