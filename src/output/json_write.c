#include "output/json_write.h"

void json_put(json_t *object, const char *key, json_t *value)
{
	json_object_set_new(object, key, value ? value : json_null());
}

void json_put_count(json_t *object, const char *key, uint64_t count)
{
	json_put(object, key, json_integer((json_int_t)count));
}

void json_put_marks(json_t *object, const struct cell *cell)
{
	json_put(object, "approximate", json_true());
	if (cell->lower_bound != cell->upper_bound)
		json_put(object, "bound", json_string(cell->lower_bound ? "lower" : "upper"));
}

void json_print(FILE *file, json_t *value, size_t flags)
{
	json_dumpf(value, file, JSON_COMPACT | JSON_REAL_PRECISION(12) | flags);
	json_decref(value);
}
