#include "ops/matmul/sparse.h"

#include <aclnnop/aclnn_sparse4to2quant_matmul_weight_nz.h>
#include <stdlib.h>
#include <string.h>

#include "base/rounding.h"
#include "kernels/blocked.h"
#include "tensor/descriptor.h"

enum {
    RUN = 4,    /* elements, of which two are kept */
    PANEL = 32, /* kept elements */
    INDICES_IN_BYTE = 4,
    PACKED_RANK = 4,
    LONGEST_SIDE = 1 << 30,
};

/* Where the two values of a run lie among the kept ones. */
static int64_t pair_position(int64_t rows, int64_t row, int64_t run)
{
    return (2 * run / PANEL * nz_padded_rows(rows) + row) * PANEL + 2 * run % PANEL;
}

static int index_shift(int64_t position)
{
    return (int)(position % INDICES_IN_BYTE) * 2;
}

static void packed_shape(int64_t rows, int64_t depth, int64_t width, int64_t shape[PACKED_RANK])
{
    shape[0] = pieces_of(depth, (int64_t)2 * PANEL);
    shape[1] = pieces_of(rows, FRACTAL_ROWS);
    shape[2] = FRACTAL_ROWS;
    shape[3] = width;
}

static void expand(const int8_t *kept, const uint8_t *index, int64_t rows, int64_t runs,
                   int8_t *weight)
{
    memset(weight, 0, (size_t)(rows * runs * RUN));
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t run = 0; run < runs; run++, weight += RUN) {
            int64_t at = pair_position(rows, row, run);
            int code = index[at / INDICES_IN_BYTE] >> index_shift(at);
            int second = ((code >> 2) + 1) % RUN;
            weight[code % RUN] = kept[at];
            weight[second] = (int8_t)(weight[second] + kept[at + 1]);
        }
    }
}

/* A card reads the whole storage, whatever the label and the view's shape. */
static void want_storage(plan *p, const view *v, const int64_t shape[PACKED_RANK])
{
    if (p->running)
        return;
    const tensor_descriptor *whole = v->source->descriptor;
    if (whole->storage_rank != PACKED_RANK ||
        memcmp(whole->storage_shape, shape, PACKED_RANK * sizeof *shape) != 0) {
        plan_refuse(p, "the storage of %s must be %s, as aclnnTransSparse4to2Para makes",
                    describe(p, v), shape_text(p, PACKED_RANK, shape));
    } else if (!is_blocked_format(v->format)) {
        touch_packed(p, v, shape[0] * shape[1] * shape[2] * shape[3]);
    }
}

void op_sparse_product(plan *p, const integer_product_arguments *given)
{
    integer_product_arguments call = *given;
    int64_t n = size_at(call.x2, 0);
    int64_t k = size_at(call.x1, 1);
    int64_t padded = round_up(k, (int64_t)2 * RUN);
    int64_t shape[PACKED_RANK];
    packed_shape(n, k, PANEL, shape);
    want_storage(p, call.x2, shape);
    want_size(p, call.x2, 1, padded / 2);
    const view *kept = nz_matrices(p, call.x2, 2, call.x2->shape, PANEL);
    packed_shape(n, k, PANEL / INDICES_IN_BYTE, shape);
    const view *index = call.index;
    if (has_shape(index, PACKED_RANK, shape))
        index = dense_input(p, index, DT_U8);
    else
        want_storage(p, index, shape);
    want_shape(p, call.x1_scale, 1, call.x1->shape);
    want_shape(p, call.x2_scale, 1, &n);
    want_shape(p, call.bias, 1, &n);
    const view *weight = temporary(p, DT_I8, 2, (int64_t[]){n, padded});
    if (computing(p))
        expand((const int8_t *)kept->data, (const uint8_t *)index->data, n, padded / RUN,
               (int8_t *)weight->data);
    call.x2 = view_narrow(p, weight, 1, 0, k);
    call.transpose_x2 = true;
    op_integer_product(p, &call);
}

/* Returns the first element of `weight` that there is no room for, or -1. */
static int64_t compress(const int8_t *weight, int64_t rows, int64_t depth, int8_t *kept,
                        uint8_t *index)
{
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column < depth; column++) {
            int8_t value = weight[row * depth + column];
            if (value == 0)
                continue;
            int64_t at = pair_position(rows, row, column / RUN);
            if (kept[at + 1] != 0)
                return row * depth + column;
            int place = (int)(column % RUN);
            int is_second = kept[at] != 0 || place == RUN - 1;
            kept[at + is_second] = value;
            index[at / INDICES_IN_BYTE] |= (place - is_second) << index_shift(at + is_second);
        }
    }
    return -1;
}

static int32_t read_sizes(const api_call *call, const aclIntArray *shape, int64_t sizes[2])
{
    int32_t status = bad_handle_status(shape);
    lock_acquire();
    const array_descriptor *array = handle_require(call, shape, HANDLE_INT_ARRAY, "shape", status);
    if (array && array->count == 2)
        memcpy(sizes, array->items, 2 * sizeof *sizes);
    lock_release();
    if (!array)
        return status;
    if (least(sizes[0], sizes[1]) < 1 || sizes[0] > LONGEST_SIDE || sizes[1] > LONGEST_SIDE)
        return refuse(call, ACLNN_ERR_PARAM_INVALID, "shape must be two sizes from 1 to %d",
                      LONGEST_SIDE);
    return 0;
}

/* On the host, into four arrays that the caller frees. */
aclnnStatus aclnnTransSparse4to2Para(const int8_t *weight, aclIntArray *shape,
                                     int8_t **sparseWeight, int64_t **sparseWeightDims,
                                     uint64_t *sparseWeightDimsNum, uint8_t **index,
                                     int64_t **indexDims, uint64_t *indexDimsNum)
{
    const api_call call = THIS_CALL;
    if (!weight || !sparseWeight || !sparseWeightDims || !sparseWeightDimsNum || !index ||
        !indexDims || !indexDimsNum)
        return refuse(&call, ACLNN_ERR_PARAM_NULLPTR, "weight or one of the six outputs is null");
    int64_t sizes[2] = {0};
    int32_t status = read_sizes(&call, shape, sizes);
    if (status)
        return status;
    size_t count = (size_t)(nz_padded_rows(sizes[0]) * round_up(sizes[1], (int64_t)2 * PANEL) / 2);
    int8_t *kept = calloc(count, 1);
    uint8_t *codes = calloc(count / INDICES_IN_BYTE, 1);
    int64_t *kept_shape = calloc(PACKED_RANK, sizeof *kept_shape);
    int64_t *index_shape = calloc(PACKED_RANK, sizeof *index_shape);
    bool has_memory = kept && codes && kept_shape && index_shape;
    int64_t excess = has_memory ? compress(weight, sizes[0], sizes[1], kept, codes) : 0;
    if (excess >= 0) {
        free(kept);
        free(codes);
        free(kept_shape);
        free(index_shape);
        if (!has_memory)
            return refuse(&call, ACLNN_ERR_INNER_NULLPTR, "the host has no memory for %zu bytes",
                          count);
        return refuse(&call, ACLNN_ERR_PARAM_INVALID,
                      "weight[%" PRId64 ", %" PRId64 "] is the third of its four that is not zero",
                      excess / sizes[1], excess % sizes[1]);
    }
    packed_shape(sizes[0], sizes[1], PANEL, kept_shape);
    packed_shape(sizes[0], sizes[1], PANEL / INDICES_IN_BYTE, index_shape);
    *sparseWeight = kept;
    *sparseWeightDims = kept_shape;
    *index = codes;
    *indexDims = index_shape;
    *sparseWeightDimsNum = *indexDimsNum = PACKED_RANK;
    return 0;
}
