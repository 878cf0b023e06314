/*
 * Answers for each line of its input, on the scripted kernel; a run of pmtop for each would take
 * minutes.
 *
 *   tables parse         "ok", or why the line is no formula of perf's
 *   tables encode DIR    PMU:CONFIG:CONFIG1 for each variant of the event, with those tables
 */
#include "pmtop/events/pmu/tables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "events/formula_syntax.h"
#include "pmtop/events/pmu/encode.h"

static void parse(const char *line)
{
	struct error error;
	struct formula_node *root = formula_parse(line, true, &error);

	puts(root ? "ok" : error.text);
	formula_node_free(root);
}

static void encode(const struct pmus *pmus, const char *line)
{
	struct encoding encoding;
	struct error error;
	bool valid = encode_event(pmus, line, &encoding, &error);

	for (const struct variant *variant = encoding.variants;
	     variant < encoding.variants + encoding.count; variant++)
		printf("%s:%llx:%llx ", variant->pmu->name, variant->attr.fields.config,
		       variant->attr.fields.config1);
	puts(valid ? encoding.open_error.reason : error.text);
	encoding_free(&encoding);
}

int main(int argc, char **argv)
{
	struct pmus pmus = { 0 };
	char *line = NULL;
	size_t size;

	if (argc > 2) {
		tables_choose(argv[2]);
		pmus_read(&pmus);
	}
	while (getline(&line, &size, stdin) > 0) {
		line[strcspn(line, "\n")] = '\0';
		if (argc > 2)
			encode(&pmus, line);
		else
			parse(line);
	}
	free(line);
	pmus_free(&pmus);
	tables_unload();
	return 0;
}
