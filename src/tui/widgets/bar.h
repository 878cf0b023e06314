/* Bars of one line. The parts of a bar differ in texture as well as in colour. */
#ifndef PMTOP_TUI_WIDGETS_BAR_H
#define PMTOP_TUI_WIDGETS_BAR_H

#include "pmtop/base/util.h"

#define BAR_PARTS_MAX 4

enum texture {
	TEXTURE_SOLID,
	TEXTURE_SMALL,
	TEXTURE_HOLLOW,
	TEXTURE_CROSS,
	TEXTURE_LINE
};

struct bar_part {
	const char *name;
	unsigned attributes;
	enum texture texture;
};

/* The shares are in percent, one for each part. Unless `override` is 0, it replaces the colours. */
void bar_draw(const struct bar_part *parts, const double *shares, size_t count, int width,
	      unsigned override);

/* Draws a sample of one part, and its name. */
void bar_draw_legend(const struct bar_part *part, unsigned attributes);

/* A bar of one part, with dots for the rest of its width. */
void bar_draw_filled(unsigned attributes, double percent, int width);

#endif
