#include "pmtop/symbols/refusals.h"

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define REFUSALS_MAX 128

static void drop_oldest(struct refusals *self)
{
	free(self->items->object);
	free(self->items->note);
	memmove(self->items, self->items + 1, --self->count * sizeof(*self->items));
}

/* Takes over the text. */
static void add(struct refusals *self, struct refusal refusal)
{
	for (size_t i = 0; i < self->count; i++)
		if (text_equal(self->items[i].note, refusal.note)) {
			free(refusal.object);
			free(refusal.note);
			return;
		}
	if (self->count == REFUSALS_MAX)
		drop_oldest(self);
	APPEND(self->items, self->count, refusal);
}

void refusals_add(struct refusals *self, const char *object, const char *path, const char *why)
{
	bool is_other = *object == '/' && !text_equal(object, path);
	char *note = xasprintf("%.200s%s%.200s%s was not read: %s", path, is_other ? ", for " : "",
			       is_other ? object : "", is_other ? "," : "", why);

	add(self, (struct refusal){ text_clean(xstrdup(object)), note });
}

void refusals_move(struct refusals *self, struct refusals *from)
{
	for (size_t i = 0; i < from->count; i++)
		add(self, from->items[i]);
	from->count = 0;
}

static bool has_object(const struct profile *profile, const char *object)
{
	for (size_t i = 0; i < profile->name_count; i++)
		if (text_equal(profile->names[i].object, object))
			return true;
	return false;
}

void refusals_report(const struct refusals *self, struct profile *profile)
{
	for (size_t i = 0; i < self->count; i++)
		if (has_object(profile, self->items[i].object))
			unread_files_add(&profile->unread, self->items[i].note);
}

void refusals_free(struct refusals *self)
{
	while (self->count)
		drop_oldest(self);
	free(self->items);
}
