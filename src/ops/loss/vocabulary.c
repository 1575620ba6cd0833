#include "ops/loss/vocabulary.h"

#include "base/rounding.h"
#include "formulas/arithmetic.h"
#include "formulas/elementary.h"
#include "formulas/vocabulary.h"
#include "ops/matmul/multiply.h"
#include "ops/reduce/reduce.h"

enum {
    /* The logits of this many tokens are held at a time. */
    TOKEN_BLOCK = 256,
    FEWEST_WORDS_WITH_SOFTMAX = 128,
    MOST_WORDS_WITH_SOFTMAX = 65280,
    MOST_TOKENS_WITH_SOFTMAX = 65536,
};

/* Some tokens' part of a tensor, where a vector becomes a column. */
static const view *block_of(plan *p, const view *v, int64_t first)
{
    if (!v)
        return NULL;
    v = view_narrow(p, v, 0, first, least(TOKEN_BLOCK, v->shape[0] - first));
    return v->rank == 1 ? view_unsqueeze(p, v, 1) : v;
}

static const view *room_for_logits(plan *p, const vocabulary_arguments *call, int64_t first)
{
    int64_t tokens = least(TOKEN_BLOCK, call->input->shape[0] - first);
    return temporary(p, DT_F32, 2, (int64_t[]){tokens, call->weight->shape[0]});
}

static void find_logits(plan *p, const vocabulary_arguments *call, int64_t first, const view *out)
{
    op_multiply(p, block_of(p, call->input, first), transposed_if(p, call->weight, true), out);
}

static bool is_foreign(const view *mask, int64_t token)
{
    const uint8_t *bytes = (const uint8_t *)mask->data;
    return mask->dtype == DT_BOOL ? bytes[token] : bytes[token / 8] >> (token % 8) & 1;
}

/* Fills the mask, in which a target of 0 stands after the last. Returns the targets' places. */
static const view *localise_targets(plan *p, const vocabulary_arguments *call, const view *mask)
{
    const view *places = temporary_like(p, DT_I64, call->target);
    op_copy(p, call->target, places);
    op_fill(p, 0, mask);
    int64_t *place = (int64_t *)places->data;
    for (int64_t token = 0; computing(p) && token < 8 * mask->shape[0]; token++) {
        bool exists = token < places->shape[0];
        int64_t word = exists ? place[token] : 0;
        bool foreign = word < call->vocab_start_index || word >= call->vocab_end_index;
        ((uint8_t *)mask->data)[token / 8] |= (uint8_t)(foreign << (token % 8));
        if (exists)
            place[token] = foreign ? 0 : word - call->vocab_start_index;
        if (exists && place[token] >= call->weight->shape[0]) {
            fault_on_index(p, call->target, token, word, call->vocab_start_index,
                           call->vocab_start_index + call->weight->shape[0] - 1);
        }
    }
    return places;
}

void op_share_statistics(plan *p, const vocabulary_arguments *call)
{
    const int64_t shape[] = {size_at(call->input, 0), size_at(call->weight, 0)};
    want_range(p, "vocabEndIndex", call->vocab_end_index, call->vocab_start_index, INT64_MAX);
    want_size(p, call->weight, 1, size_at(call->input, 1));
    want_shape(p, call->target, 1, shape);
    want_shape(p, call->logits_max, 1, shape);
    want_shape(p, call->sum_exp_logits, 1, shape);
    want_shape(p, call->predicted_logits, 1, shape);
    want_shape(p, call->target_mask, 1, (int64_t[]){pieces_of(shape[0], 8)});
    want_shape(p, call->masked_target, 1, shape);
    want_shape(p, call->logits, 2, shape);
    if (!computing(p))
        return;
    const view *mask = temporary_like(p, DT_U8, call->target_mask);
    const view *places = localise_targets(p, call, mask);
    const view *predicted = temporary(p, DT_F32, 1, shape);
    for (int64_t first = 0; first < shape[0] && computing(p); first += TOKEN_BLOCK) {
        arena mark = p->memory;
        const view *logits = room_for_logits(p, call, first);
        const view *largest = block_of(p, call->logits_max, first);
        find_logits(p, call, first, logits);
        op_copy(p, logits, block_of(p, call->logits, first));
        op_max(p, logits, AXIS(1), largest);
        op_map(p, &formula_subtract, logits, logits, largest);
        for (int64_t row = 0; computing(p) && row < logits->shape[0]; row++) {
            int64_t at = row * shape[1] + ((const int64_t *)places->data)[first + row];
            ((float *)predicted->data)[first + row] =
                is_foreign(mask, first + row) ? 0 : ((const float *)logits->data)[at];
        }
        op_map(p, &formula_exp, logits, logits);
        op_sum(p, logits, AXIS(1), block_of(p, call->sum_exp_logits, first));
        plan_rewind(p, mark);
    }
    op_copy(p, predicted, call->predicted_logits);
    op_copy(p, mask, call->target_mask);
    op_copy(p, places, call->masked_target);
}

void op_loss_from_statistics(plan *p, const vocabulary_arguments *call)
{
    want_same_shape(p, call->sum_exp_logits, call->logits_max);
    want_same_shape(p, call->predicted_logits, call->logits_max);
    op_map(p, &formula_subtract, call->loss_out, mapped(p, &formula_log, call->sum_exp_logits),
           call->predicted_logits);
    if (!call->logits) {
        leave_untouched(p, call->softmax);
        return;
    }
    want_given(p, call->softmax, "softMaxOutOptional");
    want_size(p, call->logits, 0, size_at(call->logits_max, 0));
    if (!refused(p)) {
        op_map(p, &formula_share_of_exponentials, call->softmax, call->logits,
               view_unsqueeze(p, call->logits_max, 1), view_unsqueeze(p, call->sum_exp_logits, 1));
    }
}

static void want_saved_results(plan *p, const vocabulary_arguments *call, const int64_t *shape)
{
    if (call->softmax) {
        want_range(p, "with a softmax, the number of words", shape[1], FEWEST_WORDS_WITH_SOFTMAX,
                   INT64_MAX);
        want_shape(p, call->softmax, 2, shape);
        if (is_given(call->input) &&
            (shape[0] > MOST_TOKENS_WITH_SOFTMAX || shape[1] > MOST_WORDS_WITH_SOFTMAX)) {
            plan_refuse_as(p, ACLNN_ERR_INNER_TILING_ERROR,
                           "%s is given, but a 910B takes one of at most %d tokens and %d words",
                           describe(p, call->softmax), MOST_TOKENS_WITH_SOFTMAX,
                           MOST_WORDS_WITH_SOFTMAX);
        }
        leave_untouched(p, call->logits_max);
        leave_untouched(p, call->sum_exp_logits);
    } else {
        want_given(p, call->logits_max, "with no softmax, logitsMaxOptional");
        want_given(p, call->sum_exp_logits, "with no softmax, sumExpLogitsOptional");
        want_shape(p, call->logits_max, 1, shape);
        want_shape(p, call->sum_exp_logits, 1, shape);
    }
    want_shape(p, call->masked_target, 1, shape);
    if (call->target_mask->dtype == DT_BOOL)
        want_shape(p, call->target_mask, 1, shape);
    else
        want_range(p, "the size of targetMask", size_at(call->target_mask, 0),
                   pieces_of(shape[0], 8), INT64_MAX);
}

void op_share_backward(plan *p, const vocabulary_arguments *call)
{
    const int64_t shape[] = {size_at(call->input, 0), size_at(call->weight, 0)};
    want_saved_results(p, call, shape);
    want_shape(p, call->grad, 1, shape);
    want_size(p, call->weight, 1, size_at(call->input, 1));
    want_same_shape(p, call->input_grad_out, call->input);
    want_same_shape(p, call->weight_grad_out, call->weight);
    if (!computing(p))
        return;
    const view *mask = dense_input(p, call->target_mask, call->target_mask->dtype);
    const int64_t *place = (const int64_t *)dense_input(p, call->masked_target, DT_I64)->data;
    for (int64_t token = 0; computing(p) && token < shape[0]; token++) {
        if (!is_foreign(mask, token) && (place[token] < 0 || place[token] >= shape[1]))
            fault_on_index(p, call->masked_target, token, place[token], 0, shape[1] - 1);
    }
    const view *weight_grad = temporary_like(p, DT_F32, call->weight);
    op_fill(p, 0, weight_grad);
    for (int64_t first = 0; first < shape[0] && computing(p); first += TOKEN_BLOCK) {
        arena mark = p->memory;
        const view *flow = room_for_logits(p, call, first);
        if (call->softmax) {
            op_copy(p, block_of(p, call->softmax, first), flow);
        } else {
            find_logits(p, call, first, flow);
            op_map(p, &formula_share_of_exponentials, flow, flow,
                   block_of(p, call->logits_max, first), block_of(p, call->sum_exp_logits, first));
        }
        for (int64_t row = 0; computing(p) && row < flow->shape[0]; row++) {
            if (!is_foreign(mask, first + row))
                ((float *)flow->data)[row * shape[1] + place[first + row]] -= 1;
        }
        op_map(p, &formula_multiply, flow, flow, block_of(p, call->grad, first));
        op_multiply(p, flow, call->weight, block_of(p, call->input_grad_out, first));
        op_multiply_add(p, transposed_if(p, flow, true), block_of(p, call->input, first), 1,
                        weight_grad, 1, weight_grad);
        plan_rewind(p, mark);
    }
    op_copy(p, weight_grad, call->weight_grad_out);
}
