#include "events/pmu/vendor_metric.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "events/formula_syntax.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"
#include "pmtop/events/pmu/encode.h"

#define NESTING_MAX 32
#define NEEDS_UNCORE                                                                               \
	"it needs uncore events, which are counted for the whole machine and not for a task"

struct compiler {
	const struct pmus *pmus;
	const struct vendor_tables *tables;
	const struct vendor_metric *metric;
	struct eventset *set;
	struct formula **formulas; /* by metric, once compiled */
	struct formula **others;   /* made on the way */
	size_t other_count;
	const struct vendor_metric *open[NESTING_MAX]; /* being compiled, from the outermost */
	size_t depth;
};

static bool resolve(void *context, const char *name, struct formula_name *meaning,
		    struct error *error);

static struct formula *compile_text(struct compiler *self, const char *text, struct error *error)
{
	return formula_new(text, &(struct formula_scope){ resolve, self, .vendor = true }, error);
}

static const struct formula *compile_metric(struct compiler *self,
					    const struct vendor_metric *metric, struct error *error)
{
	struct formula **formula = &self->formulas[metric - self->tables->metrics];
	bool circular = false;

	for (size_t i = 0; i < self->depth; i++)
		circular |= self->open[i] == metric;
	if (circular || self->depth == NESTING_MAX) {
		error_fail(error, "%s: metric %s %s; get a new copy of it, or give other --tables",
			   metric->file, metric->name,
			   circular ? "is circular" : "is nested over 32 deep");
		return NULL;
	}
	self->open[self->depth++] = metric;
	if (!*formula)
		*formula = compile_text(self, metric->formula, error);
	self->depth--;
	return *formula;
}

/*
 * Writes the formula that stands for one of perf's times, which are in seconds; for the TSC, which
 * the formulas take for the wall clock, though a task's counter of it stops while the task sleeps;
 * or for a share in PERF_METRICS, which goes stale for a task that sleeps. Returns false for any
 * other name, also for those times in capitals.
 */
static bool substitute(const struct compiler *self, const char *name, char *out, size_t size)
{
	static const struct {
		const char *share, *event;
		bool cycles; /* it counts the cycles in which `cmask` slots were lost */
	} shares[] = { { "topdown-heavy-ops", "uops_retired.heavy", false },
		       { "topdown-br-mispredict", "topdown.br_mispredict_slots", false },
		       { "topdown-mem-bound", "topdown.memory_bound_slots", false },
		       { "topdown-fetch-lat", "idq_bubbles.cycles_0_uops_deliv.core", true },
		       { "topdown-fetch-lat", "idq_uops_not_delivered.cycles_0_uops_deliv.core",
			 true } };
	size_t count;

	*out = '\0';
	if (text_equal(name, "duration_time"))
		text_copy(out, size, "seconds");
	else if (text_equal(name, "user_time") || text_equal(name, "system_time"))
		snprintf(out, size, "%s / 1e9", *name == 'u' ? "USER_TIME" : "SYSTEM_TIME");
	else if (!strcasecmp(name, "TSC") || text_starts(name, "msr/tsc/") ||
		 text_starts(name, "msr/tsc,"))
		text_copy(out, size, "#system_tsc_freq * seconds");
	for (size_t i = 0; !*out && i < ARRAY_SIZE(shares); i++) {
		const struct vendor_event *event =
			strstr(name, shares[i].share)
				? vendor_tables_find_event(self->tables, shares[i].event, &count)
				: NULL;
		const char *width =
			event && shares[i].cycles ? strstr(event->terms, "cmask=") : NULL;

		if (event && (width || !shares[i].cycles))
			snprintf(out, size, "%lu * %s",
				 width ? strtoul(width + strlen("cmask="), NULL, 0) : 1,
				 event->name);
	}
	return *out;
}

/*
 * Names are in lower case, as perf lists them, and on a hybrid CPU of the metric's own core type.
 */
static char *spec_of(const struct compiler *self, const char *name)
{
	const char *pmu = self->metric->pmu;
	size_t length = strcspn(name, ":");
	bool binds = pmu && text_starts(pmu, "cpu_") && !strchr(name, '/') && strpbrk(name, ".-") &&
		     strncasecmp(name, "unc_", 4) != 0;
	char *spec = binds ? xasprintf("%s/%.*s/%s", pmu, (int)length, name,
				       name + length + (name[length] == ':'))
			   : xstrdup(name);
	const char *modifiers = strrchr(spec, '/') ? strrchr(spec, '/') : strchrnul(spec, ':');

	for (char *at = spec; at < modifiers; at++)
		*at = (char)tolower((unsigned char)*at);
	return spec;
}

static bool is_of_uncore(const struct compiler *self, const char *spec)
{
	size_t count;
	const struct vendor_event *event = vendor_tables_find_event(self->tables, spec, &count);

	if (strchr(spec, '/'))
		return !text_starts(spec, "cpu") && !text_starts(spec, "msr/") &&
		       !text_starts(spec, "armv");
	return event ? !vendor_pmu_is_core(event->pmu) : text_starts(spec, "unc_");
}

static bool check_event(const struct compiler *self, const char *spec, struct error *error)
{
	struct encoding encoding;

	if (is_of_uncore(self, spec))
		return error_usage(error, NEEDS_UNCORE);
	if (text_ends(spec, ":R") || text_ends(spec, "/R"))
		return error_usage(error,
				   "it needs retirement latencies, which can only be sampled");

	bool valid = encode_event(self->pmus, spec, &encoding, error),
	     machine_wide = encoding.count && encoding.class == CLASS_MACHINE;

	encoding_free(&encoding);
	if (!valid && error->kind == ERROR_USAGE)
		return error_usage(error, "it needs the event %s, which this machine lacks", spec);
	return valid && (!machine_wide || error_usage(error, NEEDS_UNCORE));
}

static bool resolve_event(struct compiler *self, const char *name, struct formula_name *meaning,
			  struct error *error)
{
	AUTO_FREE char *spec = spec_of(self, name);
	int index = eventset_find_event(self->set, spec);

	if (index < 0 && check_event(self, spec, error))
		index = eventset_add_event(self->set, spec, spec, error);
	meaning->event = (size_t)index;
	return index >= 0;
}

static bool resolve(void *context, const char *name, struct formula_name *meaning,
		    struct error *error)
{
	struct compiler *self = context;
	const struct vendor_metric *metric =
		vendor_tables_find_metric(self->tables, name, self->metric->pmu);
	char text[128];
	size_t count;

	/* A metric may have the name of the event that it is made from. */
	if (metric && !(metric == self->open[self->depth - 1] &&
			(generic_find(name) || text_equal(name, "slots") ||
			 vendor_tables_find_event(self->tables, name, &count))))
		return (meaning->formula = compile_metric(self, metric, error));
	if (!substitute(self, name, text, sizeof(text)))
		return resolve_event(self, name, meaning, error);

	struct formula *formula = compile_text(self, text, error);

	APPEND(self->others, self->other_count, formula);
	return (meaning->formula = formula);
}

/* Its own limit. The rest of a threshold is about its parents, which the tree shows. */
static struct threshold own_threshold(const struct vendor_metric *metric)
{
	struct error ignored;
	struct formula_node *root =
		metric->threshold ? formula_parse(metric->threshold, true, &ignored) : NULL;
	const struct formula_node *test = root;
	struct threshold threshold = { 0 };

	while (test && (test->operation == FORMULA_AND || test->operation == FORMULA_OR))
		test = test->operands[0];
	if (test && (test->operation == FORMULA_GREATER || test->operation == FORMULA_LESS) &&
	    test->operands[0]->operation == FORMULA_NAME &&
	    test->operands[1]->operation == FORMULA_NUMBER &&
	    strncasecmp(test->operands[0]->name, metric->name,
			MAX(strcspn(metric->name, "."), strlen(test->operands[0]->name))) == 0)
		threshold = (struct threshold){ test->operation == FORMULA_GREATER ? 1 : -1,
						test->operands[1]->number * metric->scale };
	formula_node_free(root);
	return threshold;
}

static bool define(struct compiler *self, const char *name, struct error *error)
{
	const struct vendor_metric *metric = self->metric;

	if (!vendor_pmu_is_core(metric->pmu))
		return error_usage(error, NEEDS_UNCORE);

	const struct formula *formula = compile_metric(self, metric, error);

	if (!formula && error->kind == ERROR_USAGE && !text_starts(error->text, "it "))
		return error_prefix(error, "its formula in %s can't be used: ", metric->file);
	if (!formula)
		return false;
	if (metric->level == LEVEL_MACHINE || formula_uses_all_cpus(formula))
		return error_usage(error,
				   "it is of the whole machine, and means nothing for one task");
	if (metric->level == LEVEL_CORE && cpu_smt_active())
		return error_usage(
			error, "it is of a whole core, and with SMT on means nothing for one task");

	AUTO_FREE char *unscaled = eventset_print_formula(self->set, formula);

	/* The tables make a metric 0 where the machine lacks what it is about. */
	if (text_equal(unscaled, "0") || (metric->parent && !mask_any(formula_events(formula))))
		return error_usage(error, "it does not apply to this machine");

	AUTO_FREE char *text = metric->scale == 1
				       ? xstrdup(unscaled)
				       : xasprintf("%.15g * (%s)", metric->scale, unscaled);

	return eventset_add_metric(self->set, name, text, error);
}

struct eventset *vendor_metric_compile(const struct pmus *pmus, const struct vendor_tables *tables,
				       const struct vendor_metric *metric, const char *name,
				       struct error *error)
{
	struct compiler self = { .pmus = pmus,
				 .tables = tables,
				 .metric = metric,
				 .set = eventset_new(""),
				 .formulas =
					 xcalloc(tables->metric_count, sizeof(struct formula *)) };

	bool defined = define(&self, name, error);
	struct error ignored;

	for (size_t i = 0; i < tables->metric_count; i++)
		formula_free(self.formulas[i]);
	for (size_t i = 0; i < self.other_count; i++)
		formula_free(self.others[i]);
	free(self.formulas);
	free(self.others);
	if (!defined) {
		eventset_unref(self.set);
		self.set = error->kind == ERROR_USAGE ? eventset_new("") : NULL;
	}
	if (self.set && (defined || eventset_add_metric(self.set, name, "NaN", &ignored) ||
			 eventset_add_metric(self.set, "metric", "NaN", &ignored))) {
		struct metric *made = &self.set->metrics[0];

		made->unsupported = defined ? NULL : xstrdup(error->text);
		made->unit = xstrdup(metric->unit);
		made->sample = xstrdup(metric->sample);
		made->look.help = xstrdup(metric->help);
		made->warn = own_threshold(metric);
	}

	return self.set;
}
