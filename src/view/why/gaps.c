#include "pmtop/view/why/gaps.h"

#include "pmtop/base/advice.h"

static const struct {
	enum why_gap gap;
	const char *text, *for_root; /* the second is NULL where both read the same */
} notes[] = {
	{ WHY_GAP_OTHER_USER, "Another user's task is involved; sudo would show what it does.",
	  "A task may not be read; " ADVICE_ROOT_REFUSED "." },
	{ WHY_GAP_PTRACE,
	  "System calls, locks and stacks need the right to trace the process, which Yama or a "
	  "setuid exec withholds; sudo would show them.",
	  "System calls, locks and stacks need CAP_SYS_PTRACE; " ADVICE_ROOT_REFUSED "." },
	{ WHY_GAP_SAMPLING,
	  "The functions that run can't be sampled; sudo or kernel.perf_event_paranoid=2 would "
	  "show them.",
	  "The functions that run can't be sampled; see: pmtop doctor" },
	{ WHY_GAP_OUTSIDE,
	  "The task behind the wait is outside this PID namespace; pmtop on the host would name "
	  "it.",
	  NULL },
	{ WHY_GAP_HOLDER_GONE, "The lock's holder has exited, so nobody will release it.", NULL },
	{ WHY_GAP_TOO_SHORT,
	  "Not every thread or symbol table has been read yet; a longer watch would show more.",
	  NULL },
	{ WHY_GAP_SHARED_SERVER,
	  "The server may be at work for another of its clients, as nothing shows that this one "
	  "has asked. pmtop why on the server shows what it does.",
	  NULL },
	{ WHY_GAP_MAY_BE_HELD,
	  "The server may be holding a request, or have none: a Unix socket doesn't show who spoke "
	  "last. A connection over TCP would, as would strace from the client's start.",
	  NULL },
	{ WHY_GAP_UPSTREAMS,
	  "The last task has asked several servers, and nothing shows which has this request.",
	  NULL },
	{ WHY_GAP_NO_WAY_IN,
	  "None of the program's threads waits for input or has a time limit, so only a signal can "
	  "bring work. They may be stuck on locks that name no holder; py-spy dump or jstack would "
	  "show those of Python or Java.",
	  NULL },
	{ WHY_GAP_WAKERS, "With sudo, BPF would name the task that ends the wait.",
	  "BPF would name the task that ends the wait, but can't be loaded; see: pmtop doctor" },
	{ WHY_GAP_NOT_WOKEN,
	  "Nobody has ended the wait yet; the task that does will be named, if pmtop is still "
	  "watching.",
	  NULL },
	{ WHY_GAP_NEIGHBOURS, "With sudo, BPF would name the tasks that have the CPU.",
	  "BPF would name the tasks that have the CPU, but can't be loaded; see: pmtop doctor" },
	{ WHY_GAP_KERNEL, "Much of the time is in the kernel; sudo would show its functions.",
	  "Much of the time is in the kernel, which can't be sampled; see: pmtop doctor" },
};

unsigned gaps_of_finding(const struct finding *finding)
{
	unsigned gaps = finding->step.gaps;

	for (size_t i = 0; i < finding->chain_length; i++)
		gaps |= finding->chain[i].gaps;
	return gaps;
}

const char *gaps_take_note(unsigned *gaps)
{
	for (size_t i = 0; i < ARRAY_SIZE(notes); i++) {
		if (!(*gaps & notes[i].gap))
			continue;
		*gaps &= ~(unsigned)notes[i].gap;
		return advice_is_for_root() && notes[i].for_root ? notes[i].for_root
								 : notes[i].text;
	}
	return NULL;
}
