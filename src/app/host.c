/* What the screen asks the rest of pmtop to do. */
#include <signal.h>

#include "pmtop/app/screen.h"
#include "pmtop/sys/procinfo.h"
#include "pmtop/sys/signals.h"

static unsigned apply(void *context, const struct viewport *viewport)
{
	struct interactive *self = context;

	worker_update(self->worker, viewport, run_update_request(self->run));
	return self->run->request.generation;
}

static bool send_signal(const struct task *task, int number, struct error *error)
{
	return signals_send(task->pid, task->tid, task->start_ns, number, error);
}

static void quit(void *context)
{
	struct interactive *self = context;
	const struct child *child = &self->run->child;

	self->done = !child->pid;
	if (child->pid) {
		child_signal(child, self->asked_to_end ? SIGKILL : SIGTERM);
		child_signal(child, SIGCONT);
	}
	self->asked_to_end = true;
}

void host_init(struct interactive *self)
{
	struct run *run = self->run;

	self->host = (struct tui_host){
		.context = self,
		.settings = &run->config->settings,
		.sets = &run->config->sets,
		.output = run->child.pid ? &self->output : NULL,
		.apply = apply,
		.find_user = procinfo_find_user,
		.signal = send_signal,
		.quit = quit,
	};
}
