#include "pmtop/sources/recording/json_split.h"

#include <string.h>

static bool is_blank(char letter)
{
	return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n';
}

static void skip_blanks(struct json_split *split)
{
	while (split->at < split->end && is_blank(*split->at))
		split->at++;
}

static bool take(struct json_split *split, char wanted)
{
	skip_blanks(split);
	if (split->at == split->end || *split->at != wanted)
		return false;
	split->at++;
	return true;
}

/* `at` is the opening quote. Returns the closing one, or else the last byte. */
static const char *end_of_string(const char *at, const char *end)
{
	for (at++; at < end && *at != '"'; at++)
		at += *at == '\\' && at + 1 < end;
	return MIN(at, end - 1);
}

/* A value ends at the first comma, colon or closing bracket that is outside it. */
static struct json_text take_value(struct json_split *split, size_t *values)
{
	skip_blanks(split);

	const char *start = split->at, *at = start;

	for (size_t depth = 0; at < split->end; at++) {
		bool opens = *at == '{' || *at == '[', closes = *at == '}' || *at == ']';

		if (!depth && (closes || *at == ',' || *at == ':'))
			break;
		if (*at == '"')
			at = end_of_string(at, split->end);
		depth = depth + opens - closes;
		*values += opens || *at == ',';
	}
	split->at = at;
	while (at > start && is_blank(at[-1]))
		at--;
	return (struct json_text){ start, (size_t)(at - start) };
}

struct json_split json_split_start(struct json_text text, char bracket)
{
	struct json_split split = { text.start, text.start + text.length,
				    bracket == '{' ? '}' : ']', false, false };

	if (!take(&split, bracket))
		split.at = split.end;
	return split;
}

bool json_split_next(struct json_split *split, struct json_item *item)
{
	*item = (struct json_item){ .values = 1 };
	if (take(split, split->closing)) {
		skip_blanks(split);
		split->finished = split->at == split->end;
		return false;
	}
	if (split->started && !take(split, ','))
		return false;
	split->started = true;
	if (split->closing == '}') {
		item->key = take_value(split, &item->values);
		if (item->key.length < 2 || *item->key.start != '"' || !take(split, ':'))
			return false;
	}
	item->value = take_value(split, &item->values);
	return item->value.length;
}

bool json_item_is(const struct json_item *item, const char *key)
{
	return item->key.length == strlen(key) + 2 &&
	       memcmp(item->key.start + 1, key, strlen(key)) == 0;
}

json_t *json_item_parse(const struct json_item *item)
{
	if (item->value.length > JSON_TEXT_MAX || item->values > JSON_VALUES_MAX)
		return NULL;
	return json_loadb(item->value.start, item->value.length, JSON_DECODE_ANY, NULL);
}

bool json_split_each(struct json_text array, bool (*visit)(void *context, const json_t *item),
		     void *context)
{
	struct json_split split = json_split_start(array, '[');
	struct json_item item;

	while (json_split_next(&split, &item)) {
		json_auto_t *parsed = json_item_parse(&item);

		if (!visit(context, parsed))
			return false;
	}
	return split.finished;
}
