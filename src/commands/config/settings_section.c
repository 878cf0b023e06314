#include "commands/config/settings_section.h"

#include "pmtop/base/text.h"
#include "pmtop/model/setting.h"

bool settings_section_apply(struct settings *settings, const struct ini_entry *entry,
			    struct error *error)
{
	char known[256] = "";

	/* A relative path would make the current directory a source of configuration. */
	if (text_equal(entry->key, "tables") && *entry->value && *entry->value != '/' &&
	    !text_starts(entry->value, "~/"))
		return error_usage(error, "'%.200s' is a relative path; start it with / or ~/",
				   entry->value);

	settings_for_each(setting) {
		if (!setting->config_key)
			continue;
		if (!*entry->name && text_equal(entry->key, setting->config_key))
			return setting_parse(setting, settings, entry->value, error) &&
			       (!row_by_kinds[settings->by].needs_flag ||
				error_usage(error,
					    "rows by %s exist only in some runs; give --by there",
					    entry->value));
		text_append_item(known, sizeof(known), setting->config_key);
	}
	return error_usage(error, "[settings] has no key '%s%s%s'; its keys are %s", entry->key,
			   *entry->name ? " " : "", entry->name, known);
}

void settings_section_write(const struct settings *settings, FILE *file)
{
	struct settings saved = *settings;
	char text[SETTING_TEXT_MAX];

	/* The file must also suit a later run without -a or a command. */
	if (row_by_kinds[saved.by].needs_flag)
		saved.by = BY_PROCESS;
	settings_for_each(setting)
		if (setting->config_key &&
		    (*saved.tables || setting->offset != offsetof(struct settings, tables)))
			fprintf(file, "%s = %s\n", setting->config_key,
				setting_format(setting, &saved, text));
}
