#include "commands/report.h"

#include "pmtop/base/safe_path.h"

bool report_open(struct report *report, const struct options *options, struct error *error)
{
	report->json = options->format == &format_json;
	if (!report->json && options->format != &format_text)
		return error_usage(error, "%s has no format %s; use table or json",
				   options->words.items[0], options->format->name);
	return destination_open(&report->destination, options->output_path,
				&(struct destination_options){ 0 }, error);
}

bool report_close(struct report *report, FILE *piece, struct error *error)
{
	const char *name = report->destination.path ? report->destination.path : "the output";
	bool taken;
	int written = piece ? destination_end(&report->destination, piece, false, &taken) : 0;
	int closed = destination_close(&report->destination);

	return piece && (!(written || closed) ||
			 safe_path_explain(error, "write", name, written ? written : closed));
}
