/*
 * Whether a process is in the middle of a client's request. An idle server waits on each of its
 * connections, so it is one that it has turned away from, while the client has asked or waits.
 */
#ifndef PMTOP_SOURCES_WHY_DESCRIPTORS_OWED_ANSWERS_H
#define PMTOP_SOURCES_WHY_DESCRIPTORS_OWED_ANSWERS_H

#include "sources/why/descriptors/file_owners.h"
#include "sources/why/descriptors/wait_sets.h"

/* Zero-initialize it, but for the first four. */
struct owed_answers {
	struct search_budget *budget;
	struct socket_table *sockets;
	struct file_owners *owners;
	struct wait_sets *sets;
	struct server *servers;
};

void owed_answers_forget(struct owed_answers *self, uint64_t unused_since_ns);
bool owed_answers_any(struct owed_answers *self, pid_t pid);

enum awaiting {
	AWAITING_NO,
	AWAITING_UNKNOWN, /* a thread runs, or could not be read */
	AWAITING_YES
};

/* Whether any thread of a process sleeps on a file, by its file_key(). */
enum awaiting owed_answers_awaits(struct owed_answers *self, pid_t pid, uint64_t key);

/* Whether a server is as likely to be at work for another process as for the client of that file.
 */
bool owed_answers_has_rival(struct owed_answers *self, pid_t pid, pid_t client, uint64_t key);

#endif
