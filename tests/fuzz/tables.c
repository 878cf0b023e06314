/* One file of a vendor's tables, read in both formats. Each of its metrics is then compiled. */
#include <stdio.h>
#include <unistd.h>

#include "events/pmu/vendor_metric.h"
#include "events/vendor/readers.h"
#include "fuzz.h"

static void compile_all(struct vendor_tables *tables)
{
	struct error error;

	vendor_tables_finish(tables);
	for (size_t i = 0; i < tables->metric_count; i++)
		eventset_unref(vendor_metric_compile(&(struct pmus){ 0 }, tables,
						     &tables->metrics[i], tables->metrics[i].name,
						     &error));
	vendor_tables_free(tables);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char folder[] = "/tmp/pmtop-fuzz-XXXXXX", path[64];
	char linux_map[] = "X,1,.,core", perfmon_map[] = "X,1,/t.json,core";
	struct tables_request request = { mkdtemp(folder), "X", false };
	struct vendor_tables tables = { 0 };
	struct error error;

	snprintf(path, sizeof(path), "%s/t.json", folder);

	FILE *file = fopen(path, "w");

	if (!file || fwrite(data, 1, size, file) != size || fclose(file))
		abort();
	linux_tables_read(&request, linux_map, &tables, &error);
	compile_all(&tables);
	perfmon_tables_read(&request, perfmon_map, &tables, &error);
	compile_all(&tables);
	unlink(path);
	rmdir(folder);
	return 0;
}
