#include "commands/gate.h"

#include <math.h>
#include <string.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

struct limit {
	size_t measure;
	double percent;
};

static bool parse_limit(const struct comparison *comparison, const char *text, struct limit *limit,
			struct error *error)
{
	AUTO_FREE char *name = xstrdup(text);
	char *equals = strrchr(name, '='), known[512] = "";
	bool valid = equals;

	if (equals) {
		*equals = '\0';

		char *percent = text_trim(equals + 1);

		if (text_ends(percent, "%"))
			percent[strlen(percent) - 1] = '\0';
		valid = number_parse_real(text_trim(percent), &limit->percent) &&
			limit->percent >= 0;
	}
	limit->measure = comparison_find(comparison, text_trim(name));
	if (!valid)
		return error_usage(error,
				   "'%.100s' is no limit; give a name and a percentage, as in "
				   "--fail-above instructions=2.5",
				   text);

	const char *fallback = comparison->layout->set->fallback_reason;

	for (size_t i = 0; i < comparison->measure_count; i++)
		text_append_item(known, sizeof(known), comparison->measures[i].name);
	return limit->measure != NO_INDEX ||
	       error_usage(error,
			   "--fail-above %.100s names nothing that is measured; add it with -e or "
			   "-m, or choose from %s%s%s",
			   text, known, fallback ? ". " : "", fallback ? fallback : "");
}

bool gate_check_limits(const struct comparison *comparison, const struct strings *limits,
		       struct error *error)
{
	struct limit limit = { 0 };

	for (size_t i = 0; i < limits->count; i++)
		if (!parse_limit(comparison, limits->items[i], &limit, error))
			return false;
	return true;
}

static bool is_within(const struct comparison *comparison, size_t command,
		      const struct limit *limit, struct error *error)
{
	const char *name = comparison->measures[limit->measure].name;
	const char *reason = comparison_series(comparison, command, limit->measure)->reason;
	struct ratio ratio;

	if (!comparison_ratio(comparison, command, limit->measure, &ratio))
		return error_fail(
			error, "--fail-above can't judge %s: %s", name,
			reason ? reason : comparison_series(comparison, 0, limit->measure)->reason);
	if (ratio.value <= 1 + limit->percent / 100)
		return true;
	if (!ratio.significant && !isnan(ratio.value))
		error_warn("'%.200s' has %.2f%% more %s, but that may be noise, so it passes; to "
			   "be sure, raise --runs",
			   comparison->commands[command], 100 * (ratio.value - 1), name);
	if (!ratio.significant)
		return true;
	if (isnan(ratio.value))
		error_fail(error, "'%.200s' has some %s, and the baseline none",
			   comparison->commands[command], name);
	else
		error_fail(error,
			   "'%.200s' has %.2f%% more %s than the baseline, and the limit is %g%%",
			   comparison->commands[command], 100 * (ratio.value - 1), name,
			   limit->percent);
	error->kind = ERROR_LIMIT;
	return false;
}

bool gate_passes(const struct comparison *comparison, const struct strings *limits,
		 struct error *error)
{
	struct limit limit = { 0 };

	for (size_t i = 0; i < limits->count; i++) {
		if (!parse_limit(comparison, limits->items[i], &limit, error))
			return false;
		for (size_t command = 1; command < comparison->command_count; command++)
			if (!is_within(comparison, command, &limit, error))
				return false;
	}
	return true;
}
