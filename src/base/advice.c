#include "pmtop/base/advice.h"

static bool for_root;

void advice_set_root(bool root)
{
	for_root = root;
}

bool advice_is_for_root(void)
{
	return for_root;
}

const char *advice_sudo(void)
{
	return for_root ? "" : "sudo ";
}

const char *advice_gain_privilege(const char *remedy)
{
	return for_root ? ADVICE_ROOT_REFUSED : remedy;
}
