#include "commands/config/config.h"

#include <strings.h>

#include "commands/config/cause_section.h"
#include "commands/config/set_section.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/cpu_id.h"
#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"
#include "pmtop/model/setting.h"

#define SETS_MAX 256
#define CAUSES_MAX 256

struct parser {
	struct config *config;
	const struct machine_facts *facts;
	struct error *error;
	int line;	    /* of what is being applied */
	size_t cause_place; /* a file's new rules go before those of earlier files */
};

void config_init(struct config *config)
{
	*config = (struct config){
		.settings = { .interval_ns = NS_PER_S, .idle = true, .causes = &config->causes }
	};
}

void config_free(struct config *config)
{
	setlist_free(&config->sets);
	cause_rules_free(&config->causes);
	ini_free_sections(config->templates, config->template_count);
	ini_free_entries(config->labels, config->label_count);
	config_init(config);
}

static void apply_labels(const struct config *config, const char *name, struct appearance *look)
{
	for (size_t i = 0; i < config->label_count; i++) {
		const struct ini_entry *entry = &config->labels[i];

		if (strcasecmp(entry->name, name) == 0 && !text_equal(entry->key, "rename"))
			xreplace(text_equal(entry->key, "label") ? &look->stock_label
								 : &look->stock_help,
				 entry->value);
	}
}

static const char *rename_ratio(const void *context, const char *name)
{
	const struct config *config = context;

	for (size_t i = 0; i < config->label_count; i++)
		if (text_equal(config->labels[i].key, "rename") &&
		    strcasecmp(config->labels[i].name, name) == 0)
			return config->labels[i].value;
	return name;
}

void config_complete_set(const struct config *config, struct eventset *set)
{
	eventset_add_automatic(set, rename_ratio, config);
	for (size_t i = 0; i < set->event_count; i++) {
		const struct generic_event *generic = generic_find(set->events[i].spec);

		apply_labels(config, generic ? generic->name : set->events[i].name,
			     &set->events[i].look);
	}
	for (size_t i = 0; i < set->metric_count; i++)
		apply_labels(config, set->metrics[i].name, &set->metrics[i].look);
}

void config_describe_events(const struct config *config, struct catalog *catalog)
{
	for (const struct ini_entry *entry = config->labels;
	     entry < config->labels + config->label_count; entry++)
		for (size_t i = 0; text_equal(entry->key, "help") && i < catalog->count; i++)
			if (strcasecmp(entry->name, catalog->entries[i].name) == 0)
				xreplace(&catalog->entries[i].help, entry->value);
}

static bool test_condition(struct parser *parser, const struct ini_entry *entry, bool *holds)
{
	bool smt;

	if (text_equal(entry->key, "cpu"))
		return cpu_id_match(entry->value, parser->facts->cpu_id, holds) ||
		       error_usage(parser->error,
				   "'%.100s' is no pattern for a CPU; write, say, "
				   "GenuineIntel-6-(55|8F)",
				   entry->value);
	if (text_equal(entry->key, "needs")) {
		*holds = parser->facts->has_event(entry->value);
		return true;
	}
	if (!setting_parse_switch(entry->value, &smt, parser->error))
		return false;
	*holds = smt == parser->facts->smt;
	return true;
}

static bool test_conditions(struct parser *parser, const struct ini_section *section, bool *holds)
{
	*holds = true;
	for (size_t i = 0; *holds && i < section->count; i++) {
		const struct ini_entry *entry = &section->entries[i];

		parser->line = entry->line;
		if (ini_is_condition(entry) && !test_condition(parser, entry, holds))
			return false;
	}
	return true;
}

static const struct ini_section *find_template(struct parser *parser, const char *name)
{
	for (size_t i = parser->config->template_count; i--;)
		if (strcasecmp(parser->config->templates[i].name, name) == 0)
			return &parser->config->templates[i];
	error_usage(parser->error, "no [template %s] stands above this line; define it first",
		    name);
	return NULL;
}

static bool apply_key(struct parser *parser, struct eventset *set, const struct ini_entry *entry,
		      enum phase phase)
{
	size_t known = set->event_count;
	bool valid = ini_is_condition(entry) || text_equal(entry->key, "extends") ||
		     set_section_apply(set, entry, phase, parser->error);

	for (; valid && parser->facts->check_event && known < set->event_count; known++)
		valid = parser->facts->check_event(set->events[known].spec, parser->error);
	return valid;
}

static bool apply_phase(struct parser *parser, struct eventset *set,
			const struct ini_section *section, enum phase phase)
{
	bool valid = true;

	for (size_t i = 0; valid && i < section->count; i++) {
		const struct ini_entry *entry = &section->entries[i];
		bool use = text_equal(entry->key, "use");

		parser->line = entry->line;

		const struct ini_section *template =
			use ? find_template(parser, entry->value) : NULL;

		valid = use ? template != NULL : apply_key(parser, set, entry, phase);
		for (size_t t = 0; valid && template && t < template->count; t++)
			valid = apply_key(parser, set, &template->entries[t], phase);
	}
	return valid;
}

/* A new set, or with the key `extends` a copy of an earlier one. NULL if there is no such set. */
static struct eventset *start_set(struct parser *parser, const struct ini_section *section)
{
	for (const struct ini_entry *entry = section->entries;
	     entry < section->entries + section->count; entry++) {
		if (!text_equal(entry->key, "extends"))
			continue;

		int index = setlist_find(&parser->config->sets, entry->value);
		struct eventset *set =
			index < 0 ? NULL : eventset_copy(parser->config->sets.items[index]);

		parser->line = entry->line;
		if (set)
			xreplace(&set->name, section->name);
		else
			error_usage(parser->error,
				    "no [set %s] stands above this line; define it first",
				    entry->value);
		return set;
	}
	return eventset_new(section->name);
}

static bool read_set(struct parser *parser, const struct ini_section *section)
{
	struct eventset *set = start_set(parser, section);
	bool valid = set;

	for (enum phase phase = 0; valid && phase < PHASE_COUNT; phase++)
		valid = apply_phase(parser, set, section, phase);
	if (valid)
		parser->line = section->line;
	if (valid && !set->event_count)
		valid = error_usage(parser->error, "set '%s' has no events; add events = ...",
				    set->name);
	if (valid && parser->config->sets.count >= SETS_MAX)
		valid = error_usage(parser->error, "there are over %d sets; remove some", SETS_MAX);
	if (valid)
		setlist_put(&parser->config->sets, set);
	else
		eventset_unref(set);
	return valid;
}

static bool read_cause(struct parser *parser, const struct ini_section *section)
{
	struct cause_rule rule = { .name = xstrdup(section->name) };
	bool valid = true;

	for (size_t i = 0; valid && i < section->count; i++) {
		parser->line = section->entries[i].line;
		valid = ini_is_condition(&section->entries[i]) ||
			cause_section_apply(&rule, &section->entries[i], parser->error);
	}
	if (valid)
		parser->line = section->line;
	if (valid && !rule.text)
		valid = error_usage(parser->error, "cause '%s' has no sentence; add say = ...",
				    rule.name);
	if (valid && parser->config->causes.count >= CAUSES_MAX)
		valid = error_usage(parser->error, "there are over %d causes; remove some",
				    CAUSES_MAX);
	if (valid)
		cause_rules_put(&parser->config->causes, rule, &parser->cause_place);
	else
		cause_rule_free(&rule);
	return valid;
}

static bool apply_setting(struct settings *settings, const struct ini_entry *entry,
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

static bool read_plain_keys(struct parser *parser, struct ini_section *section)
{
	struct config *config = parser->config;

	for (size_t i = 0; i < section->count; i++) {
		struct ini_entry *entry = &section->entries[i];

		parser->line = entry->line;
		if (ini_is_condition(entry))
			continue;
		if (text_equal(section->kind, "settings")) {
			if (!apply_setting(&config->settings, entry, parser->error))
				return false;
		} else if (*entry->name &&
			   (text_equal(entry->key, "label") || text_equal(entry->key, "help") ||
			    text_equal(entry->key, "rename"))) {
			APPEND(config->labels, config->label_count, *entry);
			*entry = (struct ini_entry){ 0 };
		} else {
			return error_usage(
				parser->error,
				"[labels] has no key '%s'; write label, help or rename, as in: "
				"label NAME = ...",
				entry->key);
		}
	}
	return true;
}

static bool read_section(struct parser *parser, struct ini_section *section)
{
	bool named = text_equal(section->kind, "set") || text_equal(section->kind, "template") ||
		     text_equal(section->kind, "cause");
	bool holds;

	parser->line = section->line;
	if (named != (*section->name != '\0') ||
	    (!named && !text_equal(section->kind, "settings") &&
	     !text_equal(section->kind, "labels")))
		return error_usage(parser->error,
				   "[%s%s%s] is no section; there are [settings], [set NAME], "
				   "[template NAME], [cause NAME] and [labels]",
				   section->kind, *section->name ? " " : "", section->name);
	if (!test_conditions(parser, section, &holds))
		return false;
	if (!holds)
		return true;
	if (text_equal(section->kind, "cause"))
		return read_cause(parser, section);
	if (!text_equal(section->kind, "template"))
		return named ? read_set(parser, section) : read_plain_keys(parser, section);
	APPEND(parser->config->templates, parser->config->template_count, *section);
	*section = (struct ini_section){ 0 };
	return true;
}

bool config_parse(struct config *config, const struct machine_facts *facts, const char *path,
		  const char *text, size_t length, struct error *error)
{
	struct parser parser = { .config = config, .facts = facts, .error = error };
	struct ini_section *sections;
	size_t count;
	bool valid = ini_read(path, text, length, &sections, &count, error);

	/*
	 * The settings come first, as they say where the tables are that a set's events may need.
	 */
	for (int settings = 1; settings >= 0; settings--)
		for (size_t i = 0; valid && i < count; i++)
			if (text_equal(sections[i].kind, "settings") == settings)
				valid = read_section(&parser, &sections[i]) ||
					error_prefix(error, "%s:%d: ", path, parser.line);
	ini_free_sections(sections, count);
	for (size_t i = 0; valid && i < config->sets.count; i++)
		config_complete_set(config, config->sets.items[i]);
	return valid;
}
