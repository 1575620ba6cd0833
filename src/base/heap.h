/* The checker's own memory. Without it the checker's picture is incomplete and could raise false
 * alarms, so the first failure says so and turns reporting off. */
#ifndef ACLSHIM_BASE_HEAP_H
#define ACLSHIM_BASE_HEAP_H

#include <stdbool.h>
#include <stddef.h>

/* As calloc and realloc. */
void *heap_zeroed(size_t bytes);
void *heap_resize(void *old, size_t bytes);

/* Adds `item` to a tsearch tree that has no equal of it. */
bool heap_insert(void *item, void **tree, int (*compare)(const void *, const void *));

/* The tree's item that compares equal to `key`, or NULL. */
void *tree_find(const void *key, void *const *tree, int (*compare)(const void *, const void *));

/* A lasting copy, shared by all equal texts. Hold the lock. NULL gives NULL, as does a
 * program that has made up too many different texts. */
const char *heap_intern(const char *text);

bool heap_exhausted(void);

static inline int compare_numbers(size_t left, size_t right)
{
    return (left > right) - (left < right);
}

#endif
