#include "pmtop/linux/procinfo.h"

#include <errno.h>
#include <locale.h>
#include <pwd.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/number.h"
#include "pmtop/base/text.h"

#if HAVE_LIBPROC2

#include <libproc2/pids.h>

#define SELECT_MAX 255 /* the most PIDs that libproc2 accepts in one call */

#if PIDS_VAL_TAKES_INFO
#define VALUE(item, type) PIDS_VAL(item, type, stack, NULL)
#else
#define VALUE(item, type) PIDS_VAL(item, type, stack)
#endif

enum {
	PID,
	UID,
	NAME,
	STATE,
	PPID,
	START,
	RSS,
	THREADS,
	ITEM_COUNT
};

static void report(const struct procinfo_query *query, const struct pids_stack *stack)
{
	struct procinfo info = {
		.pid = VALUE(PID, s_int),
		.uid = VALUE(UID, u_int),
		.stat = { .state = (char)VALUE(STATE, s_ch),
			  .ppid = VALUE(PPID, s_int),
			  .start_ns = proc_start_from_ticks(VALUE(START, ull_int)),
			  .rss_bytes = (uint64_t)VALUE(RSS, ul_int) * 1024,
			  .threads = (size_t)VALUE(THREADS, s_int) },

	};

	text_copy(info.stat.name, sizeof(info.stat.name), VALUE(NAME, str));
	text_clean(info.stat.name);
	query->found(&info, query->context);
}

static int read_selected(const struct procinfo_query *query, struct pids_info *library)
{
	for (size_t done = 0; done < query->count; done += SELECT_MAX) {
		size_t count = MIN(query->count - done, SELECT_MAX);
		unsigned ids[SELECT_MAX];

		for (size_t i = 0; i < count; i++)
			ids[i] = (unsigned)query->pids[done + i];

		const struct pids_fetch *fetched =
			procps_pids_select(library, ids, (int)count, PIDS_SELECT_PID);

		if (!fetched)
			return errno ? -errno : -EIO;
		for (int i = 0; i < fetched->counts->total; i++)
			report(query, fetched->stacks[i]);
	}
	return 0;
}

/*
 * libproc2 blanks the characters that the locale can't print, and pmtop's output must not depend on
 * the locale. In each thread, the library remembers the locale in which it read its first name. So
 * make it read pmtop's own name first, in a UTF-8 locale.
 */
static void force_utf8_escaping(void)
{
	static _Thread_local bool done;
	locale_t utf8 = done ? (locale_t)0 : newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);

	done = true;
	if (utf8) {
		locale_t before = uselocale(utf8);

		fatal_proc_unmounted(NULL, 0);
		uselocale(before);
		freelocale(utf8);
	}
}

int procinfo_read(const struct procinfo_query *query)
{
	struct pids_info *library = NULL;
	enum pids_item items[ITEM_COUNT] = {
		[PID] = PIDS_ID_PID,  [UID] = PIDS_ID_EUID,  [NAME] = PIDS_CMD,
		[STATE] = PIDS_STATE, [PPID] = PIDS_ID_PPID, [START] = PIDS_TICS_BEGAN,
		[RSS] = PIDS_MEM_RES, [THREADS] = PIDS_NLWP,
	};

	force_utf8_escaping();

	int result = procps_pids_new(&library, items, ITEM_COUNT);

	if (!result && query->pids)
		result = read_selected(query, library);
	else if (!result)
		for (const struct pids_stack *stack;
		     (stack = procps_pids_get(library, PIDS_FETCH_TASKS_ONLY));)
			report(query, stack);

	procps_pids_unref(&library);
	return result;
}

#else /* libprocps 3.3 */

#include <proc/readproc.h>
#include <pthread.h>
#include <unistd.h>

static void report(const struct procinfo_query *query, const proc_t *process)
{
	struct procinfo info = {
		.pid = process->tid,
		.uid = (uid_t)process->euid,
		.stat = { .state = process->state,
			  .ppid = process->ppid,
			  .start_ns = proc_start_from_ticks(process->start_time),
			  .rss_bytes = (uint64_t)process->resident * (uint64_t)getpagesize(),
			  .threads = (size_t)process->nlwp },
	};

	text_copy(info.stat.name, sizeof(info.stat.name), process->cmd);
	text_clean(info.stat.name);
	query->found(&info, query->context);
}

int procinfo_read(const struct procinfo_query *query)
{
	/* The library's buffers are static. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	AUTO_FREE pid_t *ids = xcalloc(query->count + 1, sizeof(*ids)); /* it ends with a 0 */
	proc_t process = { 0 };

	for (size_t i = 0; query->pids && i < query->count; i++)
		ids[i] = query->pids[i];
	pthread_mutex_lock(&lock);

	PROCTAB *table = openproc(PROC_FILLSTAT | PROC_FILLMEM | (query->pids ? PROC_PID : 0), ids);
	int result = table ? 0 : -errno;

	while (table && readproc(table, &process))
		report(query, &process);
	closeproc(table);
	pthread_mutex_unlock(&lock);
	return result;
}

#endif

const char *procinfo_user_name(uid_t uid)
{
	static struct known_user {
		uid_t uid;
		char *name;
	} * known;
	static size_t count;
	struct passwd entry, *found = NULL;
	char storage[4096];

	for (size_t i = 0; i < count; i++)
		if (known[i].uid == uid)
			return known[i].name;
	getpwuid_r(uid, &entry, storage, sizeof(storage), &found);

	char *name = found ? text_clean(xstrdup(found->pw_name)) : xasprintf("%u", uid);

	APPEND(known, count, (struct known_user){ uid, name });
	return name;
}

bool procinfo_find_user(const char *text, uid_t *uid)
{
	struct passwd entry, *found = NULL;
	char storage[4096];
	uint64_t number;

	getpwnam_r(text, &entry, storage, sizeof(storage), &found);
	if (found)
		*uid = found->pw_uid;
	else if (number_parse_unsigned(text, &number) && number < UINT32_MAX)
		*uid = (uid_t)number;
	else
		return false;
	return true;
}
