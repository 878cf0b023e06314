#include "tui/keyboard.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/text.h"

#define SEQUENCE_WAIT_MS 300 /* for each further byte of a sequence, which a network can split */
#define PASTE_SILENCE_S 3    /* after which a paste is over, even if its end was lost */

/* Results of read_sequence(), besides keys. */
enum {
	PASTE_START = -1,
	PASTE_END = -2
};

static bool pasting;
static time_t pasted_at;

/* Only the mouse of the Linux console comes through curses. */
static int read_console_mouse(struct input *input)
{
	MEVENT event;

	if (getmouse(&event) != OK)
		return K_NONE;
	input->line = event.y;
	input->column = event.x;
	return event.bstate & BUTTON1_PRESSED	 ? K_CLICK
	       : event.bstate & BUTTON1_RELEASED ? K_RELEASE
						 : K_NONE;
}

/*
 * Each key by its code in curses, and by the sequences that terminals send for it. Those are needed
 * where TERM describes another terminal, as PuTTY's xterm does.
 */
static const struct {
	int key;
	wint_t code;
	const char *sequences[4];
} keys[] = {
	{ K_UP, KEY_UP, { "[A", "OA" } },
	{ K_DOWN, KEY_DOWN, { "[B", "OB" } },
	{ K_RIGHT, KEY_RIGHT, { "[C", "OC" } },
	{ K_LEFT, KEY_LEFT, { "[D", "OD" } },
	{ K_SHIFT_RIGHT, KEY_SRIGHT, { "[1;2C", "[c" } },
	{ K_SHIFT_LEFT, KEY_SLEFT, { "[1;2D", "[d" } },
	{ K_HOME, KEY_HOME, { "[H", "OH", "[1~", "[7~" } },
	{ K_END, KEY_END, { "[F", "OF", "[4~", "[8~" } },
	{ K_PAGE_UP, KEY_PPAGE, { "[5~" } },
	{ K_PAGE_DOWN, KEY_NPAGE, { "[6~" } },
	{ K_BACK_TAB, KEY_BTAB, { "[Z" } },
	{ K_BACKSPACE, KEY_BACKSPACE, { NULL } },
	{ K_DELETE, KEY_DC, { "[3~" } },
	{ K_ENTER, KEY_ENTER, { "OM" } },
	{ K_F1, KEY_F(1), { "[11~", "OP", "[[A" } },
	{ K_F2, KEY_F(2), { "[12~", "OQ", "[[B" } },
	{ K_F3, KEY_F(3), { "[13~", "OR", "[[C" } },
	{ K_F4, KEY_F(4), { "[14~", "OS", "[[D" } },
	{ K_F5, KEY_F(5), { "[15~", "[[E" } },
	{ K_F6, KEY_F(6), { "[17~" } },
	{ K_F9, KEY_F(9), { "[20~" } },
	{ K_F10, KEY_F(10), { "[21~" } },
	{ PASTE_START, 0, { "[200~" } },
	{ PASTE_END, 0, { "[201~" } },
};

static int key_of_code(wint_t code)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].code == code)
			return keys[i].key;
	return K_NONE;
}

static int key_of_sequence(const char *sequence)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		for (size_t j = 0; j < ARRAY_SIZE(keys->sequences) && keys[i].sequences[j]; j++)
			if (strcmp(keys[i].sequences[j], sequence) == 0)
				return keys[i].key;
	return K_NONE;
}

/* The next byte as it was sent, or ERR. */
static int next_byte(int wait_ms)
{
	timeout(wait_ms);

	int byte = getch();

	timeout(0);
	return byte;
}

/* Alt with some keys looks like the start of a sequence, but nothing comes right after it. */
static bool more_follows(void)
{
	int byte = next_byte(get_escdelay());

	return byte != ERR && ungetch(byte) == OK;
}

/* Such strings are a terminal's answers. They end with BEL, or with ESC and a backslash. */
static void skip_string(void)
{
	int byte;

	do
		byte = next_byte(SEQUENCE_WAIT_MS);
	while (byte != ERR && byte != '\a' && byte != K_ESCAPE);
	if (byte == K_ESCAPE)
		next_byte(SEQUENCE_WAIT_MS);
}

/* xterm has two forms: ESC [ M and three bytes, or ESC [ < and three numbers. */
static int read_mouse(char *sequence, struct input *input)
{
	enum {
		LEFT = 0,
		RELEASE = 3,
		MODIFIERS = 4 | 8 | 16,
		WHEEL_UP = 64,
		WHEEL_DOWN
	};
	char *rest = sequence + 1;
	int numbers[3];

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		numbers[i] = sequence[1] == 'M' ? next_byte(SEQUENCE_WAIT_MS) - ' '
			     : *rest		? (int)(strtoul(rest + 1, &rest, 10) & 0x7fff)
						: 0;

	int button = *rest == 'm' ? RELEASE : numbers[0] & ~MODIFIERS;

	input->column = numbers[1] - 1;
	input->line = numbers[2] - 1;
	if (input->column < 0 || input->line < 0)
		return K_NONE;
	return button == LEFT	      ? K_CLICK
	       : button == RELEASE    ? K_RELEASE
	       : button == WHEEL_UP   ? K_WHEEL_UP
	       : button == WHEEL_DOWN ? K_WHEEL_DOWN
				      : K_NONE;
}

/* Reads on from ESC [ or ESC O, up to the final byte. */
static int read_control_sequence(int introducer, struct input *input)
{
	char text[24] = { (char)introducer };
	size_t length = 1;

	for (bool last = false; !last;) {
		int byte = next_byte(SEQUENCE_WAIT_MS);

		if (byte < ' ' || byte > '~') {
			if (byte != ERR)
				ungetch(byte);
			return K_NONE;
		}
		/* The Linux console doubles the bracket, and rxvt ends a key with Shift in $. */
		last = (byte >= '@' && (byte != '[' || length > 1)) ||
		       (byte == '$' && !strpbrk(text, "?;"));
		if (length + 1 < sizeof(text))
			text[length++] = (char)byte;
	}
	return text_equal(text, "[M") || text_starts(text, "[<") ? read_mouse(text, input)
								 : key_of_sequence(text);
}

/* curses has returned an ESC, so it doesn't know what follows. */
static int read_sequence(struct input *input)
{
	int byte = next_byte(0);

	if (byte == ERR)
		return K_ESCAPE;
	if (byte == '[' || (byte == 'O' && more_follows()))
		return read_control_sequence(byte, input);
	if (byte == K_ESCAPE || byte >= KEY_MIN) {
		ungetch(byte);
		return K_ESCAPE;
	}
	if (byte && !pasting && strchr("]P^_X", byte) && more_follows())
		skip_string();
	return K_NONE;
}

static int read_key(int kind, wint_t code, struct input *input)
{
	if (kind == KEY_CODE_YES)
		return code == KEY_MOUSE ? read_console_mouse(input) : key_of_code(code);
	if (code == K_ESCAPE)
		return read_sequence(input);
	return code == '\r' ? K_ENTER : code == 127 || code == '\b' ? K_BACKSPACE : (int)code;
}

bool keyboard_read(struct input *input)
{
	wint_t code;
	int kind = get_wch(&code);

	if (kind == ERR)
		return false;
	*input = (struct input){ .pasted = pasting && time(NULL) - pasted_at <= PASTE_SILENCE_S };
	pasting = input->pasted;
	pasted_at = time(NULL);

	int key = read_key(kind, code, input);

	pasting = key == PASTE_START || (pasting && key != PASTE_END);
	/* Of pasted text only the characters are kept, with a space for a tab or a line's end. */
	if (input->pasted && (key == K_TAB || key == K_ENTER))
		key = ' ';
	input->key = key < 0 || (input->pasted && (key < ' ' || key > K_NONE)) ? K_NONE : key;
	return true;
}
