#include "pmtop/events/topdown_tree.h"

#include <stdlib.h>

void topdown_tree_free(struct topdown_tree *tree)
{
	for (size_t i = 0; i < tree->count; i++) {
		free(tree->nodes[i].metric);
		free(tree->nodes[i].title);
		free(tree->nodes[i].help);
		free(tree->nodes[i].sample);
		free(tree->nodes[i].sample_name);
	}
	free(tree->nodes);
	free(tree->note);
	*tree = (struct topdown_tree){ 0 };
}
