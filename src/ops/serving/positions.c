#include "ops/serving/positions.h"

#include "ops/primitives/ignored.h"
#include "ops/rotary/rope.h"
#include "ops/serving/pages.h"

enum {
    SECTIONS_INTERLEAVED = 1,
    HEAD_MULTIPLE_BYTES = 64,
};

/* Where a program gives no sections, torch-npu passes three numbers from a dead stack frame. */
static bool holds_addresses(const int_list *sections)
{
    for (int64_t i = 0; i < sections->count; i++) {
        if (sections->items[i] > INT32_MAX || sections->items[i] < INT32_MIN)
            return true;
    }
    return false;
}

/* The sections that say which row of positions each angle follows. NULL if there is one row. */
static const int_list *sections_of(plan *p, const int_list *sections, int64_t angles)
{
    if (!sections || sections->count == 0 || sections->items[0] == 0)
        return NULL;
    const char *text = shape_text(p, sections->count, sections->items);
    if (position_among(text,
                       "[16, 24, 24]|[8, 12, 12]|[24, 20, 20]|[11, 11, 10]|[16, 16, 16, 16]") < 0) {
        plan_refuse(p,
                    "mropeSection is %s, but a 910B takes [16, 24, 24], [8, 12, 12], "
                    "[24, 20, 20], [11, 11, 10] and [16, 16, 16, 16]",
                    text);
        return NULL;
    }
    int64_t total = 0;
    for (int64_t i = 0; i < sections->count; i++)
        total += sections->items[i];
    want_range(p, "the sum of mropeSection", total, angles, angles);
    return sections;
}

static int64_t row_of_angle(const int_list *sections, bool interleaves, int64_t angle)
{
    if (!sections)
        return 0;
    if (interleaves)
        return angle / 3 < sections->items[angle % 3] ? angle % 3 : 0;
    int64_t row = 0;
    while (angle >= sections->items[row])
        angle -= sections->items[row++];
    return row;
}

/* The cosines and the sines, [2, tokens, 1, width], with each angle in both places of its pair. */
static const view *tables_of(plan *p, const rope_by_position_arguments *a, const int_list *sections)
{
    const view *cache = a->cos_sin_cache;
    int64_t tokens = a->query_in->shape[0];
    int64_t width = cache->shape[1];
    int64_t angles = width / 2;
    const view *positions = view_with_rank(p, a->positions, 2);
    int64_t rows = sections ? sections->count : 1;
    want_size(p, a->positions, -1, tokens);
    want_range(p, "the number of rows of positions", size_at(positions, 0), rows, INT64_MAX);
    const view *slots = checked_indices(p, view_narrow(p, positions, 0, 0, rows), cache->shape[0],
                                        NEGATIVE_REFUSED);
    const view *found = temporary(p, DT_F32, 2, (int64_t[]){rows * tokens, width});
    const view *tables = temporary(p, DT_F32, 4, (int64_t[]){2, tokens, 1, width});
    load_tokens(p, view_unsqueeze(p, cache, 0), flattened(p, slots), found);
    int64_t *source = plan_allocate(p, angles, sizeof *source);
    if (!computing(p))
        return tables;
    for (int64_t i = 0; i < angles; i++)
        source[i] =
            row_of_angle(sections, a->cache_mode == SECTIONS_INTERLEAVED, i) * tokens * width + i;
    int64_t step = a->is_neox_style ? 1 : 2;
    int64_t partner = a->is_neox_style ? angles : 1;
    for (int64_t line = 0; line < 2 * tokens; line++) {
        const float *from =
            (const float *)found->data + line % tokens * width + line / tokens * angles;
        float *to = (float *)tables->data + line * width;
        for (int64_t i = 0; i < angles; i++)
            to[i * step] = to[i * step + partner] = from[source[i]];
    }
    return tables;
}

void op_rope_by_position(plan *p, const rope_by_position_arguments *a)
{
    want_size(p, a->key_in, 0, size_at(a->query_in, 0));
    want_same_shape(p, a->query_out, a->query_in);
    want_same_shape(p, a->key_out, a->key_in);
    if (refused(p))
        return;
    int64_t width = a->cos_sin_cache->shape[1];
    int64_t size = a->head_size;
    const int_list *sections = a->mrope_section;
    if (sections && a->positions->rank == 1 && holds_addresses(sections)) {
        warn_ignored(p, "mropeSection holds stray numbers, and is taken for [0, 0, 0], which "
                        "torch_npu.npu_mrope should be given; a 910B may refuse the call");
        sections = NULL;
    }
    sections = sections_of(p, sections, width / 2);
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    int64_t multiple = HEAD_MULTIPLE_BYTES / dtype_size(a->query_in->dtype);
    if (size % multiple != 0 || width % multiple != 0 || width > size)
        plan_refuse(p,
                    "headSize is %" PRId64 " and cosSinCache is %" PRId64 " wide, but both must be "
                    "multiples of %" PRId64 ", and the first no smaller",
                    size, width, multiple);
    const view *tables = tables_of(p, a, sections);
    const view *const operands[][2] = {{a->query_in, a->query_out}, {a->key_in, a->key_out}};
    for (int i = 0; i < 2; i++) {
        int64_t heads = operands[i][0]->shape[1] / size;
        want_size(p, operands[i][0], 1, heads * size);
        const view *x = view_split(p, operands[i][0], 1, heads);
        const view *out = view_split(p, operands[i][1], 1, heads);
        op_rope(p, view_narrow(p, x, 2, 0, width), view_select(p, tables, 0, 0),
                view_select(p, tables, 0, 1), a->is_neox_style ? 2 : width,
                view_narrow(p, out, 2, 0, width));
        op_copy(p, view_narrow(p, x, 2, width, size - width),
                view_narrow(p, out, 2, width, size - width));
    }
}
