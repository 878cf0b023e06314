#include "pmtop/model/debug_fetches.h"

#include "pmtop/base/advice.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/number.h"
#include "pmtop/base/text.h"

static void remove_login(char *url)
{
	char *host = strstr(url, "://") ? strstr(url, "://") + strlen("://") : url;
	const char *at = memrchr(host, '@', strcspn(host, "/"));

	if (at)
		memmove(host, at + 1, strlen(at + 1) + 1);
}

bool debug_fetches_servers(char out[SERVERS_TEXT])
{
	const char more[] = "... and more";
	AUTO_FREE char *urls = xstrdup(getenv("DEBUGINFOD_URLS"));
	char *rest = urls;

	*out = '\0';
	for (char *url; (url = strsep(&rest, " "));) {
		remove_login(url);
		if (*url)
			text_append_item(out, SERVERS_TEXT, url);
	}
	if (strlen(out) == SERVERS_TEXT - 1)
		memcpy(out + SERVERS_TEXT - sizeof(more), more, sizeof(more));
	return *text_clean(out);
}

const char *debug_fetches_server_advice(void)
{
	return advice_is_for_root() && getenv("SUDO_USER")
		       ? "set DEBUGINFOD_URLS, and run: sudo --preserve-env=DEBUGINFOD_URLS pmtop"
		       : "set DEBUGINFOD_URLS to your distribution's debuginfod server";
}

bool debug_fetches_progress(const struct debug_fetches *self, char out[FETCHES_TEXT])
{
	char number[NUMBER_TEXT];

	snprintf(out, FETCHES_TEXT, "fetching %zu debug file%s", self->pending,
		 text_plural(self->pending));
	if (!self->bytes)
		return self->pending;
	text_append(out, FETCHES_TEXT, ", %s", number_compact(number, (double)self->bytes));
	if (self->total >= self->bytes)
		text_append(out, FETCHES_TEXT, " of %s",
			    number_compact(number, (double)self->total));
	text_append(out, FETCHES_TEXT, " bytes");
	return self->pending;
}
