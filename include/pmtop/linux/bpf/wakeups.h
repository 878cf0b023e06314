/* Loads wakeups.bpf.c, and takes its sums. The caller checks who may watch which process. */
#ifndef PMTOP_LINUX_BPF_WAKEUPS_H
#define PMTOP_LINUX_BPF_WAKEUPS_H

#include <sys/types.h>

#include "pmtop/base/util.h"
#include "pmtop/linux/bpf/wakeups_abi.h"

struct wakeups;

/* Returns NULL if BPF is missing or refused. */
struct wakeups *wakeups_new(void);
void wakeups_free(struct wakeups *self);

/* Follows the process that has this PID now. False if the kernel refuses, or too many are. */
bool wakeups_watch(struct wakeups *self, struct wakeups_watch watch);
void wakeups_forget(struct wakeups *self, struct wakeups_watch watch);

typedef void wakeups_taker(const struct wakeups_key *key, const struct wakeups_sum *sum,
			   void *context);

/* Takes all that has been added up since the last call. */
void wakeups_drain(struct wakeups *self, wakeups_taker *take, void *context);

#endif
