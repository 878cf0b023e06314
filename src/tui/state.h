/* What all screens share: the frame being shown, its table, and the stack of screens. */
#ifndef PMTOP_TUI_STATE_H
#define PMTOP_TUI_STATE_H

#include "pmtop/model/history.h"
#include "pmtop/tui/backend.h"
#include "pmtop/view/compare/baseline.h"
#include "tui/widgets/list.h"
#include "tui/widgets/prompt.h"

struct profile_state;
struct question;
struct screen;
struct setting;

/* The notes that the header has shown. */
struct notices {
	struct notice {
		char key[64];	   /* its first words, without the numbers that change */
		uint64_t first_ns; /* the time of the frame that it first came with */
	} seen[16];
	size_t count;
};

struct tui {
	struct tui_backend *backend;
	struct tui_replay *replay; /* NULL on a live machine */
	struct settings *settings;
	struct screen *screen; /* the top of the stack */

	unsigned generation;
	bool chose_user_only; /* in that generation */
	struct history *history;
	struct frame *latest;
	bool paused;
	unsigned quits;		   /* how often the user has asked to, since tui_take_quit() */
	struct table *table;	   /* of the latest frame, or of the one paused on */
	struct baseline *baseline; /* NULL unless changes are shown in place of values */
	struct viewport viewport;
	struct list lines;	      /* of the table */
	int command_scroll;	      /* how many steps the table is scrolled to the right */
	char figure[COLUMN_NAME_MAX]; /* the column that the graph shows; "" to follow the sort */
	struct notices notices;
	struct profile_state *profile; /* NULL unless a profile is open */
	int rate_steps;		       /* these four are its orders */
	const char *lines_of, *assembly_of;
	bool debuginfod;
	char *export_path; /* of an export that waits for all the profile's lines; or NULL */
	struct extra_reads extra;
	pid_t counted_apart; /* the process of SIDE_PROCESS, or 0 */

	/* In a replay: what is added up, from one position to the one that is shown. */
	struct {
		uint64_t start;	  /* 0 if nothing is */
		uint64_t lead_ns; /* the length of the interval there */
		struct range_total total;
		int pressed; /* the timeline's column, from 1, in which the mouse button went down;
				or 0 */
	} range;

	char message[sizeof(((struct error *)0)->text)]; /* shown until the next key */
	bool message_is_error;

	/* The question on the last line, and what it is about. */
	const struct question *question; /* NULL when none is open */
	struct prompt prompt;
	const struct setting *asked_setting;
	struct row *signal_target;
	int signal_number;
};

/* Tells the backend what is on the screen, and the settings. Returns the generation. */
unsigned tui_send_orders(const struct tui *tui);

/* After a change of settings: tells the backend, and rebuilds the table. */
void tui_apply(struct tui *tui);

/* Takes over a table, and shows it. */
void tui_set_table(struct tui *tui, struct table *table);

/* Makes the table of this frame; or of the range that ends with it, once that has a total. */
void tui_present(struct tui *tui, struct frame *frame);

/* Whether the table should be that of a range. */
bool tui_wants_total(const struct tui *tui);

/* The interval that is shown, or with which the range that is shown ends. */
struct frame *tui_interval(const struct tui *tui);

/* The column that the graph and the timeline show. */
const struct column *tui_figure(const struct tui *tui);

/* The set that is being counted, or is about to be. */
struct eventset *tui_current_set(const struct tui *tui);
void tui_choose_set(struct tui *tui, size_t index);

/* False if none of its events can be counted here. */
bool tui_can_count(const struct tui *tui, const struct eventset *set);

/* Puts an edited copy in its place, with these metrics unless NULL, if all is spelt right. */
bool tui_replace_set(struct tui *tui, struct eventset *set, const char *metrics,
		     struct error *error);

void tui_sort(struct tui *tui, const char *column, bool reverse);

/* NULL if the table is empty. */
struct row *tui_selected_row(const struct tui *tui);

/* Selects a line, and follows its task from then on. */
void tui_select(struct tui *tui, size_t line);

/* Both show a message until the next key. */
void tui_say(struct tui *tui, const char *format, ...) PRINTF_LIKE(2);
void tui_complain(struct tui *tui, const struct error *error);

#endif
