/* Event sets, labels and settings, read from INI text. pmtop.conf(5) gives the format. */
#ifndef PMTOP_COMMANDS_CONFIG_CONFIG_H
#define PMTOP_COMMANDS_CONFIG_CONFIG_H

#include "commands/config/ini.h"
#include "pmtop/events/catalog.h"
#include "pmtop/events/setlist.h"
#include "pmtop/model/settings.h"

/* What a section's `cpu`, `needs` and `smt` are tested against. */
struct machine_facts {
	const char *cpu_id;
	bool (*has_event)(const char *name);
	bool (*check_event)(const char *spec, struct error *error); /* may be NULL */
	bool smt;
};

struct config {
	struct setlist sets;
	struct cause_rules causes;
	struct settings settings;
	/* Private. */
	struct ini_section *templates;
	size_t template_count;
	struct ini_entry *labels; /* the later ones win */
	size_t label_count;
};

/* The default settings, and no sets. */
void config_init(struct config *config);
void config_free(struct config *config);

/* The INI text that is compiled in. */
extern const char config_builtin_text[];

/* Applies one file on top of the configuration. A set replaces an earlier one of the same name. */
bool config_parse(struct config *config, const struct machine_facts *facts, const char *path,
		  const char *text, size_t length, struct error *error);

/* Adds a set's automatic metrics, and labels its columns for this CPU. */
void config_complete_set(const struct config *config, struct eventset *set);

/* Gives generic events the descriptions that hold on this CPU. */
void config_describe_events(const struct config *config, struct catalog *catalog);

#endif
