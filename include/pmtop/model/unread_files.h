/* Notes on the files that a profile needed, and did not read. It is a plain value. */
#ifndef PMTOP_MODEL_UNREAD_FILES_H
#define PMTOP_MODEL_UNREAD_FILES_H

#include "pmtop/base/util.h"

#define UNREAD_NOTES_MAX 5
#define UNREAD_NOTE_SIZE 512

struct unread_files {
	char notes[UNREAD_NOTES_MAX][UNREAD_NOTE_SIZE]; /* safe to print */
	size_t count;
};

/* Each note is kept once. When they are too many, the last says that there are more. */
void unread_files_add(struct unread_files *self, const char *note);

bool unread_files_mention(const struct unread_files *self, const char *path);

#endif
