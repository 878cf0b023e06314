/* The nodes of this CPU's top-down tree. */
#ifndef PMTOP_EVENTS_TOPDOWN_TREE_H
#define PMTOP_EVENTS_TOPDOWN_TREE_H

#include <stddef.h>

struct topdown_node {
	char *metric; /* as -M takes it */
	char *title, *help;
	char *sample;	   /* the event that locates it, or NULL */
	char *sample_name; /* for people */
	size_t depth;	   /* 0 at level 1 */
	size_t end;	   /* the index after its subtree */
};

/* Each node is followed by its subtree. */
struct topdown_tree {
	struct topdown_node *nodes;
	size_t count;
	char *note; /* why it goes no deeper, or has no nodes; or NULL */
};

void topdown_tree_free(struct topdown_tree *tree);

#endif
