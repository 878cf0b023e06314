#include "pmtop/engine/orders.h"

#include "pmtop/base/text.h"

void orders_free(struct orders *orders)
{
	eventset_unref(orders->request.set);
	row_unref(orders->viewport.followed);
	shown_order_unref(orders->viewport.order);
}

void orders_copy(struct orders *to, const struct orders *from)
{
	if (from->request.set)
		eventset_ref(from->request.set);
	if (from->viewport.followed)
		row_ref(from->viewport.followed);
	shown_order_ref(from->viewport.order);
	orders_free(to);
	*to = *from;
}

bool orders_same_request(const struct orders *a, const struct orders *b)
{
	const struct request *x = &a->request, *y = &b->request;

	return x->generation == y->generation && selection_equal(&x->selection, &y->selection) &&
	       x->members == y->members && x->cmdline == y->cmdline && x->cgroup == y->cgroup &&
	       x->cgroup_usage == y->cgroup_usage && x->all_details == y->all_details &&
	       text_equal(x->lines_of, y->lines_of) && x->rate_steps == y->rate_steps &&
	       text_equal(x->assembly_of, y->assembly_of) && x->debuginfod == y->debuginfod &&
	       x->focus == y->focus && x->topdown_pid == y->topdown_pid &&
	       x->syscalls == y->syscalls && x->syscalls_of == y->syscalls_of &&
	       x->files == y->files;
}
