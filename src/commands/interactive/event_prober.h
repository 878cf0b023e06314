/* Lists and tries events on a thread of its own, as that can take seconds. */
#ifndef PMTOP_COMMANDS_INTERACTIVE_EVENT_PROBER_H
#define PMTOP_COMMANDS_INTERACTIVE_EVENT_PROBER_H

#include "commands/config/config.h"
#include "pmtop/events/catalog.h"

struct event_prober;

/* It writes to the eventfd `wake` as it learns things. The labels in `config` must not change. */
struct event_prober *event_prober_start(const struct config *config, int wake);
void event_prober_stop(struct event_prober *self);

/* NULL until it is ready. Also has it try the entries that are now marked as wanted. */
struct catalog *event_prober_catalog(struct event_prober *self, struct eventset *set);

#endif
