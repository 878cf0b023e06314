#include "pmtop/symbols/kernel_modules.h"

#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "pmtop/linux/clock.h"

/* name size users dependents state address */
static bool parse_line(char *line, struct kernel_module *module)
{
	char *size = strchr(line, ' '), *address = strstr(line, " 0x");

	if (!size || !address)
		return false;
	*module = (struct kernel_module){ .start = strtoull(address, NULL, 16),
					  .size = strtoull(size, NULL, 10) };
	*size = '\0';
	text_copy(module->name, sizeof(module->name), line);
	return module->start;
}

/* Returns whether it was there before. */
static bool find_earlier(const struct kernel_modules *before, struct kernel_module *module,
			 uint64_t now)
{
	const struct kernel_module *old = kernel_modules_find(before, module->start);
	bool same = old && old->start == module->start && text_equal(old->name, module->name);

	module->valid_from = same ? old->valid_from : old ? now : 0;
	return same;
}

bool kernel_modules_update(struct kernel_modules *self)
{
	struct kernel_modules before = *self;
	struct kernel_module module;
	FILE *file = fopen("/proc/modules", "re");
	char *line = NULL;
	size_t size = 0, same = 0;

	*self = (struct kernel_modules){ .read_at = clock_now() };
	while (file && getline(&line, &size, file) > 0)
		if (parse_line(line, &module)) {
			same += find_earlier(&before, &module, self->read_at);
			APPEND(self->items, self->count, module);
		}
	if (file)
		fclose(file);
	free(line);
	kernel_modules_free(&before);
	return same != before.count || same != self->count;
}

void kernel_modules_free(struct kernel_modules *self)
{
	free(self->items);
}

/* A size includes the module's data, which can be elsewhere, so the nearest start decides. */
const struct kernel_module *kernel_modules_find(const struct kernel_modules *self, uint64_t address)
{
	const struct kernel_module *found = NULL;

	for (const struct kernel_module *at = self->items; at && at < self->items + self->count;
	     at++)
		if (address - at->start < at->size && (!found || at->start > found->start))
			found = at;
	return found;
}
