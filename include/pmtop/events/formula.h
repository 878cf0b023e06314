/* Arithmetic over event counts. A missing value is NaN, and makes the result NaN. */
#ifndef PMTOP_EVENTS_FORMULA_H
#define PMTOP_EVENTS_FORMULA_H

#include "pmtop/base/error.h"
#include "pmtop/events/mask.h"

#define FORMULA_STEPS_MAX 8192 /* after expanding the metrics that it refers to */

struct formula;

/* What a name stands for: an event by its index, or else another formula. */
struct formula_name {
	size_t event;
	const struct formula *formula;
};

struct formula_scope {
	bool (*resolve)(void *context, const char *name, struct formula_name *meaning,
			struct error *error);
	void *context;
	bool vendor; /* see formula_parse() */
};

/* Gives a #constant, or the answer to a question such as has_event(argument). */
typedef bool formula_oracle(const char *name, const char *argument, double *value,
			    struct error *error);

/* For all formulas from now on. Call it before there are other threads. With NULL, they are
 * refused. */
void formula_set_machine(formula_oracle *oracle);

struct formula_inputs {
	const double *events; /* by index */
	double seconds, cpu_seconds;
};

/*
 * Constants are worked out at once, so a branch that they rule out brings no events. On an error,
 * returns NULL and sets error->offset to where the error is in the text.
 */
struct formula *formula_new(const char *text, const struct formula_scope *scope,
			    struct error *error);
void formula_free(struct formula *formula);

struct mask formula_events(const struct formula *formula);

/* Whether it used a fact of this machine; and one that is of all its CPUs, such as their number. */
bool formula_uses_machine(const struct formula *formula);
bool formula_uses_all_cpus(const struct formula *formula);

/* Whether a higher count of any of its events can only raise it, as in a sum over the seconds. */
bool formula_only_grows(const struct formula *formula);

/* NaN where an input is missing or a divisor is 0. */
double formula_evaluate(const struct formula *formula, const struct formula_inputs *inputs);

/* The formula over only numbers and events, whose names are given by index. The caller frees it. */
char *formula_print(const struct formula *formula, const char *const *names);

#endif
