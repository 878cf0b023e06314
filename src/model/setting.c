#include "pmtop/model/setting.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/quantity.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/procinfo.h"

static bool parse_text(void *value, size_t size, const char *text, struct error *error)
{
	text_copy(value, size, text);
	return strlen(text) < size ||
	       error_usage(error, "'%.20s...' is over %zu bytes long; shorten it", text, size - 1);
}

static void format_text(const void *value, char out[SETTING_TEXT_MAX])
{
	text_copy(out, SETTING_TEXT_MAX, value);
}

static void clear_text(void *value)
{
	*(char *)value = '\0';
}

static bool parse_interval(uint64_t *interval_ns, uint64_t plain_ns, const char *text)
{
	double ns;

	if (!quantity_parse_duration(text, plain_ns, &ns) || ns < 49.999e6 || ns > 3600e9)
		return false;
	*interval_ns = (uint64_t)(ns + 0.5);
	return true;
}

static bool parse_seconds(void *value, UNUSED size_t size, const char *text, struct error *error)
{
	return parse_interval(value, NS_PER_S, text) ||
	       error_usage(error,
			   "'%s' is no interval%s; give 0.05 to 3600 seconds, as 0.5 or 500ms",
			   text, quantity_remark(text));
}

static bool parse_milliseconds(void *value, UNUSED size_t size, const char *text,
			       struct error *error)
{
	return parse_interval(value, NS_PER_MS, text) ||
	       error_usage(error, "'%s' is no interval%s; give 50 to 3600000 milliseconds", text,
			   quantity_remark(text));
}

static void format_seconds(const void *value, char out[SETTING_TEXT_MAX])
{
	snprintf(out, SETTING_TEXT_MAX, "%g", to_seconds(*(const uint64_t *)value));
}

static bool parse_by(void *value, UNUSED size_t size, const char *text, struct error *error)
{
	char known[128] = "";

	for (enum row_by by = 0; by < BY_COUNT; by++) {
		if (strcasecmp(text, row_by_kinds[by].name) == 0) {
			*(enum row_by *)value = by;
			return true;
		}
		text_append_item(known, sizeof(known), row_by_kinds[by].name);
	}
	return error_usage(error, "rows can't be by '%s'; choose from %s", text, known);
}

static void format_by(const void *value, char out[SETTING_TEXT_MAX])
{
	text_copy(out, SETTING_TEXT_MAX, row_by_kinds[*(const enum row_by *)value].name);
}

static bool parse_user(void *value, UNUSED size_t size, const char *text, struct error *error)
{
	struct selection *selection = value;

	if (!procinfo_find_user(text, &selection->uid))
		return error_usage(error, "no user is called '%s'; give a name or a number", text);
	selection->by_user = true;
	return true;
}

/* The result is absolute, so that it can be saved. */
static bool parse_folder(void *value, size_t size, const char *text, struct error *error)
{
	const char *home = text_starts(text, "~/") ? getenv("HOME") : NULL;
	AUTO_FREE char *here = home || !*text || *text == '/' ? NULL : getcwd(NULL, 0);
	int length = snprintf(value, size, "%s%s%s",
			      home   ? home
			      : here ? here
				     : "",
			      here ? "/" : "", text + (home != NULL));

	return (size_t)length < size ||
	       error_usage(error, "the path is over %zu bytes long; shorten it", size - 1);
}

static void clear_user(void *value)
{
	((struct selection *)value)->by_user = false;
}

#define VALUE(member) SETTING_IN(struct settings, member)

/* Saved files and the help list them in this order. */
/* clang-format off */
const struct setting settings_table[] = {
	{ VALUE(set), parse_text, format_text, .config_key = "set",
	  .flag = "set", 'S', "SET", .flag_help = "start in this event set", HELP_COUNTING },
	{ VALUE(sort), parse_text, format_text, .config_key = "sort", .recording_key = "sort",
	  .flag = "sort", 's', "COLUMN", .flag_help = "sort by a column, an event or a metric",
	  HELP_ROWS },
	{ VALUE(interval_ns), parse_seconds, format_seconds, .config_key = "interval",
	  .flag = "delay", 'd', "SECONDS", .flag_help = "refresh interval, 0.05 to 3600; default 1",
	  HELP_COUNTING,
	  .key = 'd', "refresh interval", .prompt = "Seconds between refreshes:" },
	{ VALUE(interval_ns), parse_milliseconds,
	  .flag = "interval-ms", 'I', "MS", .flag_help = "the same in milliseconds", HELP_COUNTING },
	{ VALUE(tables), parse_folder, format_text, .config_key = "tables",
	  .flag = "tables", .argument = "DIR",
	  .flag_help = "take vendor events and metrics from here, not perf", HELP_COUNTING },
	{ VALUE(debuginfod), .config_key = "debuginfod",
	  .flag = "debuginfod", .flag_help = "fetch debug files from DEBUGINFOD_URLS", HELP_PROFILING },
	{ VALUE(by), parse_by, format_by, .config_key = "by", .recording_key = "by",
	  .flag = "by", .argument = "KIND",
	  .flag_help = "process, thread, tree, command, user, cgroup or cpu", HELP_ROWS },
	{ VALUE(by), parse_by,
	  .flag = "threads", 'H', .implies = "thread", "the same as --by thread", HELP_ROWS },
	{ VALUE(reverse), .config_key = "reverse", .recording_key = "reverse",
	  .flag = "reverse", .flag_help = "reverse the order", HELP_ROWS,
	  .key = 'R', "reverse the order" },
	{ VALUE(forest), .config_key = "tree", .recording_key = "tree",
	  .key = 't', "process tree" },
	{ VALUE(idle), .config_key = "idle", .recording_key = "idle",
	  .flag = "idle", .flag_help = "also print the rows that did not run", HELP_ROWS,
	  .key = 'i', "hide idle rows", .on = "Showing idle rows.", .off = "Hiding idle rows." },
	{ VALUE(sticky), .config_key = "sticky", .recording_key = "sticky",
	  .flag = "sticky", .flag_help = "keep exited rows", HELP_ROWS,
	  .key = 'S', "keep exited rows", .on = "Keeping exited rows.", .off = "Dropping exited rows." },
	{ VALUE(user_only), .restarts = true, .config_key = "user-only",
	  .key = 'K', "count kernel mode too" },
	{ VALUE(selection.cmdline), .config_key = "command-line", .recording_key = "command_line",
	  .flag = "command-line", 'c', .flag_help = "show full command lines", HELP_ROWS,
	  .key = 'c', "command lines" },
	{ VALUE(fold_header), .config_key = "fold-header", .key = '#', "fold the header" },
	{ VALUE(selection.text), parse_text, format_text, clear_text,
	  .flag = "filter", .argument = "TEXT", .flag_help = "only names that contain TEXT", HELP_ROWS,
	  .key = '/', "filter by name", .prompt = "Filter:", .as_typed = true },
	{ VALUE(selection), parse_user, .clear = clear_user,
	  .flag = "user", 'u', "USER", .flag_help = "only this user's processes", HELP_ROWS,
	  .key = 'u', "filter by user", .prompt = "User (empty for all):" },
};
/* clang-format on */

const size_t settings_count = ARRAY_SIZE(settings_table);

bool setting_parse_switch(const char *text, bool *value, struct error *error)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasecmp(text, words[i]) == 0) {
			*value = i % 2;
			return true;
		}
	}
	return error_usage(error, "'%s' is neither yes nor no; write one of those", text);
}

static void *value_in(const struct setting *setting, void *owner)
{
	return (char *)owner + setting->offset;
}

static const void *value_of(const struct setting *setting, const void *owner)
{
	return (const char *)owner + setting->offset;
}

bool setting_parse(const struct setting *setting, void *owner, const char *text,
		   struct error *error)
{
	void *value = value_in(setting, owner);

	return setting->parse ? setting->parse(value, setting->size, text, error)
			      : setting_parse_switch(text, value, error);
}

const char *setting_format(const struct setting *setting, const void *owner,
			   char out[SETTING_TEXT_MAX])
{
	if (setting->format)
		setting->format(value_of(setting, owner), out);
	else
		text_copy(out, SETTING_TEXT_MAX, setting_is_on(setting, owner) ? "yes" : "no");
	return out;
}

bool setting_is_on(const struct setting *setting, const void *owner)
{
	return *(const bool *)value_of(setting, owner);
}

void setting_turn(const struct setting *setting, void *owner, bool on)
{
	*(bool *)value_in(setting, owner) = on;
}

void setting_clear(const struct setting *setting, void *owner)
{
	if (setting->clear)
		setting->clear(value_in(setting, owner));
}

bool settings_need_restart(const struct settings *a, const struct settings *b)
{
	settings_for_each(setting)
		if (setting->restarts &&
		    memcmp(value_of(setting, a), value_of(setting, b), setting->size) != 0)
			return true;
	return false;
}
