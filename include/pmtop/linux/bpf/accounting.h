/*
 * Loads and controls the BPF program in accounting.bpf.c. Nothing is pinned, so the kernel removes
 * the program and its maps when pmtop's descriptors are closed.
 */
#ifndef PMTOP_LINUX_BPF_ACCOUNTING_H
#define PMTOP_LINUX_BPF_ACCOUNTING_H

#include <linux/types.h>

#include "pmtop/base/error.h"
#include "pmtop/linux/bpf/accounting_abi.h"

struct accounting;

/* Checks the build and the kernel's BTF, without loading anything. */
bool accounting_available(struct error *error);

/*
 * Loads the program, and sets settings->own_clocks if this kernel needs that. Context switches are
 * not accounted for until accounting_attach() is called.
 */
struct accounting *accounting_new(struct accounting_settings *settings, size_t cpus, size_t tasks,
				  struct error *error);
bool accounting_attach(struct accounting *accounting, struct error *error);
void accounting_free(struct accounting *accounting);

/* Gives the program one of a CPU's events, or takes it away with -1. Returns 0 or -errno. */
int accounting_set_counter(struct accounting *accounting, int cpu, size_t counter, int fd);

/*
 * Makes a CPU publish its sums and write to task map `side` (0 or 1) from now on. For an offline
 * CPU it returns -ENXIO, and *state has the sums that the CPU had when it stopped.
 */
int accounting_run(struct accounting *accounting, int cpu, enum accounting_operation operation,
		   unsigned side, struct accounting_cpu *state);

/* Until the next call, a process's waits are blamed only once they add up to `ns`. */
void accounting_blame_after(struct accounting *accounting, uint64_t ns);

/*
 * Empties task map `side`, which no CPU may be writing to. Until the next call, the second function
 * gives its *count entries, by process, thread and start.
 */
int accounting_drain(struct accounting *accounting, unsigned side, size_t *count);
const struct accounting_task *accounting_drained(const struct accounting *accounting, size_t index);

/* Empties the map of preemptions and exits. An entry is valid only during its call of `take`. */
typedef void accounting_wait_taker(const struct accounting_wait_key *key,
				   const struct accounting_wait *wait, void *context);
int accounting_drain_waits(struct accounting *accounting, unsigned side,
			   accounting_wait_taker *take, void *context);

/* Looks for a cgroup among the latest thousands that were removed while the program ran. */
bool accounting_find_removed_cgroup(struct accounting *accounting, bool v1, uint64_t id,
				    struct accounting_removed_cgroup *cgroup);

#endif
