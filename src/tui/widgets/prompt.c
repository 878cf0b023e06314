#include "tui/widgets/prompt.h"

#include <limits.h>
#include <string.h>
#include <wchar.h>

#include "pmtop/base/text.h"
#include "tui/keyboard.h"
#include "tui/widgets/paint.h"

static size_t step(const char *text, size_t at, int direction)
{
	if (direction < 0 ? !at : !text[at])
		return at;
	do
		at = direction < 0 ? at - 1 : at + 1;
	while (at && (text[at] & 0xc0) == 0x80);
	return at;
}

static void cut(struct prompt *prompt, size_t from, size_t to)
{
	memmove(prompt->text + from, prompt->text + to, strlen(prompt->text + to) + 1);
	prompt->cursor = from;
}

static bool insert(struct prompt *prompt, int key)
{
	char bytes[MB_LEN_MAX];
	char *at = prompt->text + prompt->cursor;

	if (key < ' ' || key >= K_NONE || (key >= 0x7f && (key < 0xa0 || !text_unicode())))
		return false;

	size_t length = wcrtomb(bytes, (wchar_t)key, &(mbstate_t){ 0 });

	if (length > sizeof(bytes) || strlen(prompt->text) + length >= sizeof(prompt->text))
		return false;
	memmove(at + length, at, strlen(at) + 1);
	memcpy(at, bytes, length);
	prompt->cursor += length;
	return true;
}

bool prompt_edit(struct prompt *prompt, int key)
{
	prompt->mistaken = false;
	if (key == K_LEFT || key == K_RIGHT)
		prompt->cursor = step(prompt->text, prompt->cursor, key == K_LEFT ? -1 : 1);
	else if (key == K_HOME || key == K_CONTROL('a'))
		prompt->cursor = 0;
	else if (key == K_END || key == K_CONTROL('e'))
		prompt->cursor = strlen(prompt->text);
	else if (key == K_BACKSPACE)
		cut(prompt, step(prompt->text, prompt->cursor, -1), prompt->cursor);
	else if (key == K_DELETE)
		cut(prompt, prompt->cursor, step(prompt->text, prompt->cursor, 1));
	else if (key == K_CONTROL('u'))
		cut(prompt, 0, prompt->cursor);
	else
		return insert(prompt, key);
	return true;
}

int prompt_draw(const struct prompt *prompt)
{
	size_t after = step(prompt->text, prompt->cursor, 1);
	char before[PROMPT_MAX];
	const char *shown = before;

	paint_format(ATTR_BOLD, "%s ", prompt->label);
	text_copy(before, prompt->cursor + 1, prompt->text);
	for (int excess = paint_column() + text_width(before) + 2 - paint_width(), columns;
	     excess > 0 && *shown; excess -= columns)
		text_next(&shown, &columns);
	paint_text(ATTR_PLAIN, shown);

	int cursor = paint_column();
	paint_format(ATTR_REVERSE | (prompt->mistaken ? ATTR_FAULT : ATTR_PLAIN), "%.*s",
		     (int)MAX(after - prompt->cursor, 1),
		     after > prompt->cursor ? prompt->text + prompt->cursor : " ");
	paint_text(ATTR_PLAIN, prompt->text + after);
	return cursor;
}
