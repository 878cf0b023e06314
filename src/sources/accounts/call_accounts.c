#include "sources/accounts/call_accounts.h"

void call_accounts_free(UNUSED struct call_accounts *self)
{
}

void call_accounts_read(struct call_accounts *self, UNUSED struct refresh *refresh,
			const struct request *request)
{
	self->wanted = request->syscalls;
}

uint64_t call_accounts_work(UNUSED struct call_accounts *self,
			    UNUSED const struct process_table *table)
{
	return WORK_DONE;
}
