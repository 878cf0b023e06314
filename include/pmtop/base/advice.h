/* Remedies that suit the user who reads them: root is not told to use sudo. */
#ifndef PMTOP_BASE_ADVICE_H
#define PMTOP_BASE_ADVICE_H

#include "pmtop/base/util.h"

/* Call it before any thread starts. */
void advice_set_root(bool root);
bool advice_is_for_root(void);

/* What goes before a command that only root can run: "sudo ", or "". */
const char *advice_sudo(void);

/* Returns a remedy for a lack of privilege; or for root, what may be wrong instead. */
const char *advice_gain_privilege(const char *remedy);

#define ADVICE_ROOT_REFUSED                                                                        \
	"even root is refused here, so check for a container's dropped capabilities, or SELinux"

#endif
