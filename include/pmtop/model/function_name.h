/*
 * The names in stacks, interned so that equal names have one address. They are counted, and go with
 * their last user. Only one thread uses a table. Zero-initialize it.
 */
#ifndef PMTOP_MODEL_FUNCTION_NAME_H
#define PMTOP_MODEL_FUNCTION_NAME_H

#include "pmtop/base/hash.h"

struct function_names {
	struct function_name *by_text;
};

struct function_name {
	const char *symbol, *object; /* safe to print */
	/* A placeholder has no text, but stands for this name, which may change. Otherwise NULL. */
	struct function_name *meaning;
	size_t mark; /* for the caller that is walking over names; 0 otherwise */
	/* Private. */
	size_t references;
	struct function_names *table;
	UT_hash_handle hh;
	char text[];
};

/* Each of these gives the caller a reference. */
struct function_name *function_name_intern(struct function_names *table, const char *symbol,
					   const char *object);
struct function_name *function_name_ref(struct function_name *name);

/* For code whose name may be learnt after it was sampled. It takes its own reference. */
struct function_name *function_name_placeholder(struct function_name *meaning);

void function_name_set_meaning(struct function_name *placeholder, struct function_name *meaning);
void function_name_unref(struct function_name *name);

static inline struct function_name *function_name_meaning(struct function_name *name)
{
	return name->meaning ? name->meaning : name;
}

#endif
