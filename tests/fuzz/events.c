/* Event lists, and each event's spelling, against the sysfs tree of $PMTOP_SCRIPT. */
#include "fuzz.h"
#include "pmtop/events/eventlist.h"
#include "pmtop/events/pmu/encode.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct pmus pmus;
	struct eventset *set = eventset_new("fuzz");
	char *text = fuzz_text(data, size);
	struct encoding encoding;
	struct error error;

	if (!pmus.count)
		pmus_read(&pmus);
	eventlist_parse(set, text, &error);
	eventset_add_automatic(set, NULL, NULL);
	for (size_t i = 0; i < MIN(set->event_count, 4); i++) {
		encode_event(&pmus, set->events[i].spec, &encoding, &error);
		encoding_free(&encoding);
	}
	eventset_unref(set);
	free(text);
	return 0;
}
