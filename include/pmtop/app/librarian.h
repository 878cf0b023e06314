/* Lists and tries events on a thread of its own, as that can take seconds. */
#ifndef PMTOP_APP_LIBRARIAN_H
#define PMTOP_APP_LIBRARIAN_H

#include "pmtop/config/config.h"
#include "pmtop/model/catalog.h"

struct librarian;

/* It writes to the eventfd `wake` as it learns things. The labels in `config` must not change. */
struct librarian *librarian_start(const struct config *config, int wake);
void librarian_stop(struct librarian *self);

/* NULL until it is ready. Also has it try the entries that are now marked as wanted. */
struct catalog *librarian_catalog(struct librarian *self);

#endif
