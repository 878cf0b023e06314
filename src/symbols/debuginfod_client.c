#include "pmtop/symbols/debuginfod_client.h"

#include "pmtop/model/debug_fetches.h"

#if CAN_FETCH

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/number.h"
#include "pmtop/base/text.h"
#include "symbols/debuginfod_cache.h"
#include "symbols/elf_headers.h"

#define CHANNEL STDIN_FILENO
#define PROGRESS_EVERY_MS 100

static struct {
	typeof(debuginfod_begin) *begin;
	typeof(debuginfod_set_progressfn) *set_progressfn;
	typeof(debuginfod_find_debuginfo) *find_debuginfo;
} library;

static char cache[PATH_MAX];
static uint64_t size_max = DEBUG_BYTES_MAX;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the state */
static struct download_state state;

#define FIND(handle, name) (library.name = (typeof(library.name))dlsym(handle, "debuginfod_" #name))

bool debuginfod_client_is_installed(void)
{
	void *handle = dlopen("libdebuginfod.so.1", RTLD_LAZY);

	return handle && FIND(handle, begin) && FIND(handle, set_progressfn) &&
	       FIND(handle, find_debuginfo);
}

/* It doesn't ask the library to cancel, as older ones then note that no server has the file. */
static _Noreturn void finish(int error)
{
	char partial[PATH_MAX];

	pthread_mutex_lock(&lock);
	if (*cache && debuginfod_cache_find_partial(cache, partial))
		unlink(partial);
	state.done = true;
	state.error = error;
	send(CHANNEL, &state, sizeof(state), MSG_NOSIGNAL);
	_exit(0);
}

/* pmtop never writes, so the channel can be read only once pmtop has gone or lost interest. */
static void *report_progress(UNUSED void *unused)
{
	char partial[PATH_MAX];
	struct stat status;

	while (poll(&(struct pollfd){ CHANNEL, POLLIN, 0 }, 1, PROGRESS_EVERY_MS) <= 0) {
		pthread_mutex_lock(&lock);
		if (debuginfod_cache_find_partial(cache, partial) && !stat(partial, &status))
			state.bytes = (uint64_t)status.st_size;
		send(CHANNEL, &state, sizeof(state), MSG_NOSIGNAL | MSG_DONTWAIT);
		pthread_mutex_unlock(&lock);
	}
	finish(-ECANCELED);
}

/* Until a server answers, what the library gives as done is no number of bytes. */
static int note_total(UNUSED debuginfod_client *client, UNUSED long done, long total)
{
	sigset_t pending;

	if ((total > 0 && (uint64_t)total > size_max) ||
	    (!sigpending(&pending) && sigismember(&pending, SIGXFSZ) == 1))
		finish(-EFBIG);
	pthread_mutex_lock(&lock);
	state.total = (uint64_t)MAX(total, 0);
	pthread_mutex_unlock(&lock);
	return 0;
}

/* The library goes only by the size that a server announces, and older ones not even by that. */
static void limit_size(void)
{
	const char *text = getenv("DEBUGINFOD_MAXSIZE");
	struct rlimit limit;
	uint64_t given;

	if (text && number_parse_unsigned(text, &given) && given)
		size_max = MIN(size_max, given);
	if (!getrlimit(RLIMIT_FSIZE, &limit))
		size_max = MIN(size_max, limit.rlim_cur);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ (rlim_t)size_max, (rlim_t)size_max });
}

/* The link is a path, and then a build id. */
static void read_alt_id(Elf_Scn *link, char out[BUILD_ID_TEXT])
{
	const Elf_Data *data = elf_rawdata(link, NULL);
	const unsigned char *start = data ? data->d_buf : NULL,
			    *end = start ? memchr(start, '\0', data->d_size) : NULL;

	if (end)
		elf_headers_print_id(out, end + 1, start + data->d_size - (end + 1));
}

/* A stripped program has the right build id too, and so has the start of the right file. */
static bool is_debug_file(int fd, const char *id, char alt_id[BUILD_ID_TEXT])
{
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	const void *bytes = NULL;
	ssize_t length = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
	char found[BUILD_ID_TEXT];
	bool has_names = false;
	size_t names;
	GElf_Shdr header;

	elf_headers_print_id(found, bytes, length);
	for (Elf_Scn *section = NULL; elf && !elf_getshdrstrndx(elf, &names) &&
				      (section = elf_nextscn(elf, section)) &&
				      gelf_getshdr(section, &header);) {
		const char *name = elf_strptr(elf, names, header.sh_name);

		if (!name || header.sh_type == SHT_NOBITS)
			continue;
		has_names |= header.sh_type == SHT_SYMTAB || text_starts(name, ".debug_") ||
			     text_starts(name, ".zdebug_");
		if (text_equal(name, ".gnu_debugaltlink"))
			read_alt_id(section, alt_id);
	}
	elf_end(elf);
	return has_names && text_equal(found, id);
}

static int fetch_once(debuginfod_client *client, const char *id, const char *path,
		      char alt_id[BUILD_ID_TEXT])
{
	AUTO_CLOSE int fd = library.find_debuginfo(client, (const unsigned char *)id, 0, NULL);

	*alt_id = '\0';
	note_total(client, 0, 0);
	if (fd < 0)
		return access(cache, W_OK) ? -EROFS : fd;
	if (is_debug_file(fd, id, alt_id))
		return 0;
	unlink(path);
	return -EBADMSG;
}

/* A bad file that was in the cache already is not this server's doing. */
static int fetch(debuginfod_client *client, const char *id, char path[PATH_MAX],
		 char alt_id[BUILD_ID_TEXT])
{
	*path = '\0';
	text_append(path, PATH_MAX, "%s/%s/debuginfo", cache, id);

	bool was_cached = !access(path, F_OK);
	int error = fetch_once(client, id, path, alt_id);

	return error == -EBADMSG && was_cached ? fetch_once(client, id, path, alt_id) : error;
}

static int fetch_both(const char *id)
{
	char path[PATH_MAX], alt_id[BUILD_ID_TEXT], next_id[BUILD_ID_TEXT];
	debuginfod_client *client = library.begin();

	if (!client)
		return -ENOMEM;
	library.set_progressfn(client, note_total);
	elf_version(EV_CURRENT);

	int error = fetch(client, id, path, alt_id);

	if (error)
		return error;
	pthread_mutex_lock(&lock);
	text_copy(state.path, sizeof(state.path), path);
	pthread_mutex_unlock(&lock);
	return *alt_id ? fetch(client, alt_id, path, next_id) : 0;
}

/* It becomes part of a path and of a URL. */
static bool is_build_id(const char *text)
{
	size_t length = strspn(text, "0123456789abcdef");

	return length && length < BUILD_ID_TEXT && !text[length];
}

void debuginfod_client_run(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 2 || !text_equal(argv[0], DEBUGINFOD_CLIENT_NAME))
		return;

	int error = is_build_id(argv[1]) ? debuginfod_cache_enter(cache) : -EINVAL;

	if (error)
		finish(error);
	prctl(PR_SET_NAME, DEBUGINFOD_CLIENT_NAME, 0, 0, 0);
	limit_size();
	if (pthread_create(&thread, NULL, report_progress, NULL))
		finish(-EAGAIN);
	finish(debuginfod_client_is_installed() ? fetch_both(argv[1]) : -ELIBACC);
}

#else

void debuginfod_client_run(UNUSED int argc, UNUSED char **argv)
{
}

bool debuginfod_client_is_installed(void)
{
	return false;
}

#endif
