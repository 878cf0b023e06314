/*
 * Bounds the memory of a table of stacks. Rare stacks are merged in batches: one of each batch,
 * drawn in proportion to its weight, takes the weight of all. So every stack that stays is a real
 * one, and no caller loses on average. What each function did gain or lose is kept as its
 * correction, so the list of functions is exact.
 *
 * Lines cost no stack its place. Before any merge they leave the tree, and are kept as corrections
 * that move samples from a function to its line. Of too many such, the rarest are dropped.
 */
#ifndef PMTOP_MODEL_STACK_PRUNING_H
#define PMTOP_MODEL_STACK_PRUNING_H

#include "pmtop/model/stack_table.h"

/* Prunes the table if it is full, which changes the numbers of its nodes. */
void stack_pruning_make_room(struct stack_table *table);

#endif
