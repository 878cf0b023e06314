/* Loads and drives credit.bpf.c. Nothing is pinned, so all of it goes when pmtop's descriptors do.
 */
#ifndef PMTOP_SYS_CREDIT_H
#define PMTOP_SYS_CREDIT_H

#include <linux/types.h>

#include "pmtop/base/error.h"
#include "pmtop/sys/credit_abi.h"

struct credit;

/* Checks the build and the kernel's BTF, without loading anything. */
bool credit_available(struct error *error);

/* Loads the program, setting own_clocks if it must. It credits nothing before credit_attach(). */
struct credit *credit_new(struct credit_settings *settings, size_t cpus, size_t tasks,
			  struct error *error);
bool credit_attach(struct credit *credit, struct error *error);
void credit_free(struct credit *credit);

/* Gives the program one of a CPU's events, or takes it away with -1. Returns 0 or -errno. */
int credit_set_counter(struct credit *credit, int cpu, size_t counter, int fd);

/*
 * Has a CPU publish its sums and write to this side from now on. For an offline CPU it returns
 * -ENXIO, with the sums that the CPU had when it stopped.
 */
int credit_run(struct credit *credit, int cpu, enum credit_operation operation, unsigned side,
	       struct credit_cpu *state);

/* Empties a side that no CPU writes to. The entries last until the callback returns. */
int credit_drain(struct credit *credit, unsigned side,
		 void (*take)(const struct credit_task *task, void *context), void *context);

#endif
