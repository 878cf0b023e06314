#include "sources/why/turn.h"

#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"

#define ACTIVE_NS NS_PER_S /* a thread that ran this recently has its turn more often */
#define STILL_TURNS_AT_REST 8

/* Listing threads takes about this long for each, and may take a twentieth of the time. */
#define LISTING_NS (20 * NS_PER_US)

static void read_clock(struct watched_process *process, uint64_t now)
{
	uint64_t cpu_ns;

	if (proc_cpu_time(process->pid, 0, &cpu_ns) || cpu_ns < process->cpu_ns)
		return;
	if (process->clock_read_at) {
		recent_add(&process->running, cpu_ns - process->cpu_ns);
		recent_add(&process->watched, now - process->clock_read_at);
	}
	if (cpu_ns != process->cpu_ns)
		process->moved_at = now;
	process->cpu_ns = cpu_ns;
	process->clock_read_at = now;
}

static void refresh_process(struct watch *watch, struct watched_process *process, uint64_t now)
{
	bool is_large = process->live_count > TURN_THREADS_MAX;
	struct proc_stat stat;

	if (is_large && now - process->clock_read_at < process->live_count * LISTING_NS)
		return;

	/* The leader's file has the number of threads too, without adding up their times. */
	bool exists =
		!proc_stat(process->pid, process->pid, &stat) && stat.start_ns == process->start_ns;

	if (!exists) {
		watched_end_process(watch, process);
		return;
	}
	read_clock(process, now);
	process->seen_at = now;
	process->is_zombie = proc_stat_has_exited(&stat, false);
	text_copy(process->command, sizeof(process->command), stat.name);
	if (process->listed_at && stat.threads == process->live_count)
		process->listed_at = now;
	else if (!is_large || now - process->listed_at > process->live_count * LISTING_NS)
		watched_list_threads(watch, process);
}

static bool is_active(const struct watched_thread *thread, uint64_t now)
{
	return thread->sampled_at &&
	       (thread->state == 'R' || (thread->ran_at && now - thread->ran_at < ACTIVE_NS));
}

static bool has_had_turn(const struct watched_thread *thread)
{
	return thread->process->is_whole_target ? thread->tallied_at : thread->sampled_at;
}

static void take_turns(struct watched_process *process, bool active, size_t limit, uint64_t now,
		       struct turn *turn)
{
	size_t *next = active ? &process->next_active : &process->next_still;

	for (size_t i = 0; i < process->count && turn->count < limit; i++) {
		struct watched_thread *thread = process->threads[(*next)++ % process->count];

		if (!thread->gone && has_had_turn(thread) && is_active(thread, now) == active)
			turn->threads[turn->count++] = thread;
	}
}

/* From both ends, as the threads that have work are seldom in the middle of a pool. */
static void take_first_turns(const struct watched_process *process, struct turn *turn)
{
	for (size_t i = 0; i < process->count && !turn->has_more; i++) {
		struct watched_thread *thread =
			process->threads[i % 2 ? process->count - 1 - i / 2 : i / 2];

		if (thread->gone || has_had_turn(thread))
			continue;
		turn->has_more = turn->count == TURN_THREADS_MAX;
		if (!turn->has_more)
			turn->threads[turn->count++] = thread;
	}
}

void turn_take(struct watch *watch, struct watched_process *process, struct turn *turn)
{
	uint64_t now = clock_now();

	turn->count = 0;
	turn->has_more = false;
	if (process->round == watch->round || process->gone)
		return;
	process->round = watch->round;
	refresh_process(watch, process, now);
	if (process->live_count <= TURN_THREADS_MAX) {
		for (size_t i = 0; i < process->count; i++)
			if (!process->threads[i]->gone)
				turn->threads[turn->count++] = process->threads[i];
		return;
	}
	take_turns(process, true, TURN_THREADS_MAX / 2, now, turn);
	take_first_turns(process, turn);

	size_t still = now - process->moved_at < ACTIVE_NS ? TURN_THREADS_MAX : STILL_TURNS_AT_REST;

	take_turns(process, false, MIN(turn->count + still, TURN_THREADS_MAX), now, turn);
}

void turn_start(struct watched_process *process)
{
	read_clock(process, clock_now());
}
