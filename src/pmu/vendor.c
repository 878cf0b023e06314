#include "pmtop/pmu/vendor.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include <perfmon/pfmlib_perf_event.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool usable;

static void start(void)
{
	usable = pfm_initialize() == PFM_SUCCESS;
}

bool vendor_encode(const char *name, union perf_attr *attr)
{
	struct perf_event_attr encoded = { .size = sizeof(encoded) };
	pfm_perf_encode_arg_t argument = { .attr = &encoded, .size = sizeof(argument) };

	pthread_once(&once, start);
	pthread_mutex_lock(&lock);

	bool found =
		usable && pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
						    &argument) == PFM_SUCCESS;

	pthread_mutex_unlock(&lock);
	if (found) {
		attr->fields.type = encoded.type;
		attr->fields.config = encoded.config;
		attr->fields.config1 = encoded.config1;
		attr->fields.config2 = encoded.config2;
		attr->fields.exclude_user = encoded.exclude_user;
		attr->fields.exclude_kernel = encoded.exclude_kernel;
	}
	return found;
}

/* The next model from `pmu` on that describes this machine's cores. */
static bool next_model(int *pmu, pfm_pmu_info_t *info)
{
	pthread_once(&once, start);
	for (; usable && *pmu < PFM_PMU_MAX; ++*pmu) {
		*info = (pfm_pmu_info_t){ .size = sizeof(*info) };
		if (pfm_get_pmu_info((pfm_pmu_t)*pmu, info) == PFM_SUCCESS && info->is_present &&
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

struct visitor {
	void (*found)(const char *name, const char *help, void *context);
	void *context;
};

static void report(const struct visitor *visitor, const char *event, const char *mask,
		   const char *help)
{
	char name[256];

	snprintf(name, sizeof(name), "%s%s%s", event, mask ? "." : "", mask ? mask : "");
	for (char *at = name; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	visitor->found(name, help, visitor->context);
}

static void list_event(const struct visitor *visitor, int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;

	if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
		    mask.type == PFM_ATTR_UMASK) {
			report(visitor, event.name, mask.name, mask.desc);
			has_masks = true;
		}
	}
	if (!has_masks)
		report(visitor, event.name, NULL, event.desc);
}

void vendor_list(void (*found)(const char *name, const char *help, void *context), void *context)
{
	pfm_pmu_info_t info;

	for (int pmu = 0; next_model(&pmu, &info); pmu++) {
		pthread_mutex_lock(&lock);
		for (int index = info.first_event; index != -1; index = pfm_get_event_next(index))
			list_event(&(struct visitor){ found, context }, index);
		pthread_mutex_unlock(&lock);
	}
}
