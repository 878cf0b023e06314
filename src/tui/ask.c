/* The keys that ask a question. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "pmtop/base/text.h"
#include "pmtop/tui/keys.h"

static void preview_filter(struct tui *tui, const char *text)
{
	text_copy(tui->settings->selection.text, sizeof(tui->settings->selection.text), text);
	tui_apply(tui);
}

static bool accept_filter(struct tui *tui, const char *text, UNUSED struct error *error)
{
	preview_filter(tui, text);
	return true;
}

void ask_filter(struct tui *tui, UNUSED int key)
{
	static const struct question question = { .accept = accept_filter,
						  .preview = preview_filter };

	prompt_ask(tui, &question, "Filter:", tui->settings->selection.text);
}

/* Where in the text an event that it brought in is named. */
static size_t locate_culprit(const struct eventset *set, const char *text,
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
	if (tui->host->timeline)
		return !*text || tui->host->add_metric(tui->host->context, text, error);
	struct eventset *set = eventset_copy(tui_current_set(tui));
	bool valid = !*text || eventset_define_metric(set, text, error);

	if (*text && valid && !tui_replace_set(tui, set, error)) {
		error->offset = locate_culprit(set, text, error);
		valid = false;
	}
	eventset_unref(set);
	return valid;
}

void ask_metric(struct tui *tui, UNUSED int key)
{
	static const struct question question = { .accept = accept_metric };

	prompt_ask(tui, &question, "NAME=FORMULA:", "");
	tui_say(tui, "For example: faults_per_ms = page-faults / (1000 * cpu_seconds)");
}

static bool accept_time(struct tui *tui, const char *text, struct error *error)
{
	struct timespan span = tui->host->timeline->span;
	uint64_t time_ns;

	span.now = tui->table->frame->time_ns;
	if (!time_spec_parse(text, &span, &time_ns, error))
		return false;
	tui->host->jump(tui->host->context, time_ns);
	return true;
}

void ask_time(struct tui *tui, UNUSED int key)
{
	static const struct question question = { .accept = accept_time };

	if (tui->host->timeline)
		prompt_ask(tui, &question, "Jump to (03:00, +5m, 50%):", "");
	else
		tui_say(tui, "Jumping needs a recording (-w, then -r); [ and ] step through recent "
			     "intervals.");
}

static bool accept_user(struct tui *tui, const char *text, struct error *error)
{
	struct selection *selection = &tui->settings->selection;

	if (*text && !tui->host->find_user(text, &selection->uid))
		return error_usage(error, "no user is called '%s'; give a name or a number", text);
	selection->by_user = *text;
	tui_apply(tui);
	return true;
}

void ask_user(struct tui *tui, UNUSED int key)
{
	static const struct question question = { .accept = accept_user };

	prompt_ask(tui, &question, "User (empty for all):", "");
}

static bool accept_interval(struct tui *tui, const char *text, struct error *error)
{
	if (*text && !settings_parse_interval(text, NS_PER_S, &tui->settings->interval_ns, error))
		return false;
	tui_apply(tui);
	return true;
}

void ask_interval(struct tui *tui, UNUSED int key)
{
	static const struct question question = { .accept = accept_interval };

	prompt_ask(tui, &question, "Seconds between refreshes:", "");
}

static bool send_signal(struct tui *tui, UNUSED const char *text, struct error *error)
{
	const struct task *task = tui->signal_target->task;

	if (!tui->host->signal(task, tui->signal_number, error))
		return false;
	tui_say(tui, "Sent SIG%s to %d (%s).", sigabbrev_np(tui->signal_number), task->pid,
		task->command);
	return true;
}

static int parse_signal(const char *text)
{
	uint64_t number;

	if (number_parse_unsigned(text, &number))
		return number < NSIG && sigabbrev_np((int)number) ? (int)number : 0;
	text += strncasecmp(text, "SIG", 3) == 0 ? 3 : 0;
	for (int i = 1; i < NSIG; i++)
		if (sigabbrev_np(i) && strcasecmp(text, sigabbrev_np(i)) == 0)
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
		 sigabbrev_np(tui->signal_number), task->pid, task->command);
	prompt_ask(tui, &confirmation, label, "");
	return true;
}

void ask_signal(struct tui *tui, UNUSED int key)
{
	static const struct question question = { .accept = accept_signal };
	struct row *row =
		tui->screen == &screen_details ? tui->viewport.followed : tui_selected_row(tui);
	char label[sizeof(tui->prompt.label)];

	if (!row || !row->task->pid) {
		tui_say(tui, "Select a process first.");
		return;
	}
	/* The table moves on while the question is open. */
	row_unref(tui->signal_target);
	tui->signal_target = row_ref(row);
	snprintf(label, sizeof(label), "Signal for %d (%s) [TERM]:", row->task->pid,
		 row->task->command);
	prompt_ask(tui, &question, label, "");
}

static bool quit(struct tui *tui, UNUSED const char *text, UNUSED struct error *error)
{
	tui->host->quit(tui->host->context);
	if (tui->host->output)
		tui_say(tui, "Waiting for the command to end; q again kills it.");
	return true;
}

void ask_quit(struct tui *tui, int key)
{
	static const struct question question = { .accept = quit, .yes_or_no = true };

	if (key == 'q' && tui->screen == &screen_help)
		tui_open_screen(tui, &screen_tasks);
	else if (tui->host->output)
		prompt_ask(tui, &question, "End the command and quit? [y/N]", "");
	else
		quit(tui, "", NULL);
}
