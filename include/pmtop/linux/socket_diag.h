/* Asks sock_diag about the sockets of one network namespace. Failures are negative errno values. */
#ifndef PMTOP_LINUX_SOCKET_DIAG_H
#define PMTOP_LINUX_SOCKET_DIAG_H

#include "pmtop/linux/sockets.h"

/* It keeps its namespace alive. */
struct socket_diag {
	int lookups, listings;
};

/* In a thread's namespace, which takes CAP_SYS_ADMIN; or with a pid of 0, in pmtop's. */
bool socket_diag_open(struct socket_diag *self, pid_t pid, pid_t tid);
void socket_diag_close(struct socket_diag *self);

/* The kernel walks all the namespace's Unix sockets for this. */
int socket_diag_unix(const struct socket_diag *self, uint64_t inode, struct socket_facts *facts);

/* The socket that would get a packet from `remote` to `local`. That may be a listener. */
int socket_diag_inet(const struct socket_diag *self, bool tcp, const struct endpoint *local,
		     const struct endpoint *remote, uint32_t interface, struct socket_facts *facts);

/* Starts a listing. The one before must have ended. */
int socket_diag_list(const struct socket_diag *self, enum socket_protocol protocol);

/* Visits its next few hundred sockets. Returns 1 while there are more, and then 0. */
int socket_diag_next(const struct socket_diag *self, enum socket_protocol protocol,
		     socket_visitor *visit, void *context);

#endif
