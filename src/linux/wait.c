#include "pmtop/linux/wait.h"

#include <poll.h>

#include "pmtop/base/alloc.h"
#include "pmtop/linux/clock.h"

bool wait_readable(int interrupt, const int *others, size_t count, uint64_t deadline)
{
	uint64_t left = MIN(subtract_capped(deadline, clock_now()), 86400 * NS_PER_S);
	struct timespec timeout = { (time_t)(left / NS_PER_S), (long)(left % NS_PER_S) };
	AUTO_FREE struct pollfd *watched = xcalloc(count + 1, sizeof(*watched));

	for (size_t i = 0; i <= count; i++)
		watched[i] = (struct pollfd){ i < count ? others[i] : interrupt, POLLIN, 0 };
	return ppoll(watched, count + 1, &timeout, NULL) > 0 && watched[count].revents;
}
