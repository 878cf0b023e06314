#include "pmtop/model/call_list.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

struct call_list *call_list_new(void)
{
	struct call_list *list = xcalloc(1, sizeof(*list));

	list->references = 1;
	return list;
}

struct call_list *call_list_ref(struct call_list *list)
{
	list->references++;
	return list;
}

void call_list_unref(struct call_list *list)
{
	if (!list || --list->references)
		return;
	for (size_t i = 0; i < list->count; i++)
		free((char *)list->items[i].name);
	free(list->items);
	free(list);
}

static struct call_sum *find(const struct call_list *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i].name, name) == 0)
			return &list->items[i];
	return NULL;
}

static struct call_sum *find_or_add(struct call_list *list, const char *name)
{
	struct call_sum *item = find(list, name);

	if (item)
		return item;

	AUTO_FREE char *clean = text_clean(xstrdup(name));

	item = find(list, clean);
	name = list->count < CALL_LIST_MAX ? clean : CALL_LIST_REST;
	item = item ? item : find(list, name);
	if (item)
		return item;
	APPEND(list->items, list->count, (struct call_sum){ .name = xstrdup(name) });
	return &list->items[list->count - 1];
}

void call_list_add(struct call_list *list, const struct call_sum *sum)
{
	struct call_sum *item = find_or_add(list, sum->name);

	item->calls = add_capped(item->calls, sum->calls);
	item->errors = add_capped(item->errors, sum->errors);
	item->ns = add_capped(item->ns, sum->ns);
	item->read_bytes = add_capped(item->read_bytes, sum->read_bytes);
	item->written_bytes = add_capped(item->written_bytes, sum->written_bytes);
}

void call_list_merge(struct call_list *sum, const struct call_list *more)
{
	sum->sampled |= more->sampled;
	sum->incomplete |= more->incomplete;
	sum->denied |= more->denied;
	for (size_t i = 0; i < more->count; i++)
		call_list_add(sum, &more->items[i]);
}

static int compare_items(const void *left, const void *right)
{
	const struct call_sum *a = left, *b = right;
	int order = COMPARE(b->ns, a->ns);

	order = order ? order
		      : COMPARE(b->read_bytes + b->written_bytes, a->read_bytes + a->written_bytes);
	return order ? order : strcmp(a->name, b->name);
}

void call_list_sort(struct call_list *list)
{
	sort_array(list->items, list->count, sizeof(*list->items), compare_items);
}

size_t call_list_size(const struct call_list *list)
{
	size_t size = sizeof(*list) + list->count * sizeof(*list->items);

	for (size_t i = 0; i < list->count; i++)
		size += strlen(list->items[i].name) + 1;
	return size;
}
