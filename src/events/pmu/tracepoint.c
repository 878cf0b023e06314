#include "pmtop/events/pmu/tracepoint.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "pmtop/base/advice.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/number.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/tracefs.h"

static int try_root(const char *root)
{
	char path[PATH_MAX], text[8];

	snprintf(path, sizeof(path), "%s/events/header_page", root);
	return pseudofile_read(path, text, sizeof(text));
}

static int find_root(const char **root)
{
	int result = try_root(*root = "/sys/kernel/tracing");

	if (!result || result == -EACCES)
		return result;
	/* debugfs comes last, because a look into it has the kernel mount tracefs there. */
	*root = tracefs_detached();
	return (*root && !try_root(*root)) || !try_root(*root = "/sys/kernel/debug/tracing")
		       ? 0
		       : -ENODEV;
}

int tracepoint_find(const char *name, uint64_t *id)
{
	const char *colon = strchr(name, ':'), *root;
	char path[PATH_MAX], text[32];

	if (!colon || colon == name || !colon[1] || strchr(colon + 1, ':') || strpbrk(name, "/. "))
		return -ENOENT;

	int result = find_root(&root);

	if (result)
		return result;
	snprintf(path, sizeof(path), "%s/events/%.*s/%s/id", root, (int)(colon - name), name,
		 colon + 1);
	result = pseudofile_read(path, text, sizeof(text));
	return result == -EACCES			    ? result
	       : !result && number_parse_unsigned(text, id) ? 0
							    : -ENOENT;
}

int tracepoint_list(struct names *names)
{
	struct names systems = { 0 }, events;
	char path[PATH_MAX];
	const char *root;
	int result = find_root(&root);

	*names = (struct names){ 0 };
	if (result)
		return result;
	snprintf(path, sizeof(path), "%s/events", root);
	pseudofile_list(path, &systems);
	for (size_t s = 0; s < systems.count; s++) {
		snprintf(path, sizeof(path), "%s/events/%s", root, systems.items[s]);
		pseudofile_list(path, &events);
		for (size_t e = 0; e < events.count; e++)
			if (!text_equal(events.items[e], "enable") &&
			    !text_equal(events.items[e], "filter"))
				APPEND(names->items, names->count,
				       xasprintf("%s:%s", systems.items[s], events.items[e]));
		names_free(&events);
	}
	names_free(&systems);
	return 0;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

bool tracepoint_expand(const char *pattern, char ***specs, size_t *count, struct error *error)
{
	const char *event = strchr(pattern, ':') + 1, *rest = event + strcspn(event, ":/ ");
	AUTO_FREE char *name = xstrndup(pattern, (size_t)(rest - pattern));
	struct names all;

	if (tracepoint_list(&all))
		APPEND(*specs, *count, xstrdup(pattern));
	for (size_t i = 0; i < all.count; i++) {
		uint64_t id;

		/* Some of ftrace's own have no id, and can't be opened. */
		if (fnmatch(name, all.items[i], 0) == 0 && !tracepoint_find(all.items[i], &id))
			APPEND(*specs, *count, xasprintf("%s%s", all.items[i], rest));
	}
	sort_array(*specs, *count, sizeof(**specs), compare_names);
	names_free(&all);
	return *count ||
	       error_usage(error, "no tracepoint matches '%s'; search with: pmtop list events TEXT",
			   pattern);
}

const char *tracepoint_reason(int failure)
{
	if (!advice_is_for_root())
		return failure == -EACCES ? "only root may read tracefs; run: sudo pmtop"
					  : "tracefs is not mounted, and only root can do without; "
					    "run: sudo pmtop";
	return failure == -EACCES
		       ? "tracefs can't be read; " ADVICE_ROOT_REFUSED
		       : "tracefs is not mounted, and the kernel gave pmtop no mount of its own; "
			 "run: mount -t tracefs nodev /sys/kernel/tracing";
}
