#include "pmtop/events/pmu/tables.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "events/vendor/readers.h"
#include "events/vendor/table_file.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/cpu_id.h"
#include "pmtop/base/text.h"
#include "pmtop/events/pmu/cpu.h"

#define HOW_TO_GET                                                                                 \
	"tools/perf/pmu-events/arch in a recent Linux's source, or a checkout of intel/perfmon"

struct loaded {
	struct vendor_tables tables;
	struct error error;
	bool tried, damaged;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *chosen = "";
static char *loaded_from;
static struct loaded core, uncore;

void tables_choose(const char *folder)
{
	chosen = folder;
}

/* The folder with mapfile.csv, which may be below the chosen one; or NULL. The caller frees it. */
static char *find_folder(const char *cpu_id, struct error *error)
{
	static const char *const between[] = { NULL, "", "/arch", "/tools/perf/pmu-events/arch" };

	for (size_t i = 0; i < ARRAY_SIZE(between); i++) {
		char *path = between[i] ? xasprintf("%s%s/%s/mapfile.csv", chosen, between[i],
						    cpu_id_midr(cpu_id) ? "arm64" : "x86")
					: xasprintf("%s/mapfile.csv", chosen);

		if (access(path, F_OK) == 0) {
			*strrchr(path, '/') = '\0';
			return path;
		}
		free(path);
	}
	error_fail(
		error,
		"%s has no mapfile.csv, or can't be read; give as --tables the folder " HOW_TO_GET,
		chosen);
	return NULL;
}

bool tables_check_folder(struct error *error)
{
	char cpu_id[CPU_ID_MAX];

	cpu_read_id(cpu_id);

	AUTO_FREE char *folder = find_folder(cpu_id, error);

	return folder;
}

static bool read_folder(struct loaded *self, const char *cpu_id)
{
	AUTO_FREE char *folder = find_folder(cpu_id, &self->error);
	AUTO_FREE char *path = folder ? xasprintf("%s/mapfile.csv", folder) : NULL;
	AUTO_FREE char *mapfile = path ? table_file_read(path, &self->error) : NULL;
	struct tables_request request = { folder, cpu_id, self == &uncore };
	/* perfmon's lines name files, and Linux's folders. */
	bool valid =
		mapfile && (strstr(mapfile, ".json") ? perfmon_tables_read : linux_tables_read)(
				   &request, mapfile, &self->tables, &self->error);

	if (valid && !self->tables.source)
		error_fail(&self->error, "%s has no tables for CPU %s", path, cpu_id);
	return valid;
}

static void load(struct loaded *self)
{
	char cpu_id[CPU_ID_MAX];

	cpu_read_id(cpu_id);
	self->tried = true;
	if (*chosen)
		self->damaged = !read_folder(self, cpu_id);
	else if (self == &core)
		perf_list_read(cpu_id, &self->tables, &self->error);
	if (self->damaged || !self->tables.source)
		vendor_tables_free(&self->tables);
	if (!self->damaged && !self->tables.source)
		text_append(self->error.text, sizeof(self->error.text),
			    "; give as --tables the folder " HOW_TO_GET);
	if (self->tables.source)
		text_clean(self->tables.source);
	vendor_tables_finish(&self->tables);
}

void tables_unload(void)
{
	vendor_tables_free(&core.tables);
	vendor_tables_free(&uncore.tables);
	core = uncore = (struct loaded){ 0 };
	xreplace(&loaded_from, NULL);
}

static const struct vendor_tables *get(struct loaded *self, struct error *error)
{
	pthread_mutex_lock(&lock);
	if (!text_equal(chosen, loaded_from)) {
		tables_unload();
		loaded_from = xstrdup(chosen);
	}
	if (!self->tried)
		load(self);
	pthread_mutex_unlock(&lock);
	if (!self->tables.source)
		*error = self->error;
	return self->damaged ? NULL : &self->tables;
}

const struct vendor_tables *tables_get(struct error *error)
{
	return get(&core, error);
}

bool tables_find_event(const char *name, const struct vendor_event **events, size_t *count,
		       struct error *error)
{
	const struct vendor_tables *tables = get(&core, error);

	*count = 0;
	*events = tables ? vendor_tables_find_event(tables, name, count) : NULL;
	if (tables && !*events && strncasecmp(name, "unc_", strlen("unc_")) == 0 &&
	    (tables = get(&uncore, error)))
		*events = vendor_tables_find_event(tables, name, count);
	return tables;
}
