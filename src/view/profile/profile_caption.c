#include "pmtop/view/profile/profile_caption.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "pmtop/base/text.h"
#include "pmtop/events/generic.h"
#include "pmtop/model/debug_fetches.h"
#include "pmtop/model/offset_name.h"
#include "pmtop/view/profile/symbol.h"

/* Less than these is not worth a note. */
#define NOTABLE_UNSAMPLED_SHARE 0.01
#define NOTABLE_UNSAMPLED_NS (10 * NS_PER_MS)
#define NOTABLE_NS (100 * NS_PER_MS)
#define NOTABLE_UNNAMED_SHARE 0.2
#define NOTABLE_STACK_SHARE 0.05

/* An object with a notable share has one of this many hottest functions without a symbol. */
#define UNNAMED_TRIED_MAX 16

void profile_caption_status(const struct profile *profile, char out[CAPTION_MAX])
{
	uint64_t samples = profile->totals[profile->layout->events[profile->lead].slot].samples;
	char number[NUMBER_TEXT], fetching[FETCHES_TEXT];

	snprintf(out, CAPTION_MAX, "%.1fs at %s%" PRIu64 "%s, %s sample%s",
		 to_seconds(profile->span_ns), profile->rate.period ? "period " : "",
		 profile->rate.period ? profile->rate.period : profile->rate.frequency,
		 profile->rate.period ? "" : " Hz", number_grouped(number, samples),
		 text_plural(samples));
	if (profile->detail.off_cpu && !profile->totals[0].weight)
		snprintf(out, CAPTION_MAX, "%.1fs, in which no wait began",
			 to_seconds(profile->span_ns));
	else if (profile->detail.off_cpu)
		snprintf(out, CAPTION_MAX, "%.1fs, with %.1fs off the CPU in %s stack%s",
			 to_seconds(profile->span_ns), to_seconds(profile->totals[0].weight),
			 number, text_plural(samples));
	if (profile->detail.off_cpu && profile->rate.period > 1)
		text_append(out, CAPTION_MAX, ", from 1 switch in %" PRIu64, profile->rate.period);
	text_append(out, CAPTION_MAX, "%s%s", profile->layout->user_only ? ", user only" : "",
		    profile->ended ? ", exited" : "");
	/* A note would move the screen's lines down, and soon up again. */
	if (debug_fetches_progress(&profile->fetches, fetching))
		text_append(out, CAPTION_MAX, ", %s", fetching);
	else if (profile->lacks_inlined)
		text_append(out, CAPTION_MAX, ", reading inlined names");
}

/* Why an event gave no samples; "" for one that took turns on the counters; else NULL. */
static const char *remark_on(const struct profile *profile, size_t event)
{
	const struct layout_event *info = &profile->layout->events[event];
	const struct reading *reading = &profile->total->readings[info->slot];

	if (reading->status == STATUS_IDLE ||
	    (reading->status == STATUS_OK && !info->hardware && reading->caveat != CAVEAT_DETACHED))
		return NULL;

	const char *reason = reading_reason(profile->layout, info->slot, reading);

	return reason ? reason : "";
}

/* One line for all the events that have the same remark as this one. It adds them to *told. */
static void describe_events(const struct profile *profile, size_t first, struct mask *told,
			    char *out)
{
	const struct layout *layout = profile->layout;
	const char *remark = remark_on(profile, first);
	enum status status = profile->total->readings[layout->events[first].slot].status;
	double least = 100, most = 0;

	*out = '\0';
	for (size_t event = first; event < layout->set->event_count; event++) {
		const struct reading *reading =
			&profile->total->readings[layout->events[event].slot];

		if (reading->status != status || !text_equal(remark, remark_on(profile, event)))
			continue;
		mask_add(told, event);
		text_append_item(out, CAPTION_MAX, layout->set->events[event].name);
		least = fmin(least, round(cell_percent(reading_coverage(reading))));
		most = fmax(most, round(cell_percent(reading_coverage(reading))));
	}
	if (status != STATUS_OK)
		text_append(out, CAPTION_MAX, ": %s", status_name(status));
	if (status != STATUS_OK || text_equal(remark, caveat_reason(CAVEAT_DETACHED))) {
		text_append(out, CAPTION_MAX, ": %s", remark);
		return;
	}
	text_append(out, CAPTION_MAX, ": sampled %.0f", least);
	if (most > least)
		text_append(out, CAPTION_MAX, " to %.0f", most);
	text_append(out, CAPTION_MAX, "%% of the time%s%s", *remark ? "; " : "", remark);
}

static bool lacks_notable_time(const struct profile *profile)
{
	uint64_t missing = subtract_capped(profile->target_ns, profile->sampled_ns);
	/* Other events lack nothing for the moments of each wakeup and exit that they miss. */
	double share = generic_measures_time(profile->layout->set->events[profile->lead].spec)
			       ? NOTABLE_UNSAMPLED_SHARE
			       : 0.5;

	return missing >= NOTABLE_UNSAMPLED_NS &&
	       (double)missing >= share * (double)profile->target_ns;
}

uint64_t profile_caption_unsampled_ns(const struct profile *profile)
{
	return lacks_notable_time(profile) ||
			       profile_share_under(profile, SYMBOL_UNSAMPLED, profile->lead) > 0
		       ? subtract_capped(profile->target_ns, profile->sampled_ns)
		       : 0;
}

static const char *why_unsampled(const struct profile *profile, uint64_t missing)
{
	if (subtract_capped(profile->target_ns, profile->cpu_ns) > missing / 2)
		return "processes were setuid or denied, or ran before or after their events";
	if (profile_scope(profile, &profile->layout->events[profile->lead]) == SCOPE_USER)
		return "kernel mode is not sampled, nor the end of each thread";
	if (profile->lost || profile->throttled)
		return "records were lost";
	return "threads were waking or ending, or a VM's host took the CPU";
}

static bool note_unsampled(const struct profile *profile, char *out)
{
	uint64_t missing = profile_caption_unsampled_ns(profile);

	return lacks_notable_time(profile) &&
	       snprintf(out, CAPTION_MAX,
			"%.0f%% of the target's %.1f s of CPU time has no samples: %s",
			100 * (double)missing / (double)profile->target_ns,
			to_seconds(profile->target_ns), why_unsampled(profile, missing));
}

static bool note_children(const struct profile *profile, char *out)
{
	return profile->children_ns >= NOTABLE_NS && profile->children_ns > profile->cpu_ns / 2 &&
	       snprintf(out, CAPTION_MAX,
			"its child processes used %.1f s of CPU time, and it used %.1f s; to "
			"sample them too, use -G, -u or --filter",
			to_seconds(profile->children_ns), to_seconds(profile->cpu_ns));
}

static bool has_object(const struct profile *profile, const char *ending)
{
	for (size_t i = 0; i < profile->name_count; i++)
		if (text_ends(profile->names[i].object, ending))
			return true;
	return false;
}

/* Advice for the runtime that is in the profile, or else for all runtimes. */
static const char *jit_advice(const struct profile *profile)
{
	if (has_object(profile, "/libjvm.so"))
		return "start Java with -XX:+PreserveFramePointer, and run: jcmd PID "
		       "Compiler.perfmap";
	if (has_object(profile, "/node"))
		return "start Node with --perf-basic-prof --interpreted-frames-native-stack";
	return "start Node with --perf-basic-prof or Python with -X perf, or run: jcmd PID "
	       "Compiler.perfmap";
}

/* The weight of an object's functions that have no symbol, from this one on. */
static double unnamed_weight(const struct profile *profile, const struct profile_function *first)
{
	size_t slot = profile->layout->events[profile->lead].slot;
	double weight = 0;

	for (const struct profile_function *function = first;
	     function < profile->functions + profile->count; function++)
		if (lacks_symbol(function->symbol, function->object) &&
		    text_equal(function->object, first->object))
			weight += (double)function->counts[slot].weight;
	return weight;
}

static bool note_unnamed_code(const struct profile *profile, char *out)
{
	size_t slot = profile->layout->events[profile->lead].slot;
	double most = NOTABLE_UNNAMED_SHARE * (double)profile->totals[slot].weight;
	const struct profile_function *worst = NULL;

	for (size_t i = 0, tried = 0; i < profile->count && tried < UNNAMED_TRIED_MAX; i++) {
		const struct profile_function *function = &profile->functions[i];

		if (*function->object != '/' || !lacks_symbol(function->symbol, function->object))
			continue;

		double weight = unnamed_weight(profile, function);

		tried++;
		if (weight > most) {
			most = weight;
			worst = function;
		}
	}
	return worst && !unread_files_mention(&profile->unread, worst->object) &&
	       snprintf(out, CAPTION_MAX,
			is_offset_name(worst->symbol, worst->object)
				? "%.200s is stripped, so its functions go by their addresses; "
				  "install its debug symbols%s"
				: "much of %.200s has no names; install its debug symbols%s",
			symbol_object_name(worst->object),
			debug_fetches_may_help(&profile->fetches)
				? ", or fetch them with --debuginfod or the key F"
				: "");
}

static bool note_unnamed_jit_code(const struct profile *profile, char *out)
{
	size_t slot = profile->layout->events[profile->lead].slot;
	double unnamed = 0;

	for (const struct profile_function *function = profile->functions;
	     function < profile->functions + profile->count; function++)
		if (text_equal(function->object, OBJECT_JIT_NAME) &&
		    text_equal(function->symbol, SYMBOL_UNKNOWN))
			unnamed += (double)function->counts[slot].weight;
	return unnamed > NOTABLE_STACK_SHARE * (double)profile->totals[slot].weight &&
	       !unread_files_mention(&profile->unread, "/tmp/perf-") &&
	       snprintf(out, CAPTION_MAX, "JIT code has no names; %s", jit_advice(profile));
}

static bool note_cut_stacks(const struct profile *profile, char *out)
{
	/* Time that has no samples has no stacks either. */
	double sampled = 1 - profile_share_under(profile, SYMBOL_UNSAMPLED, profile->lead),
	       share = sampled > 0
			       ? profile_share_under(profile, SYMBOL_CUT, profile->lead) / sampled
			       : 0;

	return share >= NOTABLE_STACK_SHARE &&
	       snprintf(out, CAPTION_MAX, "%.0f%% of the stacks are cut: %s", 100 * share,
			has_object(profile, "/libjvm.so")
				? "Java needs -XX:+PreserveFramePointer"
				: "too deep or large to copy, or code has no unwind table or frame "
				  "pointer");
}

static bool note_merged_stacks(const struct profile *profile, char *out)
{
	return profile->correction_count &&
	       snprintf(out, CAPTION_MAX,
			"rare stacks were merged at random to save memory; that changes no "
			"function's share in the list");
}

static bool note_unsampled_waits(const struct profile *profile, char *out)
{
	double share = profile->detail.off_cpu
			       ? profile_share_under(profile, SYMBOL_UNSAMPLED, profile->lead)
			       : 0;

	return share >= NOTABLE_STACK_SHARE &&
	       snprintf(out, CAPTION_MAX,
			"%.0f%% of the time is in waits that had no sample, and were for a CPU or "
			"too short to be read; profile fewer threads, or raise the rate",
			100 * share);
}

static bool note_unreadable_stacks(const struct profile *profile, char *out)
{
	double share = profile_share_under(profile, SYMBOL_UNREADABLE, profile->lead);

	return share >= NOTABLE_STACK_SHARE &&
	       snprintf(out, CAPTION_MAX,
			"%.0f%% of the time is of sleeping threads whose stacks may not be read; "
			"that needs the right to trace them, which root has",
			100 * share);
}

bool profile_caption_note(const struct profile *profile, size_t number, char out[CAPTION_MAX])
{
	const struct layout *layout = profile->layout;
	static bool (*const notes[])(const struct profile *profile, char *out) = {
		note_unsampled,	 note_children,	     note_unnamed_code,	   note_unnamed_jit_code,
		note_cut_stacks, note_merged_stacks, note_unsampled_waits, note_unreadable_stacks
	};
	struct mask told = { 0 };

	if ((profile->lost || profile->throttled) && !number--)
		return snprintf(out, CAPTION_MAX,
				"%" PRIu64 " records lost, %" PRIu64
				" throttled; the rate was lowered %u time%s",
				profile->lost, profile->throttled, profile->backoffs,
				text_plural(profile->backoffs));
	if (profile->raced && !number--)
		return snprintf(out, CAPTION_MAX,
				"some threads may be missing: they were denied, or found only "
				"after they started");
	for (size_t i = 0; i < profile->unread.count; i++)
		if (!number--)
			return snprintf(out, CAPTION_MAX, "%s", profile->unread.notes[i]);
	for (size_t i = 0; i < ARRAY_SIZE(notes); i++)
		if (notes[i](profile, out) && !number--)
			return true;
	for (size_t event = 0; event < layout->set->event_count; event++) {
		if (mask_has(told, event) || !remark_on(profile, event))
			continue;
		describe_events(profile, event, &told, out);
		if (!number--)
			return true;
	}
	return false;
}
