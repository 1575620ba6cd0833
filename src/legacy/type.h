/* A legacy operator as data, generated from its row in types/. docs/adding-an-operator.md describes
 * the rows. */
#ifndef ACLSHIM_LEGACY_TYPE_H
#define ACLSHIM_LEGACY_TYPE_H

#include "tensor/operator_info.h"

enum legacy_trait {
    LEGACY_IGNORED = 1,   /* it only fills a position */
    LEGACY_STRIDED = 2,   /* the three inputs after it are its sizes, strides and offset */
    LEGACY_OWN_DTYPE = 4, /* it is not widened when dtypes are mixed */
    LEGACY_REAL = 8,      /* of a value */
};

typedef struct legacy_parameter {
    unsigned traits;
    argument fallback; /* of an optional attribute */
} legacy_parameter;

/* The parameters are the inputs, then the attributes, then the outputs. */
typedef struct legacy_type {
    operator_info info;
    const legacy_parameter *parameters;
    int first_attribute;
    int first_output;
    operator_body *row;
} legacy_type;

/* In the order of their names. */
extern const legacy_type *const legacy_types[];
extern const int legacy_type_count;

#endif
