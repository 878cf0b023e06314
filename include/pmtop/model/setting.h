/*
 * The table of settings. One row gives a member of struct settings its flag, its key in the
 * configuration file, its key on the screen, its place in a recording, and the help for each.
 */
#ifndef PMTOP_MODEL_SETTING_H
#define PMTOP_MODEL_SETTING_H

#include "pmtop/base/error.h"
#include "pmtop/model/settings.h"

#define SETTING_TEXT_MAX COLUMN_NAME_MAX

/* The headings of --help. */
enum help_section {
	HELP_COUNTING,
	HELP_ROWS,
	HELP_PROFILING,
	HELP_RECORDING,
	HELP_COMPARING,
	HELP_OUTPUT,
};

/* Any name or key may be left out. Flags that are not settings use this type too. */
struct setting {
	size_t offset, size; /* of the value */

	/* A switch, which is a bool, has none of these three. `parse` explains a wrong value. */
	bool (*parse)(void *value, size_t size, const char *text, struct error *error);
	void (*format)(const void *value, char out[SETTING_TEXT_MAX]); /* needed to store it */
	void (*clear)(void *value); /* what an empty answer does; without it, nothing */

	bool restarts; /* a change makes counting start over */
	const char *config_key, *recording_key;

	const char *flag; /* without its dashes */
	char letter;
	const char *argument; /* its name in --help; NULL if the flag takes none */
	const char *implies;  /* the text to parse if the flag takes none */
	const char *flag_help;
	enum help_section section;

	int key; /* on the screen. It flips a switch, or asks for a value */
	const char *key_help;
	const char *prompt;
	bool as_typed;	      /* the value applies while it is being typed */
	const char *on, *off; /* what to say after flipping a switch */
};

#define SETTING_IN(type, member)                                                                   \
	.offset = offsetof(type, member), .size = sizeof(((type *)0)->member)

extern const struct setting settings_table[];
extern const size_t settings_count;

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare */
#define settings_for_each(setting)                                                                 \
	for (const struct setting *setting = settings_table;                                       \
	     setting < settings_table + settings_count; setting++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* `owner` is the struct that the row's offset is in. A switch takes yes or no. */
bool setting_parse(const struct setting *setting, void *owner, const char *text,
		   struct error *error);

/* Text that setting_parse() would take. Returns `out`. */
const char *setting_format(const struct setting *setting, const void *owner,
			   char out[SETTING_TEXT_MAX]);

bool setting_is_on(const struct setting *setting, const void *owner);
void setting_turn(const struct setting *setting, void *owner, bool on);
void setting_clear(const struct setting *setting, void *owner);

/* Whether they differ in a setting that restarts counting. */
bool settings_need_restart(const struct settings *a, const struct settings *b);

/* Takes yes and no, true and false, on and off, or 1 and 0. */
bool setting_parse_switch(const char *text, bool *value, struct error *error);

#endif
