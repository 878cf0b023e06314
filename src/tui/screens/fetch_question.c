#include "tui/screens/fetch_question.h"

#include "pmtop/model/debug_fetches.h"
#include "tui/question.h"

static bool allow(struct tui *tui, UNUSED const char *text, UNUSED struct error *error)
{
	tui->debuginfod = true;
	tui_send_orders(tui);
	tui_say(tui, "The debug files of hot objects are fetched while this profile is open.");
	return true;
}

void fetch_question_ask(struct tui *tui)
{
	static const struct question question = { .accept = allow, .yes_or_no = true };
	char servers[SERVERS_TEXT];
	struct error error;

	if (!CAN_FETCH) {
		error_fail(&error, "this pmtop was built without libdebuginfod; see pmtop doctor");
		tui_complain(tui, &error);
	} else if (!debug_fetches_servers(servers)) {
		error_fail(&error, "no server is known; %s", debug_fetches_server_advice());
		tui_complain(tui, &error);
	} else if (tui->debuginfod || tui->settings->debuginfod) {
		tui_say(tui, "The debug files of hot objects are fetched already, from %s.",
			servers);
	} else {
		question_ask(tui, &question, "Fetch debug files for this profile? [y/N]", "");
		tui_say(tui, "This sends the build ids of hot programs and libraries to: %s",
			servers);
	}
}
