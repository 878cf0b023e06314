#include "pmtop/model/call_list.h"

#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/hash.h"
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

static struct call_sum named(const char *name)
{
	struct call_sum item = { .name = name };

	HASH_VALUE(name, (unsigned)strlen(name), item.hash);
	return item;
}

static struct call_sum *find(const struct call_list *list, struct call_sum wanted)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].hash == wanted.hash &&
		    text_equal(list->items[i].name, wanted.name))
			return &list->items[i];
	return NULL;
}

static void add_figures(struct call_sum *item, const struct call_sum *sum)
{
	item->calls = add_capped(item->calls, sum->calls);
	item->errors = add_capped(item->errors, sum->errors);
	item->ns = add_capped(item->ns, sum->ns);
	item->read_bytes = add_capped(item->read_bytes, sum->read_bytes);
	item->written_bytes = add_capped(item->written_bytes, sum->written_bytes);
}

static struct call_sum *append(struct call_list *list, struct call_sum item)
{
	item.name = xstrdup(item.name);
	APPEND(list->items, list->count, item);
	return &list->items[list->count - 1];
}

/* A byte counts as much as a nanosecond, which is about what it takes to copy. */
static uint64_t use_of(const struct call_sum *item)
{
	return add_capped(item->ns, add_capped(item->read_bytes, item->written_bytes));
}

/* The name that gives up its place may come again, and then lacks what it had. */
static void make_room(struct call_list *list)
{
	struct call_sum *rest = find(list, named(CALL_LIST_REST)), *least;

	rest = rest ? rest : append(list, named(CALL_LIST_REST));
	least = rest == list->items ? rest + 1 : list->items;
	for (struct call_sum *item = least; item < list->items + list->count; item++)
		if (item != rest && use_of(item) < use_of(least))
			least = item;
	add_figures(rest, least);
	free((char *)least->name);
	*least = list->items[--list->count];
	list->incomplete = true;
}

void call_list_add(struct call_list *list, const struct call_sum *sum)
{
	struct call_sum *item = find(list, named(sum->name));
	AUTO_FREE char *clean = item ? NULL : text_clean(xstrdup(sum->name));

	if (!item && list->count > CALL_LIST_MAX)
		make_room(list);
	item = item ? item : find(list, named(clean));
	add_figures(item ? item : append(list, named(clean)), sum);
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
