#include "pmtop/linux/sockets.h"

#include <arpa/inet.h>

#include "pmtop/base/alloc.h"
#include "pmtop/base/text.h"

enum socket_protocol socket_protocol_named(const char *name)
{
	/* An MPTCP socket is listed as its subflows. */
	name += text_starts(name, "MP") ? 2 : 0;
	return text_equal(name, "TCP")	   ? SOCKET_TCP4
	       : text_equal(name, "TCPv6") ? SOCKET_TCP6
	       : text_equal(name, "UDP")   ? SOCKET_UDP4
	       : text_equal(name, "UDPv6") ? SOCKET_UDP6
	       : text_starts(name, "UNIX") ? SOCKET_UNIX
					   : SOCKET_PROTOCOL_COUNT;
}

void socket_name_copy(char name[SOCKET_NAME_MAX], const char *path, size_t length)
{
	length = MIN(length, SOCKET_NAME_MAX - 1);
	if (length && *path)
		length = strnlen(path, length);
	for (size_t i = 0; i < length; i++)
		name[i] = path[i] ? path[i] : '@';
	name[length] = '\0';
}

struct in6_addr address_of_ipv4(uint32_t in_network_order)
{
	struct in6_addr address = { 0 };

	address.s6_addr[10] = address.s6_addr[11] = 0xff;
	memcpy(address.s6_addr + 12, &in_network_order, sizeof(in_network_order));
	return address;
}

bool address_equal(const struct in6_addr *a, const struct in6_addr *b)
{
	return !memcmp(a->s6_addr, b->s6_addr, sizeof(a->s6_addr));
}

bool address_is_any(const struct in6_addr *address)
{
	struct in6_addr any_ipv4 = address_of_ipv4(0);

	return address_equal(address, &in6addr_any) || address_equal(address, &any_ipv4);
}

bool address_is_loopback(const struct in6_addr *address)
{
	return address_equal(address, &in6addr_loopback) ||
	       (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[12] == IN_LOOPBACKNET);
}

bool endpoint_equal(const struct endpoint *a, const struct endpoint *b)
{
	return a->port == b->port && address_equal(&a->address, &b->address);
}

char *endpoint_text(const struct endpoint *endpoint)
{
	char text[INET6_ADDRSTRLEN];

	if (IN6_IS_ADDR_V4MAPPED(&endpoint->address))
		return xasprintf(
			"%s:%u",
			inet_ntop(AF_INET, endpoint->address.s6_addr + 12, text, sizeof(text)),
			endpoint->port);
	return xasprintf("[%s]:%u", inet_ntop(AF_INET6, &endpoint->address, text, sizeof(text)),
			 endpoint->port);
}
