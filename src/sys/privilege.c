#include "pmtop/sys/privilege.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BIT(capability) (UINT64_C(1) << (capability))

/* Debian's perf_event_paranoid of 3 accepts nothing less than CAP_SYS_ADMIN. */
#define USEFUL                                                                                     \
	(BIT(CAP_PERFMON) | BIT(CAP_BPF) | BIT(CAP_IPC_LOCK) | BIT(CAP_SYS_PTRACE) |               \
	 BIT(CAP_SYS_ADMIN))

static uint64_t lent, inheritable;
static bool guarded;

struct sets {
	uint64_t effective, permitted, inheritable;
};

static struct sets get_sets(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct halves[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, halves);
	return (struct sets){ halves[0].effective | (uint64_t)halves[1].effective << 32,
			      halves[0].permitted | (uint64_t)halves[1].permitted << 32,
			      halves[0].inheritable | (uint64_t)halves[1].inheritable << 32 };
}

static void set_sets(uint64_t effective, uint64_t permitted)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct halves[_LINUX_CAPABILITY_U32S_3] = {
		{ (uint32_t)effective, (uint32_t)permitted, (uint32_t)inheritable },
		{ (uint32_t)(effective >> 32), (uint32_t)(permitted >> 32),
		  (uint32_t)(inheritable >> 32) },
	};
	int saved = errno;

	/* Going on with capabilities that should be off would be worse. */
	if (guarded && syscall(SYS_capset, &header, halves))
		abort();
	errno = saved;
}

bool privilege_init(struct error *error)
{
	struct sets sets = get_sets();

	if (getuid() != geteuid() || getgid() != getegid())
		return error_fail(error, "pmtop must not be setuid or setgid; run chmod ug-s on "
					 "it, and see PERMISSIONS in pmtop(1)");
	guarded = getauxval(AT_SECURE) && getuid() != 0 && sets.permitted;
	lent = sets.permitted & USEFUL;
	inheritable = sets.inheritable;
	privilege_lower();
	return true;
}

void privilege_raise(void)
{
	set_sets(lent, lent);
}

void privilege_lower(void)
{
	set_sets(0, lent);
}

void privilege_drop(void)
{
	set_sets(0, 0);
}

bool privilege_has(int capability)
{
	return (guarded ? lent : get_sets().effective) & BIT(capability);
}
