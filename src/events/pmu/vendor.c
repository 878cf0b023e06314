#include "pmtop/events/pmu/vendor.h"

#include <ctype.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include <perfmon/pfmlib_perf_event.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define CODE_BITS UINT64_C(0xffff) /* the event and its unit mask */
#define CMASK_BITS UINT64_C(0xff000000)

/*
 * These are the events for which libpfm 4.13 disagrees with Intel's perfmon tables, or gives a
 * fixed counter's event a code that Linux doesn't know. A correction applies only while libpfm4
 * gives the wrong code.
 */
static const struct correction {
	const char *models, *name;
	uint64_t wrong, right, config1;
} corrections[] = {
	{ "hsw,hsw_ep,bdw,bdw_ep", "L2_RQSTS:L2_PF_MISS", 0x3824, 0x3024, 0 },
	{ "hsw,hsw_ep,bdw,bdw_ep", "L2_RQSTS:L2_PF_HIT", 0xd824, 0xd024, 0 },
	{ "hsw,hsw_ep,bdw,bdw_ep", "L2_RQSTS:DEMAND_DATA_RD_HIT", 0x4124, 0xc124, 0 },
	{ "hsw,hsw_ep,bdw,bdw_ep", "L2_RQSTS:RFO_HIT", 0x4224, 0xc224, 0 },
	{ "hsw,hsw_ep,bdw,bdw_ep", "L2_RQSTS:CODE_RD_HIT", 0x4424, 0xc424, 0 },
	{ "hsw,hsw_ep,bdw,bdw_ep", "UOPS_RETIRED:TOTAL_CYCLES", 0x0a0001c2, 0x100001c2, 0 },
	{ "skl,skx,clx", "UOPS_RETIRED:TOTAL_CYCLES", 0x0a0001c2, 0x100002c2, 0 },
	{ "skl,skx,clx", "UOPS_RETIRED:STALL_CYCLES", 0x01c2, 0x02c2, 0 },
	{ "icl,icx", "INST_RETIRED:ANY", 0x0100, 0x00c0, 0 },
	{ "icl,icx", "MEM_LOAD_MISC_RETIRED:UC", 0x04c4, 0x04d4, 0 },
	{ "icl,icx,spr", "TOPDOWN:BACKEND_BOUND_SLOTS", 0x0200, 0x02a4, 0 },
	{ "icl,icx,spr", "TOPDOWN:BR_MISPREDICT_SLOTS", 0x0800, 0x08a4, 0 },
	{ "spr", "TOPDOWN:BAD_SPEC_SLOTS", 0x0400, 0x04a4, 0 },
	{ "spr", "TOPDOWN:MEMORY_BOUND_SLOTS", 0x1000, 0x10a4, 0 },
	{ "spr", "INST_RETIRED:ANY", 0x01c0, 0x00c0, 0 },
	{ "spr", "CPU_CLK_UNHALTED:THREAD", 0x0200, 0x003c, 0 },
	{ "spr", "INT_MISC:UNKNOWN_BRANCH_CYCLES", 0x07ad, 0x40ad, 0x7 },
	{ "spr", "UOPS_RETIRED:MS", 0x08c2, 0x04c2, 0x8 },
	{ "spr", "ARITH:IDIV_ACTIVE", 0x08b0, 0x010008b0, 0 },
	{ "spr", "EXE:AMX_BUSY", 0x02b7, 0x02b7, 0 },
	{ "spr", "MEM_TRANS_RETIRED:STORE_SAMPLE", 0x03cd, 0x02cd, 0 },
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool installed, usable;

static struct {
	typeof(pfm_initialize) *initialize;
	typeof(pfm_get_os_event_encoding) *get_os_event_encoding;
	typeof(pfm_get_pmu_info) *get_pmu_info;
	typeof(pfm_get_event_info) *get_event_info;
	typeof(pfm_get_event_attr_info) *get_event_attr_info;
	typeof(pfm_get_event_next) *get_event_next;
} pfm;

#define FIND(library, name) (pfm.name = (typeof(pfm.name))dlsym(library, "pfm_" #name))

/* Merely loading the library takes 2 MiB, to relocate its tables, and most runs never need it. */
static void start(void)
{
	void *library = dlopen("libpfm.so.4", RTLD_LAZY);

	installed = library && FIND(library, initialize) && FIND(library, get_os_event_encoding) &&
		    FIND(library, get_pmu_info) && FIND(library, get_event_info) &&
		    FIND(library, get_event_attr_info) && FIND(library, get_event_next);
	usable = installed && pfm.initialize() == PFM_SUCCESS;
}

bool vendor_is_installed(void)
{
	pthread_once(&once, start);
	return installed;
}

/* Whether a name, in either case and with any model and modifiers, is EVENT:UMASK. */
static bool is_name_of(const char *name, const char *event)
{
	name = strstr(name, "::") ? strstr(name, "::") + 2 : name;
	for (; *event; name++, event++)
		if ((*name == '.' ? ':' : toupper((unsigned char)*name)) != *event)
			return false;
	return !*name || *name == ':' || *name == '.';
}

/* `full_name` is libpfm4's spelling of `name`, which starts with the model and expands aliases. */
static bool applies(const struct correction *correction, const char *name, const char *full_name)
{
	AUTO_FREE char *model = xstrndup(full_name, strcspn(full_name, ":"));

	return text_lists(correction->models, model) &&
	       (is_name_of(name, correction->name) || is_name_of(full_name, correction->name));
}

static void correct(const char *name, const char *full_name, struct perf_event_attr *attr)
{
	for (const struct correction *fix = corrections;
	     fix < corrections + ARRAY_SIZE(corrections); fix++) {
		/* A counter mask that the user gave is kept. */
		uint64_t bits =
			CODE_BITS | ((attr->config ^ fix->wrong) & CMASK_BITS ? 0 : CMASK_BITS);

		if ((attr->config ^ fix->wrong) & CODE_BITS || !applies(fix, name, full_name))
			continue;
		attr->config = (attr->config & ~bits) | (fix->right & bits);
		attr->config1 = fix->config1;
		return;
	}
}

bool vendor_encode(const char *name, union perf_attr *attr)
{
	struct perf_event_attr encoded = { .size = sizeof(encoded) };
	AUTO_FREE char *full_name = NULL;
	pfm_perf_encode_arg_t argument = { .attr = &encoded,
					   .fstr = &full_name,
					   .size = sizeof(argument) };

	pthread_once(&once, start);
	pthread_mutex_lock(&lock);

	bool found =
		usable && pfm.get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
						    &argument) == PFM_SUCCESS;

	pthread_mutex_unlock(&lock);
	if (found) {
		correct(name, full_name, &encoded);
		attr->fields.type = encoded.type;
		attr->fields.config = encoded.config;
		attr->fields.config1 = encoded.config1;
		attr->fields.config2 = encoded.config2;
		attr->fields.exclude_user = encoded.exclude_user;
		attr->fields.exclude_kernel = encoded.exclude_kernel;
	}
	return found;
}

/* Advances *pmu to the next libpfm4 model that describes this machine's cores, if there is one. */
static bool next_model(int *pmu, pfm_pmu_info_t *info)
{
	pthread_once(&once, start);
	for (; usable && *pmu < PFM_PMU_MAX; ++*pmu) {
		*info = (pfm_pmu_info_t){ .size = sizeof(*info) };
		if (pfm.get_pmu_info((pfm_pmu_t)*pmu, info) == PFM_SUCCESS && info->is_present &&
		    info->type == PFM_PMU_TYPE_CORE)
			return true;
	}
	return false;
}

const char *vendor_model(void)
{
	pfm_pmu_info_t info;
	const char *name = NULL;

	for (int pmu = 0; next_model(&pmu, &info); pmu++)
		if (!name || info.is_dfl)
			name = info.name;
	return name;
}

static void list_name(struct catalog *catalog, const struct vendor_tables *known, const char *event,
		      const char *mask, const char *help)
{
	AUTO_FREE char *name =
		text_lower(xasprintf("%s%s%s", event, mask ? "." : "", mask ? mask : ""));
	size_t count;

	if (!known || !vendor_tables_find_event(known, name, &count))
		catalog_add(catalog, name, "vendor", help);
}

static void list_event(struct catalog *catalog, const struct vendor_tables *known, int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;

	if (pfm.get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm.get_event_attr_info(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
		    mask.type == PFM_ATTR_UMASK) {
			list_name(catalog, known, event.name, mask.name, mask.desc);
			has_masks = true;
		}
	}
	if (!has_masks)
		list_name(catalog, known, event.name, NULL, event.desc);
}

void vendor_list(struct catalog *catalog, const struct vendor_tables *known)
{
	pfm_pmu_info_t info;

	for (int pmu = 0; next_model(&pmu, &info); pmu++) {
		pthread_mutex_lock(&lock);
		for (int index = info.first_event; index != -1; index = pfm.get_event_next(index))
			list_event(catalog, known, index);
		pthread_mutex_unlock(&lock);
	}
}
