#include "tui/question.h"

#include <string.h>

#include "pmtop/base/text.h"
#include "tui/keyboard.h"

void question_ask(struct tui *tui, const struct question *question, const char *label,
		  const char *initial)
{
	struct prompt *prompt = &tui->prompt;

	tui->question = question;
	*prompt = (struct prompt){ 0 };
	text_copy(prompt->label, sizeof(prompt->label), label);
	text_copy(prompt->text, sizeof(prompt->text), initial);
	text_copy(prompt->initial, sizeof(prompt->initial), initial);
	prompt->cursor = strlen(prompt->text);
}

/* An answer may ask the next question. */
static void submit(struct tui *tui)
{
	const struct question *question = tui->question;
	struct prompt asked = tui->prompt;
	struct error error = { .offset = SIZE_MAX };

	tui->question = NULL;
	if (!question->accept)
		question->preview(tui, asked.text);
	if (!question->accept || question->accept(tui, asked.text, &error))
		return;
	tui_complain(tui, &error);
	if (question->yes_or_no)
		return;
	tui->question = question;
	tui->prompt = asked;
	tui->prompt.mistaken = error.offset <= strlen(asked.text);
	if (tui->prompt.mistaken)
		tui->prompt.cursor = error.offset;
}

void question_key(struct tui *tui, int key)
{
	struct prompt *prompt = &tui->prompt;
	const struct question *question = tui->question;

	if (question->yes_or_no ? key == 'y' || key == 'Y' : key == K_ENTER) {
		submit(tui);
	} else if (question->yes_or_no || key == K_ESCAPE) {
		tui->question = NULL;
		if (question->preview)
			question->preview(tui, prompt->initial);
	} else if (key == K_F3 && question->again) {
		question->again(tui, prompt->text);
	} else if (prompt_edit(prompt, key) && question->preview) {
		question->preview(tui, prompt->text);
	}
}
