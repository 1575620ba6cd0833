#include "ops/serving/compression.h"

#include "formulas/arithmetic.h"
#include "ops/reduce/reduce.h"
#include "ops/serving/pages.h"

/* One head of one sequence, which leaves out `dropped` of its tokens from `start`. */
typedef struct head_run {
    int64_t first_token;
    int64_t length;
    int64_t start;
    int64_t dropped;
    bool keeps_mean;
    int64_t first_slot;
} head_run;

static int64_t item(const view *list, int64_t position)
{
    return ((const int32_t *)list->data)[position * list->strides[0]];
}

static head_run run_of(const head_windows *windows, int64_t position, int64_t first_token,
                       int64_t length)
{
    head_run run = {.first_token = first_token,
                    .length = length,
                    .first_slot = item(windows->first_slots, position)};
    int64_t size = item(windows->sizes, position);
    if (windows->kind == KEEP_LAST_WINDOW) {
        run.dropped = length - size;
        return run;
    }
    int64_t start = item(windows->starts, position);
    if (size != 0 && start != -1 && start != length) {
        run.start = start;
        run.dropped = size;
        run.keeps_mean = windows->kind == AVERAGE_WINDOW;
    }
    return run;
}

static void want_run_fits(plan *p, head_run run, int64_t tokens, int64_t slots)
{
    want_range(p, "a length in seqLens", run.length, 0, tokens - run.first_token);
    want_range(p, "an offset in compressSeqOffset", run.start, 0, run.length);
    want_range(p, "the number of tokens that compressLens leaves out", run.dropped, 0,
               run.length - run.start);
    want_range(p, "a slot in slotMapping", run.first_slot, 0,
               slots - (run.length - run.dropped + run.keeps_mean));
}

static void store_from(plan *p, const view *tokens, const view *pages, int64_t first_slot)
{
    const view *slots = skipped_slots(p, size_at(tokens, 0));
    for (int64_t i = 0; computing(p) && i < slots->shape[0]; i++)
        ((int64_t *)slots->data)[i] = first_slot + i;
    store_tokens(p, tokens, pages, slots);
}

static void store_run(plan *p, head_run run, const view *head, const view *pages)
{
    const view *tokens = view_narrow(p, head, 0, run.first_token, run.length);
    int64_t end = run.start + run.dropped;
    store_from(p, view_narrow(p, tokens, 0, 0, run.start), pages, run.first_slot);
    store_from(p, view_narrow(p, tokens, 0, end, run.length - end), pages,
               run.first_slot + run.start + run.keeps_mean);
    if (!run.keeps_mean)
        return;
    const view *window = view_narrow(p, tokens, 0, run.start, run.dropped);
    const view *mean = temporary_reduced(p, DT_F32, window, AXIS(0));
    op_sum(p, window, AXIS(0), mean);
    op_map(p, &formula_divide, mean, mean, constant(p, (double)run.dropped));
    store_from(p, mean, pages, run.first_slot + run.start);
}

static void want_list(plan *p, const view *list, const char *name, int64_t count)
{
    want_given(p, list, name);
    want_dtype(p, list, ONLY(DT_I32));
    want_shape(p, list, 1, &count);
}

void store_compressed(plan *p, const head_windows *windows, const view *const tokens[2],
                      const view *const pages[2])
{
    int64_t heads = size_at(tokens[0], 1);
    int64_t sequences = windows->lengths ? size_at(windows->lengths, 0) : 0;
    want_same_shape(p, tokens[1], tokens[0]);
    want_list(p, windows->lengths, "seqLens", sequences);
    want_list(p, windows->first_slots, "slotMapping", sequences * heads);
    want_list(p, windows->sizes, "compressLens", sequences * heads);
    if (windows->kind != KEEP_LAST_WINDOW) {
        want_list(p, windows->starts, "compressSeqOffset", sequences * heads);
        want_dtype(p, tokens[0], HALVES);
    }
    if (!computing(p))
        return;
    head_run *runs = plan_allocate(p, sequences * heads, sizeof *runs);
    int64_t first_token = 0;
    for (int64_t i = 0; computing(p) && i < sequences * heads; i++) {
        runs[i] = run_of(windows, i, first_token, item(windows->lengths, i / heads));
        want_run_fits(p, runs[i], tokens[0]->shape[0], slot_count(pages[0]));
        first_token += (i + 1) % heads == 0 ? runs[i].length : 0;
    }
    for (int64_t i = 0; computing(p) && i < sequences * heads; i++) {
        arena mark = p->memory;
        for (int part = 0; part < 2; part++)
            store_run(p, runs[i], view_select(p, tokens[part], 1, i % heads), pages[part]);
        plan_rewind(p, mark);
    }
}
