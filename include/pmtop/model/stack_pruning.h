/*
 * Bounds the memory of a table of stacks. Rare stacks are merged in batches: one of each batch,
 * drawn in proportion to its weight, takes the weight of all. So every stack that stays is a real
 * one, and no caller loses on average. What each function did gain or lose is kept as its
 * correction, so the list of functions is exact.
 *
 * First go the stacks that differ only in their places, as that changes no stack of functions. What
 * a leaf's place gained or lost is a correction too. Of too many such, the rarest are dropped.
 */
#ifndef PMTOP_MODEL_STACK_PRUNING_H
#define PMTOP_MODEL_STACK_PRUNING_H

#include "pmtop/model/stack_table.h"

/* Prunes the table if it is full, which changes the numbers of its nodes. */
void stack_pruning_make_room(struct stack_table *table);

#endif
