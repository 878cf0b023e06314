/*
 * How an event set is being counted: which events can be, in what scope, and in which groups.
 * Immutable once shared. A row has one reading for each slot.
 */
#ifndef PMTOP_EVENTS_LAYOUT_H
#define PMTOP_EVENTS_LAYOUT_H

#include "pmtop/base/machine_usage.h"
#include "pmtop/events/account.h"
#include "pmtop/events/eventset.h"
#include "pmtop/events/status.h"

enum scope {
	SCOPE_ALL,
	SCOPE_USER,
	SCOPE_KERNEL,
	SCOPE_COUNT
};

struct layout_event {
	enum status status; /* ok, or why no task has it */
	char *reason;	    /* for a status that is not ok */
	enum scope scope;
	bool restricted; /* to user mode, for want of permission. It is not recorded */
	bool from_proc;
	enum account account; /* unless it is none, from_proc is set too */
	bool machine_wide;    /* no task has it, but the frame's machine row does */
	bool host_only;	      /* its driver can't count the time in virtual machines */
	bool hardware;	      /* it needs a hardware counter, and may be multiplexed */
	size_t slot;	      /* its first slot */
	/* Only some core types count it. Its count is not scaled up for time on the others. */
	bool some_cores;
	double scale; /* from counts to its unit; 0 if it has none */
	char unit[24];
};

/* An event in a group. One event can be in several groups. */
struct slot {
	size_t event, group;
};

/* How the hardware events share the counters. Unlike the layout, this can change while counting. */
struct multiplexing {
	size_t groups;
	size_t counters; /* how many events fit at once, if not all do; else 0 */
	bool held;	 /* another program's CPU-wide events hold counters that are needed */
};

struct layout {
	atomic_uint references;
	struct eventset *set;
	struct layout_event *events; /* parallel to set->events */
	struct slot *slots;
	size_t slot_count;
	unsigned accounts;		/* an ACCOUNT_BIT() for each of those that can be read */
	char cores[CORE_TYPES_MAX][32]; /* the PMUs of a hybrid CPU */
	size_t core_count;		/* 0 if the CPU is not hybrid */
	bool user_only;			/* by choice, or for want of permission */
	char *note;			/* what keeps this user from counting, or NULL */
};

/* Starts with no slots, and every event pending. */
struct layout *layout_new(struct eventset *set);
struct layout *layout_ref(struct layout *layout);
void layout_unref(struct layout *layout);

/* Returns the slot's index. */
size_t layout_add_slot(struct layout *layout, size_t event, size_t group);

/* A layout for a set that has not been planned yet: one pending slot for each event. */
struct layout *layout_provisional(struct eventset *set);

/* Picks each event's slot, from one group for the hardware events if some group has them all. */
void layout_choose_slots(const struct layout *layout, struct mask events, size_t *slots);

/* Notes that an event is read from the kernel's accounts. */
void layout_set_account(struct layout *layout, size_t event, enum account account);

static inline enum account layout_account(const struct layout *layout, size_t slot)
{
	return layout->events[layout->slots[slot].event].account;
}

const char *scope_name(enum scope scope);

/* A count in the event's unit. */
static inline double layout_value(const struct layout_event *event, uint64_t count)
{
	return (double)count * (event->scale != 0 ? event->scale : 1);
}

#endif
