/*
 * File capabilities. A pmtop that has them is lent them for counting, not for its caller's other
 * ends, so they are in effect only inside the calls that count. Root and capabilities that the
 * caller already had are left alone.
 */
#ifndef PMTOP_LINUX_PRIVILEGE_H
#define PMTOP_LINUX_PRIVILEGE_H

#include <linux/capability.h>
#include <sys/types.h>

#include "pmtop/base/error.h"

#ifndef CAP_PERFMON /* the headers of Linux before 5.8 lack both */
#define CAP_PERFMON 38
#define CAP_BPF 39
#endif

/* Call it first. Fails for a setuid or setgid pmtop. */
bool privilege_init(struct error *error);

/* For the calling thread. They keep errno, and don't nest. */
void privilege_raise(void);
void privilege_lower(void);

/* For good, in a child that is about to exec. */
void privilege_drop(void);

/*
 * For good, in a helper that has one thread: takes these ids, unless the user is the same, and
 * gives up every capability, also root's and the caller's. It fails in a setuid or setgid program.
 */
bool privilege_give_up(uid_t uid, gid_t gid);

/* Whether a CAP_ constant is in effect while raised. */
bool privilege_has(int capability);

#endif
