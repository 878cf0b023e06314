/*
 * An event set as a user writes it: events, groups and formulas. It does not say whether they can
 * be counted. Edit a set only before sharing it; after that, edit a copy.
 */
#ifndef PMTOP_EVENTS_EVENTSET_H
#define PMTOP_EVENTS_EVENTSET_H

#include <stdatomic.h>

#include "pmtop/events/formula.h"

#define METRICS_MAX 64
#define GROUPS_MAX 128

/* How the column of an event or a metric looks. */
struct appearance {
	char *label, *help;		/* the set's own. Any of these may be NULL */
	char *stock_label, *stock_help; /* the defaults for its name on this CPU */
	bool hidden;			/* from the table; details and JSON still have it */
};

static inline const char *appearance_label(const struct appearance *look)
{
	return look->label ? look->label : look->stock_label;
}

static inline const char *appearance_help(const struct appearance *look)
{
	return look->help ? look->help : look->stock_help;
}

struct set_event {
	char *name;	     /* the key in every output */
	char *spec;	     /* in perf's syntax */
	bool implied;	     /* only a formula asked for it */
	bool nonzero;	     /* any running code makes it count */
	bool zero_elsewhere; /* it can't happen on the core types that lack it */
	char *unsupported;   /* why it would mislead on this machine, or NULL */
	struct appearance look;
};

/* A value beyond the limit deserves attention. */
struct threshold {
	int direction; /* 1 above, -1 below, 0 none */
	double limit;
};

struct metric {
	char *name, *text;
	struct formula *formula;
	bool automatic; /* appeared because its events did */
	struct threshold warn, good;
	char *words;	   /* comma-separated names for the values 0, 1, ...; or NULL */
	char *unit;	   /* as its vendor writes it; or NULL */
	char *sample;	   /* the event whose samples show where it comes from; or NULL */
	char *unsupported; /* why it has no value on this machine, or NULL */
	struct appearance look;
};

/* Whether it is shown like a percentage. */
bool metric_is_percent(const struct metric *metric);

/* As with IPC, or by its thresholds. Otherwise a higher value is taken to be worse. */
bool metric_high_is_good(const struct metric *metric);

struct eventset {
	atomic_uint references;
	char *name;
	char *title, *sort;    /* either may be NULL */
	char *note;	       /* a line to show with it, or NULL */
	char *fallback_reason; /* why it stands in for the default set, or NULL. Never saved */
	struct set_event *events;
	size_t event_count;
	struct mask *groups; /* those written in braces */
	size_t group_count;
	struct metric *metrics;
	size_t metric_count;
};

struct eventset *eventset_new(const char *name);
struct eventset *eventset_copy(const struct eventset *set);
/* A copy without one event, and without the metrics that need it. */
struct eventset *eventset_without(const struct eventset *set, size_t removed);

/* A copy without one metric, those that name it, and the events that were there only for them. */
struct eventset *eventset_without_metric(const struct eventset *set, size_t removed);

struct eventset *eventset_ref(struct eventset *set);
void eventset_unref(struct eventset *set);

/* Indexes, or -1. A name in another letter case matches where no exact one does. */
int eventset_find_event(const struct eventset *set, const char *name);
int eventset_find_metric(const struct eventset *set, const char *name);

/* Adds one event, unless it is there. Returns its index, or -1. */
int eventset_add_event(struct eventset *set, const char *name, const char *spec,
		       struct error *error);

bool eventset_add_group(struct eventset *set, struct mask group, struct error *error);

/* Adds a metric, and the events that it names. It replaces one of the same name. */
bool eventset_add_metric(struct eventset *set, const char *name, const char *text,
			 struct error *error);

/* The same from "NAME=FORMULA". error->offset counts from the start of that. */
bool eventset_define_metric(struct eventset *set, const char *definition, struct error *error);

/* Adds another set's metric, with the events that it needs. It replaces one of the same name. */
bool eventset_import_metric(struct eventset *set, const struct eventset *from, size_t index,
			    struct error *error);

/*
 * A formula of this set, written so that it needs no other metric or machine. The caller frees it.
 */
char *eventset_print_formula(const struct eventset *set, const struct formula *formula);

/* Gives the name of a ratio on this CPU, where its events may measure something else. */
typedef const char *metric_renamer(const void *context, const char *name);

/*
 * Adds ipc, cache_miss_percent and branch_miss_percent where their events are present. `rename` may
 * be NULL.
 */
void eventset_add_automatic(struct eventset *set, metric_renamer *rename, const void *context);

#endif
