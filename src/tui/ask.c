#include "tui/ask.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/signal_name.h"
#include "pmtop/model/setting.h"
#include "tui/question.h"
#include "tui/screen.h"

static bool accept_setting(struct tui *tui, const char *text, struct error *error)
{
	bool valid = !*text || setting_parse(tui->asked_setting, tui->settings, text, error);

	if (!*text)
		setting_clear(tui->asked_setting, tui->settings);
	tui_apply(tui);
	return valid;
}

static void preview_setting(struct tui *tui, const char *text)
{
	struct error ignored; /* Enter reports it */

	accept_setting(tui, text, &ignored);
}

void ask_setting(struct tui *tui, const struct setting *setting)
{
	static const struct question plain = { .accept = accept_setting };
	static const struct question as_typed = { .accept = accept_setting,
						  .preview = preview_setting };
	char text[SETTING_TEXT_MAX];

	tui->asked_setting = setting;
	question_ask(tui, setting->as_typed ? &as_typed : &plain, setting->prompt,
		     setting->as_typed ? setting_format(setting, tui->settings, text) : "");
}

/* Goes round the table, from a line. */
static void select_match(struct tui *tui, const char *text, size_t from)
{
	const struct table *table = tui->table;

	for (size_t tried = 0; *text && tried < table->count; tried++) {
		size_t line = (from + tried) % table->count;
		const struct task *task = table->lines[line].row->task;
		uint64_t id;

		if (strcasestr(task->command, text) || strcasestr(task_title(task, true), text) ||
		    (number_parse_unsigned(text, &id) &&
		     (id == (uint64_t)task->pid || id == (uint64_t)task->tid))) {
			tui_select(tui, line);
			tui_send_orders(tui);
			return;
		}
	}
	if (*text)
		tui_say(tui, "No row matches.");
}

static void preview_search(struct tui *tui, const char *text)
{
	select_match(tui, text, tui->lines.selected);
}

static void search_again(struct tui *tui, const char *text)
{
	select_match(tui, text, tui->lines.selected + 1);
}

void ask_search(struct tui *tui, UNUSED int key)
{
	static const struct question question = { .preview = preview_search,
						  .again = search_again };

	screen_return_to_tasks(tui);
	question_ask(tui, &question, "Search (F3 for the next):", "");
}

/* Where a formula names the event that an error is about; or SIZE_MAX. */
static size_t locate_wrong_event(const struct eventset *set, const char *text,
				 const struct error *error)
{
	const char *formula = strchr(text, '=');

	for (size_t i = set->event_count; formula && i--;) {
		const char *at = strstr(formula, set->events[i].name);
		char name[64];

		snprintf(name, sizeof(name), "'%.*s", (int)strcspn(set->events[i].name, ":"),
			 set->events[i].name);
		if (at && (strstr(error->text, name) || strchr(set->events[i].name, '/')))
			return (size_t)(at - text);
	}
	return SIZE_MAX;
}

static bool accept_metric(struct tui *tui, const char *text, struct error *error)
{
	if (tui->replay)
		return !*text ||
		       tui->replay->add_metric(tui->replay, tui_interval(tui), text, error);

	struct eventset *set = eventset_copy(tui_current_set(tui));
	bool valid = !*text || eventset_define_metric(set, text, error);

	if (*text && valid && !tui_replace_set(tui, set, NULL, error)) {
		error->offset = locate_wrong_event(set, text, error);
		valid = false;
	}
	eventset_unref(set);
	return valid;
}

void ask_metric(struct tui *tui, UNUSED int key)
{
	static const struct question question = { .accept = accept_metric };

	question_ask(tui, &question, "NAME=FORMULA:", "");
	tui_say(tui, "For example: faults_per_ms = page-faults / (1000 * cpu_seconds)");
}

static bool accept_time(struct tui *tui, const char *text, struct error *error)
{
	uint64_t now = tui_interval(tui)->position, position;

	if (!time_spec_parse(text, &tui->replay->span, &(struct time_origins){ now, now },
			     &position, error))
		return false;
	tui->replay->jump(tui->replay, position);
	return true;
}

void ask_time(struct tui *tui, UNUSED int key)
{
	static const struct question question = { .accept = accept_time };

	question_ask(tui, &question, "Jump to (03:00, +5m, 50%):", "");
}

static bool send_signal(struct tui *tui, UNUSED const char *text, struct error *error)
{
	const struct task *task = tui->signal_target->task;

	if (!tui->backend->signal(task, tui->signal_number, error))
		return false;
	tui_say(tui, "Sent SIG%s to %d (%s).", signal_name(tui->signal_number), task->pid,
		task->command);
	return true;
}

static int parse_signal(const char *text)
{
	uint64_t number;

	if (number_parse_unsigned(text, &number))
		return number < NSIG && signal_name((int)number) ? (int)number : 0;
	text += strncasecmp(text, "SIG", 3) == 0 ? 3 : 0;
	for (int i = 1; i < NSIG; i++)
		if (signal_name(i) && strcasecmp(text, signal_name(i)) == 0)
			return i;
	return 0;
}

static bool accept_signal(struct tui *tui, const char *text, struct error *error)
{
	static const struct question confirmation = { .accept = send_signal, .yes_or_no = true };
	const struct task *task = tui->signal_target->task;
	char label[sizeof(tui->prompt.label)];

	tui->signal_number = *text ? parse_signal(text) : SIGTERM;
	if (!tui->signal_number)
		return error_usage(
			error, "no signal is called '%s'; try TERM, KILL, STOP or a number", text);
	snprintf(label, sizeof(label), "Send SIG%s to %d (%s)? [y/N]",
		 signal_name(tui->signal_number), task->pid, task->command);
	question_ask(tui, &confirmation, label, "");
	return true;
}

void ask_signal(struct tui *tui, UNUSED int key)
{
	static const struct question question = { .accept = accept_signal };
	struct row *row = screen_subject(tui);
	char label[sizeof(tui->prompt.label)];

	if (!row || !row->task->pid) {
		tui_say(tui, "Select a process first.");
		return;
	}
	if (!tui->backend->signal(row->task, 0, NULL)) {
		tui_say(tui, "Process %d (%s) has exited; nothing was sent.", row->task->pid,
			row->task->command);
		return;
	}
	/* The table moves on while the question is open. */
	row_unref(tui->signal_target);
	tui->signal_target = row_ref(row);
	snprintf(label, sizeof(label), "Signal for %d (%s) [TERM]:", row->task->pid,
		 row->task->command);
	question_ask(tui, &question, label, "");
}

static bool quit(struct tui *tui, UNUSED const char *text, UNUSED struct error *error)
{
	tui->quits++;
	if (tui->backend->output)
		tui_say(tui, "Waiting for the command to end; q again kills it.");
	return true;
}

void ask_quit(struct tui *tui, UNUSED int key)
{
	static const struct question question = { .accept = quit, .yes_or_no = true };

	if (tui->backend->output)
		question_ask(tui, &question, "End the command and quit? [y/N]", "");
	else
		quit(tui, "", NULL);
}
