#include "pmtop/model/unread_files.h"

#include <string.h>

#include "pmtop/base/text.h"

void unread_files_add(struct unread_files *self, const char *note)
{
	for (size_t i = 0; i < self->count; i++)
		if (text_equal(self->notes[i], note))
			return;
	if (self->count == UNREAD_NOTES_MAX)
		note = "more files were not read; profile fewer programs to see which";
	else
		self->count++;
	text_copy(self->notes[self->count - 1], UNREAD_NOTE_SIZE, note);
	text_clean(self->notes[self->count - 1]);
}

bool unread_files_mention(const struct unread_files *self, const char *path)
{
	for (size_t i = 0; i < self->count; i++)
		if (strstr(self->notes[i], path))
			return true;
	return false;
}
