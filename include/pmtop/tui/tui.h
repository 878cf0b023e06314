/* The interactive screen, as the event loop sees it. Only the main thread calls it. */
#ifndef PMTOP_TUI_TUI_H
#define PMTOP_TUI_TUI_H

#include "pmtop/model/frame_queue.h"
#include "pmtop/tui/backend.h"

struct tui;

/* The terminal must be open. */
struct tui *tui_new(struct tui_backend *backend, struct frame *first);
void tui_free(struct tui *tui);

/* Moves the frames to the history. */
void tui_remember(struct tui *tui, struct frame_queue *queue);

/* A frame of an earlier generation is not shown. It takes over its table, which may be NULL. */
void tui_show(struct tui *tui, struct frame *frame, struct table *table);

void tui_pause(struct tui *tui);

/* Shows a message until the next key. */
void tui_warn(struct tui *tui, const struct error *warning);

/* Handles all waiting keys. Returns whether there was any. */
bool tui_read_keys(struct tui *tui);

/* True once for each time that the user has asked to quit. */
bool tui_take_quit(struct tui *tui);

/* Whether the launched command's output is on the screen. */
bool tui_shows_output(const struct tui *tui);

void tui_draw(struct tui *tui);

#endif
