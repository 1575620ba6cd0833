#include "base/heap.h"

#include <search.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_TEXTS = 1 << 16
};

static atomic_bool exhausted;

static void *noting_failure(void *memory)
{
    if (memory == NULL && !atomic_exchange(&exhausted, true)) {
        fputs("aclshim: the checker is out of memory, and reports nothing from here on\n", stderr);
    }
    return memory;
}

void *heap_zeroed(size_t bytes)
{
    return noting_failure(calloc(1, bytes));
}

void *heap_resize(void *old, size_t bytes)
{
    return noting_failure(realloc(old, bytes));
}

bool heap_insert(void *item, void **tree, int (*compare)(const void *, const void *))
{
    return noting_failure(tsearch(item, tree, compare)) != NULL;
}

void *tree_find(const void *key, void *const *tree, int (*compare)(const void *, const void *))
{
    void **node = (void **)tfind(key, tree, compare);
    return node != NULL ? *node : NULL;
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(left, right);
}

const char *heap_intern(const char *text)
{
    static void *texts;
    static int count;
    if (text == NULL) {
        return NULL;
    }
    char *kept = tree_find(text, &texts, compare_texts);
    if (kept != NULL || count == MAX_TEXTS) {
        return kept;
    }
    kept = noting_failure(strdup(text));
    if (kept == NULL || !heap_insert(kept, &texts, compare_texts)) {
        free(kept);
        return NULL;
    }
    count++;
    return kept;
}

bool heap_exhausted(void)
{
    return atomic_load(&exhausted);
}
