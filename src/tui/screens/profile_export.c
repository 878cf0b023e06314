/* The part of profile_state.h that writes the profile on the screen to a file. */
#include <stdlib.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"
#include "tui/question.h"
#include "tui/screens/profile_state.h"

static bool lacks_lines(const struct tui *tui)
{
	const struct profile *profile = profile_shown(tui);

	if (tui->replay || !profile->detail.lines)
		return false;
	for (size_t i = 0; i < profile->count; i++)
		if (!profile->functions[i].inlined && !profile->functions[i].has_lines)
			return true;
	return profile->lacks_inlined;
}

static bool export(struct tui *tui, const char *path, struct error *error)
{
	const char *format = tui->backend->export_format(path, error);

	if (!format || !tui->backend->export_profile(profile_shown(tui), profile_event(tui),
						     profile_start_ns(tui), path, error))
		return false;
	tui_say(tui, "Wrote %s, in the format %s%s.", path, format,
		text_equal(format, "pprof") && lacks_lines(tui) ? ", before all lines were read"
								: "");
	return true;
}

void profile_export_finish(struct tui *tui, bool now)
{
	struct error error;

	if (!tui->export_path || (!now && !tui->profile->paused && lacks_lines(tui) &&
				  !tui->backend->sides[SIDE_PROFILE].failure.kind))
		return;

	AUTO_FREE char *path = tui->export_path;

	tui->export_path = NULL;
	if (!export(tui, path, &error))
		tui_complain(tui, &error);
	tui_send_orders(tui);
}

static bool accept_name(struct tui *tui, const char *text, struct error *error)
{
	AUTO_FREE char *typed = xstrdup(text);
	const char *name = text_trim(typed),
		   *home = text_starts(name, "~/") ? getenv("HOME") : NULL;

	if (!*name || !profile_shown(tui))
		return true;
	profile_export_finish(tui, true);

	AUTO_FREE char *path = xasprintf("%s%s", home ? home : "", name + (home != NULL));
	const char *format = tui->backend->export_format(path, error);

	if (!format)
		return false;
	/* The lines would come with a later profile than the one that is paused on. */
	if (!text_equal(format, "pprof") || tui->profile->paused || !lacks_lines(tui))
		return export(tui, path, error);
	tui->export_path = xstrdup(path);
	tui_send_orders(tui);
	tui_say(tui, "Reading the source lines for %s.", path);
	return true;
}

void profile_export_ask(struct tui *tui)
{
	static const struct question question = { .accept = accept_name };

	question_ask(tui, &question, "Export to (NAME.pb.gz for pprof):", "pmtop.folded");
}
