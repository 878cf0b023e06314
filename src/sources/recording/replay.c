#include "pmtop/sources/recording/replay.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"

struct replay {
	struct source source;
	struct reader *reader;
};

static struct reader *reader_of(struct source *source)
{
	return ((struct replay *)source)->reader;
}

static struct frame *next(struct source *source)
{
	return reader_step(reader_of(source), true);
}

static struct frame *previous(struct source *source)
{
	return reader_step(reader_of(source), false);
}

static void seek(struct source *source, uint64_t position)
{
	reader_seek(reader_of(source), position);
}

static void add_metric(struct source *source, const char *definition)
{
	reader_add_metric(reader_of(source), definition);
}

static bool take_warning(struct source *source, struct error *warning)
{
	return reader_warning(reader_of(source), warning);
}

static void destroy(struct source *source)
{
	reader_free(reader_of(source));
	free(source);
}

struct source *replay_new(struct reader *reader)
{
	struct replay *self = xcalloc(1, sizeof(*self));

	self->reader = reader;
	self->source = (struct source){ .next = next,
					.free = destroy,
					.take_warning = take_warning,
					.seek = seek,
					.previous = previous,
					.add_metric = add_metric,
					.has_totals = true };
	return &self->source;
}
