/* Tells from a thread's state, wchan and system call what it waits for. */
#ifndef PMTOP_SOURCES_WHY_EXPLAIN_H
#define PMTOP_SOURCES_WHY_EXPLAIN_H

#include "sources/why/watched.h"

/* Replaces the thread's `wait`, from the rest of its last sample. */
void explain_wait(struct watch *watch, struct watched_thread *thread);

/* Reads again whether the lock that a thread waits for has the owner that its `wait` names. */
bool explain_has_same_owner(struct watch *watch, const struct watched_thread *thread);

/* Why its system call and its memory may not be read, as gaps; or 0. */
unsigned explain_access_gaps(const struct watched_thread *thread);

/* Whether its system call has one of these names, which have commas between them. */
bool explain_is_in_call(const struct watched_thread *thread, const char *names);

/* Whether it sleeps in poll, select or epoll. */
bool explain_is_polling(const struct watched_thread *thread);

#endif
