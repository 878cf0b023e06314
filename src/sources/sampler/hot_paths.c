#include "sources/sampler/hot_paths.h"

#define SAMPLES_MAX 16384
#define FRAMES_MAX ((size_t)1 << 19)

static void drop(struct hot_paths *self, struct path_sample *sample)
{
	self->frame_count -= sample->count;
	while (sample->count)
		stack_frame_unref(sample->frames[--sample->count]);
	free(sample);
}

void hot_paths_free(struct hot_paths *self)
{
	while (self->count)
		drop(self, self->samples[--self->count]);
	free(self->samples);
}

void hot_paths_forget(struct hot_paths *self, pid_t pid)
{
	size_t kept = 0;

	for (size_t i = 0; i < self->count; i++) {
		if (self->samples[i]->pid == pid)
			drop(self, self->samples[i]);
		else
			self->samples[kept++] = self->samples[i];
	}
	self->count = kept;
}

/* One of the two, drawn in proportion to its weight, takes the weight of both. */
static struct path_sample *merge(struct hot_paths *self, struct path_sample *a,
				 struct path_sample *b)
{
	uint64_t ns = a->ns + b->ns;
	bool keeps_a = (double)rand_r(&self->seed) / RAND_MAX * (double)ns < (double)a->ns;

	drop(self, keeps_a ? b : a);
	(keeps_a ? a : b)->ns = ns;
	return keeps_a ? a : b;
}

/* The last quarter stays whole. Of the rest, pairs are merged unless they are heavy already. */
static void thin_out(struct hot_paths *self)
{
	struct path_sample **samples = self->samples;
	size_t old = self->count - self->count / 4, kept = 0;
	uint64_t old_ns = 0;

	for (size_t i = 0; i < old; i++)
		old_ns += samples[i]->ns;
	for (size_t i = 0; i < self->count; i++) {
		if (i + 1 < old && samples[i]->ns + samples[i + 1]->ns <= 4 * old_ns / old) {
			samples[i + 1] = merge(self, samples[i], samples[i + 1]);
			i++;
		}
		samples[kept++] = samples[i];
	}
	self->count = kept;
}

void hot_paths_add(struct hot_paths *self, struct path_sample *sample)
{
	if (self->count >= SAMPLES_MAX || self->frame_count >= FRAMES_MAX)
		thin_out(self);
	APPEND(self->samples, self->count, sample);
	self->frame_count += sample->count;
}

void hot_paths_withhold(struct hot_paths *self, pid_t pid, uint64_t time)
{
	struct path_sample mark = { .pid = pid, .time = time, .is_withheld = true };

	hot_paths_forget(self, pid);
	hot_paths_add(self, xmemdup(&mark, sizeof(mark)));
}

/* The samples that are still in the running, each with what it is now compared by. */
struct choice {
	struct candidate {
		const struct path_sample *sample;
		struct choice_key {
			const struct stack_frame *frame;
			const char *file; /* interned */
			unsigned line;
		} key;
	} * items;
	size_t count;
};

static int compare_keys(const void *left, const void *right)
{
	const struct choice_key *a = &((const struct candidate *)left)->key,
				*b = &((const struct candidate *)right)->key;
	int order = COMPARE((uintptr_t)a->frame, (uintptr_t)b->frame);

	order = order ? order : COMPARE((uintptr_t)a->file, (uintptr_t)b->file);
	return order ? order : COMPARE(a->line, b->line);
}

static void keep_heaviest(struct choice *self)
{
	size_t best = 0, best_count = 0;
	uint64_t best_ns = 0;

	sort_array(self->items, self->count, sizeof(*self->items), compare_keys);
	for (size_t first = 0, end = 0; first < self->count; first = end) {
		uint64_t ns = 0;

		for (; end < self->count && !compare_keys(&self->items[end], &self->items[first]);
		     end++)
			ns += self->items[end].sample->ns;
		if (ns >= best_ns) {
			best = first;
			best_count = end - first;
			best_ns = ns;
		}
	}
	memmove(self->items, self->items + best, best_count * sizeof(*self->items));
	self->count = best_count;
}

static struct stack_frame *function_of(struct stack_frame *frame)
{
	return frame ? stack_frame_real(frame) : NULL;
}

/* The frame at a height above the innermost one in user code; or NULL. */
static struct stack_frame *user_frame(const struct path_sample *sample, size_t height)
{
	size_t at = sample->kernel_count + height;

	return at < sample->count ? sample->frames[at] : NULL;
}

static void narrow_by_function(struct choice *self, size_t height)
{
	for (struct candidate *item = self->items; item < self->items + self->count; item++)
		item->key = (struct choice_key){ .frame = function_of(
							 user_frame(item->sample, height)) };
	keep_heaviest(self);
}

static void narrow_by_frame(struct choice *self, size_t height)
{
	for (struct candidate *item = self->items; item < self->items + self->count; item++)
		item->key = (struct choice_key){ .frame = user_frame(item->sample, height) };
	keep_heaviest(self);
}

/* By the function, which may be an inlined one, and then by the line in it. */
static void narrow_by_line(struct choice *self, struct stack_frame *(*pick)(struct stack_frame *))
{
	for (int by_line = 0; by_line < 2; by_line++) {
		for (struct candidate *item = self->items; item < self->items + self->count;
		     item++) {
			struct stack_frame *frame = user_frame(item->sample, 0);

			frame = frame ? pick(frame) : NULL;
			item->key =
				(struct choice_key){ .frame = frame ? stack_frame_function(frame)
								    : NULL };
			if (frame && by_line) {
				item->key.file = frame->source.file;
				item->key.line = frame->source.line;
			}
		}
		keep_heaviest(self);
	}
}

/* Time in the kernel is spread over many functions, so it is first taken as a whole. */
static void narrow_by_leaf(struct choice *self)
{
	const struct stack_frame *any = self->items->sample->frames[0];

	for (struct candidate *item = self->items; item < self->items + self->count; item++)
		item->key = (struct choice_key){ .frame = item->sample->kernel_count ? any : NULL };
	keep_heaviest(self);
	for (struct candidate *item = self->items; item < self->items + self->count; item++)
		item->key = (struct choice_key){ .frame = function_of(item->sample->frames[0]) };
	keep_heaviest(self);
}

/* It goes from the leaf outwards, as a hot function may be reached in many ways. */
static const struct path_sample *choose(struct choice *self, struct line_lookup *lines)
{
	narrow_by_function(self, 0);
	narrow_by_leaf(self);
	for (size_t i = 0; i < self->count; i++)
		if (user_frame(self->items[i].sample, 0))
			line_lookup_ask(lines, user_frame(self->items[i].sample, 0));
	line_lookup_collect(lines, true);
	narrow_by_line(self, stack_frame_own);
	narrow_by_line(self, stack_frame_meaning);
	for (size_t height = 1; user_frame(self->items->sample, height - 1); height++) {
		narrow_by_function(self, height);
		narrow_by_frame(self, height);
	}
	return self->items->sample;
}

static bool is_of(const struct path_sample *sample, pid_t pid, pid_t tid, uint64_t since)
{
	return sample->pid == pid && (!tid || sample->tid == tid) && sample->time >= since;
}

struct hot_path hot_paths_find(struct hot_paths *self, pid_t pid, pid_t tid, uint64_t since)
{
	struct hot_path path = { 0 };
	struct choice choice = { 0 };

	for (size_t i = 0; i < self->count; i++) {
		const struct path_sample *sample = self->samples[i];

		if (!is_of(sample, pid, 0, since))
			continue;
		*(sample->count ? &path.process_ns : &path.unsampled_ns) += sample->ns;
		path.is_withheld |= sample->is_withheld;
		if (sample->count && is_of(sample, pid, tid, since))
			APPEND(choice.items, choice.count, (struct candidate){ .sample = sample });
	}
	path.sample = choice.count ? choose(&choice, self->lines) : NULL;
	free(choice.items);
	for (size_t i = 0; path.sample && i < self->count; i++) {
		const struct path_sample *sample = self->samples[i];

		if (!sample->count || !is_of(sample, pid, tid, since))
			continue;
		path.all_ns += sample->ns;
		if (function_of(sample->frames[0]) == function_of(path.sample->frames[0]))
			path.leaf_ns += sample->ns;
	}
	return path;
}
