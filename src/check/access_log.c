/* A treap in an array, ordered by address. Nodes are never removed singly: the log is emptied when
 * the host has waited for all of it, and rebuilt when it is full. */
#include "check/access_log.h"

#include <stdlib.h>

#include "check/heap.h"

enum {
    SMALL_LOG = 64,
    MAX_RECORDS = 8192,
};

struct access_node {
    uint32_t children[2];
    uintptr_t reach; /* the highest end in the subtree */
    uint64_t newest; /* the latest time in the subtree */
    access_record record;
};

static access_node *node_at(const access_log *log, uint32_t link)
{
    return &log->nodes[link - 1];
}

/* Any well-mixed function of the link will do, and runs stay repeatable. */
static uint32_t priority_of(uint32_t link)
{
    uint32_t mixed = link * 0x9E3779B1U;
    mixed ^= mixed >> 15;
    return mixed * 0x85EBCA77U;
}

static int side_for(const footprint *bytes, const access_node *node)
{
    const footprint *here = &node->record.bytes;
    if (bytes->begin != here->begin) {
        return bytes->begin > here->begin;
    }
    return bytes->end != here->end ? bytes->end > here->end : bytes->run > here->run;
}

static void summarise(const access_log *log, access_node *node)
{
    node->reach = node->record.bytes.end;
    node->newest = node->record.time;
    for (int side = 0; side < 2; side++) {
        if (node->children[side] != 0) {
            const access_node *child = node_at(log, node->children[side]);
            node->reach = higher_of(node->reach, child->reach);
            node->newest = higher_of(node->newest, child->newest);
        }
    }
}

/* Returns the new top of the subtree. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree, about 30 levels when it is full
static uint32_t link_node(access_log *log, uint32_t top, uint32_t fresh)
{
    access_node *added = node_at(log, fresh);
    if (top == 0) {
        added->children[0] = 0;
        added->children[1] = 0;
        summarise(log, added);
        return fresh;
    }
    access_node *node = node_at(log, top);
    const int side = side_for(&added->record.bytes, node);
    const uint32_t below = link_node(log, node->children[side], fresh);
    if (below != fresh || priority_of(fresh) <= priority_of(top)) {
        node->children[side] = below;
        node->reach = higher_of(node->reach, added->record.bytes.end);
        node->newest = higher_of(node->newest, added->record.time);
        return top;
    }
    node->children[side] = added->children[!side];
    added->children[!side] = top;
    summarise(log, node);
    summarise(log, added);
    return fresh;
}

static int compare_ages(const void *left, const void *right)
{
    return compare_numbers(((const access_node *)right)->record.time,
                           ((const access_node *)left)->record.time);
}

/* Keeps the newest records, at most `limit`, that the host has not waited for. */
static void rebuild(access_log *log, uint32_t limit)
{
    const uint64_t finished = clock_time(host_clock(), log->newest.slot);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < log->count; i++) {
        if (log->nodes[i].record.time > finished) {
            log->nodes[kept++] = log->nodes[i];
        }
    }
    if (kept > limit) {
        qsort(log->nodes, kept, sizeof *log->nodes, compare_ages);
        kept = limit;
    }
    access_log_clear(log);
    while (log->count < kept) {
        log->root = link_node(log, log->root, ++log->count);
    }
}

static bool make_room(access_log *log)
{
    if (log->capacity >= SMALL_LOG) {
        rebuild(log, log->capacity < MAX_RECORDS ? log->capacity : MAX_RECORDS / 2);
        if (log->count <= log->capacity / 2) {
            return true;
        }
    }
    const uint32_t capacity = log->capacity == 0 ? 1 : 2 * log->capacity;
    access_node *nodes = heap_resize(log->nodes, capacity * sizeof *nodes);
    if (nodes == NULL) {
        return false;
    }
    log->nodes = nodes;
    log->capacity = capacity;
    return true;
}

/* Times only rise, so every node on the way down gets this one as its newest. */
static access_record *find_twin(access_log *log, uint64_t time, const touch *use)
{
    const unsigned vague = USE_SPARSE | USE_OPAQUE;
    for (uint32_t link = log->root; link != 0;) {
        access_node *node = node_at(log, link);
        node->newest = time;
        if (footprints_equal(&node->record.bytes, &use->bytes) &&
            (node->record.use & vague) == (use->view->use & vague)) {
            return &node->record;
        }
        link = node->children[side_for(&use->bytes, node)];
    }
    return NULL;
}

static void fill_record(access_record *record, const actor *who, uint64_t time, const touch *use)
{
    record->time = time;
    record->use = use->view->use;
    record->name = use->view->name;
    record->member = use->view->member;
    record->who = *who;
}

void access_log_add(access_log *log, const actor *who, uint64_t time, const touch *use)
{
    log->newest.time = time;
    access_record *record = find_twin(log, time, use);
    if (record != NULL) {
        fill_record(record, who, time, use);
    } else if (log->count < log->capacity || make_room(log)) {
        record = &log->nodes[log->count++].record;
        record->bytes = use->bytes;
        fill_record(record, who, time, use);
        log->root = link_node(log, log->root, log->count);
    }
}

typedef struct query {
    uintptr_t begin;
    uintptr_t end;
    uint64_t after;
    record_test *test;
    const void *context;
    const access_record *found;
} query;

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
static void search(const access_log *log, uint32_t link, query *wanted)
{
    while (link != 0) {
        const access_node *node = node_at(log, link);
        if (node->reach <= wanted->begin || node->newest <= wanted->after) {
            return;
        }
        search(log, node->children[0], wanted);
        const access_record *record = &node->record;
        if (record->bytes.begin >= wanted->end) {
            return;
        }
        if (record->time > wanted->after && record->bytes.end > wanted->begin &&
            (wanted->test == NULL || wanted->test(record, wanted->context))) {
            wanted->found = record;
            wanted->after = record->time;
        }
        link = node->children[1];
    }
}

const access_record *access_log_find(const access_log *log, uintptr_t begin, uintptr_t end,
                                     uint64_t after, record_test *test, const void *context)
{
    query wanted = {begin, end, after, test, context, NULL};
    search(log, log->root, &wanted);
    return wanted.found;
}

void access_log_clear(access_log *log)
{
    log->root = 0;
    log->count = 0;
}

void access_log_release(access_log *log)
{
    free(log->nodes);
    *log = (access_log){0};
}
