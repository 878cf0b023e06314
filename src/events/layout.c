#include "pmtop/events/layout.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/events/generic.h"

struct layout *layout_new(struct eventset *set)
{
	struct layout *layout = xcalloc(1, sizeof(*layout));

	layout->references = 1;
	layout->set = eventset_ref(set);
	layout->events = xcalloc(set->event_count, sizeof(*layout->events));
	for (size_t i = 0; i < set->event_count; i++)
		layout->events[i] =
			(struct layout_event){ .status = STATUS_PENDING, .slot = SIZE_MAX };
	return layout;
}

struct layout *layout_ref(struct layout *layout)
{
	layout->references++;
	return layout;
}

void layout_unref(struct layout *layout)
{
	if (!layout || --layout->references)
		return;
	for (size_t i = 0; i < layout->set->event_count; i++)
		free(layout->events[i].reason);
	eventset_unref(layout->set);
	free(layout->events);
	free(layout->slots);
	free(layout->note);
	free(layout);
}

size_t layout_add_slot(struct layout *layout, size_t event, size_t group)
{
	size_t slot = layout->slot_count;

	APPEND(layout->slots, layout->slot_count, (struct slot){ event, group });
	layout->events[event].slot = MIN(layout->events[event].slot, slot);
	return slot;
}

void layout_set_account(struct layout *layout, size_t event, enum account account)
{
	layout->events[event].account = account;
	layout->accounts |= account ? ACCOUNT_BIT(account) : 0;
}

struct layout *layout_provisional(struct eventset *set)
{
	struct layout *layout = layout_new(set);

	for (size_t i = 0; i < set->event_count; i++) {
		layout_add_slot(layout, i, i);
		layout_set_account(layout, i, generic_account(set->events[i].spec));
	}
	return layout;
}

void layout_choose_slots(const struct layout *layout, struct mask events, size_t *slots)
{
	struct mask hardware = { 0 };

	mask_for_each(event, events) {
		slots[event] = layout->events[event].slot;
		if (layout->events[event].hardware)
			mask_add(&hardware, event);
	}
	/* A group's slots are adjacent. */
	for (size_t first = 0, end; first < layout->slot_count; first = end) {
		struct mask members = { 0 };

		for (end = first; end < layout->slot_count &&
				  layout->slots[end].group == layout->slots[first].group;
		     end++)
			mask_add(&members, layout->slots[end].event);
		if (!mask_within(hardware, members))
			continue;
		for (size_t slot = first; slot < end; slot++)
			if (mask_has(hardware, layout->slots[slot].event))
				slots[layout->slots[slot].event] = slot;
		return;
	}
}

const char *scope_name(enum scope scope)
{
	static const char *const names[SCOPE_COUNT] = { "all", "user", "kernel" };

	return names[scope];
}
