#include "pmtop/model/profile_sum.h"

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/model/listing.h"
#include "pmtop/model/stack_pruning.h"
#include "pmtop/model/stack_report.h"

static bool same_events(const struct layout *a, const struct layout *b)
{
	bool same = a->slot_count == b->slot_count && a->core_count == b->core_count &&
		    a->set->event_count == b->set->event_count;

	for (size_t i = 0; same && i < a->slot_count; i++)
		same = text_equal(a->set->events[a->slots[i].event].spec,
				  b->set->events[b->slots[i].event].spec);
	return same;
}

static void add_counts(struct profile *figures, struct row *more)
{
	struct row *before = figures->total;

	figures->total = row_sum_of(figures->layout, ROW_SUM, more->task,
				    (struct row *[]){ before, more }, 2);
	figures->total->cpu_unknown = more->cpu_unknown || (before && before->cpu_unknown);
	row_unref(before);
}

static void add_objects(struct profile *sum, const struct profile *more)
{
	for (size_t i = 0; i < more->object_count; i++)
		profile_add_object(sum, more->objects[i].path, more->objects[i].build_id);
}

bool profile_sum_add(struct profile_sum *sum, const struct profile *profile)
{
	struct profile *figures = &sum->figures;

	if (!figures->layout) {
		figures->layout = layout_ref(profile->layout);
		figures->lead = profile->lead;
		figures->detail.off_cpu = profile->detail.off_cpu;
		stack_table_init(&sum->stacks, &sum->frames,
				 profile_counts_length(profile->layout));
	} else if (!same_events(figures->layout, profile->layout) ||
		   figures->detail.off_cpu != profile->detail.off_cpu) {
		return false;
	}
	stack_pruning_make_room(&sum->stacks);
	stack_table_add_profile(&sum->stacks, profile_stacks(profile));
	add_counts(figures, profile->total);
	figures->span_ns = add_capped(figures->span_ns, profile->span_ns);
	figures->cpu_ns = add_capped(figures->cpu_ns, profile->cpu_ns);
	figures->target_ns = add_capped(figures->target_ns, profile->target_ns);
	figures->sampled_ns = add_capped(figures->sampled_ns, profile->sampled_ns);
	figures->children_ns = add_capped(figures->children_ns, profile->children_ns);
	figures->lost = add_capped(figures->lost, profile->lost);
	figures->throttled = add_capped(figures->throttled, profile->throttled);
	figures->backoffs += profile->backoffs;
	figures->detail.stacks |= profile->detail.stacks;
	figures->detail.no_inline |= profile->detail.no_inline;
	figures->detail.by_thread |= profile->detail.by_thread;
	figures->detail.lines |= profile->by_line != NULL;
	figures->lacks_inlined |= profile->lacks_inlined;
	figures->raced |= profile->raced;
	figures->rate = profile->rate;
	for (size_t i = 0; i < profile->unread.count; i++)
		unread_files_add(&figures->unread, profile->unread.notes[i]);
	add_objects(figures, profile);
	listings_add(&figures->listings, profile->listings);
	figures->rings = profile->rings;
	figures->ended = profile->ended;
	figures->exit_status = profile->exit_status;
	return true;
}

struct profile *profile_sum_report(const struct profile_sum *sum, bool by_command)
{
	if (!sum->figures.layout)
		return NULL;

	struct profile *profile = xmemdup(&sum->figures, sizeof(*profile));

	layout_ref(profile->layout);
	row_ref(profile->total);
	profile->objects = NULL;
	profile->object_count = 0;
	add_objects(profile, &sum->figures);
	profile->listings = NULL;
	listings_add(&profile->listings, sum->figures.listings);
	profile->detail.by_command = by_command;
	stack_report(&sum->stacks, profile, profile->detail.lines ? EVERY_OBJECT : "");
	return profile;
}

void profile_sum_clear(struct profile_sum *sum)
{
	stack_table_free(&sum->stacks);
	layout_unref(sum->figures.layout);
	row_unref(sum->figures.total);
	profile_free_objects(&sum->figures);
	listings_unref(sum->figures.listings);
	sum->figures = (struct profile){ 0 };
}
