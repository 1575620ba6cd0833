#include "ops/distributed/experts.h"

#include <stdlib.h>
#include <string.h>

#include "base/rounding.h"
#include "formulas/arithmetic.h"
#include "ops/distributed/ranks.h"
#include "ops/matmul/quantised_rules.h"
#include "ops/moe/rows.h"
#include "ops/primitives/ignored.h"
#include "ops/quant/quantise.h"

enum {
    SERVER_RANKS = 8,
    MOST_TOKENS = 256,
    FIRST_VERSION_EXPERTS = 24, /* on a rank */
    LAYERED_RANKS = 64,
    LAYERED_EXPERTS = 512,
    ASSISTS_A_ROW = 128,
    BY_TOKEN = 2,      /* a quantMode */
    AS_INT8 = 2,       /* a commQuantMode */
    SCALED_BYTES = 32, /* of a server's sum, that share a scale */
};

/* ---- Rules ---- */

static bool has_value(const char *variable, const char *value)
{
    const char *text = getenv(variable);
    return text && strcmp(text, value) == 0;
}

static bool environment_asks_for_layers(void)
{
    return has_value("HCCL_INTRA_PCIE_ENABLE", "1") && has_value("HCCL_INTRA_ROCE_ENABLE", "0");
}

/* The "hierarchy" algorithm. It has other limits, and the scales travel with the tokens. */
static bool want_algorithm(plan *p, const expert_arguments *call)
{
    if (call->ep_world_size <= SERVER_RANKS)
        return false;
    if (!call->comm_alg || !*call->comm_alg || strcmp(call->comm_alg, "0") == 0)
        return environment_asks_for_layers();
    return want_choice(p, "commAlg", call->comm_alg, "fullmesh|hierarchy") == 1;
}

void want_first_version(plan *p, const expert_arguments *call)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    int64_t experts = pieces_of(call->moe_expert_num, call->ep_world_size);
    if (!environment_asks_for_layers())
        want_range(p, "the number of experts on a rank", experts, 1, FIRST_VERSION_EXPERTS);
}

typedef struct job {
    ranks all;
    bool is_layered;
    int64_t tokens;
    int64_t choices;
    int64_t width;
    int64_t own_experts;
    int64_t all_tokens; /* at most, over every rank */
} job;

static void want_layered(plan *p, const expert_arguments *call)
{
    want_range(p, "with \"hierarchy\", epWorldSize", call->ep_world_size, 1, LAYERED_RANKS);
    want_range(p, "with \"hierarchy\", moeExpertNum", call->moe_expert_num, 1, LAYERED_EXPERTS);
    want_range(p, "with \"hierarchy\", the number of zero and copy experts",
               call->zero_expert_num + call->copy_expert_num, 0, 0);
    want_reserved(p, call->x_active_mask);
    want_reserved(p, call->scales);
    if (!is_given(call->expert_scales) || !call->expand_scales)
        plan_refuse(p, "\"hierarchy\" needs both expertScales and expandScales");
}

static job want_job(plan *p, const expert_arguments *call, const view *rows)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    const int64_t world = call->ep_world_size;
    const view *ids = call->expert_ids;
    const view *mask = if_given(call->x_active_mask);
    job work = {.is_layered = want_algorithm(p, call),
                .tokens = ids->shape[0],
                .choices = ids->shape[1],
                .width = rows->shape[1],
                .own_experts = call->moe_expert_num / world,
                .all_tokens = call->global_bs ? call->global_bs : ids->shape[0] * world};
    if (world > SERVER_RANKS && world % SERVER_RANKS != 0)
        plan_refuse(p, "epWorldSize is %" PRId64 ", but past 8 must be a multiple of 8", world);
    if (call->moe_expert_num % world != 0) {
        plan_refuse(p,
                    "moeExpertNum is %" PRId64 ", but must be a multiple of epWorldSize, %" PRId64,
                    call->moe_expert_num, world);
    }
    int64_t experts = call->moe_expert_num + call->zero_expert_num + call->copy_expert_num;
    want_range(p, "the number of experts of all kinds", experts, work.choices, INT32_MAX);
    want_range(p, "globalBs", work.all_tokens, work.tokens * world, INT32_MAX);
    if (work.is_layered)
        want_layered(p, call);
    else
        want_range(p, "the number of rows of expertIds", work.tokens, 1, MOST_TOKENS);
    if (mask)
        want_shape(p, mask, mask->rank, ids->shape);
    want_same_shape(p, if_given(call->expert_scales), ids);
    want_reserved(p, call->elastic_info);
    want_absent(p, if_given(call->performance_info));
    work.all = want_ranks(p, "groupEp", call->group_ep);
    if (world != work.all.count || call->ep_rank_id != work.all.own) {
        plan_refuse(p,
                    "epRankId is %" PRId64 " and epWorldSize is %" PRId64
                    ", but this device is rank %" PRId64 " of %" PRId64 " in groupEp",
                    call->ep_rank_id, world, work.all.own, work.all.count);
    }
    return work;
}

/* The first `count` rows of a tensor that may be longer. */
static const view *leading(plan *p, const view *v, int64_t count)
{
    if (!refused(p) && v->shape[0] < count)
        plan_refuse(p, "%s needs room for %" PRId64 " along axis 0", describe(p, v), count);
    return view_narrow(p, v, 0, 0, count);
}

/* ---- Tables ---- */

/* Each slot's expert, or NO_ROW if the mask leaves it out: its id may then be anything. */
static const view *chosen_experts(plan *p, const expert_arguments *call, const job *work)
{
    const view *experts = table_of(p, call->expert_ids, INT32_MIN, INT64_MAX);
    const view *mask = dense_input(p, if_given(call->x_active_mask), DT_I64);
    int64_t limit = call->moe_expert_num + call->zero_expert_num + call->copy_expert_num;
    for (int64_t slot = 0; slot < entry_count(p, experts); slot++) {
        int64_t token = slot / work->choices;
        int64_t expert = entries(experts)[slot];
        if (mask && !entries(mask)[mask->rank == 1 ? token : slot])
            entries(experts)[slot] = NO_ROW;
        else if (mask && mask->rank == 1 && token > 0 && !entries(mask)[token - 1])
            plan_refuse(p, "%s[%" PRId64 "] is true, but follows a false", mask->name, token);
        else if (expert < 0 || expert >= limit)
            fault_on_index(p, call->expert_ids, slot, expert, 0, limit - 1);
    }
    return experts;
}

/* The slots that go to other ranks' experts or to this one's, and not to a zero or copy expert. */
typedef struct routes {
    const view *experts;
    const view *counts; /* by expert */
    const view *ends;   /* their running totals */
} routes;

static routes routes_of(plan *p, const view *chosen, int64_t experts)
{
    const view *routed = new_table(p, element_count(chosen));
    op_copy(p, chosen, routed);
    keep_window(p, routed, 0, experts);
    return (routes){routed, histogram(p, routed, experts, false),
                    histogram(p, routed, experts, true)};
}

/* Each slot's row among those sent, from its turn at its expert. */
static const view *places_of(plan *p, routes own, const view *turns)
{
    const view *places = new_table(p, element_count(own.experts));
    for (int64_t slot = 0; slot < entry_count(p, places); slot++) {
        int64_t expert = entries(own.experts)[slot];
        if (expert == NO_ROW)
            continue;
        int64_t count = entries(own.counts)[expert];
        int64_t turn = entries(turns)[slot];
        if (turn < 0 || turn >= count)
            plan_refuse(p, "the indices are not those that the dispatch of these expertIds gave");
        entries(places)[slot] = entries(own.ends)[expert] - count + turn;
    }
    return places;
}

static const view *turns_of(plan *p, routes own)
{
    const view *turns = zeros_like(p, DT_I64, own.experts);
    const view *met = zeros_like(p, DT_I64, own.counts);
    for (int64_t slot = 0; slot < entry_count(p, turns); slot++) {
        if (entries(own.experts)[slot] != NO_ROW)
            entries(turns)[slot] = entries(met)[entries(own.experts)[slot]]++;
    }
    return turns;
}

static int64_t total(const plan *p, const view *counts)
{
    int64_t sum = 0;
    for (int64_t i = 0; i < entry_count(p, counts); i++)
        sum += entries(counts)[i];
    return sum;
}

/* Counts by rank and then expert, summed for each rank. */
static const view *by_rank(plan *p, const job *work, const view *counts)
{
    const view *sums = new_table(p, work->all.count);
    for (int64_t rank = 0; rank < entry_count(p, sums); rank++)
        entries(sums)[rank] =
            total(p, view_narrow(p, counts, 0, rank * work->own_experts, work->own_experts));
    return sums;
}

/* Rows travel by rank and then expert, as `counts` is. This has, for each row in the order of
 * expand_x, its place in that order. */
static const view *arrivals(plan *p, const job *work, const view *counts)
{
    const view *places = new_table(p, total(p, counts));
    const view *next = new_table(p, work->all.count);
    const view *sizes = by_rank(p, work, counts);
    for (int64_t rank = 0, start = 0; rank < entry_count(p, next); start += entries(sizes)[rank++])
        entries(next)[rank] = start;
    for (int64_t expert = 0, row = 0; expert < work->own_experts; expert++) {
        for (int64_t rank = 0; rank < entry_count(p, next); rank++) {
            for (int64_t left = entries(counts)[rank * work->own_experts + expert]; left > 0;
                 left--)
                entries(places)[row++] = entries(next)[rank]++;
        }
    }
    return places;
}

/* Both sets of counts are by rank and then expert. NULL after a refusal. */
static const view *swapped(plan *p, job *work, const view *rows, const view *sent,
                           const view *received)
{
    if (!computing(p))
        return NULL;
    const view *to =
        temporary(p, rows->dtype, rows->rank, (int64_t[]){total(p, received), size_at(rows, 1)});
    swap_rows(p, &work->all, rows, by_rank(p, work, sent), to, by_rank(p, work, received));
    return computing(p) ? to : NULL;
}

static void agree_on_job(plan *p, job *work, const expert_arguments *call)
{
    agree_on(p, &work->all,
             plan_text(p,
                       "%s rows of %" PRId64 ", %" PRId64 " of %" PRId64
                       " experts, globalBs %" PRId64 "%s%s",
                       dtype_name(call->expand_x->dtype), work->width, work->choices,
                       call->moe_expert_num, work->all_tokens,
                       work->is_layered ? ", hierarchy" : "",
                       call->comm_quant_mode == AS_INT8 ? " as int8" : ""));
}

/* ---- Dispatch ---- */

static void want_dispatch_outputs(plan *p, const expert_arguments *call, const job *work)
{
    int64_t room = work->all_tokens * least(work->own_experts, work->choices);
    int64_t slots = work->tokens * work->choices;
    bool quantises = call->quant_mode == BY_TOKEN;
    want_size(p, call->x, 0, work->tokens);
    infer_dtype(p, call->expand_x, quantises ? DT_I8 : call->x->dtype);
    want_dtype(p, call->expand_x, ONLY(quantises ? DT_I8 : call->x->dtype));
    infer_shape(p, call->expand_x, 2, (int64_t[]){room, work->width});
    want_size(p, call->expand_x, 1, work->width);
    infer_shape(p, call->expand_idx, 1, &slots);
    infer_shape(p, call->assist, 1, (int64_t[]){room * ASSISTS_A_ROW});
    leading(p, call->assist ? call->assist : call->expand_idx, slots);
    want_shape(p, call->expert_token_nums, 1, &work->own_experts);
    infer_shape(p, call->counts, 1, &call->moe_expert_num);
    leading(p, call->counts, call->moe_expert_num);
    if (!quantises) {
        want_reserved(p, call->scales);
        leave_untouched(p, call->dynamic_scales);
    } else if (want_given(p, call->dynamic_scales, "dynamicScales")) {
        want_shape(p, if_given(call->scales), 2, (int64_t[]){call->moe_expert_num, work->width});
        infer_shape(p, call->dynamic_scales, 1, &room);
        want_rank(p, call->dynamic_scales, 1, 1);
    }
    if (work->is_layered) {
        infer_shape(p, call->expand_scales, 1, &room);
        want_rank(p, call->expand_scales, 1, 1);
    } else {
        leave_untouched(p, call->expand_scales);
        leave_untouched(p, call->expert_scales);
    }
}

static void write_counts(plan *p, const expert_arguments *call, const job *work,
                         const view *received)
{
    const view *ends = new_table(p, call->moe_expert_num);
    const view *sizes = new_table(p, work->own_experts);
    for (int64_t expert = 0, end = 0; expert < entry_count(p, sizes); expert++) {
        int64_t base = call->expert_token_nums_type == 0 ? 0 : end;
        for (int64_t rank = 0; rank < work->all.count; rank++) {
            end += entries(received)[rank * work->own_experts + expert];
            entries(ends)[expert * work->all.count + rank] = end;
        }
        entries(sizes)[expert] = end - base;
    }
    op_copy(p, ends, leading(p, call->counts, call->moe_expert_num));
    op_copy(p, sizes, call->expert_token_nums);
}

enum {
    TOKENS,
    TOKEN_SCALES,
    EXPERT_SCALES,
    CARGOES
};

/* What is sent for each of `slots`. Those that this call lacks stay null. */
static void load(plan *p, const expert_arguments *call, const job *work, const view *experts,
                 const view *slots, const view *cargo[CARGOES])
{
    cargo[TOKENS] = gathered(p, call->x, tokens_of(p, slots, work->choices));
    if (work->is_layered)
        cargo[EXPERT_SCALES] = gathered(p, flattened(p, call->expert_scales), slots);
    if (call->quant_mode != BY_TOKEN || !computing(p))
        return;
    const view *rows = cargo[TOKENS];
    if (is_given(call->scales))
        rows = mapped(p, &formula_multiply, rows,
                      gathered(p, call->scales, gathered(p, experts, slots)));
    cargo[TOKENS] = temporary_like(p, DT_I8, cargo[TOKENS]);
    cargo[TOKEN_SCALES] = temporary_like(p, DT_F32, slots);
    if (is_given(slots))
        op_quantise_rows(p, rows, cargo[TOKENS], cargo[TOKEN_SCALES], NULL);
}

void op_dispatch_tokens(plan *p, const expert_arguments *call)
{
    job work = want_job(p, call, call->x);
    if (!refused(p))
        want_dispatch_outputs(p, call, &work);
    if (!computing(p))
        return;
    routes own = routes_of(p, chosen_experts(p, call, &work), call->moe_expert_num);
    const view *turns = turns_of(p, own);
    const view *cargo[CARGOES] = {0};
    load(p, call, &work, own.experts, inverted(p, places_of(p, own, turns), total(p, own.counts)),
         cargo);

    agree_on_job(p, &work, call);
    const view *received = swap_parts(p, &work.all, own.counts);
    for (int64_t i = 0; i < entry_count(p, received); i++)
        want_range(p, "a count from another rank", entries(received)[i], 0,
                   work.all_tokens * work.choices);
    const view *outs[CARGOES] = {call->expand_x, call->dynamic_scales, call->expand_scales};
    for (int i = 0; i < CARGOES; i++) {
        if (cargo[i]) {
            cargo[i] = swapped(p, &work, cargo[i], own.counts, received);
            outs[i] = leading(p, outs[i], total(p, received));
        }
    }
    const view *order = arrivals(p, &work, received);
    for (int i = 0; i < CARGOES; i++) {
        if (cargo[i])
            gather_rows(p, cargo[i], order, outs[i]);
    }
    op_copy(p, turns,
            leading(p, call->assist ? call->assist : call->expand_idx, work.tokens * work.choices));
    write_counts(p, call, &work, received);
}

/* ---- Combine ---- */

static void want_combine_operands(plan *p, const expert_arguments *call, const job *work)
{
    want_shape(p, call->x, 2, (int64_t[]){work->tokens, work->width});
    want_same_shape(p, if_given(call->ori_x), call->x);
    if (call->copy_expert_num > 0 && !is_given(call->ori_x))
        plan_refuse(p, "copy experts need oriXOptional");
    want_reserved(p, call->const_expert_alpha1);
    want_reserved(p, call->const_expert_alpha2);
    want_reserved(p, call->const_expert_v);
    leading(p, call->assist, work->tokens * work->choices);
    leading(p, call->counts, call->moe_expert_num);
    if (!work->is_layered)
        want_range(p, "without \"hierarchy\", commQuantMode", call->comm_quant_mode, 0, 0);
    else
        want_rank(p, call->expand_scales, 1, 1);
    leave_untouched(p, work->is_layered ? call->expert_scales : call->expand_scales);
    leave_untouched(p, call->shared_expert_x);
    if (is_given(call->shared_expert_x))
        warn_ignored(p, "a 910B does not add sharedExpertXOptional");
}

/* What write_counts was given. */
static const view *read_counts(plan *p, const expert_arguments *call, const job *work)
{
    const view *ends = dense_input(p, leading(p, call->counts, call->moe_expert_num), DT_I64);
    const view *counts = new_table(p, call->moe_expert_num);
    for (int64_t i = 0, start = 0; i < entry_count(p, counts); start = entries(ends)[i++]) {
        want_range(p, "an item of epSendCounts", entries(ends)[i], start, call->expand_x->shape[0]);
        entries(counts)[i % work->all.count * work->own_experts + i / work->all.count] =
            entries(ends)[i] - start;
    }
    return counts;
}

static void want_promised(plan *p, const view *promised, const view *expected)
{
    for (int64_t expert = 0; expert < entry_count(p, expected); expert++) {
        if (entries(promised)[expert] != entries(expected)[expert]) {
            plan_refuse(p,
                        "expertIds sends %" PRId64 " tokens to expert %" PRId64
                        ", but its rank's epSendCounts returns %" PRId64
                        ": pass what the dispatch took and gave",
                        entries(expected)[expert], expert, entries(promised)[expert]);
        }
    }
}

/* Puts the tokens themselves after the rows, and points the slots of copy experts at them. */
static const view *with_copies(plan *p, const expert_arguments *call, const view *rows,
                               const view *chosen, const view *places)
{
    int64_t count = rows->shape[0];
    int64_t tokens = call->ori_x->shape[0];
    const view *joined = temporary(p, rows->dtype, 2, (int64_t[]){count + tokens, rows->shape[1]});
    op_copy(p, rows, view_narrow(p, joined, 0, 0, count));
    op_copy(p, call->ori_x, view_narrow(p, joined, 0, count, tokens));
    for (int64_t slot = 0; slot < entry_count(p, places); slot++) {
        if (entries(chosen)[slot] >= call->moe_expert_num + call->zero_expert_num)
            entries(places)[slot] = count + slot / call->expert_ids->shape[1];
    }
    return joined;
}

/* Adds what arrives of `part` when it travels as int8, with scales of `scale_type`. */
static void add_as_int8(plan *p, const view *part, dtype scale_type, const view *sum)
{
    int64_t blocks = size_at(part, 1) * dtype_size(part->dtype) / SCALED_BYTES;
    const view *values = view_split(p, part, 1, blocks);
    const view *largest = largest_magnitudes(p, values, AXIS(2));
    const view *scales = temporary_like(p, part->dtype, largest);
    op_fill(p, 1.0 / INT8_MAX, scales);
    map_as(p, &formula_multiply, DT_F32, scales, scales, largest);
    const view *ratios = temporary_like(p, DT_F16, values);
    map_as(p, &formula_divide, DT_F32, ratios, values, scales);
    const view *levels = temporary_like(p, DT_I8, values);
    op_quantise(p, ratios, constant(p, 1), NULL, false, levels);
    const view *sums = view_split(p, sum, 1, blocks);
    map_as(p, &formula_add_scaled, DT_F32, sums, sums, levels, dense_input(p, scales, scale_type));
}

/* Each server sums its experts' rows for a token, and only that sum is quantised. The kernel works
 * in float16 for float16, and in float32 for bfloat16. */
static void sum_by_server(plan *p, const job *work, const view *experts, row_sum terms,
                          const view *out)
{
    const view *places = terms.table;
    const view *sum = zeros_like(p, out->dtype == DT_F16 ? DT_F16 : DT_F32, out);
    for (int64_t server = 0; server < work->all.count / SERVER_RANKS && computing(p); server++) {
        arena mark = p->memory;
        const view *part = temporary_like(p, sum->dtype, sum);
        terms.table = new_table(p, element_count(places));
        for (int64_t slot = 0; slot < entry_count(p, places); slot++) {
            if (entries(experts)[slot] / work->own_experts / SERVER_RANKS == server)
                entries(terms.table)[slot] = entries(places)[slot];
        }
        sum_rows(p, &terms, part);
        if (computing(p))
            add_as_int8(p, part, out->dtype, sum);
        plan_rewind(p, mark);
    }
    op_copy(p, sum, out);
}

void op_combine_tokens(plan *p, const expert_arguments *call)
{
    job work = want_job(p, call, call->expand_x);
    want_combine_operands(p, call, &work);
    if (!computing(p))
        return;
    const view *chosen = chosen_experts(p, call, &work);
    routes own = routes_of(p, chosen, call->moe_expert_num);
    const view *turns = leading(p, call->assist, work.tokens * work.choices);
    const view *places = places_of(p, own, dense_input(p, turns, DT_I64));
    const view *held = read_counts(p, call, &work);
    int64_t count = total(p, held);
    const view *order = inverted(p, arrivals(p, &work, held), count);

    agree_on_job(p, &work, call);
    want_promised(p, swap_parts(p, &work.all, held), own.counts);
    const view *rows =
        swapped(p, &work, gathered(p, leading(p, call->expand_x, count), order), held, own.counts);
    const view *weights = if_given(call->expert_scales);
    if (work.is_layered) {
        weights = gathered(p, leading(p, call->expand_scales, count), order);
        weights = gathered(p, swapped(p, &work, weights, held, own.counts), places);
    }
    if (rows && call->copy_expert_num > 0)
        rows = with_copies(p, call, rows, chosen, places);
    row_sum terms = {.rows = rows, .table = places, .weights = weights, .choices = work.choices};
    if (call->comm_quant_mode == AS_INT8)
        sum_by_server(p, &work, own.experts, terms, call->x);
    else
        sum_rows(p, &terms, call->x);
}
