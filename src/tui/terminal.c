#include "pmtop/tui/terminal.h"

#include <curses.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "pmtop/base/text.h"
#include "pmtop/tui/paint.h"

/* This comes last, as it defines macros with names such as `lines` and `columns`. */
#include <stdatomic.h>

#include <term.h>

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
		  has_mouse() ? "\033[?1006;1000l" : "");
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
	mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
	mouseinterval(0);
	curs_set(0);
	paint_start();
	guard_against_crashes();
	return true;
}

void terminal_close(void)
{
	if (!screen)
		return;
	restore_actions();
	endwin();
	delscreen(screen);
	screen = NULL;
	paint_stop();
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

static int read_mouse(struct input *input)
{
	MEVENT event;

	if (getmouse(&event) != OK)
		return K_NONE;
	input->line = event.y;
	input->column = event.x;
	if (event.bstate & BUTTON4_PRESSED)
		return K_WHEEL_UP;
	if (event.bstate & BUTTON5_PRESSED)
		return K_WHEEL_DOWN;
	return event.bstate & BUTTON1_PRESSED ? K_CLICK : K_NONE;
}

static int translate(wint_t code)
{
	static const struct {
		wint_t code;
		enum key key;
	} keys[] = {
		{ KEY_UP, K_UP },	  { KEY_DOWN, K_DOWN },
		{ KEY_LEFT, K_LEFT },	  { KEY_RIGHT, K_RIGHT },
		{ KEY_HOME, K_HOME },	  { KEY_END, K_END },
		{ KEY_PPAGE, K_PAGE_UP }, { KEY_NPAGE, K_PAGE_DOWN },
		{ KEY_BTAB, K_BACK_TAB }, { KEY_BACKSPACE, K_BACKSPACE },
		{ KEY_DC, K_DELETE },	  { KEY_F(1), K_F1 },
		{ KEY_F(10), K_F10 },	  { KEY_ENTER, K_ENTER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].code == code)
			return (int)keys[i].key;
	return K_NONE;
}

bool terminal_read(struct input *input)
{
	wint_t code;
	int kind = get_wch(&code);

	*input = (struct input){ .key = (int)code };
	if (kind == ERR)
		return false;
	if (kind == KEY_CODE_YES)
		input->key = code == KEY_MOUSE ? read_mouse(input) : translate(code);
	else if (code == '\r')
		input->key = K_ENTER;
	else if (code == 127 || code == '\b')
		input->key = K_BACKSPACE;
	return true;
}

void terminal_suspend(void)
{
	endwin();
}

void terminal_reset(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, TRUE);
	paint_forget();
}
