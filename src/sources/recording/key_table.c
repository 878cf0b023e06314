#include "sources/recording/key_table.h"

#include "pmtop/base/alloc.h"
#include "pmtop/base/machine_usage.h"
#include "pmtop/base/text.h"

static uint64_t load(const void *member, size_t size)
{
	return size == sizeof(uint64_t)	  ? *(const uint64_t *)member
	       : size == sizeof(uint32_t) ? *(const uint32_t *)member
	       : size == sizeof(uint16_t) ? *(const uint16_t *)member
					  : *(const uint8_t *)member;
}

static void store(void *member, size_t size, uint64_t count)
{
	if (size == sizeof(uint64_t))
		*(uint64_t *)member = count;
	else if (size == sizeof(uint32_t))
		*(uint32_t *)member = (uint32_t)MIN(count, UINT32_MAX);
	else if (size == sizeof(uint16_t))
		*(uint16_t *)member = (uint16_t)MIN(count, UINT16_MAX);
	else
		*(uint8_t *)member = (uint8_t)MIN(count, UINT8_MAX);
}

json_t *counts_encode(const uint64_t *counts, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, json_integer((json_int_t)counts[i]));
	return array;
}

bool counts_decode(const json_t *array, uint64_t *counts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!json_value_is_count(json_array_get(array, i)))
			return false;
		counts[i] = json_value_count(json_array_get(array, i));
	}
	return true;
}

static json_t *encode_labels(const char *labels, size_t size)
{
	json_t *array = json_array();

	for (size_t i = 0; i < CORE_TYPES_MAX && labels[i * size]; i++)
		json_array_append_new(array, json_string(labels + i * size));
	return array;
}

static bool decode_chars(const json_t *json, char *out, size_t size)
{
	text_copy(out, size, json_is_string(json) ? json_string_value(json) : "");
	text_clean(out);
	return json_is_string(json) || json_is_null(json);
}

static bool decode_labels(const json_t *array, char *labels, size_t size)
{
	for (size_t i = 0; i < MIN(json_array_size(array), CORE_TYPES_MAX); i++)
		if (!decode_chars(json_array_get(array, i), labels + i * size, size))
			return false;
	return json_is_array(array);
}

/* Unless `always` is set, it gives NULL for what is false, 0 or empty. */
static json_t *encode(const struct key *key, const void *owner, bool always)
{
	const void *member = (const char *)owner + key->offset;
	const struct pressure *pressure = member;

	switch (key->type) {
	case AS_COUNT:
	case AS_INT:
		return always || load(member, key->size)
			       ? json_integer((json_int_t)MIN(load(member, key->size), INT64_MAX))
			       : NULL;
	case AS_COUNTS:
		return counts_encode(member, key->size / sizeof(uint64_t));
	case AS_PRESSURE:
		return pressure->known ? counts_encode(pressure->some_ns, RESOURCE_COUNT) : NULL;
	case AS_REAL:
		return always || *(const double *)member != 0 ? json_real(*(const double *)member)
							      : NULL;
	case AS_FLAG:
		return always || *(const bool *)member ? json_boolean(*(const bool *)member) : NULL;
	case AS_CHARS:
		return always || *(const char *)member ? json_string(member) : NULL;
	case AS_LABELS:
		return encode_labels(member, key->size / CORE_TYPES_MAX);
	case AS_TEXT:
	case AS_BORROWED:
		return json_string(*(const char *const *)member);
	case AS_ENUM:
		return json_string_nocheck(key->names->of(*(const unsigned *)member));
	default:
		return key->encode(member);
	}
}

static unsigned find_name(const struct enum_names *names, const char *name)
{
	for (unsigned value = 0; name && value < names->count; value++)
		if (text_equal(name, names->of(value)))
			return value;
	return names->unknown;
}

static bool decode(const struct key *key, const json_t *json, void *owner)
{
	void *member = (char *)owner + key->offset;
	struct pressure *pressure = member;
	const char *text = json_string_value(json);

	switch (key->type) {
	case AS_COUNT:
	case AS_INT:
		store(member, key->size,
		      MIN(json_value_count(json), key->type == AS_INT ? INT32_MAX : UINT64_MAX));
		return json_value_is_count(json);
	case AS_COUNTS:
		return counts_decode(json, member, key->size / sizeof(uint64_t));
	case AS_PRESSURE:
		pressure->known = true;
		return counts_decode(json, pressure->some_ns, RESOURCE_COUNT);
	case AS_REAL:
		*(double *)member = json_number_value(json);
		return json_value_is_count(json);
	case AS_FLAG:
		*(bool *)member = json_is_true(json);
		return json_is_boolean(json);
	case AS_CHARS:
		return decode_chars(json, member, key->size);
	case AS_LABELS:
		return decode_labels(json, member, key->size / CORE_TYPES_MAX);
	case AS_TEXT:
		xreplace(member, text);
		if (text)
			text_clean(*(char **)member);
		return text || json_is_null(json);
	case AS_BORROWED:
		*(const char **)member = text;
		return text || json_is_null(json);
	case AS_ENUM:
		*(unsigned *)member = find_name(key->names, text);
		return text;
	default:
		return key->decode(json, member);
	}
}

bool key_is_zero(const struct key *key, const void *owner)
{
	return !load((const char *)owner + key->offset, key->size);
}

void key_put(json_t *object, const char *name, json_t *value)
{
	if (value)
		json_object_set_new_nocheck(object, name, value);
}

void value_print(FILE *file, const char *before, json_t *value, size_t flags)
{
	AUTO_FREE char *text = json_dumps(value, JSON_COMPACT | flags);

	fputs(before, file);
	fputs(text ? text : "", file);
	json_decref(value);
}

json_t *keys_encode(json_t *object, const struct key *keys, const void *owner)
{
	for (const struct key *key = keys; key->name; key++)
		key_put(object, key->name, encode(key, owner, false));
	return object;
}

const char *keys_decode(const json_t *object, const struct key *keys, void *owner)
{
	for (const struct key *key = keys; key->name; key++) {
		const json_t *json = json_object_get(object, key->name);

		if (!json_is_object(object) || (json && !decode(key, json, owner)))
			return key->name;
	}
	return NULL;
}

json_t *keys_encode_array(const struct key *keys, const void *owner, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++) {
		json_t *json = encode(&keys[i], owner, true);

		json_array_append_new(array, json ? json : json_null());
	}
	return array;
}

bool keys_decode_array(const json_t *array, const struct key *keys, void *owner, size_t required)
{
	size_t count = json_array_size(array);

	for (size_t i = 0; i < count && keys[i].name; i++)
		if (!decode(&keys[i], json_array_get(array, i), owner))
			return false;
	return json_is_array(array) && count >= required;
}
