/* aclopAttr: named values. A type takes any number for any other, so numbers are kept both ways. */
#ifndef ACLSHIM_LEGACY_ATTRIBUTES_H
#define ACLSHIM_LEGACY_ATTRIBUTES_H

#include <stdbool.h>
#include <stdint.h>

typedef struct attribute {
    struct attribute *next;
    const char *name;
    const char *text; /* NULL unless it is a string */
    bool has_numbers;
    bool has_fractions; /* so `integers` do not stand for them */
    int64_t count;
    float *reals;
    int64_t integers[];
} attribute;

typedef struct attribute_set {
    attribute *first;
} attribute_set;

/* NULL if there is none, or no set. */
const attribute *attribute_named(const attribute_set *set, const char *name);

#endif
