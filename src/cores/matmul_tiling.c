/* Chooses how a Matmul is cut among cores and into tiles. The result obeys the vendor's rules for a
 * TCubeTiling, but is not the vendor's own choice: steps and depths are as small as they can be. */
#include <stdarg.h>
#include <stdio.h>

#include "ascendc/kernel_operator/target.h"
#include "ascendc/kernel_tiling/kernel_tiling.h"
#include "ascendc/tiling/abi.h"
#include "base/rounding.h"

enum {
    M,
    N,
    K,
    AXES
};
enum {
    FRACTAL = 16,
    BLOCK_BITS = 256,
    SUM_BYTES = 4,
    SCALE_BYTES = 8,
    RESERVED_BYTES = 256,      /* of L1 and UB, for messages between cores */
    UB_TILE_BYTES = 64 * 1024, /* so that a kernel can hold a result tile twice */
    MOST_CORES = 1024,
};

typedef struct plan {
    const aclshimProductRequest *request;
    aclshimProductAxis axis[AXES];
    int64_t unit[AXES]; /* whole fractals of both operands */
    int64_t single[AXES];
    int64_t tile[AXES];
    int64_t cores;
} plan;

__attribute__((format(printf, 1, 2))) static const char *refusal(const char *format, ...)
{
    static _Thread_local char sentence[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    return sentence;
}

static int64_t greatest(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t common_multiple(int64_t a, int64_t b)
{
    int64_t divisor = a;
    for (int64_t rest = b; rest != 0;) {
        const int64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return a / divisor * b;
}

/* ---- Among cores ---- */

/* The share of an axis that is cut into at most `parts`, or 0 if its limits allow none. */
static int64_t share_of(const plan *p, int d, int64_t parts)
{
    const aclshimProductAxis *axis = &p->axis[d];
    const aclshimCutLimits *limits = &axis->single;
    /* A kernel puts the whole of an operand in L1, unless it has asked for smaller shares. */
    if (limits->most <= 0 && ((d != N && p->request->a.inL1) || (d != M && p->request->b.inL1)))
        return axis->size;
    const int64_t tile = axis->tile.fixed > 0 ? axis->tile.fixed : p->unit[d];
    const int64_t step = common_multiple(tile, greatest(limits->multiple, 1));
    const int64_t wanted = greatest(pieces_of(axis->size, parts), limits->least);
    const int64_t share = least(round_up(wanted, step), axis->size);
    return limits->most > 0 && share > limits->most ? 0 : share;
}

static int64_t cores_for(const plan *p, const int64_t single[AXES])
{
    int64_t cores = 1;
    for (int d = 0; d < AXES; d++)
        cores *= pieces_of(p->axis[d].size, single[d]);
    return cores;
}

/* A core's sums and loads. Programs that were written against the vendor's choices often handle no
 * tail, and launch a block for each two cores, so a ragged cut and an odd count cost extra. */
static double cost_of(const plan *p, const int64_t single[AXES])
{
    double cost = (double)single[K] * (double)(single[M] * single[N] + single[M] + single[N]);
    for (int d = 0; d < AXES; d++)
        cost *= p->axis[d].size % single[d] != 0 ? 2 : 1;
    /* They also count on a cut along N, if a fixed tile gives each core exactly one column. */
    if (single[N] == p->axis[N].tile.fixed && single[N] * p->request->cores == p->axis[N].size)
        cost /= 2;
    return cores_for(p, single) % 2 > p->request->cores % 2 ? 2.5 * cost : cost;
}

static const char *search_shares(plan *p)
{
    const int64_t cores = least(p->request->cores, MOST_CORES);
    double best = 0;
    for (int64_t k = 1; k <= (p->request->splitK ? cores : 1); k++)
        for (int64_t n = 1; n * k <= cores; n++)
            for (int64_t m = 1; m * n * k <= cores; m++) {
                const int64_t single[AXES] = {share_of(p, M, m), share_of(p, N, n),
                                              share_of(p, K, k)};
                if (!single[M] || !single[N] || !single[K])
                    continue;
                const double cost = cost_of(p, single);
                if (best != 0 && cost >= best)
                    continue;
                best = cost;
                for (int d = 0; d < AXES; d++)
                    p->single[d] = single[d];
            }
    if (best == 0)
        return refusal("%d cores are too few for the largest single shape that was allowed",
                       p->request->cores);
    p->cores = cores_for(p, p->single);
    return NULL;
}

static const char *cut_among_cores(plan *p)
{
    if (p->axis[M].single.fixed <= 0 && p->axis[N].single.fixed <= 0 &&
        p->axis[K].single.fixed <= 0)
        return search_shares(p);
    /* As in the vendor's source, the kernel then deals the shares out itself, to all the cores. */
    for (int d = 0; d < AXES; d++)
        p->single[d] = p->axis[d].single.fixed > 0 ? p->axis[d].single.fixed : p->axis[d].size;
    p->cores = p->request->cores;
    return NULL;
}

/* ---- Into tiles ---- */

/* Saturates, as a fixed size may be anything. */
static int64_t bytes_of(int64_t rows, int64_t columns, int64_t bits)
{
    return least(rows * columns, INT32_MAX) * bits / 8;
}

static int64_t a_bytes(const plan *p)
{
    return bytes_of(p->tile[M], p->tile[K], p->request->a.bits);
}

static int64_t b_bytes(const plan *p)
{
    return bytes_of(p->tile[K], p->tile[N], p->request->b.bits);
}

static int64_t c_bytes(const plan *p)
{
    return bytes_of(p->tile[M], p->tile[N], 8L * SUM_BYTES);
}

/* How many tiles along an axis are loaded into L1 at once. */
static int64_t step_of(const plan *p, int d)
{
    return p->request->threeByThree ? pieces_of(p->single[d], p->tile[d]) : 1;
}

static int64_t l1_bytes(const plan *p)
{
    const aclshimProductRequest *r = p->request;
    return (r->a.inL1 ? 0 : a_bytes(p) * step_of(p, M) * step_of(p, K)) +
           (r->b.inL1 ? 0 : b_bytes(p) * step_of(p, K)) +
           p->tile[N] * (r->biasBits / 8 + (r->scaleVector ? SCALE_BYTES : 0));
}

/* Halves the longest of the `axes`, a set of bits, that may still shrink. */
static bool shrink(plan *p, unsigned axes, const int64_t smallest[AXES])
{
    int longest = -1;
    for (int d = 0; d < AXES; d++)
        if ((axes >> d & 1) && p->tile[d] > smallest[d] &&
            (longest < 0 || p->tile[d] > p->tile[longest]))
            longest = d;
    if (longest < 0)
        return false;
    p->tile[longest] =
        greatest(round_up(p->tile[longest] / 2, p->unit[longest]), smallest[longest]);
    return true;
}

static const char *fit_memories(plan *p, const int64_t smallest[AXES])
{
    const aclshimProductRequest *r = p->request;
    /* The tile in UB is the kernel's to place, so that limit gives way to a fixed size. */
    const int64_t ub_room = least(r->ubBytes, UB_TILE_BYTES);
    while (bytes_of(p->tile[M], p->tile[N], r->ubResultBits) > ub_room &&
           shrink(p, 1 << M | 1 << N, smallest))
        continue;

    for (;;) {
        const struct {
            const char *name;
            int64_t needed, room;
            unsigned axes;
        } memories[] = {
            {"the bias table", r->biasBits ? p->tile[N] * SUM_BYTES : 0, r->biasBytes, 1 << N},
            {"L0C", c_bytes(p), r->l0cBytes, 1 << M | 1 << N},
            {"L0A", a_bytes(p), r->l0aBytes, 1 << M | 1 << K},
            {"L0B", b_bytes(p), r->l0bBytes, 1 << K | 1 << N},
            {"L1", l1_bytes(p), r->l1Bytes, 1 << M | 1 << N | 1 << K},
        };
        const size_t count = sizeof memories / sizeof *memories;
        size_t full = 0;
        while (full < count && memories[full].needed <= memories[full].room)
            full++;
        if (full == count)
            return NULL;
        if (!shrink(p, memories[full].axes, smallest))
            return refusal("the smallest tile allowed, %ld by %ld by %ld, needs %ld bytes of %s, "
                           "which has %ld",
                           p->tile[M], p->tile[N], p->tile[K], memories[full].needed,
                           memories[full].name, memories[full].room);
    }
}

static const char *cut_into_tiles(plan *p)
{
    /* The vendor's manual recommends this tile, which fills L0B and L0C. */
    const int64_t usual[AXES] = {128, 256, 4 * BLOCK_BITS / p->request->a.bits};
    int64_t smallest[AXES];
    for (int d = 0; d < AXES; d++) {
        const aclshimCutLimits *limits = &p->axis[d].tile;
        const int64_t unit = p->unit[d];
        const int64_t whole = round_up(p->single[d], unit);
        if (limits->fixed > whole)
            return refusal("base%c is fixed at %d, but a core's share of %c is only %ld", "MNK"[d],
                           limits -> fixed, "MNK"[d], p -> single[d]);
        smallest[d] = greatest(unit, least(limits->least / unit * unit, whole));
        if (p->request->threeByThree && d != N)
            smallest[d] = greatest(smallest[d], round_up(pieces_of(whole, 3), unit));
        const int64_t largest = limits->most > 0 ? limits->most / unit * unit : whole;
        /* A narrower tile is made deeper, to fill L0 again; callbacks have come to expect that. */
        const int64_t deeper =
            d == K && p->tile[M] <= usual[M] && p->tile[N] <= usual[N] / 2 ? 2 : 1;
        p->tile[d] = greatest(smallest[d], least(usual[d] * deeper, least(whole, largest)));
        if (limits->fixed > 0)
            p->tile[d] = smallest[d] = limits->fixed;
        if (p->request->threeByThree && d != N && p->single[d] > 3 * p->tile[d])
            return refusal(
                "N_BUFFER_33 allows 3 tiles along %c, but a core's share of %ld needs more of %ld",
                "MNK"[d], p -> single[d], p -> tile[d]);
    }
    return fit_memories(p, smallest);
}

/* ---- The tiling ---- */

static const char *check_request(const plan *p)
{
    const aclshimProductRequest *r = p->request;
    for (int d = 0; d < AXES; d++)
        if (p->axis[d].size <= 0)
            return refusal("%c is %d, but must be positive", "MNK"[d], p -> axis[d].size);
    if (r->cores <= 0)
        return refusal("the number of cores is %d, but must be positive", r->cores);
    const int32_t widths[] = {r->a.bits, r->b.bits};
    for (int i = 0; i < 2; i++)
        if (widths[i] != 4 && widths[i] != 8 && widths[i] != 16 && widths[i] != 32)
            return refusal("the cube core does not multiply the type of %c", "AB"[i]);
    for (int d = 0; d < AXES; d++) {
        const int32_t unit = d == K ? BLOCK_BITS / r->a.bits : FRACTAL;
        if (p->axis[d].tile.fixed > 0 && p->axis[d].tile.fixed % unit != 0)
            return refusal("base%c is fixed at %d, which is not a multiple of %d", "MNK"[d],
                           p -> axis[d].tile.fixed, unit);
    }
    return NULL;
}

static const char *check_batches(const plan *p)
{
    const aclshimProductRequest *r = p->request;
    const int64_t each = bytes_of(p->single[M] + p->single[N], p->single[K], r->a.bits) +
                         (r->biasBits ? bytes_of(1, p->single[N], r->a.bits) : 0);
    if (r->batches > 0 && each > r->l1Bytes / r->batches)
        return refusal("%d batches of %ld bytes do not fit the %d of L1", r->batches, each,
                       r->l1Bytes);
    return NULL;
}

static void write_tiling(const plan *p, TCubeTiling *t)
{
    const aclshimProductRequest *r = p->request;
    t->usedCoreNum = (int32_t)p->cores;
    t->singleCoreM = (int32_t)p->single[M];
    t->singleCoreN = (int32_t)p->single[N];
    t->singleCoreK = (int32_t)p->single[K];
    t->baseM = (int32_t)p->tile[M];
    t->baseN = (int32_t)p->tile[N];
    t->baseK = (int32_t)p->tile[K];
    t->stepM = (int32_t)step_of(p, M);
    t->stepN = 1;
    t->stepKa = t->stepKb = t->depthB1 = (int32_t)step_of(p, K);
    t->depthA1 = t->stepM * t->stepKa;
    t->dbL0A = 2 * a_bytes(p) <= r->l0aBytes ? 2 : 1;
    t->dbL0B = 2 * b_bytes(p) <= r->l0bBytes ? 2 : 1;
    t->dbL0C = 1;
    t->isBias = r->biasBits != 0;
    t->iterateOrder = r->columnsFirst;
    t->shareL1Size = (int32_t)l1_bytes(p);
    t->shareL0CSize = (int32_t)c_bytes(p);
    t->batchM = t->batchN = t->singleBatchM = t->singleBatchN = 1;
}

void aclshimProductMemories(aclshimProductRequest *request)
{
    request->l1Bytes = ACLSHIM_L1_BYTES - RESERVED_BYTES;
    request->l0aBytes = ACLSHIM_L0A_BYTES;
    request->l0bBytes = ACLSHIM_L0B_BYTES;
    request->l0cBytes = ACLSHIM_L0C_BYTES;
    request->ubBytes = ACLSHIM_UB_BYTES - RESERVED_BYTES;
    request->biasBytes = ACLSHIM_BIAS_BYTES;
}

const char *aclshimProductTiling(const aclshimProductRequest *request, void *tiling)
{
    plan p = {.request = request, .axis = {request->m, request->n, request->k}};
    const char *refused = check_request(&p);
    if (refused)
        return refused;
    /* An operand's stored rows are cut at whole blocks. */
    const int64_t a_block = greatest(FRACTAL, BLOCK_BITS / request->a.bits);
    const int64_t b_block = greatest(FRACTAL, BLOCK_BITS / request->b.bits);
    p.unit[M] = request->a.transposed ? a_block : FRACTAL;
    p.unit[N] = request->b.transposed ? FRACTAL : b_block;
    p.unit[K] = common_multiple(greatest(a_block, b_block), greatest(request->k.tile.multiple, 1));

    refused = cut_among_cores(&p);
    if (!refused)
        refused = check_batches(&p);
    if (!refused)
        refused = cut_into_tiles(&p);
    if (!refused)
        write_tiling(&p, tiling);
    return refused;
}
