#include "cores/twins.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "ascendc/kernel_operator/abi.h"

/* One for each loaded source that has two builds. */
typedef struct twin_table {
    struct twin_table *next;
    kernel_function *const *pairs;
    size_t count;
} twin_table;

static twin_table *tables;
static pthread_mutex_t tables_lock = PTHREAD_MUTEX_INITIALIZER;

void aclshimCoreAddTwins(kernel_function *const *pairs, size_t count)
{
    twin_table *table = malloc(sizeof *table);
    if (!table) {
        perror("aclshim: cannot load a kernel's cube build");
        exit(EXIT_FAILURE);
    }
    pthread_mutex_lock(&tables_lock);
    *table = (twin_table){tables, pairs, count};
    tables = table;
    pthread_mutex_unlock(&tables_lock);
}

void aclshimCoreRemoveTwins(kernel_function *const *pairs)
{
    pthread_mutex_lock(&tables_lock);
    twin_table **link = &tables;
    while (*link && (*link)->pairs != pairs)
        link = &(*link)->next;
    twin_table *table = *link;
    if (table)
        *link = table->next;
    pthread_mutex_unlock(&tables_lock);
    free(table);
}

kernel_function *cube_twin(kernel_function *function)
{
    kernel_function *twin = function;
    pthread_mutex_lock(&tables_lock);
    for (const twin_table *table = tables; table; table = table->next)
        for (size_t i = 0; i < table->count; i++)
            if (table->pairs[2 * i] == function)
                twin = table->pairs[2 * i + 1];
    pthread_mutex_unlock(&tables_lock);
    return twin;
}
