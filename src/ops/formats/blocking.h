/* Which plain formats each blocked one is made from, and where it puts their elements. */
#ifndef ACLSHIM_OPS_FORMATS_BLOCKING_H
#define ACLSHIM_OPS_FORMATS_BLOCKING_H

#include <stdbool.h>

#include "kernels/blocked.h"
#include "tensor/view.h"

typedef struct format_pair {
    int32_t plain;
    int32_t blocked;
    const char *axes; /* of the plain format, such as "nhwc"; NULL for FRACTAL_NZ */
} format_pair;

typedef struct blocking {
    blocked_layout layout;
    int storage_rank;
    int64_t storage_shape[VIEW_MAX_RANK];
    int64_t elements; /* of the storage */
} blocking;

/* NULL if `blocked` is not made from `plain`. */
const format_pair *find_format_pair(int32_t plain, int32_t blocked);

/* Such as "NCHW". */
const char *format_name(plan *p, int32_t format);

/* `plain` in panels `width` wide. False, after refusing, if its rank does not suit the format. */
bool find_blocking(plan *p, const format_pair *pair, const view *plain, int64_t width,
                   blocking *found);

#endif
