#include "symbols/debuginfod_cache.h"

#include <errno.h>
#include <pwd.h>
#include <sys/stat.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/privilege.h"

#define NOBODY 65534
#define DESCRIPTORS_MAX 16 /* the file is opened before any socket */

static const char *variable(const char *name, const char *otherwise)
{
	const char *value = getenv(name);

	return value && *value ? value : otherwise;
}

/* As the library would. */
static char *choose_folder(void)
{
	const char *given = variable("DEBUGINFOD_CACHE_PATH", NULL), *home = variable("HOME", ""),
		   *caches = variable("XDG_CACHE_HOME", NULL);
	AUTO_FREE char *old = xasprintf("%s/.debuginfod_client_cache", home);

	if (given || !access(old, F_OK))
		return xstrdup(given ? given : old);
	return caches ? xasprintf("%s/debuginfod_client", caches)
		      : xasprintf("%s/.cache/debuginfod_client", home);
}

/* Calls `visit` for each folder along an absolute path, until that returns other than 0. */
static uid_t walk(const char *path, uid_t (*visit)(const char *folder))
{
	uid_t result = 0;

	for (const char *end = path; *end && !result;) {
		end = strchrnul(end + 1, '/');

		AUTO_FREE char *folder = xstrndup(path, (size_t)(end - path));

		result = visit(folder);
	}
	return result;
}

/* The owner of a link decides where it leads. */
static uid_t owner_of(const char *folder)
{
	struct stat status;

	if (lstat(folder, &status))
		return 0;
	return status.st_uid || stat(folder, &status) == 0 ? status.st_uid : 0;
}

static uid_t make_folder(const char *folder)
{
	mkdir(folder, S_IRWXU);
	return 0;
}

/* Under sudo, HOME may be the caller's. */
int debuginfod_cache_enter(char folder[PATH_MAX])
{
	AUTO_FREE char *chosen = choose_folder(), *here = getcwd(NULL, 0);
	AUTO_FREE char *path =
		*chosen == '/' || !here ? xstrdup(chosen) : xasprintf("%s/%s", here, chosen);
	uid_t uid = getuid() ? getuid() : walk(path, owner_of);
	const struct passwd *user = uid == getuid() ? NULL : getpwuid(uid);

	if (!privilege_give_up(uid, user ? user->pw_gid : NOBODY))
		return -EPERM;
	walk(path, make_folder);
	return realpath(path, folder) && !setenv("DEBUGINFOD_CACHE_PATH", folder, 1) ? 0 : -EROFS;
}

/* It is BUILD-ID/debuginfo.XXXXXX, and others may be writing theirs beside it. */
bool debuginfod_cache_find_partial(const char *folder, char path[PATH_MAX])
{
	for (int fd = 0; fd < DESCRIPTORS_MAX; fd++) {
		char link[32];

		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);

		ssize_t length = readlink(link, path, PATH_MAX - 1);

		path[MAX(length, 0)] = '\0';
		if (text_starts(path, folder) && text_starts(strrchr(path, '/'), "/debuginfo."))
			return true;
	}
	return false;
}
