#include "pmtop/config/settingkeys.h"

#include "pmtop/base/text.h"

static const struct {
	const char *key;
	size_t offset;
} switches[] = {
	{ "reverse", offsetof(struct settings, reverse) },
	{ "tree", offsetof(struct settings, forest) },
	{ "idle", offsetof(struct settings, idle) },
	{ "sticky", offsetof(struct settings, sticky) },
	{ "user-only", offsetof(struct settings, user_only) },
	{ "command-line", offsetof(struct settings, selection.cmdline) },
};

bool settingkeys_apply(struct settings *settings, const struct ini_entry *entry,
		       struct error *error)
{
	const char *key = *entry->name ? "" : entry->key;
	char known[256] = "set, sort, interval, by";

	if (text_equal(key, "interval"))
		return settings_parse_interval(entry->value, NS_PER_S, &settings->interval_ns,
					       error);
	if (text_equal(key, "by"))
		return settings_parse_by(entry->value, &settings->by, error) &&
		       (!settings_by_needs_flag(settings->by) ||
			error_usage(error, "rows by %s exist only in some runs; give --by there",
				    entry->value));
	if (text_equal(key, "set") || text_equal(key, "sort")) {
		bool set = text_equal(key, "set");

		text_copy(set ? settings->set : settings->sort,
			  set ? sizeof(settings->set) : sizeof(settings->sort), entry->value);
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++) {
		if (text_equal(key, switches[i].key))
			return ini_parse_switch(entry->value,
						(bool *)((char *)settings + switches[i].offset),
						error);
		text_append(known, sizeof(known), ", %s", switches[i].key);
	}
	return error_usage(error, "[settings] has no key '%s%s%s'; its keys are %s", entry->key,
			   *entry->name ? " " : "", entry->name, known);
}

void settingkeys_write(const struct settings *settings, FILE *file)
{
	/* What a row is must make sense in a run without this one's flags. */
	enum row_by by = settings_by_needs_flag(settings->by) ? BY_PROCESS : settings->by;

	fprintf(file, "set = %s\nsort = %s\ninterval = %g\nby = %s\n", settings->set,
		settings->sort, to_seconds(settings->interval_ns), settings_by_name(by));
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		fprintf(file, "%s = %s\n", switches[i].key,
			*(const bool *)((const char *)settings + switches[i].offset) ? "yes"
										     : "no");
}
