#include "tui/widgets/notices.h"

#include <ctype.h>
#include <string.h>

#include "pmtop/base/text.h"
#include "pmtop/view/table/caption.h"
#include "tui/widgets/paint.h"

#define IN_FULL_NS (8 * NS_PER_S)

static int first_words(const char *note)
{
	return (int)strcspn(note, ":;");
}

static bool is_new(struct notices *self, const char *note, uint64_t now_ns)
{
	struct notice notice = { .first_ns = now_ns };
	size_t length = 0, i = 0;

	for (int at = 0; at < first_words(note) && length + 1 < sizeof(notice.key); at++)
		if (!isdigit((unsigned char)note[at]))
			notice.key[length++] = note[at];
	while (i < self->count && !text_equal(self->seen[i].key, notice.key))
		i++;
	if (i == NOTICES_MAX)
		return false;
	if (i == self->count)
		self->seen[self->count++] = notice;
	/* Once it has shrunk, going back in time doesn't bring it back. */
	if (now_ns >= self->seen[i].first_ns + IN_FULL_NS ||
	    now_ns + IN_FULL_NS <= self->seen[i].first_ns)
		self->seen[i].first_ns = 0;
	return self->seen[i].first_ns;
}

int notices_draw(struct notices *self, const struct table *table, int line)
{
	char note[CAPTION_MAX], shrunk[CAPTION_MAX] = "";
	int first = line;

	for (size_t i = 0; caption_note(table, i, note); i++) {
		if (is_new(self, note, table->frame->time_ns) && line - first < paint_height() / 6)
			line += paint_wrapped(ATTR_WARN, note, line, 2);
		else
			text_append(shrunk, sizeof(shrunk), "%s%.*s", *shrunk ? "; " : "",
				    first_words(note), note);
	}
	if (*shrunk) {
		paint_line(line++);
		paint_text(ATTR_BOLD | ATTR_WARN, "! ");
		paint_text(ATTR_DIM, shrunk);
	}
	return MAX(line, first + 1);
}
