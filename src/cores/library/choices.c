/* Formulas that pick elements: by their place, by a mask, or by their rank. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cores/library/row.h"
#include "cores/taint.h"
#include "cores/vector/precision.h"

static void copy(const library_row *row)
{
    memcpy(row->out[0], row->in[0], row->width * sizeof(float));
}

static void choose(const library_row *row)
{
    for (int64_t i = 0; i < row->width; i++) {
        const int source = row->in[0][i] == 0 ? 1 : 2;
        row->out[0][i] = row->in[source][i];
        if (row->in_taint[0][i] == TAINT_CLEAN)
            row->out_taint[0][i] = row->in_taint[source][i];
    }
}

static const char *select_objection(const aclshimRowJob *job)
{
    return dtype_in(job->outputs[0].operand.type, REALS) ? NULL : "dst must be float16 or float32";
}

/* The mask is a factor, so a NaN that it drops stays one. */
static void drop_by_bytes(const library_row *row)
{
    for (int64_t i = 0; i < row->width; i++) {
        const float kept = row->in[0][i] * row->in[1][i];
        row->out[0][i] = (row->is_half ? as_half(kept) : kept) * *row->in[2];
    }
}

static void drop_by_bits(const library_row *row)
{
    for (int64_t i = 0; i < row->width; i++) {
        const bool keeps = row->in[1][i] != 0;
        row->out[0][i] = (keeps ? row->in[0][i] : 0) * *row->in[2];
        if (!keeps)
            row->out_taint[0][i] = row->in_taint[1][i];
    }
}

/* NaN comes first in either direction, and equal keys keep their order. */
static int by_rank(const void *first, const void *second, void *context)
{
    const library_row *row = context;
    const uint32_t i = *(const uint32_t *)first;
    const uint32_t j = *(const uint32_t *)second;
    const float a = row->in[0][i] * row->numbers[0];
    const float b = row->in[0][j] * row->numbers[0];
    if (a > b || (isnan(a) && !isnan(b)))
        return -1;
    return b > a || (isnan(b) && !isnan(a)) ? 1 : (i > j) - (i < j);
}

/* Values and ids are moved as bits. Without ids, an element's place is its id. */
static void sort(const library_row *row)
{
    uint32_t *order = (uint32_t *)row->work;
    for (uint32_t i = 0; i < row->width; i++)
        order[i] = i;
    qsort_r(order, row->width, sizeof *order, by_rank, (void *)row);

    const bool is_finished = row->in[3] && *row->in[3] != 0;
    const uint8_t ranks = taint_worst(row->in_taint[0], row->width);
    for (int64_t i = 0; i < row->width; i++) {
        const uint32_t from = order[i];
        const uint32_t id = is_finished ? (uint32_t)(int64_t)row->numbers[1] : from;
        const bool is_given = row->in[2] && !is_finished;
        memcpy(&row->out[0][i], &row->in[1][from], sizeof(float));
        memcpy(&row->out[1][i], is_given ? (const void *)&row->in[2][from] : &id, sizeof id);
        row->out_taint[0][i] = ranks;
        row->out_taint[1][i] = is_given && ranks == TAINT_CLEAN ? row->in_taint[2][from] : ranks;
    }
}

static const char *sort_objection(const aclshimRowJob *job)
{
    if (job->width % 32 != 0)
        return "inner must be a multiple of 32";
    const uint32_t kept = job->outputs[0].count;
    return kept == 0 || kept > job->width ? "k must be from 1 to the length of a row" : NULL;
}

const row_formula rows_copy = {copy, REALS | ONLY(DT_U16), .moves = true};
const row_formula rows_select = {choose, INTEGRAL, .objection = select_objection};
const row_formula rows_drop_by_bytes = {drop_by_bytes, REALS, .reduced = 0};
const row_formula rows_drop_by_bits = {drop_by_bits, REALS, .reduced = 0};
const row_formula rows_sort = {sort, REALS, .objection = sort_objection};
