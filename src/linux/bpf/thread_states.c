#include "pmtop/linux/bpf/thread_states.h"

#include <errno.h>

#include "linux/bpf/program.h"
#include "pmtop/base/alloc.h"

PROGRAM_DECLARE(thread_states);

static bool load(struct thread_states *self)
{
	self->program = program_permitted() ? PROGRAM_OPEN(thread_states) : NULL;
	if (self->program && !program_load(self->program, NULL, 0) &&
	    !program_run(self->program, "on_start", -1, NULL, 0) &&
	    !program_attach(self->program, "on_thread"))
		return true;
	thread_states_free(self);
	self->refused = true;
	return false;
}

static bool read_all(struct thread_states *self, int fd)
{
	size_t size = 0;
	ssize_t got;

	do {
		if (size == self->capacity * sizeof(*self->items)) {
			self->capacity += self->capacity / 2 + 1024;
			self->items = xresize(self->items, self->capacity, sizeof(*self->items));
		}
		got = read(fd, (char *)self->items + size,
			   self->capacity * sizeof(*self->items) - size);
		size += (size_t)MAX(got, 0);
	} while (got > 0 || (got < 0 && errno == EINTR));
	self->count = got ? 0 : size / sizeof(*self->items);
	return !got;
}

bool thread_states_read(struct thread_states *self)
{
	self->count = 0;
	if (self->refused || (!self->program && !load(self)))
		return false;

	AUTO_CLOSE int fd = program_iterate(self->program, "on_thread");
	size_t kept = 0;

	if (fd < 0 || !read_all(self, fd))
		return false;
	/* The kernel goes by id, but a thread that exits or calls exec meanwhile loses its own. */
	for (size_t i = 0; i < self->count; i++) {
		struct thread_state *state = &self->items[i];

		/* The compiler adds suffixes, and the kernel a module's name. */
		state->function[sizeof(state->function) - 1] = '\0';
		state->function[strcspn(state->function, ". ")] = '\0';
		if (state->tid > (kept ? self->items[kept - 1].tid : 0))
			self->items[kept++] = *state;
	}
	self->count = kept;
	return true;
}

void thread_states_free(struct thread_states *self)
{
	program_free(self->program);
	free(self->items);
	*self = (struct thread_states){ .refused = self->refused };
}

static int compare_tid(const void *tid, const void *state)
{
	return COMPARE(*(const pid_t *)tid, (pid_t)((const struct thread_state *)state)->tid);
}

const struct thread_state *thread_states_find(const struct thread_states *self, pid_t pid,
					      pid_t tid)
{
	const struct thread_state *state =
		self->count ? bsearch(&tid, self->items, self->count, sizeof(*state), compare_tid)
			    : NULL;

	return state && (pid_t)state->pid == pid ? state : NULL;
}
