#include "pmtop/pmu/vendor.h"

#include <pthread.h>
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
