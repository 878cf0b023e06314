/*
 * A row's system calls, added up by their name or by the file that they act on. Immutable once
 * shared.
 */
#ifndef PMTOP_MODEL_CALL_LIST_H
#define PMTOP_MODEL_CALL_LIST_H

#include <stdatomic.h>

#include "pmtop/base/util.h"

/* Past this many names, the least used are added up as CALL_LIST_REST. No ABI has so many calls. */
#define CALL_LIST_MAX 512
#define CALL_LIST_REST "[other]"

struct call_sum {
	const char *name; /* of a call or a file; safe to print */
	uint64_t calls;	  /* those that returned in the interval */
	uint64_t errors;
	uint64_t ns; /* with the part that lies in the interval of those that go on */
	uint64_t read_bytes, written_bytes; /* only of a file */
	unsigned hash;			    /* of the name; call_list_add() fills it in */
};

struct call_list {
	atomic_uint references;
	/* It comes from /proc, so calls and errors are unknown, and so is any number that is 0. */
	bool sampled;
	bool incomplete; /* some calls are missing, so its numbers are lower bounds */
	bool denied;	 /* pmtop may not see the calls of some or all of the row's tasks */
	struct call_sum *items;
	size_t count;
};

struct call_list *call_list_new(void);
struct call_list *call_list_ref(struct call_list *list);

/* It takes NULL. */
void call_list_unref(struct call_list *list);

/* Adds to the item of that name. A new name is copied and cleaned. */
void call_list_add(struct call_list *list, const struct call_sum *sum);

/* Adds the items and the marks of `more`. */
void call_list_merge(struct call_list *sum, const struct call_list *more);

/* Puts the longest first. */
void call_list_sort(struct call_list *list);

/* In bytes, with what it points to. */
size_t call_list_size(const struct call_list *list);

#endif
