#include "pmtop/linux/privilege.h"

#include <errno.h>
#include <grp.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Debian's perf_event_paranoid of 3 accepts nothing less than CAP_SYS_ADMIN. */
static const cap_value_t useful[] = { CAP_PERFMON, CAP_BPF, CAP_IPC_LOCK, CAP_SYS_PTRACE,
				      CAP_SYS_ADMIN };

/* Whether pmtop got its capabilities from its file, and so must keep them off between uses. */
static bool guarded;

/*
 * These are built once, so that a switch is one system call and allocates nothing. libcap locks a
 * state while it applies it. Only a forked child applies `dropped`, so it never inherits that lock.
 */
static cap_t raised, lowered, dropped;

/* Returns NULL if the kernel won't tell, which is treated as having no capabilities. */
static cap_t current_state(void)
{
	cap_t state = cap_get_proc();

	if (!state && errno == ENOMEM)
		abort();
	return state;
}

static bool has_flag(cap_t state, cap_value_t capability, cap_flag_t set)
{
	cap_flag_value_t value;

	return state && cap_get_flag(state, capability, set, &value) == 0 && value == CAP_SET;
}

/* Returns a copy that keeps only the inheritable set. */
static cap_t copy_inheritable(cap_t state)
{
	cap_t copy = cap_dup(state);

	if (!copy || cap_clear_flag(copy, CAP_EFFECTIVE) || cap_clear_flag(copy, CAP_PERMITTED))
		abort();
	return copy;
}

/* Builds the three states. Returns whether `start` permits any capability at all. */
static bool build_states(cap_t start)
{
	raised = copy_inheritable(start);
	lowered = copy_inheritable(start);
	dropped = copy_inheritable(start);
	for (size_t i = 0; i < ARRAY_SIZE(useful); i++) {
		if (!has_flag(start, useful[i], CAP_PERMITTED))
			continue;
		cap_set_flag(raised, CAP_EFFECTIVE, 1, &useful[i], CAP_SET);
		cap_set_flag(raised, CAP_PERMITTED, 1, &useful[i], CAP_SET);
		cap_set_flag(lowered, CAP_PERMITTED, 1, &useful[i], CAP_SET);
	}
	return CAP_DIFFERS(cap_compare(start, dropped), CAP_PERMITTED);
}

/* This changes only the calling thread. Linking with libpsx would make it change all threads. */
static void apply(cap_t state)
{
	int saved = errno;

	/* Going on with capabilities that should be off would be worse. */
	if (guarded && cap_set_proc(state))
		abort();
	errno = saved;
}

static bool is_set_id(void)
{
	return getuid() != geteuid() || getgid() != getegid();
}

bool privilege_init(struct error *error)
{
	if (is_set_id())
		return error_fail(error, "pmtop must not be setuid or setgid; run chmod ug-s on "
					 "it, and see PERMISSIONS in pmtop(1)");

	cap_t start = getauxval(AT_SECURE) && getuid() != 0 ? current_state() : NULL;

	guarded = start && build_states(start);
	cap_free(start);
	privilege_lower();
	return true;
}

void privilege_raise(void)
{
	apply(raised);
}

void privilege_lower(void)
{
	apply(lowered);
}

void privilege_drop(void)
{
	apply(dropped);
}

bool privilege_give_up(uid_t uid, gid_t gid)
{
	if (is_set_id())
		return false;

	cap_t none = cap_init();
	bool done = (uid == getuid() || (!setgroups(0, NULL) && !setgid(gid) && !setuid(uid))) &&
		    none && !cap_set_proc(none) && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);

	cap_free(none);
	return done;
}

bool privilege_has(int capability)
{
	if (guarded)
		return has_flag(raised, capability, CAP_EFFECTIVE);

	cap_t state = current_state();
	bool has = has_flag(state, capability, CAP_EFFECTIVE);

	cap_free(state);
	return has;
}
