#include "tui/widgets/bar.h"

#include <math.h>

#include "tui/widgets/paint.h"

static const char *glyph_of(const struct bar_part *part)
{
	static const char *const glyphs[][2] = { [TEXTURE_SOLID] = { "■", "#" },
						 [TEXTURE_SMALL] = { "▪", "+" },
						 [TEXTURE_HOLLOW] = { "□", "o" },
						 [TEXTURE_CROSS] = { "×", "x" },
						 [TEXTURE_LINE] = { "─", "-" } };

	return paint_glyph(glyphs[part->texture][0], glyphs[part->texture][1]);
}

void bar_draw(const struct bar_part *parts, const double *shares, size_t count, int width,
	      unsigned override)
{
	double sum = 0;
	int drawn = 0;

	for (size_t part = 0; part < count; part++) {
		sum = fmin(sum + fmax(shares[part], 0), 100);
		for (; drawn < lround(sum * width / 100); drawn++)
			paint_text(override ? override : parts[part].attributes,
				   glyph_of(&parts[part]));
	}
	for (; drawn < width; drawn++)
		paint_text(override ? override : ATTR_DIM, paint_glyph("·", "."));
}

void bar_draw_legend(const struct bar_part *part, unsigned attributes)
{
	paint_text(part->attributes | (attributes & ATTR_UNDERLINE), glyph_of(part));
	paint_text(attributes, part->name);
}

void bar_draw_filled(unsigned attributes, double percent, int width)
{
	long filled = percent > 0 ? lround(fmin(percent, 100) * width / 100) : 0;

	for (long i = 0; i < width; i++)
		paint_text(i < filled ? attributes : ATTR_DIM,
			   i < filled ? paint_glyph("█", "#") : paint_glyph("·", "."));
}
