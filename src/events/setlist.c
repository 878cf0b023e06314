#include "pmtop/events/setlist.h"

#include <stdlib.h>
#include <strings.h>

#include "pmtop/base/alloc.h"

int setlist_find(const struct setlist *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcasecmp(list->items[i]->name, name) == 0)
			return (int)i;
	return -1;
}

struct eventset *setlist_choose(const struct setlist *list, const char *name)
{
	return list->items[MAX(setlist_find(list, name), 0)];
}

size_t setlist_put(struct setlist *list, struct eventset *set)
{
	int index = setlist_find(list, set->name);

	if (index < 0) {
		APPEND(list->items, list->count, set);
		return list->count - 1;
	}
	eventset_unref(list->items[index]);
	list->items[index] = set;
	return (size_t)index;
}

void setlist_free(struct setlist *list)
{
	for (size_t i = 0; i < list->count; i++)
		eventset_unref(list->items[i]);
	free(list->items);
	*list = (struct setlist){ 0 };
}
