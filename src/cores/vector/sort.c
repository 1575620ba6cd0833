/* Sort32 and MrgSort. A record is 8 bytes: a score at byte 0 and an id at byte 4. */
#include <math.h>
#include <string.h>

#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/taint.h"
#include "cores/ub.h"
#include "cores/vector/lanes.h"

enum {
    RECORD_BYTES = 8,
    ID_OFFSET = 4,
    GROUP = 32,
    LISTS = 4
};

static float score_at(const core *self, uint32_t address, dtype type)
{
    float score;
    convert_dense(&score, DT_F32, self->memory + address, type, 1);
    return score;
}

/* Descending, with NaN first. */
static bool sorts_before(float a, float b)
{
    return a > b || (isnan(a) && !isnan(b));
}

static void sort_group(core *self, const aclshimInstruction *work, int64_t group)
{
    const int64_t size = work->dst.bits / 8;
    const uint32_t scores = work->src[0].tensor.address + group * GROUP * size;
    const uint32_t ids = work->src[1].tensor.address + group * GROUP * sizeof(uint32_t);
    float values[GROUP];
    convert_dense(values, DT_F32, self->memory + scores, work->dst.type, GROUP);

    repeat_data sorted = {0};
    for (int64_t i = 0; i < GROUP; i++) {
        int64_t rank = 0;
        for (int64_t j = 0; j < GROUP; j++)
            rank +=
                j < i ? !sorts_before(values[i], values[j]) : sorts_before(values[j], values[i]);
        const int64_t record = rank * RECORD_BYTES;
        memcpy(sorted.bytes + record, self->memory + scores + i * size, size);
        memcpy(sorted.taint + record, self->history.taint + scores + i * size, size);
        memcpy(sorted.bytes + record + ID_OFFSET, self->memory + ids + i * sizeof(uint32_t),
               sizeof(uint32_t));
        memcpy(sorted.taint + record + ID_OFFSET, self->history.taint + ids + i * sizeof(uint32_t),
               sizeof(uint32_t));
    }
    const uint32_t to = work->dst.tensor.address + group * REPEAT_BYTES;
    memcpy(self->memory + to, sorted.bytes, REPEAT_BYTES);
    memcpy(self->history.taint + to, sorted.taint, REPEAT_BYTES);
}

void aclshimCoreSort32(const aclshimInstruction *work)
{
    core *self = begin_instruction(&work->site, PIPE_V);
    if (!self)
        return;
    require_type(self, &work->dst, REALS);
    const int64_t groups = checked_repeats(self, work->lanes.times, MAX_REPEATS);
    if (groups == 0)
        return;
    ub_claim(self, "dst", &work->dst.tensor, groups * GROUP * RECORD_BYTES, BLOCK_BYTES, true);
    ub_claim(self, "src0", &work->src[0].tensor, groups * GROUP * work->dst.bits / 8, BLOCK_BYTES,
             false);
    ub_claim(self, "src1", &work->src[1].tensor, groups * GROUP * sizeof(uint32_t), BLOCK_BYTES,
             false);
    for (int64_t group = 0; group < groups; group++)
        sort_group(self, work, group);
}

typedef struct merge {
    int lists;
    uint32_t first[LISTS];
    const uint16_t *lengths;
    bool stops_early;
    dtype type;
} merge;

static void merge_lists(core *self, const merge *job, uint32_t shift, uint32_t to)
{
    uint16_t *taken = memset(self->registers.merged, 0, sizeof self->registers.merged);
    for (uint32_t count = 0;; count++) {
        int best = -1;
        uint32_t best_record = 0;
        for (int list = 0; list < job->lists; list++) {
            const uint32_t record = job->first[list] + shift + taken[list] * RECORD_BYTES;
            if (taken[list] == job->lengths[list] && job->stops_early && taken[list] > 0)
                return;
            if (taken[list] < job->lengths[list] &&
                (best < 0 || sorts_before(score_at(self, record, job->type),
                                          score_at(self, best_record, job->type)))) {
                best = list;
                best_record = record;
            }
        }
        if (best < 0)
            return;
        taken[best]++;
        ub_move(self, to + shift + count * RECORD_BYTES, best_record, RECORD_BYTES);
    }
}

void aclshimCoreMerge(const aclshimInstruction *work, const aclshimLocal lists[4],
                      const uint16_t lengths[4], uint32_t validBits, bool stopsEarly)
{
    static const char *const names[LISTS] = {"src1", "src2", "src3", "src4"};
    core *self = begin_instruction(&work->site, PIPE_V);
    if (!self)
        return;
    require_type(self, &work->dst, REALS);
    if (validBits != 3 && validBits != 7 && validBits != 15)
        core_fail(self, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "validBit is %u, but it may be 3, 7 or 15", validBits);
    const int64_t repeats = checked_repeats(self, work->lanes.times, MAX_REPEATS);
    if (repeats == 0)
        return;

    /* Each further repeat takes the next lists, which follow those of the one before. */
    merge job = {__builtin_popcount(validBits), {0}, lengths, stopsEarly, work->dst.type};
    uint64_t step = 0;
    for (int list = 0; list < job.lists; list++)
        step += (uint64_t)lengths[list] * RECORD_BYTES;
    const uint64_t last = (repeats - 1) * step;
    for (int list = 0; list < job.lists; list++) {
        if (lengths[list] > 0)
            ub_admit(self, names[list], &lists[list], last + (uint64_t)lengths[list] * RECORD_BYTES,
                     RECORD_BYTES);
        job.first[list] = lists[list].address;
    }
    ub_claim(self, "dst", &work->dst.tensor, last + step, BLOCK_BYTES, true);

    for (uint64_t shift = 0; shift <= last && step > 0; shift += step) {
        for (int list = 0; list < job.lists; list++)
            ub_note(self, names[list], job.first[list] + shift, lengths[list] * RECORD_BYTES,
                    false);
        merge_lists(self, &job, shift, work->dst.tensor.address);
    }
}
