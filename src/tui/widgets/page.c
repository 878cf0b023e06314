#include "tui/widgets/page.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>

#include "pmtop/base/alloc.h"

#define CHARACTERS_PER_COLUMN 4 /* leaves room for combining marks */

struct character {
	uint32_t code : 24, attributes : 8;
};

struct page_line {
	struct character *characters;
	int count;
	bool uneven; /* some character is wide or combining, so that an index is not a column */
};

static struct page_line *next, *shown;
static int width, height;

static struct page_line *new_page(void)
{
	struct page_line *page = xcalloc((size_t)height, sizeof(*page));

	for (int line = 0; line < height; line++)
		page[line].characters = xresize(NULL, (size_t)width * CHARACTERS_PER_COLUMN,
						sizeof(struct character));
	return page;
}

void page_free(void)
{
	for (int line = 0; line < height; line++) {
		free(next[line].characters);
		free(shown[line].characters);
	}
	free(next);
	free(shown);
	next = shown = NULL;
	width = height = 0;
}

void page_begin(void)
{
	if (width != COLS || height != LINES) {
		page_free();
		width = COLS;
		height = LINES;
		next = new_page();
		shown = new_page();
		erase();
	}
	for (int line = 0; line < height; line++)
		page_clear_line(line);
}

void page_clear_line(int line)
{
	next[line].count = 0;
	next[line].uneven = false;
}

void page_add(int line, unsigned attributes, uint32_t code, int columns)
{
	struct page_line *to = &next[line];

	to->uneven |= columns != 1;
	if (to->count < width * CHARACTERS_PER_COLUMN)
		to->characters[to->count++] =
			(struct character){ code & 0xffffff, attributes & 0xff };
}

static bool same(const struct character *a, const struct character *b, int count)
{
	return memcmp(a, b, (size_t)count * sizeof(*a)) == 0;
}

static void show_line(int line, void (*set_attributes)(unsigned attributes))
{
	const struct page_line *now = &next[line], *before = &shown[line];
	int comparable = now->uneven || before->uneven ? 0 : MIN(now->count, before->count);
	bool in_place = false;

	if (now->count == before->count && same(now->characters, before->characters, now->count))
		return;
	if (comparable < before->count && move(line, comparable) == OK)
		clrtoeol();
	for (int i = 0; i < now->count; i++) {
		const struct character *character = &now->characters[i];
		wchar_t code = (wchar_t)character->code;

		if (i < comparable && same(character, &before->characters[i], 1)) {
			in_place = false;
			continue;
		}
		if (!in_place)
			move(line, i);
		in_place = true;
		set_attributes(character->attributes);
		addnwstr(&code, 1);
	}
}

void page_show(void (*set_attributes)(unsigned attributes))
{
	struct page_line *older = shown;

	for (int line = 0; line < height; line++)
		show_line(line, set_attributes);
	shown = next;
	next = older;
	refresh();
}
