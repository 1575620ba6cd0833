#include "ops/loss/ctc.h"

#include <math.h>

#include "base/rounding.h"

/* One sample. Its states are the labels with a blank before, between and after them. */
typedef struct ctc_sample {
    const double *log_probabilities;
    int64_t time_stride;
    int64_t steps;
    const int64_t *labels;
    int64_t states;
    int64_t blank;
    int64_t width; /* of a row of alpha or beta */
} ctc_sample;

static double log_add(double a, double b)
{
    return a == -INFINITY ? b : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

static int64_t label_of(const ctc_sample *sample, int64_t state)
{
    return state % 2 ? sample->labels[state / 2] : sample->blank;
}

/* The log-probability of the paths into each state: alpha going forwards, beta backwards. */
static void sweep(const ctc_sample *sample, int64_t direction, double *table)
{
    for (int64_t step = 0; step < sample->steps; step++) {
        int64_t time = direction > 0 ? step : sample->steps - 1 - step;
        double *row = table + time * sample->width;
        for (int64_t place = 0; place < sample->states; place++) {
            int64_t state = direction > 0 ? place : sample->states - 1 - place;
            int64_t label = label_of(sample, state);
            bool skips = place >= 2 && label != label_of(sample, state - 2 * direction);
            double paths = step == 0 && place < 2 ? 0 : -INFINITY;
            for (int64_t back = 0; step > 0 && back <= place && back <= 1 + skips; back++)
                paths = log_add(paths, row[state - direction * (sample->width + back)]);
            row[state] = paths + sample->log_probabilities[time * sample->time_stride + label];
        }
    }
}

static double loss_of(const ctc_sample *sample, const double *alpha)
{
    if (sample->steps == 0)
        return sample->states == 1 ? 0 : INFINITY;
    const double *last = alpha + (sample->steps - 1) * sample->width + sample->states - 1;
    return -log_add(last[0], sample->states > 1 ? last[-1] : -INFINITY);
}

/* Returns the most states that a sample has. */
static int64_t want_problem(plan *p, const ctc_problem *problem)
{
    const view *input = problem->log_probabilities;
    int64_t batch = size_at(input, 1);
    want_range(p, "blank", problem->blank, 0, size_at(input, 2) - 1);
    want_count(p, problem->input_lengths->name, problem->input_lengths->count, batch, batch);
    want_count(p, problem->target_lengths->name, problem->target_lengths->count, batch, batch);
    bool is_padded = problem->targets->rank == 2;
    if (is_padded)
        want_size(p, problem->targets, 0, batch);
    int64_t room = size_at(problem->targets, -1);
    int64_t longest = 0;
    for (int64_t i = 0; !refused(p) && i < batch; i++) {
        int64_t length = problem->target_lengths->items[i];
        want_range(p, "an input length", problem->input_lengths->items[i], 0, input->shape[0]);
        want_range(p, "a target length", length, 0, room);
        room -= is_padded || refused(p) ? 0 : length;
        longest = length > longest ? length : longest;
    }
    if (!is_padded)
        want_range(p, "the number of targets beyond the sum of their lengths", room, 0, 0);
    if (dtype_in(input->dtype, HALVES)) {
        want_range(p, "in 16 bits, the number of classes", size_at(input, 2), 1, 200000);
        want_range(p, "in 16 bits, the batch size", batch, 0, 8180);
        want_range(p, "in 16 bits, a target length", longest, 0, 999);
    }
    return refused(p) ? 1 : 2 * longest + 1;
}

/* NULL unless computing. */
static const ctc_sample *samples_of(plan *p, const ctc_problem *problem, int64_t width)
{
    const view *input = dense_input(p, problem->log_probabilities, DT_F64);
    const view *targets = dense_input(p, problem->targets, DT_I64);
    int64_t batch = size_at(input, 1);
    int64_t classes = size_at(input, 2);
    ctc_sample *all = computing(p) ? plan_allocate(p, batch, sizeof *all) : NULL;
    for (int64_t i = 0, first = 0; all && i < batch; i++) {
        int64_t length = problem->target_lengths->items[i];
        const int64_t *labels = (const int64_t *)targets->data + first;
        for (int64_t k = 0; k < length; k++) {
            if (labels[k] < 0 || labels[k] >= classes)
                fault_on_index(p, targets, first + k, labels[k], 0, classes - 1);
        }
        all[i] = (ctc_sample){.log_probabilities = (const double *)input->data + i * classes,
                              .time_stride = batch * classes,
                              .steps = problem->input_lengths->items[i],
                              .labels = labels,
                              .states = 2 * length + 1,
                              .blank = problem->blank,
                              .width = width};
        first += targets->rank == 2 ? targets->shape[1] : length;
    }
    return all;
}

/* Returns the width of a row of alpha. */
static int64_t want_forward_results(plan *p, const ctc_problem *problem, const view *losses,
                                    const view *log_alpha)
{
    int64_t states = want_problem(p, problem);
    int64_t steps = size_at(problem->log_probabilities, 0);
    int64_t batch = size_at(problem->log_probabilities, 1);
    int64_t width = size_at(log_alpha, -1) > states ? size_at(log_alpha, -1) : states;
    want_shape(p, losses, 1, &batch);
    want_shape(p, log_alpha, 3, (int64_t[]){batch, steps, width});
    return width;
}

void op_ctc_loss(plan *p, ctc_problem problem, const view *losses, const view *log_alpha)
{
    if (problem.log_probabilities->rank == 2) {
        want_shape(p, losses, 0, NULL);
        losses = view_unsqueeze(p, losses, 0);
        problem.log_probabilities = view_unsqueeze(p, problem.log_probabilities, 1);
    }
    int64_t steps = size_at(problem.log_probabilities, 0);
    int64_t batch = size_at(problem.log_probabilities, 1);
    int64_t padded_states = round_up(want_problem(p, &problem), 8);
    infer_shape(p, log_alpha, 3, (int64_t[]){batch, steps, padded_states});
    int64_t width = want_forward_results(p, &problem, losses, log_alpha);
    want_range(p, "the last size of logAlphaOut", width, 0, padded_states);
    const ctc_sample *samples = samples_of(p, &problem, width);
    const view *alpha = temporary_like(p, DT_F64, log_alpha);
    const view *results = temporary_like(p, DT_F64, losses);
    op_fill(p, -INFINITY, alpha);
    for (int64_t i = 0; computing(p) && i < batch; i++) {
        double *table = (double *)alpha->data + i * steps * width;
        sweep(&samples[i], 1, table);
        double loss = loss_of(&samples[i], table);
        ((double *)results->data)[i] = problem.zero_infinity && loss == INFINITY ? 0 : loss;
    }
    op_copy(p, results, losses);
    op_copy(p, alpha, log_alpha);
}

static void write_gradient(const ctc_sample *sample, int64_t classes, double loss, double grad,
                           const double *alpha, const double *beta, double *result)
{
    for (int64_t time = 0; time < sample->steps; time++) {
        const double *input = sample->log_probabilities + time * sample->time_stride;
        double *row = result + time * sample->time_stride;
        for (int64_t k = 0; k < classes; k++)
            row[k] = -INFINITY;
        for (int64_t state = 0; state < sample->states; state++) {
            int64_t at = time * sample->width + state;
            double *paths = &row[label_of(sample, state)];
            *paths = log_add(*paths, alpha[at] + beta[at]);
        }
        for (int64_t k = 0; k < classes; k++)
            row[k] = grad * (exp(input[k]) - exp(row[k] + loss - input[k]));
    }
}

void op_ctc_loss_backward(plan *p, const view *grad, ctc_problem problem, const view *losses,
                          const view *log_alpha, const view *out)
{
    int64_t shape[] = {size_at(problem.log_probabilities, 0),
                       want_forward_results(p, &problem, losses, log_alpha)};
    int64_t batch = size_at(problem.log_probabilities, 1);
    want_shape(p, grad, 1, &batch);
    want_same_shape(p, out, problem.log_probabilities);
    const ctc_sample *samples = samples_of(p, &problem, shape[1]);
    const double *grads = (const double *)dense_input(p, grad, DT_F64)->data;
    const double *loss = (const double *)dense_input(p, losses, DT_F64)->data;
    const double *alphas = (const double *)dense_input(p, log_alpha, DT_F64)->data;
    double *beta = (double *)temporary(p, DT_F64, 2, shape)->data;
    const view *result = temporary_like(p, DT_F64, out);
    op_fill(p, 0, result);
    for (int64_t i = 0; computing(p) && i < batch; i++) {
        const double *alpha = alphas + i * shape[0] * shape[1];
        /* The forward pass may have zeroed the loss, but alpha still shows that it was infinite. */
        if (problem.zero_infinity &&
            (loss[i] == INFINITY || loss_of(&samples[i], alpha) == INFINITY))
            continue;
        sweep(&samples[i], -1, beta);
        write_gradient(&samples[i], out->shape[2], loss[i], grads[i], alpha, beta,
                       (double *)result->data + i * out->shape[2]);
    }
    op_copy(p, result, out);
}
