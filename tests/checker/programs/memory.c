/* Memory that is too small, gone, on the wrong side, or never written. */
#include "scenario.h"

#include <aclnnop/aclnn_reduce_sum.h>
#include <aclshim/aclshim.h>

enum {
    GRANULE = 2 << 20
};

SCENARIO(view_past_its_allocation)
{
    void *small = NULL;
    OK(aclrtMalloc(&small, guilty ? 32 : 2048, ACL_MEM_MALLOC_HUGE_FIRST)); /* history */
    aclTensor *x = FLOATS(zeros(2048), 8, 64);
    DOUBLE(a, x, FLOATS(small, 8, 64)); /* error: out-of-bounds */
    OK(aclrtSynchronizeStream(a));
    OK(aclrtFree(small));
}

SCENARIO(offset_past_its_allocation)
{
    aclTensor *x = view(ACL_FLOAT, zeros(1024), guilty ? 300 : 252, 1, DIMS(4), NULL);
    DOUBLE(a, x, FLOATS(zeros(16), 4)); /* error: out-of-bounds */
}

SCENARIO(one_element_written_into_the_padding)
{
    aclTensor *x = FLOATS(zeros(32), 9);
    DOUBLE(a, x, FLOATS(zeros(guilty ? 32 : 36), 9)); /* error: out-of-bounds */
}

SCENARIO(copy_past_its_allocation)
{
    void *x = zeros(guilty ? 64 : 256);
    GIVES(guilty ? 107000 : 0, COPY(host, x, 256)); /* error: out-of-bounds */
}

SCENARIO(address_between_allocations)
{
    char *x = zeros(64);
    OK(FILL_ON(a, x + (guilty ? 256 : 32), 32)); /* error: out-of-bounds */
}

SCENARIO(address_never_supplied)
{
    aclTensor *x = FLOATS(NULL, 4);
    aclTensor *out = FLOATS(zeros(16), 4);
    OK(aclnnAddGetWorkspaceSize(x, x, one, out, &workspace_size, &executor));
    OK(aclSetAclOpExecutorRepeatable(executor));
    if (!guilty)
        OK(aclSetInputTensorAddr(executor, 0, x, zeros(16)));
    OK(aclnnAdd(workspaces[0], workspace_size, executor, a)); /* error: out-of-bounds */
    OK(aclDestroyAclOpExecutor(executor));
}

SCENARIO(workspace_allocated_too_small)
{
    aclTensor *x = FLOATS(zeros(16), 4);
    OK(aclnnAddGetWorkspaceSize(x, x, one, x, &workspace_size, &executor));
    void *workspace = unwritten(guilty ? workspace_size / 4 : workspace_size);
    OK(aclnnAdd(workspace, workspace_size, executor, a)); /* error: workspace-too-small */
}

SCENARIO(workspace_stated_too_small)
{
    aclTensor *x = FLOATS(zeros(16), 4);
    OK(aclnnAddGetWorkspaceSize(x, x, one, x, &workspace_size, &executor));
    OK(aclnnAdd(workspaces[0], workspace_size - guilty, executor,
                a)); /* error: workspace-too-small */
}

SCENARIO(host_memory_in_a_tensor)
{
    aclTensor *x = FLOATS(guilty ? (void *)host : zeros(16), 4);
    DOUBLE(a, x, FLOATS(zeros(16), 4)); /* error: host-pointer */
}

SCENARIO(launch_on_freed_memory)
{
    void *memory = NULL;
    OK(aclrtMalloc(&memory, 16, ACL_MEM_MALLOC_HUGE_FIRST)); /* history */
    if (guilty)
        OK(aclrtFree(memory)); /* history */
    aclTensor *x = FLOATS(zeros(16), 4);
    DOUBLE(a, x, FLOATS(memory, 4)); /* error: use-after-free */
    aclrtSynchronizeStream(a);
    if (!guilty)
        OK(aclrtFree(memory));
}

SCENARIO(copy_from_freed_memory)
{
    void *memory = NULL;
    OK(aclrtMalloc(&memory, 16, ACL_MEM_MALLOC_HUGE_FIRST)); /* history */
    OK(aclrtFree(memory));                                   /* history */
    void *newer = zeros(16);
    GIVES(guilty ? 107000 : 0, COPY(host, guilty ? memory : newer, 16)); /* error: use-after-free */
}

SCENARIO(memory_freed_twice)
{
    void *memory = NULL;
    OK(aclrtMalloc(&memory, 16, ACL_MEM_MALLOC_HUGE_FIRST)); /* history */
    OK(aclrtFree(memory));                                   /* history */
    if (guilty)
        GIVES(107000, aclrtFree(memory)); /* error: double-destroy */
}

SCENARIO(crash_on_device_memory)
{
    void *memory = NULL;
    OK(aclrtMalloc(&memory, 4096, ACL_MEM_MALLOC_HUGE_FIRST)); /* history */
    volatile size_t size = 4096;
    if (guilty)
        memcpy(memory, host, size); /* error: host-deref */
    OK(COPY(memory, host, size));
    OK(aclrtFree(memory));
}

SCENARIO(crash_on_a_device_element)
{
    volatile float *x = guilty ? zeros(16) : pinned(16);
    host[0] = x[3]; /* error: host-deref */
}

SCENARIO(crash_on_freed_pinned_memory)
{
    volatile float *buffer = NULL;
    OK(aclrtMallocHost((void **)&buffer, 16)); /* history */
    buffer[0] = 1;
    OK(aclrtFreeHost((void *)buffer)); /* history */
    if (guilty)
        buffer[0] = 2; /* error: use-after-free */
}

SCENARIO(memory_never_freed)
{
    for (int step = 0; step < 3; step++) {
        void *workspace = NULL;
        OK(aclrtMalloc(&workspace, 100, ACL_MEM_MALLOC_HUGE_FIRST)); /* warning: leak */
        if (!guilty)
            OK(aclrtFree(workspace));
    }
}

/* ---- Unwritten bytes ---- */

static float *five_rows_of_eight(void)
{
    float *rows = unwritten(8 * 128 * sizeof *rows);
    OK(COPY(rows, host, 5 * 128 * sizeof *rows));
    return rows;
}

SCENARIO(input_never_written)
{
    aclTensor *x = FLOATS(guilty ? unwritten(64) : zeros(64), 4, 4);
    DOUBLE(a, x, FLOATS(unwritten(64), 4, 4)); /* warning: uninit-read */
}

SCENARIO(unwritten_rows_summed)
{
    aclIntArray *axes = aclCreateIntArray(DIMS(0), 1);
    aclTensor *x = FLOATS(five_rows_of_eight(), guilty ? 8 : 5, 128);
    aclTensor *sum = FLOATS(unwritten(512), 128);
    LAUNCH(aclnnReduceSum, a, x, axes, false, ACL_FLOAT, sum); /* warning: uninit-read */
    OK(aclDestroyIntArray(axes));
}

SCENARIO(padding_rows_downloaded)
{
    aclTensor *x = FLOATS(five_rows_of_eight(), 8, 128);
    float *result = unwritten(4096);
    aclTensor *y = FLOATS(unwritten(4096), 8, 128);
    DOUBLE(a, x, y); /* warning: uninit-read */
    DOUBLE(a, y, FLOATS(result, 8, 128));
    OK(aclrtSynchronizeStream(a));
    OK(COPY(host, result, (guilty ? 6 : 5) * 512)); /* history */
}

SCENARIO(unwritten_bytes_copied_then_used)
{
    void *copy = zeros(4096);
    OK(COPY_ON(a, copy, five_rows_of_eight(), 4096));
    OK(COPY_ON(a, host, copy, 4096));
    aclTensor *row = view(ACL_FLOAT, copy, (guilty ? 5 : 4) * 128, 1, DIMS(128), NULL);
    DOUBLE(a, row, FLOATS(unwritten(512), 128)); /* warning: uninit-read */
}

SCENARIO(unwritten_column_summed)
{
    float *x = unwritten(4 * 8 * sizeof *x);
    for (int row = 0; row < 4; row++)
        OK(COPY(x + 8 * row, host, (row == 2 ? 5 : 6) * sizeof *x));
    aclIntArray *axes = aclCreateIntArray(DIMS(0, 1), 2);
    aclTensor *columns = view(ACL_FLOAT, x, 1, 2, DIMS(4, guilty ? 5 : 4), DIMS(8, 1));
    aclTensor *sum = FLOATS(unwritten(4), 1);
    LAUNCH(aclnnReduceSum, a, columns, axes, false, ACL_FLOAT, sum); /* warning: uninit-read */
    OK(aclDestroyIntArray(axes));
}

/* ---- Pools ---- */

SCENARIO(pool_block_overrun)
{
    char *pool = zeros(4096);
    OK(aclshimPoolAlloc(pool + 512, guilty ? 60 : 64)); /* history */
    aclTensor *x = FLOATS(pool, 16);
    DOUBLE(a, x, FLOATS(pool + 512, 16)); /* error: out-of-bounds */
    OK(aclshimPoolFree(pool + 512));
}

SCENARIO(pool_block_used_after_its_return)
{
    char *pool = zeros(4096);
    OK(aclshimPoolAlloc(pool, 64)); /* history */
    OK(FILL_ON(a, pool, 64));
    OK(aclshimPoolFree(pool)); /* history */
    if (!guilty)
        OK(aclshimPoolAlloc(pool, 128));
    OK(FILL_ON(a, pool, 64)); /* error: use-after-free */
}

SCENARIO(pool_block_outside_device_memory)
{
    char *pool = zeros(4096);
    const void *starts[] = {NULL, pool, host, pool, pool};
    const size_t sizes[] = {64, 0, 64, 8192, SIZE_MAX};
    for (int i = 0; guilty && i < 5; i++)
        GIVES(i < 2 ? 100000 : 107000,
              aclshimPoolAlloc(starts[i], sizes[i])); /* warning: refused */
}

SCENARIO(pool_block_never_handed_out)
{
    char *pool = zeros(4096);
    OK(aclshimPoolAlloc(pool, 64));
    for (int i = 0; guilty && i < 2; i++)
        GIVES(i ? 107000 : 100000, aclshimPoolFree(i ? pool + 1 : NULL)); /* warning: refused */
}

SCENARIO(pool_block_returned_twice)
{
    char *pool = zeros(4096);
    OK(aclshimPoolAlloc(pool, 64)); /* history */
    OK(aclshimPoolFree(pool));      /* history */
    if (guilty)
        GIVES(107000, aclshimPoolFree(pool)); /* error: double-destroy */
}

SCENARIO(pool_block_read_as_its_last_owner_left_it)
{
    char *pool = zeros(4096);
    OK(aclshimPoolAlloc(pool, 64));
    if (!guilty)
        OK(FILL_ON(a, pool, 64));
    aclTensor *x = FLOATS(pool, 16);
    DOUBLE(a, x, x); /* warning: uninit-read */
}

/* ---- Mappings ---- */

typedef struct reservation {
    char *base;
    aclrtDrvMemHandle handles[2];
} reservation;

static reservation two_mappings(void)
{
    const aclrtPhysicalMemProp properties = {.allocationType = ACL_MEM_ALLOCATION_TYPE_PINNED,
                                             .memAttr = ACL_HBM_MEM_HUGE,
                                             .location.type = ACL_MEM_LOCATION_TYPE_DEVICE};
    reservation range;
    OK(aclrtReserveMemAddress((void **)&range.base, 4 * GRANULE, 0, NULL, 1));
    for (int i = 0; i < 2; i++) {
        OK(aclrtMallocPhysical(&range.handles[i], GRANULE, &properties, 0));
        OK(aclrtMapMem(range.base + i * GRANULE, GRANULE, 0, range.handles[i], 0));
    }
    return range;
}

static void release(reservation range, int mapped)
{
    aclrtSynchronizeDevice();
    for (int i = 0; i < 2; i++) {
        OK(i < mapped ? aclrtUnmapMem(range.base + i * GRANULE) : 0);
        OK(aclrtFreePhysical(range.handles[i]));
    }
    OK(aclrtReleaseMemAddress(range.base));
}

SCENARIO(view_past_the_last_mapping)
{
    const reservation range = two_mappings();
    char *start = range.base + (guilty ? 2 : 1) * GRANULE - 32;
    aclTensor *x = FLOATS(zeros(64), 16);
    aclTensor *spanning = FLOATS(start, 16);
    DOUBLE(a, x, spanning); /* error: out-of-bounds */
    if (!guilty)
        DOUBLE(a, spanning, x);
    release(range, 2);
}

SCENARIO(view_into_an_unmapped_neighbour)
{
    const reservation range = two_mappings();
    OK(aclrtUnmapMem(range.base + GRANULE));                     /* history */
    OK(FILL_ON(a, range.base + GRANULE - 32, guilty ? 64 : 32)); /* error: use-after-free */
    release(range, 1);
}

SCENARIO(race_in_the_second_of_two_mappings)
{
    const reservation range = two_mappings();
    OK(FILL_ON(a, range.base + GRANULE - 32, 64));                /* history */
    OK(FILL_ON(b, range.base + GRANULE + (guilty ? 31 : 32), 8)); /* error: cross-stream-race */
    release(range, 2);
}
