#include "pmtop/base/cgroup_name.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "pmtop/base/text.h"

#define CONTAINER_ID_LENGTH 64

/*
 * Runtimes name a container's cgroup ID, RUNTIME-ID or RUNTIME-ID.scope. containerd also has
 * SLICE:cri-containerd:ID. Returns the id, or NULL.
 */
static const char *find_container_id(const char *name)
{
	size_t end = strlen(name) - (text_ends(name, ".scope") ? strlen(".scope") : 0);

	if (end < CONTAINER_ID_LENGTH)
		return NULL;

	const char *id = name + end - CONTAINER_ID_LENGTH;

	return strspn(id, "0123456789abcdef") == CONTAINER_ID_LENGTH &&
			       (id == name || id[-1] == '-' || id[-1] == ':')
		       ? id
		       : NULL;
}

static bool is_unit(const char *name)
{
	return text_ends(name, ".service") || text_ends(name, ".scope") ||
	       text_ends(name, ".slice");
}

/* Returns whether the label is a container's. The innermost container or unit counts. */
static bool make_label(const char *path, char out[CGROUP_LABEL_MAX])
{
	bool container = false;

	text_copy(out, CGROUP_LABEL_MAX, path);
	for (size_t length; (length = strcspn(path += strspn(path, "/"), "/")); path += length) {
		char name[NAME_MAX + 1];

		text_copy(name, MIN(length + 1, sizeof(name)), path);

		const char *id = find_container_id(name);

		/* CRI-O and podman give a container's monitor a cgroup with the same id. */
		if (id)
			snprintf(out, CGROUP_LABEL_MAX, "%s%.12s",
				 strstr(name, "conmon") ? "conmon-" : "", id);
		else if (!container && is_unit(name))
			text_copy(out, CGROUP_LABEL_MAX, name);
		container |= id != NULL;
	}
	return container;
}

const char *cgroup_label(const char *path, char out[CGROUP_LABEL_MAX])
{
	make_label(path, out);
	return out;
}

bool cgroup_is_within(const char *path, const char *top)
{
	return path && text_starts(path, top) &&
	       (text_equal(top, "/") || strchr("/", path[strlen(top)]));
}

/*
 * With both versions, a runtime may move a container only in the v1 hierarchies, and leave it in
 * its own service in v2. Under v1, systemd gives a unit a cpuacct cgroup only if accounting is on.
 */
const char *cgroup_choose(const struct cgroup_paths *paths)
{
	const char *const candidates[] = { paths->unified, paths->cpuacct, paths->systemd };
	char label[CGROUP_LABEL_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++)
		if (candidates[i] && make_label(candidates[i], label))
			return candidates[i];
	if (paths->unified && !text_equal(paths->unified, "/"))
		return paths->unified;

	const char *cpuacct = paths->cpuacct ? paths->cpuacct : "/";

	return cgroup_is_within(paths->systemd, cpuacct) ? paths->systemd : cpuacct;
}
