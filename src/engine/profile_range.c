#include "engine/profile_range.h"

void profile_range_clear(struct profile_range *self)
{
	profile_sum_clear(&self->sum);
	self->first = self->last = 0;
}

/* Playing on only lengthens the range, so what has been added up is kept. */
void profile_range_apply(struct profile_range *self, struct source *source, struct frame *frame,
			 uint64_t mark)
{
	uint64_t first = MIN(mark, frame->position), last = MAX(mark, frame->position);

	if (first != self->first || last < self->last)
		profile_range_clear(self);
	source->seek(source, self->last ? self->last : first);
	for (bool more = true; more && !self->abandoned;) {
		struct frame *added = source->next(source);

		more = added && added->position <= last;
		if (more && added->profile && added->position > self->last)
			profile_sum_add(&self->sum, added->profile);
		frame_unref(added);
	}
	self->first = first;
	self->last = last;
	source->seek(source, frame->position);
	frame_unref(source->next(source));

	struct profile *sum = profile_sum_report(&self->sum, false);

	if (sum) {
		profile_free(frame->profile);
		frame->profile = sum;
	}
}
