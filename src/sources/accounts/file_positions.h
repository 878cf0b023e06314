/* Without BPF: how much a process reads and writes of each file, by how far its position moves. */
#ifndef PMTOP_SOURCES_ACCOUNTS_FILE_POSITIONS_H
#define PMTOP_SOURCES_ACCOUNTS_FILE_POSITIONS_H

#include "pmtop/linux/proc_calls.h"

/* Zero-initialize it. */
struct file_positions {
	struct open_files files;
	uint64_t read_bytes, written_bytes; /* the task's, from just before those were read */
	bool known, of_thread;
};

/*
 * Reports the moves since the last look. `task` has the ids to report under. With `is_new`, all
 * that the task has done counts.
 */
void file_positions_look(struct file_positions *self, const struct call_report *task, bool is_new,
			 struct call_sink sink);

void file_positions_clear(struct file_positions *self);

#endif
