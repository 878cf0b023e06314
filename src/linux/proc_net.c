#include "pmtop/linux/proc_net.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "linux/proc_file.h"
#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

#define LINE_MAX_LENGTH 512
#define LINES_IN_A_BATCH 128
#define ROUTE_LINES_MAX 8192
#define UNIX_ACCEPTS (1 << 16)
#define UNIX_CONNECTED 3

/* ns/net is hidden from other users, but each namespace has files of its own. */
uint64_t proc_net_id(pid_t pid, pid_t tid)
{
	char path[TASK_PATH_MAX];
	struct stat status;

	return stat(proc_file_path(path, pid, tid, "net/unix"), &status) ? 0 : status.st_ino;
}

/* Reads eight hexadecimal digits for each word. */
static void parse_words(const char *text, uint32_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		char digits[9] = "";

		memcpy(digits, text + 8 * i, 8);
		words[i] = (uint32_t)strtoul(digits, NULL, 16);
	}
}

struct in6_addr *proc_net_addresses(pid_t pid, pid_t tid, size_t *count)
{
	FILE *four = proc_file_open(pid, tid, "net/fib_trie");
	FILE *six = proc_file_open(pid, tid, "net/if_inet6");
	char line[LINE_MAX_LENGTH];
	struct in6_addr *addresses = NULL, address;
	uint32_t words[4] = { 0 };

	*count = 0;
	for (int i = 0; four && i < ROUTE_LINES_MAX && fgets(line, sizeof(line), four); i++) {
		char *leaf = strstr(line, "|-- ");

		if (leaf)
			inet_pton(AF_INET, text_trim(leaf + 4), words);
		else if (strstr(line, "/32 host LOCAL"))
			APPEND(addresses, *count, address_of_ipv4(words[0]));
	}
	for (int i = 0; six && i < ROUTE_LINES_MAX && fgets(line, sizeof(line), six); i++) {
		if (strlen(line) < 32)
			continue;
		parse_words(line, words, 4);
		for (size_t word = 0; word < 4; word++)
			words[word] = htonl(words[word]);
		memcpy(&address, words, sizeof(address));
		APPEND(addresses, *count, address);
	}
	if (four)
		fclose(four);
	if (six)
		fclose(six);
	return addresses;
}

FILE *proc_net_list(pid_t pid, pid_t tid, enum socket_protocol protocol)
{
	static const char *const names[SOCKET_PROTOCOL_COUNT] = {
		[SOCKET_TCP4] = "net/tcp",  [SOCKET_TCP6] = "net/tcp6", [SOCKET_UDP4] = "net/udp",
		[SOCKET_UDP6] = "net/udp6", [SOCKET_UNIX] = "net/unix",
	};

	return proc_file_open(pid, tid, names[protocol]);
}

/* Returns what is left of the line, or NULL if it has too few words. */
static const char *split(char *line, char **words, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!line)
			return NULL;
		line += strspn(line, " ");
		words[i] = strsep(&line, " ");
	}
	return line ? line : "";
}

static bool parse_endpoint(const char *text, struct endpoint *endpoint)
{
	size_t length = strcspn(text, ":");
	uint32_t words[4];

	if (!text[length] || (length != 8 && length != 32))
		return false;
	parse_words(text, words, length / 8);
	endpoint->address = address_of_ipv4(words[0]);
	if (length == 32)
		memcpy(&endpoint->address, words, sizeof(words));
	endpoint->port = (uint16_t)strtoul(text + length + 1, NULL, 16);
	return true;
}

static bool parse_inet(char *line, struct socket_facts *facts)
{
	char *words[10], *rest;

	if (!split(line, words, ARRAY_SIZE(words)) || !parse_endpoint(words[1], &facts->local) ||
	    !parse_endpoint(words[2], &facts->remote))
		return false;
	facts->state = (enum socket_state)strtoul(words[3], NULL, 16);
	facts->written = (uint32_t)strtoul(words[4], &rest, 16);
	facts->unread = (uint32_t)strtoul(rest + (*rest == ':'), NULL, 16);
	/* That timer probes a peer whose window is closed. */
	facts->full = text_starts(words[5], "04:");
	facts->user = (uid_t)strtoul(words[7], NULL, 10);
	facts->inode = strtoull(words[9], NULL, 10);
	facts->datagrams = !socket_is_tcp(facts->protocol);
	return true;
}

static bool parse_unix(char *line, struct socket_facts *facts)
{
	char *words[7];
	const char *name = split(line, words, ARRAY_SIZE(words));

	if (!name)
		return false;
	facts->state = strtoul(words[3], NULL, 16) & UNIX_ACCEPTS      ? SOCKET_LISTENING
		       : strtoul(words[5], NULL, 16) == UNIX_CONNECTED ? SOCKET_ESTABLISHED
								       : SOCKET_CLOSED;
	facts->datagrams = strtoul(words[4], NULL, 16) == SOCK_DGRAM;
	facts->inode = strtoull(words[6], NULL, 10);
	text_copy(facts->name, sizeof(facts->name), name);
	return true;
}

int proc_net_next(FILE *listing, enum socket_protocol protocol, socket_visitor *visit,
		  void *context)
{
	char line[LINE_MAX_LENGTH];

	for (int i = 0; i < LINES_IN_A_BATCH; i++) {
		struct socket_facts facts = { .protocol = protocol, .user = UNKNOWN_USER };

		if (!fgets(line, sizeof(line), listing))
			return 0;
		line[strcspn(line, "\n")] = '\0';
		if (protocol == SOCKET_UNIX ? parse_unix(line, &facts) : parse_inet(line, &facts))
			visit(context, &facts, NULL, 0);
	}
	return 1;
}
