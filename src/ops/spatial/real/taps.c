#include "ops/spatial/real/taps.h"

#include <string.h>

void REAL_NAME(apply_taps)(void *context, int64_t begin, int64_t end)
{
    const tap_job *job = context;
    int64_t inner = job->inner;
    for (int64_t outer = begin; outer < end; outer++) {
        const real *from = (const real *)job->from + outer * job->from_size * inner;
        real *to = (real *)job->to + outer * job->to_size * inner;
        memset(to, 0, (size_t)(job->to_size * inner) * sizeof *to);
        for (const tap *next = job->taps; next < job->taps + job->count; next++) {
            const real *restrict source = from + (job->transposed ? next->to : next->from) * inner;
            real *restrict target = to + (job->transposed ? next->from : next->to) * inner;
            real weight = (real)next->weight;
            if (inner == 1) {
                *target += weight * *source;
                continue;
            }
            for (int64_t i = 0; i < inner; i++)
                target[i] += weight * source[i];
        }
    }
}
