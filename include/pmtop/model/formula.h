/* Arithmetic over event counts. A missing value is NaN, and makes the result NaN. */
#ifndef PMTOP_MODEL_FORMULA_H
#define PMTOP_MODEL_FORMULA_H

#include "pmtop/base/error.h"
#include "pmtop/model/mask.h"

#define FORMULA_DEPTH_MAX 64
#define FORMULA_STEPS_MAX 2048 /* after expanding the metrics that it refers to */

struct formula;

/* What a name stands for: an event by its index, or else another formula. */
struct formula_name {
	size_t event;
	const struct formula *formula;
};

typedef bool formula_resolver(void *context, const char *name, struct formula_name *meaning,
			      struct error *error);

struct formula_inputs {
	const double *events; /* by index */
	double seconds, cpu_seconds;
};

/* On an error, returns NULL and sets error->offset to where the error is in the text. */
struct formula *formula_new(const char *text, formula_resolver *resolve, void *context,
			    struct error *error);
void formula_free(struct formula *formula);

struct mask formula_events(const struct formula *formula);

/* Whether a higher count of any of its events can only raise it, as in a sum over the seconds. */
bool formula_only_grows(const struct formula *formula);

/* NaN where an input is missing or a divisor is 0. */
double formula_evaluate(const struct formula *formula, const struct formula_inputs *inputs);

#endif
