/* Transposes: of a square, of images, and of sixteen blocks that may lie anywhere. */
#include <string.h>

#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/taint.h"
#include "cores/ub.h"
#include "cores/vector/lanes.h"

enum {
    SIDE = 16,
    SQUARE_BYTES = SIDE * BLOCK_BYTES,
    MAX_IMAGE_SIDE = 4095,
};

/* `pitch` is the bytes between the rows of `from`; `to` is packed. */
static void transpose(void *to, const void *from, int64_t rows, int64_t columns, int64_t pitch,
                      int64_t size)
{
    char *next = to;
    for (int64_t column = 0; column < columns; column++)
        for (int64_t row = 0; row < rows; row++, next += size) {
            const char *element = (const char *)from + row * pitch + column * size;
            /* Constant sizes, so that each is one move. */
            if (size == 4)
                memmove(next, element, 4);
            else if (size == 2)
                memmove(next, element, 2);
            else
                *next = *element;
        }
}

static void require_transposable(core *self, int32_t bits)
{
    if (bits != 8 && bits != 16 && bits != 32)
        core_fail(self, FINDING_UNSUPPORTED_DTYPE, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "the elements have %d bits, but on a 910B it takes 8, 16 or 32", bits);
}

/* UB itself and, if they are kept, its taints. */
static int planes_of(core *self, char *planes[2])
{
    planes[0] = self->memory;
    planes[1] = (char *)self->history.taint;
    return self->checking ? 2 : 1;
}

void aclshimCoreTranspose(const aclshimInstruction *work)
{
    core *self = begin_instruction(&work->site, PIPE_V);
    if (!self)
        return;
    require_type(self, &work->dst, HALVES | ONLY(DT_I16) | ONLY(DT_U16));
    const aclshimLocal *dst = &work->dst.tensor;
    const aclshimLocal *src = &work->src[0].tensor;
    ub_claim(self, "dst", dst, SQUARE_BYTES, BLOCK_BYTES, true);
    ub_claim(self, "src", src, SQUARE_BYTES, BLOCK_BYTES, false);
    char *planes[2];
    for (int i = planes_of(self, planes) - 1; i >= 0; i--) {
        char square[SQUARE_BYTES];
        memcpy(square, planes[i] + src->address, sizeof square);
        transpose(planes[i] + dst->address, square, SIDE, SIDE, BLOCK_BYTES, 2);
    }
}

void aclshimCoreTransposeImages(const aclshimInstruction *work, uint32_t channels, uint32_t pixels,
                                bool toChannelsLast)
{
    core *self = begin_instruction(&work->site, PIPE_V);
    if (!self)
        return;
    require_transposable(self, work->dst.bits);
    const int64_t size = work->dst.bits / 8;
    if (channels > MAX_IMAGE_SIDE || pixels > MAX_IMAGE_SIDE || pixels * size % BLOCK_BYTES != 0)
        core_fail(
            self, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
            "cSize is %u and hSize * wSize is %u; each may be at most %d, and the second must "
            "fill whole blocks",
            channels, pixels, MAX_IMAGE_SIDE);
    const int64_t image = size * channels * pixels;
    const int64_t total = image * work->lanes.times;
    const int64_t to = work->dst.tensor.address;
    const int64_t from = work->src[0].tensor.address;
    ub_claim(self, "dst", &work->dst.tensor, total, BLOCK_BYTES, true);
    ub_claim(self, "src", &work->src[0].tensor, total, BLOCK_BYTES, false);
    if (to < from + total && from < to + total)
        core_error(self, FINDING_UB_OVERLAP,
                   "dst and src overlap, which transposing images forbids");
    if (channels > 1 && total > 0) {
        const int64_t squares = toChannelsLast ? channels + 2 : 2 * channels + 1;
        const int64_t used = squares * SQUARE_BYTES * (size == 1 ? 2 : 1);
        ub_admit(self, "sharedTmpBuffer", &work->src[1].tensor, used, BLOCK_BYTES);
        taint_spoil(self, work->src[1].tensor.address, used);
    }

    const int64_t rows = toChannelsLast ? channels : pixels;
    const int64_t columns = toChannelsLast ? pixels : channels;
    char *planes[2];
    for (int i = planes_of(self, planes) - 1; i >= 0; i--)
        for (int64_t at = 0; at < total; at += image)
            transpose(planes[i] + to + at, planes[i] + from + at, rows, columns, columns * size,
                      size);
}

/* Where each block of one repeat starts. A lone repeat starts one stride in. */
static void claim_blocks(core *self, const aclshimBlockList *list, int64_t repeat, int64_t repeats,
                         bool writes, uint32_t addresses[SIDE])
{
    for (int i = 0; i < SIDE; i++) {
        aclshimLocal block = list->blocks[i];
        block.address += (repeats == 1 ? 1 : repeat) * list->repeatStride * BLOCK_BYTES;
        ub_claim(self, writes ? "a block of dstList" : "a block of srcList", &block, BLOCK_BYTES,
                 BLOCK_BYTES, writes);
        addresses[i] = block.address;
    }
}

void aclshimCoreTransposeBlocks(const aclshimBlockList *dst, const aclshimBlockList *src,
                                int32_t bits, int64_t repeats, const aclshimSite *site)
{
    core *self = begin_instruction(site, PIPE_V);
    if (!self)
        return;
    require_transposable(self, bits);
    /* Of bytes, only half of each block is read or written. */
    const int64_t size = bits / 8;
    const int64_t used = size == 1 ? SIDE : BLOCK_BYTES;
    const int64_t to_half = size == 1 && dst->highHalf ? SIDE : 0;
    const int64_t from_half = size == 1 && src->highHalf ? SIDE : 0;
    char *planes[2];
    for (int64_t repeat = 0; repeat < repeats; repeat++) {
        uint32_t to[SIDE];
        uint32_t from[SIDE];
        claim_blocks(self, dst, repeat, repeats, true, to);
        claim_blocks(self, src, repeat, repeats, false, from);
        for (int i = planes_of(self, planes) - 1; i >= 0; i--) {
            char rows[SIDE][BLOCK_BYTES];
            char columns[SQUARE_BYTES];
            for (int row = 0; row < SIDE; row++)
                memcpy(rows[row], planes[i] + from[row], BLOCK_BYTES);
            transpose(columns, (char *)rows + from_half, SIDE, used / size, BLOCK_BYTES, size);
            for (int block = 0; block < SIDE; block++)
                memcpy(planes[i] + to[block] + to_half, columns + block * used, used);
        }
    }
}
