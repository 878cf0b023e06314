#include "sources/why/wait_key.h"

#include <ctype.h>

#include "pmtop/base/text.h"

#define EPHEMERAL_PORT_MIN 32768

uint64_t wait_key_add(uint64_t key, uint64_t number)
{
	key = (key + number + 1) * UINT64_C(0x9e3779b97f4a7c15);
	return key ^ key >> 29;
}

static uint64_t add_bytes(uint64_t key, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		key = wait_key_add(key, (unsigned char)text[i]);
	return key;
}

uint64_t wait_key_add_text(uint64_t key, const char *text)
{
	return add_bytes(key, text, text ? strlen(text) : 0);
}

uint64_t wait_key_add_name(uint64_t key, const char *name)
{
	for (; *name; name++)
		if (!isdigit((unsigned char)*name))
			key = wait_key_add(key, (unsigned char)*name);
	return key;
}

/* An answer comes from the port that a server listens on. Other waits may be for its clients. */
static uint64_t add_socket(uint64_t key, const struct descriptor_wait *what)
{
	const char *port = what->object ? strrchr(what->object, ':') : NULL;

	if (!port || (what->kind == WHY_PEER && !what->writes) ||
	    strtoul(port + 1, NULL, 10) < EPHEMERAL_PORT_MIN)
		return wait_key_add_text(key, what->object);
	return add_bytes(key, what->object, (size_t)(port - what->object));
}

uint64_t wait_key(const struct watched_thread *thread)
{
	const struct thread_wait *wait = &thread->wait;
	const struct descriptor_wait *what = &wait->what;
	uint64_t key = wait_key_add(what->on, what->writes);

	if (what->on == WHY_ON_CHILD || what->on == WHY_ON_THREAD)
		return key;
	/* glibc's condition variable uses two futexes that lie side by side, in turn. */
	if (wait->futex.address)
		return wait_key_add(wait_key_add(key, wait->futex.address / 8),
				    wait->futex.shared ? 0 : (uint64_t)thread->process->pid);
	if (what->object &&
	    (text_starts(what->object, "pipe:[") || text_starts(what->object, "socket:[")))
		return wait_key_add(key, thread->call.arguments[0]);
	if (what->on == WHY_ON_SOCKET)
		return add_socket(key, what);
	if (!what->object && (what->kind == WHY_UNKNOWN || what->kind == WHY_LOCK))
		return wait_key_add_text(key, thread->function);
	return wait_key_add_text(key, what->object);
}
