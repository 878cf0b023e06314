#include "pmtop/linux/tracefs.h"

#include <linux/mount.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pmtop/base/alloc.h"

static char path[32];

static void mount_detached(void)
{
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return;

	int mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);

	if (mount >= 0)
		snprintf(path, sizeof(path), "/proc/self/fd/%d", mount);
}

const char *tracefs_detached(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, mount_detached);
	return *path ? path : NULL;
}
