/* Configuration files, and saving into them. */
#include "commands/config/save.h"
#include "fuzz.h"

static bool has_event(const char *name)
{
	return *name == 'c';
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	struct config config;
	struct error error;

	config_init(&config);
	if (config_parse(&config, &(struct machine_facts){ "GenuineIntel-6-55-4", has_event, NULL },
			 "fuzz", text, size, &error))
		free(save_merge("fuzz", text, size, &config.settings,
				config.sets.count ? config.sets.items[0] : NULL, &error));
	config_free(&config);
	free(text);
	return 0;
}
