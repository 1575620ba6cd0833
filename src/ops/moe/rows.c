#include "ops/moe/rows.h"

#include "base/rounding.h"

enum {
    DIGIT_BITS = 11, /* so that up to 2048 experts are sorted in one pass */
    DIGITS = 1 << DIGIT_BITS,
    BLOCK = 1024, /* elements that are widened at a time */
    PARTIAL_SUMS = 16,
};

const view *new_table(plan *p, int64_t count)
{
    const view *table = temporary(p, DT_I64, 1, &count);
    op_copy(p, constant_integer(p, NO_ROW), table);
    return table;
}

const view *table_of(plan *p, const view *indices, int64_t lowest, int64_t limit)
{
    const view *table = temporary(p, DT_I64, 1, (int64_t[]){element_count(indices)});
    copy_reshaped(p, indices, table);
    for (int64_t i = 0; i < entry_count(p, table); i++) {
        if (entries(table)[i] < lowest || entries(table)[i] >= limit)
            fault_on_index(p, indices, i, entries(table)[i], lowest, limit - 1);
    }
    return table;
}

void keep_window(plan *p, const view *table, int64_t first, int64_t count)
{
    for (int64_t i = 0, end = entry_count(p, table); i < end; i++) {
        uint64_t row = (uint64_t)entries(table)[i] - (uint64_t)first;
        entries(table)[i] = row < (uint64_t)count ? (int64_t)row : NO_ROW;
    }
}

const view *inverted(plan *p, const view *table, int64_t rows)
{
    const view *positions = new_table(p, rows);
    for (int64_t i = 0, end = entry_count(p, table); i < end; i++) {
        if (entries(table)[i] != NO_ROW && entries(table)[i] < rows)
            entries(positions)[entries(table)[i]] = i;
    }
    return positions;
}

const view *tokens_of(plan *p, const view *slots, int64_t choices)
{
    const view *tokens = new_table(p, element_count(slots));
    for (int64_t i = 0, end = entry_count(p, slots); i < end; i++) {
        if (entries(slots)[i] != NO_ROW)
            entries(tokens)[i] = entries(slots)[i] / choices;
    }
    return tokens;
}

/* A counting sort for each digit in which the keys differ. */
const view *sorted_order(plan *p, const view *keys)
{
    const view *order = temporary_like(p, DT_I64, keys);
    const view *next = temporary_like(p, DT_I64, keys);
    int64_t count = entry_count(p, keys);
    const int64_t *key = entries(keys);
    int64_t lowest = INT64_MAX;
    for (int64_t i = 0; i < count; i++) {
        lowest = least(lowest, key[i]);
        entries(order)[i] = i;
    }
    uint64_t used_bits = 0;
    for (int64_t i = 0; i < count; i++)
        used_bits |= (uint64_t)key[i] - (uint64_t)lowest;
    for (int shift = 0; shift < 64 && used_bits >> shift; shift += DIGIT_BITS) {
        int64_t starts[DIGITS + 1] = {0};
        for (int64_t i = 0; i < count; i++)
            starts[(((uint64_t)key[i] - (uint64_t)lowest) >> shift) % DIGITS + 1]++;
        for (int digit = 0; digit < DIGITS; digit++)
            starts[digit + 1] += starts[digit];
        for (int64_t i = 0; i < count; i++) {
            int64_t at = entries(order)[i];
            entries(next)[starts[(((uint64_t)key[at] - (uint64_t)lowest) >> shift) % DIGITS]++] =
                at;
        }
        const view *spare = order;
        order = next;
        next = spare;
    }
    return order;
}

const view *histogram(plan *p, const view *table, int64_t count, bool accumulates)
{
    const view *counts = temporary(p, DT_I64, 1, &count);
    op_fill(p, 0, counts);
    for (int64_t i = 0, end = entry_count(p, table); i < end; i++) {
        if (entries(table)[i] != NO_ROW)
            entries(counts)[entries(table)[i]]++;
    }
    for (int64_t i = 1, end = accumulates ? entry_count(p, counts) : 0; i < end; i++)
        entries(counts)[i] += entries(counts)[i - 1];
    return counts;
}

typedef struct row_copy {
    const char *from;
    char *to;
    const int64_t *table;
    int64_t bytes;
} row_copy;

static void copy_rows(void *context, int64_t begin, int64_t end)
{
    const row_copy *job = context;
    for (int64_t i = begin; i < end; i++) {
        char *to = job->to + i * job->bytes;
        if (job->table[i] == NO_ROW)
            memset(to, 0, (size_t)job->bytes);
        else
            memcpy(to, job->from + job->table[i] * job->bytes, (size_t)job->bytes);
    }
}

void gather_rows(plan *p, const view *from, const view *table, const view *to)
{
    if (!computing(p) || !is_given(to))
        return;
    const view *source = dense_input(p, from, to->dtype);
    const view *target = dense_output(p, to, to->dtype);
    int64_t width = size_at(to, 1);
    row_copy job = {source->data, target->data, entries(table), width * dtype_size(to->dtype)};
    if (computing(p))
        parallel_for(to->shape[0], parallel_grain(width), copy_rows, &job);
    op_copy(p, target, to);
}

const view *gathered(plan *p, const view *from, const view *table)
{
    if (!from || refused(p))
        return from;
    const view *to =
        temporary(p, from->dtype, from->rank, (int64_t[]){element_count(table), size_at(from, 1)});
    gather_rows(p, from, table, to);
    return to;
}

/* `count` elements of a row from `start`, as floats. */
static const float *widened(const view *rows, int64_t row, int64_t start, int64_t count,
                            float room[BLOCK])
{
    int64_t size = dtype_size(rows->dtype);
    const char *first = rows->data + (row * rows->strides[0] + start * rows->strides[1]) * size;
    if (rows->dtype == DT_F32 && rows->strides[1] == 1)
        return (const float *)first;
    convert(room, DT_F32, sizeof *room, first, rows->dtype, rows->strides[1] * size, count);
    return room;
}

static void add_scaled(float *restrict sums, const float *restrict x, float weight, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        sums[i] += weight * x[i];
}

static void sum_line(const line *work)
{
    const row_sum *terms = work->settings;
    int64_t number = work->number;
    int64_t first = number * terms->choices;
    int64_t end = first + terms->choices;
    if (terms->ends) {
        first = number ? entries(terms->ends)[number - 1] : 0;
        end = entries(terms->ends)[number];
    }
    float room[BLOCK];
    float *sums = work->at[0];
    memset(sums, 0, (size_t)work->length[0] * sizeof *sums);
    for (int64_t slot = first; slot < end; slot++) {
        int64_t row = entries(terms->table)[slot];
        float weight = terms->weights ? ((const float *)terms->weights->data)[slot] : 1;
        if (row == NO_ROW || (weight == 0 && terms->skips_unweighted))
            continue;
        for (int64_t start = 0; start < work->length[0]; start += BLOCK) {
            int64_t count = least(BLOCK, work->length[0] - start);
            add_scaled(sums + start, widened(terms->rows, row, start, count, room), weight, count);
        }
    }
}

void sum_rows(plan *p, const row_sum *terms, const view *out)
{
    if (!computing(p) || !is_given(out))
        return;
    row_sum dense = *terms;
    dense.weights = dense_input(p, terms->weights, DT_F32);
    each_line(p, &(line_job){.axes = AXIS(1),
                             .body = sum_line,
                             .settings = &dense,
                             .operands = {{out, DT_F32, USE_WRITE}}});
}

void scatter_rows(plan *p, const view *rows, const view *weights, const view *targets,
                  const view *out)
{
    if (!computing(p) || !is_given(out))
        return;
    const view *order = sorted_order(p, targets);
    sum_rows(p,
             &(row_sum){.rows = rows,
                        .table = order,
                        .weights = gathered(p, weights, order),
                        .ends = histogram(p, targets, out->shape[0], true)},
             out);
}

void spread_gradient(plan *p, const view *grad, const row_sum *terms, const view *out)
{
    if (!computing(p) || !is_given(out))
        return;
    const view *slots = inverted(p, terms->table, out->shape[0]);
    const view *tokens = tokens_of(p, slots, terms->choices);
    if (terms->weights) {
        const view *weights = gathered(p, flattened(p, terms->weights), slots);
        sum_rows(p, &(row_sum){.rows = grad, .table = tokens, .weights = weights, .choices = 1},
                 out);
    } else {
        gather_rows(p, grad, tokens, out);
    }
}

/* Several partial sums, so that the loop vectorises. */
static double dot(const float *a, const float *b, int64_t count)
{
    float partial[PARTIAL_SUMS] = {0};
    int64_t i = 0;
    for (; i + PARTIAL_SUMS <= count; i += PARTIAL_SUMS) {
        for (int k = 0; k < PARTIAL_SUMS; k++)
            partial[k] += a[i + k] * b[i + k];
    }
    double total = 0;
    for (; i < count; i++)
        total += a[i] * b[i];
    for (int k = 0; k < PARTIAL_SUMS; k++)
        total += partial[k];
    return total;
}

static void dot_line(const line *work)
{
    const row_sum *terms = work->settings;
    const float *grad = work->at[0];
    float room[BLOCK];
    for (int64_t choice = 0; choice < terms->choices; choice++) {
        int64_t row = entries(terms->table)[work->number * terms->choices + choice];
        double total = 0;
        for (int64_t start = 0; row != NO_ROW && start < work->length[0]; start += BLOCK) {
            int64_t count = least(BLOCK, work->length[0] - start);
            total += dot(grad + start, widened(terms->rows, row, start, count, room), count);
        }
        ((float *)work->at[1])[choice] = (float)total;
    }
}

const view *weight_gradient(plan *p, const view *grad, const row_sum *terms)
{
    const view *dots = temporary(p, DT_F32, 2, (int64_t[]){size_at(grad, 0), terms->choices});
    op_fill(p, 0, dots);
    if (computing(p) && is_given(dots) && is_given(grad)) {
        each_line(p,
                  &(line_job){.axes = AXIS(1),
                              .body = dot_line,
                              .settings = terms,
                              .operands = {{grad, DT_F32, USE_READ}, {dots, DT_F32, USE_WRITE}}});
    }
    return dots;
}

const view *input_rows(plan *p, const view *v, int axis)
{
    if (!v || refused(p))
        return v;
    axis_set columns = axes_from(v, axis);
    return reshaped_input(
        p, v, 2, (int64_t[]){element_count_over(v, ~columns), element_count_over(v, columns)});
}

const view *output_rows(plan *p, const view *v, int axis)
{
    if (refused(p))
        return v;
    axis_set columns = axes_from(v, axis);
    return reshaped_output(
        p, v, 2, (int64_t[]){element_count_over(v, ~columns), element_count_over(v, columns)});
}
