#include "commands/config/userconfig.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands/config/save.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/files.h"
#include "pmtop/base/text.h"
#include "pmtop/events/pmu/event_check.h"
#include "pmtop/events/pmu/inventory.h"

#define SYSTEM_PATH SYSCONFDIR "/pmtop.conf"

/* A relative folder would make the current directory a source of configuration. */
static const char *absolute_from_environment(const char *name)
{
	const char *value = getenv(name);

	return value && *value == '/' ? value : NULL;
}

char *userconfig_path(const struct options *options)
{
	const char *base = absolute_from_environment("XDG_CONFIG_HOME");
	const char *home = absolute_from_environment("HOME");

	if (options->config_path)
		return xstrdup(options->config_path);
	if (base)
		return xasprintf("%s/pmtop/pmtop.conf", base);
	return home ? xasprintf("%s/.config/pmtop/pmtop.conf", home) : NULL;
}

/* A missing file reads as an empty one, unless it is required. */
static bool read_file(const char *path, bool required, char **text, size_t *length,
		      struct error *error)
{
	int result = files_load(path, INI_SIZE_MAX, text, length);
	/* After su, HOME may be a folder that this user can't even look into. */
	bool absent = result == -ENOENT || result == -ENOTDIR ||
		      (result == -EACCES && access(path, F_OK));

	if (!*text)
		*text = xstrdup("");
	return !result || (absent && !required) ||
	       error_fail(error, "cannot read %s: %s; check the path and its permissions", path,
			  strerror(-result));
}

/* Tables that can't be read stop only the sets that need them, when those are chosen. */
static bool check_event(const char *spec, struct error *error)
{
	return event_check(spec, error) || error->kind != ERROR_USAGE;
}

static bool parse(struct config *config, const char *path, const char *text, size_t length,
		  struct error *error)
{
	char cpu_id[CPU_ID_MAX];
	struct machine_facts facts = { cpu_id, inventory_has,
				       text == config_builtin_text ? NULL : check_event,
				       cpu_smt_active() };

	if (!length)
		return true;
	cpu_read_id(cpu_id);
	return config_parse(config, &facts, path, text, length, error);
}

static bool load_file(struct config *config, const char *path, bool required, struct error *error)
{
	AUTO_FREE char *text = NULL;
	size_t length;

	return read_file(path, required, &text, &length, error) &&
	       parse(config, path, text, length, error);
}

/* Loads all the configuration that the user's own file overrides. */
static bool load_base(struct config *config, const struct options *options, struct error *error)
{
	return parse(config, "built-in sets", config_builtin_text, strlen(config_builtin_text),
		     error) &&
	       (options->config_path || load_file(config, SYSTEM_PATH, false, error));
}

bool userconfig_load(struct config *config, const struct options *options, struct error *error)
{
	AUTO_FREE char *path = userconfig_path(options);
	/* On the screen the file may be missing, because the W key can create it. */
	bool required = options->config_path &&
			(options->batch || options->words.count || !isatty(STDOUT_FILENO));

	return load_base(config, options, error) &&
	       (!path || load_file(config, path, required, error));
}

/* Loads a text as the user's file. *same tells whether that gives this very set. */
static bool try_text(const struct options *options, const char *path, const char *text,
		     size_t length, const struct eventset *set, bool *same, struct error *error)
{
	struct config trial;

	config_init(&trial);

	bool valid = load_base(&trial, options, error) && parse(&trial, path, text, length, error);
	int index = setlist_find(&trial.sets, set->name);
	AUTO_FREE char *ours = save_set_text(set);
	AUTO_FREE char *theirs = index < 0 ? NULL : save_set_text(trial.sets.items[index]);

	*same = text_equal(ours, theirs);
	config_free(&trial);
	return valid;
}

static bool write_file(const char *path, const char *text, struct error *error)
{
	struct safe_path file;
	int result = safe_path_resolve(&file, path, PATH_OWN_FOLDER);

	if (!result)
		result = files_replace(&file, text, strlen(text), 0666, true);
	safe_path_close(&file);
	return !result || safe_path_explain(error, "write", path, result);
}

bool userconfig_save(const struct config *config, const struct options *options, const char *path,
		     struct error *error)
{
	const struct eventset *set = setlist_choose(&config->sets, config->settings.set);
	AUTO_FREE char *old = NULL;
	AUTO_FREE char *merged = NULL;
	size_t length;
	bool same;
	/* The file may have been edited since it was loaded, and the result must load again. */
	bool valid = read_file(path, false, &old, &length, error) &&
		     try_text(options, path, old, length, set, &same, error) &&
		     (merged = save_merge(path, old, length, &config->settings, same ? NULL : set,
					  error)) &&
		     try_text(options, path, merged, strlen(merged), set, &same, error);

	return (valid && write_file(path, merged, error)) || error_prefix(error, "Not saved: ");
}
