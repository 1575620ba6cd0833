/* Conditions, which choose at each replay among the branches of a graph. Hold the lock. */
#ifndef ACLSHIM_RUNTIME_GRAPH_CONDITION_H
#define ACLSHIM_RUNTIME_GRAPH_CONDITION_H

#include "runtime/graph/graph.h"

/* A replay of the root begins. */
void conditions_assign_defaults(const struct graph *root);

/* Their handles end with the root's, and their memory with its last replay. */
void conditions_retire(const api_call *call, struct graph *root);
void conditions_release(struct graph *root);

#endif
