/* The objects that processes have mapped, and for a while those that they had. */
#ifndef PMTOP_SYMBOLS_OBJECT_TABLE_H
#define PMTOP_SYMBOLS_OBJECT_TABLE_H

#include "pmtop/symbols/object.h"

/* Set the first four, and zero the rest. */
struct object_table {
	struct stack_frames *frames;
	bool unwinds, reads_variables, loads_in_background;
	struct object **items;
	size_t count;
	struct refusals refusals;

	/* Private. The rights of the thread that last mapped something, and when they were read. */
	struct target_rights *rights;
	bool has_root;
	pid_t rights_tid;
	uint64_t rights_ns;
};

/* Finds or adds the version of a file that a process has mapped. The table keeps the reference. */
struct object *object_table_find(struct object_table *table, const struct mapped_file *file,
				 const struct file_user *user);

/* As object_collect(), for all of them. */
bool object_table_collect(struct object_table *table, bool waits);

/* Drops the objects that have not been mapped for a while, and lets those that were late retry. */
void object_table_sweep(struct object_table *table);
void object_table_free(struct object_table *table);

#endif
