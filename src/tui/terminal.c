#include "pmtop/tui/terminal.h"

#include <curses.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "pmtop/base/text.h"
#include "tui/widgets/page.h"
#include "tui/widgets/paint.h"

/* This comes last, as it defines macros with names such as `lines` and `columns`. */
#include <stdatomic.h>

#include <term.h>

/* With this mode on, the terminal marks the start and the end of pasted text. */
#define BRACKETED_PASTE_ON "\033[?2004h"
#define BRACKETED_PASTE_OFF "\033[?2004l"

static SCREEN *screen;
static FILE *keyboard;
static struct termios shell_modes;
static atomic_bool has_shell_modes;
static char restore_sequence[256];

static const int crash_signals[] = { SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL };
static struct sigaction earlier_actions[ARRAY_SIZE(crash_signals)];

static void restore_actions(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(crash_signals); i++)
		sigaction(crash_signals[i], &earlier_actions[i], NULL);
}

/* curses can't be called from a signal handler, so this sends what endwin() would. */
static void on_crash(int number)
{
	if (write(STDOUT_FILENO, restore_sequence, strlen(restore_sequence)) >= 0)
		tcsetattr(STDOUT_FILENO, TCSANOW, &shell_modes);
	restore_actions();
	raise(number);
}

static void guard_against_crashes(void)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

	text_copy(restore_sequence, sizeof(restore_sequence),
		  has_mouse() ? BRACKETED_PASTE_OFF "\033[?1006;1000l" : BRACKETED_PASTE_OFF);
	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		const char *sequence = tigetstr(capabilities[i]);

		if (sequence)
			text_append(restore_sequence, sizeof(restore_sequence), "%.*s",
				    (int)strcspn(sequence, "$"), sequence);
	}
	for (size_t i = 0; i < ARRAY_SIZE(crash_signals); i++)
		sigaction(crash_signals[i], &(struct sigaction){ .sa_handler = on_crash },
			  &earlier_actions[i]);
}

static bool check_terminfo(struct error *error)
{
	const char *name = getenv("TERM");
	int found;

	if (!name || !*name)
		return error_fail(error,
				  "TERM is not set; try TERM=xterm, or print tables with -b");
	if (setupterm(name, STDOUT_FILENO, &found) != OK)
		return error_fail(error,
				  "terminal '%s' has no description here; try TERM=xterm, install "
				  "ncurses-term, or print tables with -b",
				  name);

	bool addressable = tigetstr("cup");

	del_curterm(cur_term);
	return addressable ||
	       error_fail(error, "terminal '%s' can't move its cursor; print tables with -b", name);
}

static FILE *open_keyboard(void)
{
	return isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
}

bool terminal_is_usable(void)
{
	struct error ignored;
	FILE *keys = isatty(STDOUT_FILENO) && check_terminfo(&ignored) ? open_keyboard() : NULL;
	bool usable = keys;

	if (keys && keys != stdin)
		fclose(keys);
	return usable;
}

static void send_mode(const char *sequence)
{
	fputs(sequence, stdout);
	fflush(stdout);
}

bool terminal_open(struct error *error)
{
	if (!check_terminfo(error))
		return false;
	keyboard = open_keyboard();
	has_shell_modes = tcgetattr(STDOUT_FILENO, &shell_modes) == 0;
	screen = keyboard ? newterm(NULL, stdout, keyboard) : NULL;
	if (!screen)
		return error_fail(error, "cannot read keys from a terminal; print tables with -b");
	/*
	 * Until it has been suspended and resumed once, ncurses 6 makes a separate write() for
	 * every cursor movement.
	 */
	endwin();
	refresh();
	cbreak();
	noecho();
	nonl();
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	typeahead(-1);
	set_escdelay(20);
	mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
	mouseinterval(0);
	/* curses loses or reorders reports that come together, so tui/keyboard.c reads them. */
	keyok(KEY_MOUSE, FALSE);
	curs_set(0);
	send_mode(BRACKETED_PASTE_ON);
	paint_start();
	guard_against_crashes();
	return true;
}

void terminal_close(void)
{
	if (!screen)
		return;
	restore_actions();
	terminal_suspend();
	page_free();
	delscreen(screen);
	screen = NULL;
	if (keyboard != stdin)
		fclose(keyboard);
}

void terminal_restore_modes(void)
{
	if (has_shell_modes)
		tcsetattr(STDOUT_FILENO, TCSANOW, &shell_modes);
}

int terminal_input(void)
{
	return fileno(keyboard);
}

void terminal_suspend(void)
{
	send_mode(BRACKETED_PASTE_OFF);
	endwin();
}

void terminal_reset(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	send_mode(BRACKETED_PASTE_ON);
	page_free();
	clearok(curscr, TRUE);
}
