/* A Matmul object, as its files share it.
 *
 * A product is computed at once, on the core that asks for it. A vector core has no FIX pipe of
 * its own, so for a client that pipe stands for the cube that serves it: it follows the messages,
 * which leave on MTE3, and the scalar unit follows it only by waiting for a result. */
#ifndef ACLSHIM_CORES_MATMUL_MATMUL_H
#define ACLSHIM_CORES_MATMUL_MATMUL_H

#include "ascendc/kernel_operator/matmul/abi.h"
#include "cores/cube/fractal.h"

/* The numbers of CubeFormat and LayoutMode. */
enum {
    CUBE_FORMAT_NZ = 1,
    CUBE_FORMAT_ND_ALIGN = 5,
    CUBE_FORMAT_VECTOR = 7
};
enum {
    BATCH_NONE,
    BATCH_BSNGD,
    BATCH_SBNGD,
    BATCH_BNGS1S2,
    BATCH_NORMAL
};

enum {
    MATMUL_C = 2, /* in the tiling's arrays */
    MOST_WAITS = 15,
    /* A bit after those of the inputs, in the sets of what a client has been given. */
    GIVEN_SHAPE = 1 << ACLSHIM_MATMUL_INPUTS,
};

typedef struct heap_bytes {
    char *bytes;
    uint64_t capacity;
} heap_bytes;

typedef enum input_place {
    INPUT_UNSET,
    INPUT_GLOBAL,
    INPUT_L1,
    INPUT_STAGED, /* copied from UB when it was set, with its taints after it */
    INPUT_SCALAR,
} input_place;

typedef struct matmul_input {
    input_place place;
    aclshimGlobal global;
    aclshimLocal local;
    uint64_t scalar;
    bool transposed;
    bool is_gathered; /* into `copy`, by a callback or from a sparse matrix */
    heap_bytes copy;
} matmul_input;

/* Where a stored matrix lies in its tensor, in elements. */
typedef struct matrix_place {
    int64_t offset;
    int64_t pitch; /* of a row, or in NZ the rows allotted to a panel */
    int64_t panel; /* its width; 0 for ND */
} matrix_place;

/* One product: a part of C, summed over a range of k. */
typedef struct matmul_task {
    matrix_part part;
    int64_t first;
    int64_t depth;
    matrix_place inputs[2];
    int64_t bias_offset; /* -1 for no bias */
    bool adds;           /* to the sums that are held */
} matmul_task;

/* Tiles are taken in groups along one axis, each group across the whole of the other. */
typedef struct tile_walk {
    bool is_started;
    int64_t group;
    int64_t along;
    int64_t across;
    int64_t slice;
    int64_t span; /* of the current step, in tiles */
} tile_walk;

struct aclshimMatmul {
    struct aclshimMatmul *next; /* of the same core */
    const void *object;
    core *core;
    const aclshimMatmulKind *kind;
    int index; /* in REGIST_MATMUL_OBJ; -1 if it is in none */
    aclshimMatmulTiling tiling;
    aclshimMatmulShape shape;
    matmul_input inputs[ACLSHIM_MATMUL_INPUTS];
    uint64_t words[2];
    int32_t batches[2];

    /* What a client has not yet sent, and what another message has made it forget. */
    unsigned unsent;
    unsigned forgotten;
    aclshimSite forgotten_by;

    tile_walk walk;
    bool has_tile;
    bool skips_tile;
    bool has_sums; /* of `held`, dense */
    bool sums_are_tainted;
    matrix_part held;
    heap_bytes sums;
    heap_bytes spare[3];

    /* Asynchronous calls. */
    aclshimGlobal workspace;
    bool fills_workspace;
    int64_t results;
    int64_t results_taken;
    pipe_clock results_done;
    unsigned promised;
    unsigned awaited;
    pipe_clock promises[MOST_WAITS];
};

/* ---- object.c ---- */

char *matmul_room(const aclshimMatmul *mm, heap_bytes *buffer, uint64_t bytes);

static inline bool is_client(const aclshimMatmul *mm)
{
    return mm->kind->role == ACLSHIM_MATMUL_CLIENT;
}

static inline dtype sum_type(const aclshimMatmul *mm)
{
    return dtype_bits(mm->kind->inputs[ACLSHIM_MATMUL_A].type) <= 8 ? DT_I32 : DT_F32;
}

/* A static tiling may leave a step or an axis at 0. */
static inline int64_t at_least_one(int64_t count)
{
    return count > 1 ? count : 1;
}

/* False on a vector core that drops the cube's instructions. */
static inline bool computes_here(const aclshimMatmul *mm)
{
    return is_client(mm) != mm->core->is_cube;
}

/* Checks the tiling and the inputs, and sends a client's settings. */
void begin_product(aclshimMatmul *mm);

/* ---- callbacks.c ---- */

/* All of A or B, as its callback delivers it, into the input's `copy` as ND. Returns the pitch. */
int64_t gather_input(aclshimMatmul *mm, int which);
/* `place` is where the tile would have gone in `c`. */
void hand_out_tile(aclshimMatmul *mm, const aclshimGlobal *c, matrix_place place);

/* ---- sums.c ---- */

/* The rows and columns of A or B as it is stored. */
matrix_part stored_part(const aclshimMatmul *mm, int which, matrix_part part);
matrix_part whole_input(const aclshimMatmul *mm, int which);
/* The rows allotted to a panel of a matrix in L1. */
int64_t rows_in_l1(const aclshimMatmul *mm, int which, int64_t rows);
matrix_place input_place_of(const aclshimMatmul *mm, int which);
/* The bytes of `part`; `first` is set to where they begin. */
byte_runs part_runs(matrix_place place, matrix_part part, int bits, uint64_t *first);

/* The task for all of k, with the object's own inputs. */
matmul_task plain_task(const aclshimMatmul *mm, matrix_part part);
void compute_sums(aclshimMatmul *mm, const matmul_task *task);
/* The words for the columns that are held. NULL if none were set. */
const uint64_t *read_scales(aclshimMatmul *mm);

/* ---- results.c ---- */

/* ND_ALIGN pads rows to whole blocks. */
int64_t padded_width(const aclshimMatmul *mm, int64_t columns);
matrix_place result_place(const aclshimMatmul *mm);
/* Where a tile goes when it is written sequentially: it starts at `offset`. */
matrix_place packed_place(const aclshimMatmul *mm, matrix_part part, int64_t offset);

/* Results go between these two, which for a tensor in UB stand for the copy that fills it. */
void open_output(aclshimMatmul *mm, const aclshimMatmulOutput *output);
void close_output(aclshimMatmul *mm, const aclshimMatmulOutput *output);
/* Returns where `part` begins. */
char *admit_result(aclshimMatmul *mm, const aclshimMatmulOutput *output, matrix_place place,
                   matrix_part part);
/* Writes the sums that are held. */
void write_result(aclshimMatmul *mm, const aclshimMatmulOutput *output, matrix_place place);
/* Moves the held sums to a tensor in L0C, or from it. */
void exchange_sums(aclshimMatmul *mm, const aclshimLocal *l0c, bool stores);

/* ---- iterate.c ---- */

/* Computes and writes every tile. Sequential ones are `step` elements apart. Returns how many. */
int64_t run_product(aclshimMatmul *mm, matmul_task task, const aclshimMatmulOutput *output,
                    matrix_place place, int64_t step);
aclshimGlobal *require_workspace(aclshimMatmul *mm);
/* From now on the workspace has so many results to be fetched. */
void offer_results(aclshimMatmul *mm, int64_t count);
/* Waits for the next of them, and returns its number. */
int64_t await_result(aclshimMatmul *mm);

#endif
