#include "pmtop/view/compare/like_measure.h"

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"

const char *like_measure_reason(enum unlike unlike)
{
	static const char *const reasons[UNLIKE_COUNT] = {
		[UNLIKE_MODES] = "did not count user and kernel in the same modes",
		[UNLIKE_EVENT] = "give one name to different events or filters",
		[UNLIKE_FORMULA] = "give one name to different formulas",
		[UNLIKE_UNIT] = "use different units",
		[UNLIKE_REACH] = "did not both count on every core type, or in virtual machines",
		[UNLIKE_CPU] = "are of different CPUs, whose events mean different things",
		[UNLIKE_ABSENT] = "do not have the same columns",
	};

	return reasons[unlike];
}

/* A generic event may be spelt by its alias. */
static bool same_spec(const char *a, const char *b)
{
	return text_equal(a, b) || generic_same(a, b);
}

/* An id on x86 is VENDOR-FAMILY-MODEL-STEPPING, and events go by the model. */
static bool same_model(const char *a, const char *b)
{
	size_t dashes = 0;

	for (; *a && *a == *b && dashes < 3; a++, b++)
		dashes += *a == '-';
	return dashes == 3 || *a == *b;
}

static bool means_the_same_on_any_cpu(const char *spec)
{
	const struct generic_event *generic = generic_find(spec);

	return generic && text_lists("cycles,instructions,branches,branch-misses", generic->name);
}

static enum scope scope_of(const struct counted_with *side, const struct layout_event *event)
{
	return side->profile ? profile_scope(side->profile, event) : event->scope;
}

static enum unlike like_event(const struct counted_with sides[SIDE_COUNT], size_t before,
			      size_t after)
{
	const struct layout_event *a = &sides[BEFORE].layout->events[before],
				  *b = &sides[AFTER].layout->events[after];
	const char *spec = sides[BEFORE].layout->set->events[before].spec;

	if (!same_spec(spec, sides[AFTER].layout->set->events[after].spec))
		return UNLIKE_EVENT;
	if (scope_of(&sides[BEFORE], a) != scope_of(&sides[AFTER], b))
		return UNLIKE_MODES;
	/* Its cells say why one has no value. */
	if (a->status != STATUS_OK || b->status != STATUS_OK)
		return ALIKE;
	if (a->scale != b->scale || !text_equal(a->unit, b->unit))
		return UNLIKE_UNIT;
	if (a->host_only != b->host_only || a->some_cores != b->some_cores)
		return UNLIKE_REACH;
	return (a->hardware || a->machine_wide) && sides[BEFORE].cpu && sides[AFTER].cpu &&
			       !same_model(sides[BEFORE].cpu, sides[AFTER].cpu) &&
			       !means_the_same_on_any_cpu(spec)
		       ? UNLIKE_CPU
		       : ALIKE;
}

/* The formulas are printed with the events' names on one side, and each event is held to its twin.
 */
static enum unlike like_metric(const struct counted_with sides[SIDE_COUNT], const struct metric *a,
			       const struct metric *b)
{
	const struct eventset *before = sides[BEFORE].layout->set,
			      *after = sides[AFTER].layout->set;
	const char *names[EVENTS_MAX] = { 0 };
	enum unlike unlike = text_equal(a->unit, b->unit) ? ALIKE : UNLIKE_UNIT;

	mask_for_each(event, formula_events(b->formula)) {
		int twin = eventset_find_event(before, after->events[event].name);

		mask_for_each(other, formula_events(a->formula))
			if (twin < 0 &&
			    same_spec(before->events[other].spec, after->events[event].spec))
				twin = (int)other;
		if (twin < 0)
			return UNLIKE_FORMULA;
		names[event] = before->events[twin].name;
		unlike = unlike ? unlike : like_event(sides, (size_t)twin, event);
	}

	AUTO_FREE char *first = eventset_print_formula(before, a->formula);
	AUTO_FREE char *second = formula_print(b->formula, names);

	return text_equal(first, second) ? unlike : UNLIKE_FORMULA;
}

enum unlike like_measure(const struct counted_with sides[SIDE_COUNT], const struct column *before,
			 const struct column *after)
{
	if (!before || !after)
		return UNLIKE_ABSENT;
	if (before->kind != after->kind)
		return UNLIKE_FORMULA;
	if (before->kind == COLUMN_EVENT)
		return like_event(sides, before->index, after->index);
	if (before->kind == COLUMN_FIELD)
		return ALIKE;
	return like_metric(sides, &sides[BEFORE].layout->set->metrics[before->index],
			   &sides[AFTER].layout->set->metrics[after->index]);
}
