/* Hashes by which samples are added up. */
#ifndef PMTOP_SOURCES_WHY_WAIT_KEY_H
#define PMTOP_SOURCES_WHY_WAIT_KEY_H

#include "sources/why/watched.h"

uint64_t wait_key_add(uint64_t key, uint64_t number);

/* `text` may be NULL. */
uint64_t wait_key_add_text(uint64_t key, const char *text);

/* Adds a task's name without its digits, so that the workers of a pool are alike. */
uint64_t wait_key_add_name(uint64_t key, const char *name);

/*
 * Of what a thread waits on. It leaves out what changes from one connection, pipe or child to the
 * next, though the wait is the same.
 */
uint64_t wait_key(const struct watched_thread *thread);

#endif
