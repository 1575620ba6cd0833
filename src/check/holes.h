/* The bytes of an allocation that hold nothing meaningful. */
#ifndef ACLSHIM_CHECK_HOLES_H
#define ACLSHIM_CHECK_HOLES_H

#include <stdint.h>

#include "base/call.h"

/* An operator that computed on unwritten bytes, in rows that may yet be thrown away. */
typedef struct junk_origin junk_origin;

typedef struct hole {
    uintptr_t begin;
    uintptr_t end;
    const junk_origin *origin; /* NULL if the bytes were simply never written */
} hole;

/* Sorted and disjoint. Starts as zeros. When it is full, new holes count as written, which can hide
 * a mistake but never invent one. */
typedef struct hole_list {
    hole *holes;
    uint32_t count;
    uint32_t capacity;
} hole_list;

/* The position of the first hole that ends above the address, or `count`. */
uint32_t holes_search(const hole_list *list, uintptr_t address);

void holes_fill(hole_list *list, uintptr_t begin, uintptr_t end);
void holes_dig(hole_list *list, hole dug);
void holes_release(hole_list *list);

#endif
