#include "ops/primitives/indices.h"

#include <inttypes.h>

#include "check/finding.h"
#include "ops/primitives/copy.h"

void fault_on_index(plan *p, const view *indices, int64_t position, int64_t value, int64_t lowest,
                    int64_t highest)
{
    if (!computing(p))
        return;
    int64_t coordinates[VIEW_MAX_RANK];
    for (int axis = indices->rank - 1; axis >= 0; axis--) {
        coordinates[axis] = position % indices->shape[axis];
        position /= indices->shape[axis];
    }
    const char *sentence = plan_text(
        p, "%s holds %" PRId64 " at %s, but must hold values from %" PRId64 " to %" PRId64,
        name_of(p, indices), value, shape_text(p, indices->rank, coordinates), lowest, highest);
    finding found = {
        .kind = FINDING_INDEX_OUT_OF_RANGE, .call = p->call, .label = p->running->label};
    report_finding(&found, "%s", sentence);
    plan_refuse(p, "%s", sentence);
}

const view *checked_indices(plan *p, const view *indices, int64_t size, negative_indices negatives)
{
    const view *checked = temporary_like(p, DT_I64, indices);
    op_copy(p, indices, checked);
    int64_t *values = (int64_t *)checked->data;
    int64_t count = computing(p) ? element_count(checked) : 0;
    int64_t lowest = negatives == NEGATIVE_FROM_END ? -size : 0;
    for (int64_t position = 0; position < count; position++) {
        if (values[position] < lowest || values[position] >= size) {
            fault_on_index(p, indices, position, values[position], lowest, size - 1);
            break;
        }
        values[position] += values[position] < 0 ? size : 0;
    }
    return checked;
}
