/* The commonest reduction, with its running totals in registers. */
#ifndef ACLSHIM_OPS_REDUCE_SIMD_SUM_H
#define ACLSHIM_OPS_REDUCE_SIMD_SUM_H

#include <stdint.h>

#include "kernels/isa.h"

enum {
    SUM_TOTALS = 64
};

/* Sums the columns of a dense [rows, SUM_TOTALS], where there is at least one row. */
void ISA_NAME(sum_columns)(float *totals, const float *values, int64_t rows);
ISA_VARIANTS(sum_columns);

#endif
