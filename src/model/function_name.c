#include "pmtop/model/function_name.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define SYMBOL_MAX 4096

struct function_name *function_name_intern(struct function_names *table, const char *symbol,
					   const char *object)
{
	char text[SYMBOL_MAX + PATH_MAX];
	struct function_name *name;

	text_copy(text, SYMBOL_MAX, symbol);

	size_t object_at = strlen(text_clean(text)) + 1;

	text_copy(text + object_at, PATH_MAX, object);

	size_t length = object_at + strlen(text_clean(text + object_at)) + 1;

	HASH_FIND(hh, table->by_text, text, length, name);
	if (!name) {
		name = xcalloc(1, sizeof(*name) + length);
		name->symbol = memcpy(name->text, text, length);
		name->object = name->text + object_at;
		name->table = table;
		HASH_ADD_KEYPTR(hh, table->by_text, name->text, length, name);
	}
	return function_name_ref(name);
}

struct function_name *function_name_ref(struct function_name *name)
{
	name->references++;
	return name;
}

struct function_name *function_name_placeholder(struct function_name *meaning)
{
	struct function_name *name = xcalloc(1, sizeof(*name));

	name->meaning = function_name_ref(meaning);
	return function_name_ref(name);
}

void function_name_set_meaning(struct function_name *placeholder, struct function_name *meaning)
{
	struct function_name *old = placeholder->meaning;

	placeholder->meaning = function_name_ref(meaning);
	function_name_unref(old);
}

void function_name_unref(struct function_name *name)
{
	if (!name || --name->references)
		return;
	if (name->table)
		HASH_DEL(name->table->by_text,
			 name); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
	function_name_unref(name->meaning);
	free(name);
}
