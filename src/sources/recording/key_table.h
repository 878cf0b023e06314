/*
 * A table of keys maps the members of a struct to a JSON object or array. The one table writes
 * them, reads them and checks their types. It ends with a key that has no name.
 */
#ifndef PMTOP_SOURCES_RECORDING_KEY_TABLE_H
#define PMTOP_SOURCES_RECORDING_KEY_TABLE_H

#include <jansson.h>
#include <math.h>

#include "pmtop/base/util.h"

/*
 * After arithmetic in jq a count may be written as a real, and is then rounded. Anything else in
 * its place is refused, as it would read as a counted 0.
 */
static inline bool json_value_is_count(const json_t *value)
{
	double number = json_number_value(value);

	return json_is_number(value) && number >= 0 && (json_is_integer(value) || number < 0x1p63);
}

/* Gives 0 for what is absent, or no count. */
static inline uint64_t json_value_count(const json_t *value)
{
	if (!json_value_is_count(value))
		return 0;
	return (uint64_t)(json_is_integer(value) ? json_integer_value(value)
						 : llround(json_real_value(value)));
}

enum key_type {
	AS_COUNT,    /* an unsigned integer of any size; a larger count is read as its maximum */
	AS_INT,	     /* likewise, but at most INT32_MAX */
	AS_COUNTS,   /* an array of uint64_t */
	AS_PRESSURE, /* struct pressure */
	AS_REAL,     /* a double that is not negative */
	AS_FLAG,
	AS_CHARS,    /* an array of char */
	AS_LABELS,   /* CORE_TYPES_MAX of those, of which the last are empty */
	AS_TEXT,     /* a char * that the struct owns */
	AS_BORROWED, /* a const char * into the JSON, which is not yet safe to print */
	AS_ENUM,
	AS_CUSTOM
};

struct enum_names {
	const char *(*of)(unsigned value); /* NULL for a value that is left out */
	unsigned count;
	unsigned unknown; /* the value for a name from a later pmtop */
};

struct key {
	const char *name;
	enum key_type type;
	size_t offset, size;
	const struct enum_names *names;
	json_t *(*encode)(const void *member); /* NULL leaves the key out */
	bool (*decode)(const json_t *json, void *member);
};

/* clang-format off */
#define KEY(key, as, owner, member, ...) \
	{ key, as, offsetof(struct owner, member), \
	  .size = sizeof(((struct owner *)0)->member), __VA_ARGS__ }
#define ENUM_KEY(key, values, owner, member) KEY(key, AS_ENUM, owner, member, .names = &(values))

/* For encode_WHAT() and decode_WHAT(), which are given the member at that offset. */
#define CUSTOM_KEY(key, what, at) \
	{ key, AS_CUSTOM, at, .encode = encode_##what, .decode = decode_##what }
/* clang-format on */

/* Defines an enum's names. `name` is an expression of `value`. */
#define ENUM_NAMES(names, name, count, unknown)                                                    \
	static const char *names##_of(unsigned value)                                              \
	{                                                                                          \
		return name;                                                                       \
	}                                                                                          \
	static const struct enum_names names = { names##_of, count, unknown }

json_t *counts_encode(const uint64_t *counts, size_t count);
bool counts_decode(const json_t *array, uint64_t *counts, size_t count);

/* Only for counts and enums. */
bool key_is_zero(const struct key *key, const void *owner);

/* Takes over the value, and does nothing if that is NULL. */
void key_put(json_t *object, const char *name, json_t *value);

/* Prints the text, and then the value in compact form. Takes over the value. */
void value_print(FILE *file, const char *before, json_t *value, size_t flags);

/* Adds the members that are not false, 0 or absent to the object, and returns that. */
json_t *keys_encode(json_t *object, const struct key *keys, const void *owner);

/* Leaves the members of absent keys alone. Returns the name of one that is wrong, or NULL. */
const char *keys_decode(const json_t *object, const struct key *keys, void *owner);

/* The same with the values in the order of the keys. Only the first `count` are written. */
json_t *keys_encode_array(const struct key *keys, const void *owner, size_t count);

/* Returns false unless there are at least `required` values, and all are right. */
bool keys_decode_array(const json_t *array, const struct key *keys, void *owner, size_t required);

#define ALL_KEYS(keys) (ARRAY_SIZE(keys) - 1)

#endif
