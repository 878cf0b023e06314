#include "pmtop/config/config.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/config/setkeys.h"

#define SETS_MAX 256

/* Generated from sets.ini. */
extern const char config_builtin_text[];

struct parser {
	struct config *config;
	struct eventset *set; /* being read */
	int set_line;
};

static bool finish_set(struct parser *parser, struct error *error)
{
	struct eventset *set = parser->set;

	if (!set)
		return true;
	if (!set->event_count)
		return error_usage(error, "set '%s', from line %d, has no events; add events = ...",
				   set->name, parser->set_line);
	eventset_add_automatic(set);
	setlist_put(&parser->config->sets, set);
	parser->set = NULL;
	return true;
}

static bool start_section(struct parser *parser, const struct ini_entry *entry, struct error *error)
{
	if (!finish_set(parser, error))
		return false;
	if (!text_equal(entry->section, "set") || !*entry->section_name)
		return error_usage(error, "no section is called [%s]; write [set NAME]",
				   entry->section);
	if (parser->config->sets.count >= SETS_MAX)
		return error_usage(error, "there are over %d sets; remove some", SETS_MAX);
	parser->set = eventset_new(entry->section_name);
	parser->set_line = entry->line;
	return true;
}

static bool visit(void *context, const struct ini_entry *entry, struct error *error)
{
	struct parser *parser = context;

	if (!entry->key)
		return start_section(parser, entry, error);
	if (!parser->set)
		return error_usage(error, "'%s' is outside any section; put [set NAME] above it",
				   entry->key);
	return setkeys_apply(parser->set, entry, error);
}

bool config_parse(struct config *config, const char *path, const char *text, size_t length,
		  struct error *error)
{
	struct parser parser = { .config = config };
	bool parsed = ini_read(path, text, length, visit, &parser, error) &&
		      (finish_set(&parser, error) ||
		       error_prefix(error, "%s:%d: ", path, parser.set_line));

	eventset_unref(parser.set);
	return parsed;
}

bool config_load_builtin(struct config *config, struct error *error)
{
	*config = (struct config){ .settings = { .interval_ns = NS_PER_S, .idle = true } };
	return config_parse(config, "sets.ini", config_builtin_text, strlen(config_builtin_text),
			    error);
}

void config_free(struct config *config)
{
	setlist_free(&config->sets);
}
