/* One row of a library function's operands, as floats, and the formulas that work on it. */
#ifndef ACLSHIM_CORES_LIBRARY_ROW_H
#define ACLSHIM_CORES_LIBRARY_ROW_H

#include "ascendc/kernel_operator/library/rows_abi.h"
#include "cores/core.h"

/* Operands are in the order that aclshimRowFormula lists. Every array has room for `width`
 * elements, and no two overlap. */
typedef struct library_row {
    int64_t width;
    int64_t used;
    bool is_half; /* the first output */
    const float *numbers;
    float *in[ACLSHIM_ROW_OPERANDS]; /* NULL if absent; a formula leaves them as they are */
    float *out[ACLSHIM_ROW_OPERANDS];
    float *work;
    /* Each output starts with the worst taint of what it could depend on. A formula that knows
     * better says so. */
    uint8_t *in_taint[ACLSHIM_ROW_OPERANDS];
    uint8_t *out_taint[ACLSHIM_ROW_OPERANDS];
} library_row;

typedef struct row_formula {
    void (*compute)(const library_row *row);
    dtype_set types; /* of the first input */
    int reduced;     /* the used columns of so many inputs bear on all of the row's results */
    bool moves;      /* results are copies, so unwritten ones stay merely unwritten */
    bool ties_away;  /* when a result is rounded to float16 */
    /* NULL, or a function that gives the rule that the job breaks, if there is one. */
    const char *(*objection)(const aclshimRowJob *job);
} row_formula;

/* Adds neighbours pair by pair, as the vector unit does. Overwrites the terms. */
float row_total(float *terms, int64_t count, bool in_half);

/* NaN if there is one. */
float row_max(const float *x, int64_t count);

extern const row_formula rows_copy, rows_select, rows_drop_by_bytes, rows_drop_by_bits, rows_sort;
extern const row_formula rows_softmax, rows_log_softmax, rows_simple_softmax, rows_flash,
    rows_flash_2, rows_flash_3, rows_softmax_grad;
extern const row_formula rows_layer_norm, rows_deep_norm, rows_normalize, rows_rms_norm,
    rows_norm_grad, rows_norm_grad_beta, rows_welford_update, rows_welford_final;
extern const row_formula rows_quant, rows_dequant, rows_antiquant;
extern const row_formula rows_sum, rows_mean, rows_product, rows_max, rows_min, rows_any, rows_all,
    rows_running_sum, rows_xor_sum;

#endif
