/* The one call behind the library's row-wise functions: read these rows, compute, write those. */
#ifndef ACLSHIM_ASCENDC_LIBRARY_ROWS_ABI_H
#define ACLSHIM_ASCENDC_LIBRARY_ROWS_ABI_H

#include "../abi.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Each is listed as outputs = inputs; numbers. */
enum aclshimRowFormula {
    ACLSHIM_ROWS_COPY,           /* y = x */
    ACLSHIM_ROWS_SELECT,         /* y = mask, where it is zero, elsewhere */
    ACLSHIM_ROWS_DROP_BY_BYTES,  /* y = x, mask, scale */
    ACLSHIM_ROWS_DROP_BY_BITS,   /* the same */
    ACLSHIM_ROWS_SORT,           /* values, ids = keys, values, ids, finished; sign, finished id */
    ACLSHIM_ROWS_SOFTMAX,        /* y, sum, max = x */
    ACLSHIM_ROWS_LOG_SOFTMAX,    /* the same */
    ACLSHIM_ROWS_SIMPLE_SOFTMAX, /* y = x, sum, max */
    ACLSHIM_ROWS_FLASH,          /* y, sum, max, decay = x, sum, max */
    ACLSHIM_ROWS_FLASH_2,        /* y, sum, max, decay, x's own max = x, sum, max */
    ACLSHIM_ROWS_FLASH_3,        /* y, sum, max, decay, mean = x, sum, max, mean; alpha, loops,
                                    parts */
    ACLSHIM_ROWS_SOFTMAX_GRAD,   /* dx, dot = x, grad */
    ACLSHIM_ROWS_LAYER_NORM,     /* y, mean, variance, rstd = x, gamma, beta; epsilon, 1 / n */
    ACLSHIM_ROWS_DEEP_NORM,      /* y, mean, variance = x, gx, gamma, beta; epsilon, 1 / n, alpha */
    ACLSHIM_ROWS_NORMALIZE,      /* y, rstd = x, gamma, beta, mean, variance; epsilon */
    ACLSHIM_ROWS_RMS_NORM,       /* y = x, gamma; epsilon, 1 / n */
    ACLSHIM_ROWS_NORM_GRAD,      /* dx, normal = x, dy, gamma, mean, variance; epsilon, 1 / n */
    ACLSHIM_ROWS_NORM_GRAD_BETA, /* dgamma, dbeta = normal, dy */
    ACLSHIM_ROWS_WELFORD_UPDATE, /* mean, squares = x, mean, squares; 1 / n */
    ACLSHIM_ROWS_WELFORD_FINAL,  /* mean, variance = means, squares, counts; a scale for each
                                    output, the head's length, its count, the tail's count */
    ACLSHIM_ROWS_QUANT,          /* y = x, scale, offset */
    ACLSHIM_ROWS_DEQUANT,        /* y = x, scale */
    ACLSHIM_ROWS_ANTIQUANT,      /* y = x, scale, offset */
    ACLSHIM_ROWS_SUM,            /* y = x; scale */
    ACLSHIM_ROWS_MEAN,           /* y = x; scale, whether it adds in float16 */
    ACLSHIM_ROWS_PRODUCT,        /* y = x, and so are the next five */
    ACLSHIM_ROWS_MAX,
    ACLSHIM_ROWS_MIN,
    ACLSHIM_ROWS_ANY,
    ACLSHIM_ROWS_ALL,
    ACLSHIM_ROWS_RUNNING_SUM,
    ACLSHIM_ROWS_XOR_SUM, /* y = a, b */
    ACLSHIM_ROW_FORMULAS
};

/* Where index i of an axis lies, in elements. The axis is cut into groups and each group into
 * runs; a length of 0 means that it is not cut. */
typedef struct aclshimAxis {
    uint32_t step;
    uint32_t run;
    uint32_t runStep;
    uint32_t group;
    uint32_t groupStep;
} aclshimAxis;

/* A tensor seen as rows, or a scalar that fills them. */
typedef struct aclshimRowView {
    const char *name;
    aclshimOperand operand;
    aclshimAxis rows;
    aclshimAxis columns;
    uint32_t count; /* of columns */
    uint32_t first;
    uint32_t pitch; /* elements that must make whole blocks */
    bool isSingle;  /* one value for each row; an output repeats it in every column */
} aclshimRowView;

enum {
    ACLSHIM_ROW_OPERANDS = 5
};

typedef struct aclshimRowJob {
    aclshimSite site;
    int32_t formula;
    uint32_t rows;
    uint32_t width;
    uint32_t used; /* the columns after these are padding */
    float numbers[ACLSHIM_ROW_OPERANDS];
    aclshimRowView outputs[ACLSHIM_ROW_OPERANDS];
    aclshimRowView inputs[ACLSHIM_ROW_OPERANDS];
    aclshimLocal scratch;
    uint32_t scratchBytes; /* the least that the vendor's version works in */
    uint32_t reusedInputs; /* a bit for each that it may overwrite */
} aclshimRowJob;

void aclshimCoreRows(const aclshimRowJob *job);

#ifdef __cplusplus
}
#endif
#endif
