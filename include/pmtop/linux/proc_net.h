/*
 * /proc/PID/net, which shows any user the network namespace of any process. Unlike sock_diag, it
 * has no tcp_info, and no peers of Unix sockets.
 */
#ifndef PMTOP_LINUX_PROC_NET_H
#define PMTOP_LINUX_PROC_NET_H

#include <stdio.h>

#include "pmtop/linux/sockets.h"

/* A number for a task's network namespace, or 0. A later namespace may get the same one. */
uint64_t proc_net_id(pid_t pid, pid_t tid);

/* The namespace's own addresses. The caller frees them. */
struct in6_addr *proc_net_addresses(pid_t pid, pid_t tid, size_t *count);

/* Starts a listing, which the caller closes; or returns NULL. */
FILE *proc_net_list(pid_t pid, pid_t tid, enum socket_protocol protocol);

/* Visits its next sockets. Returns 1 while there are more, and then 0. */
int proc_net_next(FILE *listing, enum socket_protocol protocol, socket_visitor *visit,
		  void *context);

#endif
