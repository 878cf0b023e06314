#include "pmtop/sources/sampler/profile_source.h"

#include "pmtop/base/advice.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"
#include "pmtop/linux/proc.h"
#include "pmtop/linux/pseudofile.h"
#include "pmtop/linux/self.h"
#include "pmtop/linux/signals.h"
#include "sources/sampler/assembly.h"
#include "sources/sampler/cpu_account.h"
#include "sources/sampler/debug_fetch.h"
#include "sources/sampler/missed_waits.h"
#include "sources/sampler/profile_target.h"
#include "sources/sampler/ring_reader.h"

#define DEFAULT_FREQUENCY 997 /* a prime, to stay out of step with a program's timers */
#define BACKOFF_PAUSE_NS (300 * NS_PER_MS) /* to see whether the last one was enough */
#define SWEEP_NS (250 * NS_PER_MS)
#define GATHER_NS (100 * NS_PER_MS)	 /* a quiet target never fills a ring to its watermark */
#define FIRST_GATHER_NS (10 * NS_PER_MS) /* while the periods are guesses */
#define PERIOD_MAX (UINT64_C(1) << 40)

/* If samples woke the reader of the rings, it would lengthen exactly the waits that are sampled. */
#define OFF_CPU_DRAIN_MS 5

/* The stack of a wait that has no sample must be read before the wait ends. */
#define OFF_CPU_GATHER_NS (8 * NS_PER_MS)

/* How long the events that take turns stay on, on average. Their turns cost 1% of a CPU at most. */
#define TURN_NS (25 * NS_PER_MS)
#define OFF_CPU_TURN_NS (10 * NS_PER_MS)
#define TURN_COST_FACTOR 100

/* A uprobe is not inherited, so new tasks are looked for this often. */
#define UPROBE_GATHER_NS (5 * NS_PER_MS)

/* For debug information: all that a report for the screen waits, and one step of any other. */
#define LINES_WAIT_NS (30 * NS_PER_MS)

/* A signal that waits much longer ends pmtop by force, and the samples would be lost. */
#define SIGNAL_WAIT_NS (750 * NS_PER_MS)

struct profiler {
	struct source source;
	struct profile_target target;
	struct profiler_options options; /* its rate is the current one */
	struct plan *plan;		 /* NULL until the first request */
	struct sampling_periods periods;
	struct cpu_rings rings;
	struct ring_reader *reader;
	int descriptor; /* the reader's */
	struct attachment attachment;
	struct record_batch waiting;
	struct sample_sum *weights; /* of the sample in hand */
	struct profile_builder builder;
	struct missed_waits missed;
	struct assembly *assembly;
	struct debug_fetch *fetch;

	bool adapts_period; /* to the rate of switches, in a profile of off-CPU time */
	uint64_t opened_at, updated_at, changed_at, swept_at, ended_at;
	uint64_t gather_at, turn_at; /* when the next are due */
	uint64_t turn_cost_ns;	     /* it rises slowly, as one turn may have been preempted */
	uint64_t adjusted_at, adjusted_cpu_ns;
	unsigned seed;
	bool overloaded; /* records were lost or throttled since the last change of rate */

	int rate_steps; /* those of the requests that have been made */
	char lines_of[PATH_MAX], assembly_of[PATH_MAX];
	bool changed; /* the rate or the lines have, since the last frame */
	bool end_reported;
	bool was_loading; /* debug information, at the last frame */
	bool is_waiting;  /* for the debug information of samples that have been set aside */

	/* For the next report. */
	struct cpu_account account;
	uint64_t started, damaged;
	unsigned backoffs;
};

static uint64_t highest_frequency(void)
{
	char text[32];

	pseudofile_read("/proc/sys/kernel/perf_event_max_sample_rate", text, sizeof(text));
	return *text ? MAX(strtoull(text, NULL, 10), 1) : DEFAULT_FREQUENCY;
}

static bool start_sampling(struct profiler *self, struct error *error)
{
	const struct layout *layout = self->plan->layout;
	const struct profiler_options *options = &self->options;

	if (options->detail.off_cpu && !layout->note &&
	    (layout->user_only || !self->plan->descriptors))
		return error_fail(
			error, "off-CPU stacks are taken in the kernel, which needs privilege; %s",
			advice_gain_privilege("run: sudo pmtop, or: sudo sysctl "
					      "kernel.perf_event_paranoid=1"));
	if (!self->plan->descriptors)
		return error_fail(error, "cannot sample: %s",
				  layout->note ? layout->note : layout->events[0].reason);
	if (!cpu_rings_open(&self->rings, options->detail.stacks,
			    self->plan->descriptors > 2 || sampling_periods_adapt(&self->periods),
			    error) ||
	    !(self->reader = ring_reader_start(
		      &self->rings, options->detail.off_cpu ? OFF_CPU_DRAIN_MS : -1, error)))
		return false;
	if (cpu_rings_watch_kernel(&self->rings))
		kernel_code_expect_records(self->builder.namer.kernel, clock_now());
	self->descriptor = ring_reader_descriptor(self->reader);
	self->source.descriptors = &self->descriptor;
	self->source.descriptor_count = 1;
	self->attachment = (struct attachment){ .plan = self->plan,
						.events = sampling_events_new(
							self->plan, &self->rings, &self->periods),
						.processes = &self->builder.processes };
	return attachment_open(&self->attachment, error);
}

/* Of what the hardware events are counted on. */
static uint64_t sampled_cpu_ns(const struct profiler *self)
{
	struct proc_machine machine;

	if (!self->attachment.on_cpus && !self->builder.processes.only_given)
		return sampling_events_cpu_ns(self->attachment.events);
	return proc_machine(&machine) ? 0 : machine.busy_ns;
}

static bool start(struct profiler *self, struct error *error)
{
	const struct profiler_options *options = &self->options;
	struct profile_rate *rate = &self->options.rate;

	self_raise_descriptor_limit();
	rate->frequency =
		MIN(rate->frequency ? rate->frequency : DEFAULT_FREQUENCY, highest_frequency());
	self->adapts_period = options->detail.off_cpu && !rate->period;
	rate->period += self->adapts_period;
	self->plan = sampling_plan_new(options, error);
	if (!self->plan)
		return false;
	sampling_periods_init(&self->periods, self->plan, options);

	size_t length = profile_counts_length(self->plan->layout);

	self->weights = xcalloc(length, sizeof(*self->weights));
	profile_builder_init(&self->builder, &self->target, options->detail, length);
	self->assembly = assembly_new(&self->builder, options);
	self->fetch = debug_fetch_new(&self->builder);
	self->builder.off_cpu.period = rate->period;
	self->builder.off_cpu.counted_since = clock_now();
	/*
	 * While a sample waits for symbols, the first periods, which are guesses, can't be changed,
	 * and no sleeping thread's stack is read.
	 */
	if (options->detail.off_cpu ||
	    (sampling_periods_adapt(&self->periods) && !self->plan->layout->user_only))
		kernel_code_load(self->builder.namer.kernel);
	if (!start_sampling(self, error))
		return false;
	self->builder.off_cpu.by_thread = !self->attachment.on_cpus;
	cpu_account_start(&self->account, &self->attachment);
	self->opened_at = self->started = self->swept_at = self->adjusted_at = clock_now();
	self->adjusted_cpu_ns = sampled_cpu_ns(self);
	self->seed = (unsigned)self->started;
	self->missed =
		(struct missed_waits){ .attachment = &self->attachment, .builder = &self->builder };
	if (options->detail.off_cpu)
		missed_waits_find(&self->missed, self->started);
	return true;
}

static bool is_alive(const struct profiler *self)
{
	return !self->ended_at && target_is_alive(&self->target);
}

static void add_sample(struct profiler *self, const struct perf_record *sample)
{
	const struct open_event *origin = sampling_events_find(self->attachment.events, sample);
	size_t length = profile_counts_length(self->plan->layout);

	if (!origin)
		return;
	open_event_weigh(origin, self->plan, sample->time, self->weights);
	sample_sums_add(self->account.all, self->weights, length);
	if (!attachment_is_duplicate(&self->attachment, sample->pid, origin) &&
	    profile_builder_add_sample(&self->builder, sample, self->weights) &&
	    !self->options.detail.off_cpu)
		sample_sums_add(self->account.own, self->weights, length);
}

static void apply(void *context, const struct perf_record *record, uint64_t wall_ns)
{
	struct profiler *self = context;

	if (record->kind == RECORD_SAMPLE) {
		add_sample(self, record);
		return;
	}
	if (record->kind == RECORD_LOST || record->kind == RECORD_THROTTLE)
		self->overloaded |= record->time > self->changed_at;
	attachment_follow(&self->attachment, record);
	profile_builder_add(&self->builder, record, wall_ns);
}

static void take_records(struct profiler *self)
{
	struct record_batch batch = ring_reader_take(self->reader);

	self->overloaded |= batch.filled;
	self->damaged += batch.damaged;
	for (size_t i = 0; i < batch.count; i++) {
		const struct perf_record *record = &batch.records[i];
		const struct open_event *origin =
			sampling_events_find(self->attachment.events, record);

		if (origin && record->time >= self->updated_at)
			sampling_periods_note_sample(&self->periods, origin->group, origin->member);
		profile_builder_preview(&self->builder, record);
		APPEND(self->waiting.records, self->waiting.count, *record);
	}
	free(batch.records);
}

static void drain(struct profiler *self)
{
	uint64_t complete_until = clock_now();

	take_records(self);
	processes_update_jit_maps(&self->builder.processes);
	record_batch_apply(&self->waiting, complete_until, apply, self);
	sampling_events_forget_closed(self->attachment.events);
}

static void update_events(struct profiler *self)
{
	uint64_t whole_until = self->overloaded ? 0 : clock_now();
	bool closed = attachment_update(&self->attachment, self->overloaded);

	self->updated_at = clock_now();
	drain(self);
	/* Records of maps may have been lost too, or be missed while the events are closed. */
	if (closed || self->overloaded) {
		processes_reread(&self->builder.processes);
		if (!attachment_complete(&self->attachment, closed))
			self->ended_at = clock_now();
		self->changed_at = clock_now();
	}
	if (closed)
		off_cpu_note_lost_records(&self->builder.off_cpu, whole_until);
	self->backoffs += self->overloaded;
	self->overloaded = false;
}

static void set_rate(struct profiler *self, struct profile_rate rate)
{
	drain(self);
	self->options.rate = rate;
	self->builder.off_cpu.period = rate.period;
	sampling_periods_set_rate(&self->periods, rate);
	update_events(self);
}

/* Doubles or halves the rate of samples, keeping those so far. */
static void change_rate(struct profiler *self, bool faster)
{
	struct profile_rate rate = self->options.rate;

	if (rate.period && !self->adapts_period)
		rate.period = faster ? MAX(rate.period / 2, 1) : MIN(rate.period * 2, PERIOD_MAX);
	rate.frequency =
		faster ? MIN(rate.frequency * 2, highest_frequency()) : MAX(rate.frequency / 2, 1);
	set_rate(self, rate);
}

static void adapt_period(struct profiler *self)
{
	struct profile_rate rate = self->options.rate;

	rate.period =
		off_cpu_choose_period(&self->builder.off_cpu, rate, clock_now(), self->overloaded);
	if (rate.period != self->options.rate.period && is_alive(self))
		set_rate(self, rate);
}

static bool adjust_periods(struct profiler *self)
{
	uint64_t now = clock_now();

	if (!sampling_periods_adapt(&self->periods) || now < self->adjusted_at + FIRST_GATHER_NS)
		return false;

	uint64_t cpu_ns = sampled_cpu_ns(self);
	struct sampling_stretch stretch = { now - self->adjusted_at,
					    subtract_capped(cpu_ns, self->adjusted_cpu_ns),
					    self->attachment.has_copies,
					    self->builder.processes.only_given };

	self->adjusted_at = now;
	self->adjusted_cpu_ns = cpu_ns;
	return sampling_periods_adjust(&self->periods, &stretch);
}

static void keep_rate(struct profiler *self)
{
	bool backs_off = self->overloaded && clock_now() > self->changed_at + BACKOFF_PAUSE_NS;

	if ((!backs_off && !attachment_should_move(&self->attachment)) || !is_alive(self))
		return;
	if (backs_off && !sampling_periods_back_off(&self->periods))
		change_rate(self, false);
	else
		update_events(self);
}

static uint64_t gather_pause_ns(const struct profiler *self)
{
	if (attachment_misses_births(&self->attachment))
		return UPROBE_GATHER_NS;
	if (self->options.detail.off_cpu && self->options.rate.period > 1)
		return OFF_CPU_GATHER_NS;
	return sampling_periods_adapt(&self->periods)
		       ? MIN(FIRST_GATHER_NS + (clock_now() - self->opened_at) / 4, GATHER_NS)
		       : GATHER_NS;
}

static void gather(struct profiler *self)
{
	bool sweeps = clock_now() >= self->swept_at + SWEEP_NS;

	if (sweeps)
		attachment_close_exited(&self->attachment);
	/* Naming samples can take long, and a period may be far off meanwhile. */
	take_records(self);
	if (adjust_periods(self) && is_alive(self))
		update_events(self);
	else
		drain(self);
	if (sweeps || self->attachment.is_lacking)
		attachment_complete(&self->attachment, false);
	if (sweeps) {
		cpu_account_follow(&self->account);
		if (!self->is_waiting) {
			debug_fetch_work(self->fetch, false);
			profile_builder_read_ahead(&self->builder, self->lines_of);
			profile_builder_sweep(&self->builder);
		}
		self->swept_at = clock_now();
	}
	if (self->adapts_period)
		adapt_period(self);
	else
		keep_rate(self);
	self->gather_at = clock_now() + gather_pause_ns(self);
}

/* A turn's length is random, so that it keeps in step with nothing in the target. */
static void next_turn(struct profiler *self)
{
	uint64_t before = clock_now();
	bool turned = !self->attachment.held && sampling_events_next_turn(self->attachment.events);
	uint64_t now = clock_now(),
		 mean_ns = self->options.detail.off_cpu ? OFF_CPU_TURN_NS : TURN_NS;

	self->turn_cost_ns = MIN(now - before, 2 * self->turn_cost_ns + NS_PER_MS / 100);
	mean_ns = MAX(mean_ns, TURN_COST_FACTOR * self->turn_cost_ns);
	self->turn_at = turned ? now + mean_ns / 2 + (uint64_t)rand_r(&self->seed) % mean_ns : 0;
}

static uint64_t work(struct source *source, UNUSED uint64_t deadline)
{
	struct profiler *self = (struct profiler *)source;
	bool turn_is_due = clock_now() >= self->turn_at;

	/* Otherwise it was woken for a turn alone. */
	if (!self->turn_at || !turn_is_due || clock_now() >= self->gather_at)
		gather(self);
	if (self->was_loading) {
		line_lookup_collect(&self->builder.lines, false);
		self->changed |= !line_lookup_is_loading(&self->builder.lines, EVERY_OBJECT);
	}
	if (turn_is_due)
		next_turn(self);
	if (self->options.detail.off_cpu && missed_waits_are_due(&self->missed)) {
		drain(self);
		missed_waits_look(&self->missed);
	}
	return self->turn_at ? MIN(self->turn_at, self->gather_at) : self->gather_at;
}

/*
 * No later report makes up for what a printed or recorded one lacks. Sampling goes on while it
 * waits, for the next interval if there is one.
 */
static void wait_for_lines(struct profiler *self)
{
	struct line_lookup *lines = &self->builder.lines;
	uint64_t wait_ns = LINES_WAIT_NS, undisturbed_at = clock_now();

	profile_builder_ask(&self->builder, self->lines_of);
	self->is_waiting = true;
	while (!line_lookup_wait(lines, wait_ns) && self->options.is_printed) {
		if (!signals_end_is_pending())
			undisturbed_at = clock_now();
		else if (clock_now() > undisturbed_at + SIGNAL_WAIT_NS)
			break;
		if (self->options.by_interval) {
			wait_ns = MIN(subtract_capped(work(&self->source, 0), clock_now()),
				      LINES_WAIT_NS);
		} else {
			struct record_batch unwanted = ring_reader_take(self->reader);

			record_batch_free(&unwanted);
		}
	}
	self->is_waiting = false;
	if (self->options.is_printed && !self->options.by_interval && !*self->assembly_of)
		line_lookup_close_idle(lines);
	self->was_loading = line_lookup_is_loading(lines, EVERY_OBJECT);
}

static struct profile *report(struct profiler *self)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));
	AUTO_FREE struct sample_sum *unsampled =
		xcalloc(profile_counts_length(self->plan->layout), sizeof(*unsampled));
	bool restart = self->options.by_interval;

	if (!self->ended_at && !is_alive(self))
		self->ended_at = clock_now();

	uint64_t now = self->ended_at ? self->ended_at : clock_now();

	*profile = (struct profile){ .layout = layout_ref(self->plan->layout),
				     .detail = self->options.detail,
				     .span_ns = MAX(now - self->started, 1),
				     .backoffs = self->backoffs,
				     .rate = self->options.rate,
				     .rings = self->rings.count,
				     .ended = self->ended_at,
				     .exit_status = -1,
				     .lead = sampling_plan_lead(self->plan->layout) };
	cpu_account_read(&self->account);
	sampling_events_read(self->attachment.events, profile, restart);
	drain(self);
	if (self->options.detail.off_cpu) {
		missed_waits_complete(&self->missed, now);
		drain(self);
	}
	/*
	 * The kernel reports a loss in a ring only with a later write, and its own count of lost
	 * samples needs Linux 6.0, so take the larger.
	 */
	profile->lost = MAX(profile->lost, self->builder.lost) + self->damaged;
	profile->throttled = self->builder.throttled;
	profile->raced = self->attachment.raced;
	off_cpu_flush(&self->builder.off_cpu, now);
	cpu_account_report(&self->account, profile, unsampled, restart);
	debug_fetch_work(self->fetch, self->options.is_printed && (!restart || self->ended_at));
	if (restart) {
		profile_builder_close(&self->builder);
		self->started = now;
		self->damaged = self->backoffs = 0;
	}
	wait_for_lines(self);
	profile_builder_report(&self->builder, profile, unsampled, self->lines_of);
	assembly_report(self->assembly, profile, self->lines_of, self->assembly_of);
	debug_fetch_report(self->fetch, profile);
	if (restart)
		profile_builder_forget_closed(&self->builder);
	return profile;
}

static struct frame *next(struct source *source)
{
	struct profiler *self = (struct profiler *)source;
	struct frame *frame = frame_new(self->plan->layout);

	frame->kind = FRAME_PROFILE;
	frame->profile = report(self);
	frame->total = row_ref(frame->profile->total);
	frame->time_ns = clock_wall();
	frame->span_ns = frame->profile->span_ns;
	self->changed = false;
	self->end_reported = frame->profile->ended;
	return frame;
}

static bool configure(struct source *source, const struct request *request, struct error *error)
{
	struct profiler *self = (struct profiler *)source;

	if (!self->plan) {
		self->options.set = request->set;
		self->options.user_only = request->user_only;
		if (!start(self, error))
			return false;
	} else if ((*request->lines_of && !text_equal(request->lines_of, self->lines_of)) ||
		   (*request->assembly_of &&
		    !text_equal(request->assembly_of, self->assembly_of))) {
		self->changed = true;
	}
	text_copy(self->lines_of, sizeof(self->lines_of), request->lines_of);
	text_copy(self->assembly_of, sizeof(self->assembly_of), request->assembly_of);
	/* The screen has a key that allows it at any time. */
	self->builder.may_rename = request->debuginfod || !self->options.is_printed;
	debug_fetch_allow(self->fetch, request->debuginfod);
	while (self->rate_steps != request->rate_steps) {
		bool faster = request->rate_steps > self->rate_steps;

		change_rate(self, faster);
		self->rate_steps += faster ? 1 : -1;
		self->changed = true;
	}
	return true;
}

/* The end of a held command is known by its SIGCHLD instead. */
static bool is_due_now(struct source *source)
{
	const struct profiler *self = (struct profiler *)source;

	return self->changed || (!self->target.held && !self->end_reported && !is_alive(self));
}

static void destroy(struct source *source)
{
	struct profiler *self = (struct profiler *)source;

	sampling_events_free(self->attachment.events);
	attachment_free(&self->attachment);
	ring_reader_stop(self->reader);
	cpu_rings_close(&self->rings);
	record_batch_free(&self->waiting);
	cpu_account_free(&self->account);
	sampling_periods_free(&self->periods);
	assembly_free(self->assembly);
	debug_fetch_free(self->fetch);
	if (self->plan)
		profile_builder_free(&self->builder);
	free(self->weights);
	plan_free(self->plan);
	task_unref(self->target.aggregate);
	free(self->target.tasks);
	free(self);
}

struct source *profile_source_new(const struct profile_target *target,
				  const struct profiler_options *options)
{
	struct profiler *self = xcalloc(1, sizeof(*self));

	self->source = (struct source){ .configure = configure,
					.work = work,
					.next = next,
					.free = destroy,
					.is_due_now = is_due_now };
	self->target = *target;
	self->options = *options;
	return &self->source;
}
