#include "pmtop/linux/tracefs.h"

#include <linux/mount.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static char path[32];

static void mount_detached(void)
{
	int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0)
		return;

	int mount =
		syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0)
			? -1
			: (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);

	close(context);
	if (mount >= 0)
		snprintf(path, sizeof(path), "/proc/self/fd/%d", mount);
}

const char *tracefs_detached(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, mount_detached);
	return *path ? path : NULL;
}
