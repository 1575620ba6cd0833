/* Allocation, copies, registration and virtual memory. */
#include "scenario.h"

#include <math.h>

static size_t free_memory(void)
{
    size_t available = 0;
    size_t total = 0;
    OK(aclrtGetMemInfo(ACL_HBM_MEM, &available, &total));
    CHECK(total == 65536 * MIB);
    return available;
}

SCENARIO(allocation_is_counted_against_the_device)
{
    void *bytes = NULL;
    size_t available = 1;
    size_t total = 1;
    start();
    size_t before = free_memory();
    EXPECT(100000, aclrtMalloc(&bytes, 0, ACL_MEM_MALLOC_HUGE_FIRST));
    EXPECT(100000, aclrtMalloc(NULL, 8, ACL_MEM_MALLOC_HUGE_FIRST));
    EXPECT(207001, aclrtMalloc(&bytes, before + 1, ACL_MEM_MALLOC_HUGE_FIRST));
    SAYS("ACLSHIM_MEMORY");
    EXPECT(207001, aclrtMalloc(&bytes, SIZE_MAX, ACL_MEM_MALLOC_HUGE_FIRST));
    EXPECT(207001, aclrtMallocHost(&bytes, SIZE_MAX));
    CHECK(bytes == NULL);
    OK(aclrtMalloc(&bytes, MIB, (aclrtMemMallocPolicy)77));
    CHECK(free_memory() == before - MIB);
    OK(aclrtFree(bytes));
    CHECK(free_memory() == before);
    OK(aclrtGetMemInfo(ACL_DDR_MEM, &available, &total));
    CHECK(available == 0 && total == 0);
}

SCENARIO(blocks_of_every_size_keep_their_own_bytes)
{
    enum {
        BLOCKS = 64
    };
    char *blocks[BLOCKS];
    size_t sizes[BLOCKS];
    start();
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < BLOCKS; i++) {
            sizes[i] = (size_t)pow(1.29, round ? BLOCKS - i : i) + (size_t)i;
            blocks[i] = device_bytes(sizes[i], i + round);
            CHECK((uintptr_t)blocks[i] % 512 == 0);
        }
        for (int i = 0; i < BLOCKS; i++) {
            CHECK(byte_at(blocks[i]) == i + round &&
                  byte_at(blocks[i] + sizes[i] - 1) == i + round);
            OK(aclrtFree(blocks[i]));
        }
    }
}

SCENARIO(bad_frees, "double-destroy")
{
    int on_stack = 0;
    start();
    char *device = device_bytes(64, 0);
    char *pinned = pinned_bytes(64, 0);
    EXPECT(100000, aclrtFree(NULL));
    EXPECT(100000, aclrtFreeHost(NULL));
    EXPECT(107000, aclrtFree(&on_stack));
    EXPECT(107000, aclrtFree(device + 8));
    EXPECT(107000, aclrtFree(pinned));
    EXPECT(107000, aclrtFreeHost(device));
    OK(aclrtFree(device));
    OK(aclrtFreeHost(pinned));
    CHECK(device_bytes(64, 0) != device);
    EXPECT(107000, aclrtFree(device));
}

SCENARIO(copy_arguments_are_checked_in_order, "no-context")
{
    char a[8] = "a";
    char b[8] = "b";
    OK(aclrtMemcpy(NULL, 0, NULL, 0, KIND(99)));
    EXPECT(100000, aclrtMemcpy(NULL, 1, b, 8, KIND(H2H)));
    EXPECT(100000, aclrtMemcpy(a, 1, b, 8, KIND(99)));
    EXPECT(107000, aclrtMemcpy(a, 1, a, 8, KIND(H2H)));
    OK(aclrtMemcpy(a, 8, a, 8, KIND(H2H)));
    EXPECT(107002, aclrtMemcpy(a, 8, b, 8, KIND(H2H)));
    aclrtStream stream = start();
    EXPECT(207000, aclrtMemcpyAsync(a, 8, b, 8, KIND(H2H), stream));
    EXPECT(207000,
           aclrtMemcpyAsync(pinned_bytes(8, 0), 8, pinned_bytes(8, 0), 8, KIND(H2D), stream));
    OK(aclrtMemcpy(a, 8, b, 8, KIND(H2H)));
    CHECK(a[0] == 'b');
    OK(aclrtMemset(NULL, 0, 0, 0));
    EXPECT(100000, aclrtMemset(NULL, 8, 0, 8));
    EXPECT(107000, aclrtMemsetAsync(device_bytes(8, 0), 4, 0, 8, stream));
}

SCENARIO(direction_comes_from_the_pointers)
{
    aclrtStream stream = start();
    char *device = device_bytes(8, 0);
    char *pinned = pinned_bytes(8, 0);
    OK(aclrtMemcpy(device, SIZE_MAX, "abcdefg", 8, KIND(D2H)));
    OK(aclrtMemcpyAsync(pinned, 8, device, 8, KIND(H2H), stream));
    OK(aclrtSynchronizeStream(stream));
    CHECK(strcmp(pinned, "abcdefg") == 0);
    OK(aclrtMemset(device, 8, 0x1234, 8));
    CHECK(byte_at(device + 1) == 0x34);
}

SCENARIO(copies_stay_inside_the_padded_allocation, "out-of-bounds use-after-free")
{
    char host[128] = {0};
    void *tight = NULL;
    aclrtStream stream = start();
    char *device = device_bytes(33, 7);
    OK(aclrtMallocAlign32(&tight, 33, ACL_MEM_MALLOC_HUGE_FIRST));
    OK(aclrtMemcpy(host, 128, device, 96, KIND(D2H)));
    EXPECT(107000, aclrtMemcpy(host, 128, tight, 65, KIND(D2H)));
    EXPECT(107000, aclrtMemset(device, 128, 0, 97));
    EXPECT(107000, aclrtMemset(device, SIZE_MAX, 0, SIZE_MAX));
    OK(aclrtMemsetAsync(device, 128, 0, 97, stream));
    CHECK(aclrtSynchronizeStream(stream) != 0);
    CHECK(byte_at(device) == 7);
    OK(aclrtFree(device));
    EXPECT(107000, aclrtMemcpy(host, 128, device, 8, KIND(D2H)));
}

SCENARIO(large_and_overlapping_copies)
{
    const size_t words = 8 * MIB + 7;
    const size_t size = words * sizeof(uint32_t);
    uint32_t *host = malloc(size);
    for (size_t i = 0; i < words; i++)
        host[i] = (uint32_t)i;
    start();
    char *device = device_bytes(size, -1);
    upload(device, host, size);
    OK(aclrtMemcpy(device + 4, size, device, size - 4, KIND(D2D)));
    download(host, device, size);
    for (size_t i = 1; i < words; i++)
        CHECK(host[i] == i - 1);
    OK(aclrtMemsetD32(device, size, 0x01020304, words - 1));
    download(host, device, size);
    for (size_t i = 0; i < words; i++)
        CHECK(host[i] == (i < words - 1 ? 0x01020304 : i - 1));
    free(host);
}

SCENARIO(pinned_sources_are_read_when_the_task_runs)
{
    char ordinary = 9;
    aclrtStream stream = start();
    char *device = device_bytes(8, 0);
    char *pinned = pinned_bytes(8, 1);
    aclrtEvent gate = hold(stream);
    OK(aclrtMemcpyAsync(device, 8, pinned, 8, KIND(H2D), stream));
    OK(aclrtMemcpyAsync(pinned, 1, device_bytes(8, 2), 1, KIND(D2H), NULL));
    let_go(gate);
    /* With ordinary memory the call waits for the stream, so nothing is left to wait for. */
    OK(aclrtMemcpyAsync(&ordinary, 1, device, 1, KIND(D2H), stream));
    CHECK(ordinary == 2 && byte_at(device + 1) == 1);
}

SCENARIO(pitched_copies_leave_the_gaps)
{
    char host[13] = {0};
    aclrtStream stream = start();
    char *device = device_bytes(12, '.');
    char *other = device_bytes(12, '-');
    OK(aclrtMemcpy2d(device, 4, "ab_cd_ef_", 3, 2, 3, KIND(H2D)));
    OK(aclrtMemcpy2dAsync(other, 6, device, 4, 3, 2, KIND(D2D), stream));
    OK(aclrtSynchronizeStream(stream));
    download(host, device, 12);
    CHECK(strcmp(host, "ab..cd..ef..") == 0);
    download(host, other, 12);
    CHECK(strcmp(host, "ab.---cd.---") == 0);
    OK(aclrtMemcpy2d(NULL, 0, NULL, 0, 0, 5, KIND(99)));
    EXPECT(100000, aclrtMemcpy2d(device, 4, host, 3, 4, 1, KIND(H2D)));
    EXPECT(100000, aclrtMemcpy2d(host, 4, host + 4, 4, 4, 1, KIND(H2H)));
    EXPECT(107000, aclrtMemcpy2d(device, 5000001, host, 5000001, 5000001, 1, KIND(H2D)));
    EXPECT(107000, aclrtMemcpy2d(device, 1, host, 1, 1, 5242881, KIND(H2D)));
}

SCENARIO(absurd_pitches_touch_nothing, "out-of-bounds")
{
    char host[8] = {0};
    start();
    char *device = device_bytes(8, 1);
    EXPECT(107000, aclrtMemcpy2d(device, SIZE_MAX, host, 2, 2, 3, KIND(H2D)));
    EXPECT(107000, aclrtMemcpy2d(device, SIZE_MAX / 2, host, 0x1000, 2, 5000000, KIND(H2D)));
    CHECK(byte_at(device) == 1);
}

SCENARIO(batches_are_checked_before_any_copy)
{
    aclrtStream stream = start();
    char *device = device_bytes(8, 0);
    char *pinned = pinned_bytes(8, 6);
    void *targets[] = {device, device + 4};
    void *sources[] = {pinned, pinned + 4};
    size_t rooms[] = {4, 3};
    size_t sizes[] = {4, 4};
    size_t first = 0;
    size_t failed = 0;
    aclrtMemcpyBatchAttr up = {.dstLoc.type = ACL_MEM_LOCATION_TYPE_DEVICE};
    EXPECT(100000, aclrtMemcpyBatch(targets, rooms, sources, sizes, 2, &up, &first, 1, &failed));
    CHECK(failed == 1 && byte_at(device) == 0);
    rooms[1] = 4;
    EXPECT(100000, aclrtMemcpyBatch(targets, rooms, sources, sizes, 0, &up, &first, 1, &failed));
    CHECK(aclrtMemcpyBatch(sources, rooms, targets, sizes, 2, &up, &first, 1, &failed) != 0);
    OK(aclrtMemcpyBatchAsync(targets, rooms, sources, sizes, 2, &up, &first, 1, &failed, stream));
    OK(aclrtSynchronizeStream(stream));
    CHECK(failed == SIZE_MAX && byte_at(device) == 6 && byte_at(device + 7) == 6);
    up.rsv[3] = 1;
    EXPECT(100000, aclrtMemcpyBatch(targets, rooms, sources, sizes, 2, &up, &first, 1, &failed));
}

static aclrtMemLocationType location_of(const void *pointer)
{
    aclrtPtrAttributes attributes;
    OK(aclrtPointerGetAttributes(pointer, &attributes));
    return attributes.location.type;
}

SCENARIO(registration_pins_ordinary_memory)
{
    void *seen = NULL;
    char *host = aligned_alloc(4096, 8192);
    start();
    CHECK(location_of(host) == ACL_MEM_LOCATION_TYPE_UNREGISTERED);
    CHECK(location_of(device_bytes(8, 0) + 3) == ACL_MEM_LOCATION_TYPE_DEVICE);
    CHECK(aclrtHostRegisterV2(host + 64, 4096, ACL_HOST_REG_MAPPED) != 0);
    OK(aclrtHostRegisterV2(host + 64, 80, ACL_HOST_REG_PINNED));
    CHECK(location_of(host + 143) == ACL_MEM_LOCATION_TYPE_HOST);
    CHECK(location_of(host + 63) == ACL_MEM_LOCATION_TYPE_UNREGISTERED);
    OK(aclrtHostUnregister(host + 64));
    CHECK(aclrtHostRegisterV2(pinned_bytes(8, 0), 8, ACL_HOST_REG_PINNED) != 0);
    OK(aclrtHostRegisterV2(host, 8192, ACL_HOST_REG_PINNED));
    CHECK(location_of(host + 8191) == ACL_MEM_LOCATION_TYPE_HOST);
    EXPECT(507910, aclrtHostRegisterV2(host + 4096, 8, ACL_HOST_REG_PINNED));
    CHECK(aclrtHostGetDevicePointer(host, &seen, 0) != 0);
    OK(aclrtHostUnregister(host));
    EXPECT(507911, aclrtHostUnregister(host));
    OK(aclrtHostRegisterV2(host, 8192, ACL_HOST_REG_PINNED | ACL_HOST_REG_MAPPED));
    OK(aclrtHostGetDevicePointer(host, &seen, 0));
    CHECK(seen != NULL);
    OK(aclrtHostUnregister(host));
    CHECK(location_of(host) == ACL_MEM_LOCATION_TYPE_UNREGISTERED);
    free(host);
}

static const aclrtPhysicalMemProp on_card = {.memAttr = ACL_HBM_MEM_HUGE,
                                             .location.type = ACL_MEM_LOCATION_TYPE_DEVICE};

static char *reserve(size_t size)
{
    void *range = NULL;
    OK(aclrtReserveMemAddress(&range, size, 0, NULL, 1));
    return range;
}

static aclrtDrvMemHandle physical(size_t size)
{
    aclrtDrvMemHandle handle = NULL;
    OK(aclrtMallocPhysical(&handle, size, &on_card, 0));
    return handle;
}

SCENARIO(a_pool_grows_by_mapping_end_to_end)
{
    aclrtPhysicalMemProp properties = on_card;
    size_t page = 0;
    OK(aclrtMemGetAllocationGranularity(&properties, ACL_RT_MEM_ALLOC_GRANULARITY_RECOMMENDED,
                                        &page));
    CHECK(page == 2 * MIB);
    start();
    device_bytes(100, -1);
    size_t before = free_memory();
    char *range = reserve(before);
    for (size_t i = 0; i < 3; i++) {
        aclrtDrvMemHandle handle = physical(page);
        OK(aclrtMapMem(range + i * page, page, 0, handle, 0));
        OK(aclrtFreePhysical(handle));
    }
    CHECK(free_memory() == before - 3 * page);
    OK(aclrtMemset(range + page - 1, 2 * page, 8, page + 2));
    CHECK(byte_at(range + page - 1) == 8 && byte_at(range + 2 * page) == 8);
    CHECK(aclrtReleaseMemAddress(range) != 0);
    for (size_t i = 0; i < 3; i++)
        OK(aclrtUnmapMem(range + i * page));
    CHECK(free_memory() == before);
    OK(aclrtReleaseMemAddress(range));
}

SCENARIO(physical_memory_keeps_its_contents_wherever_it_is_mapped)
{
    char *range = reserve(8 * MIB);
    start();
    aclrtDrvMemHandle handle = physical(2 * MIB);
    OK(aclrtMapMem(range, 2 * MIB, 0, handle, 0));
    OK(aclrtMemset(range, 8, 3, 8));
    OK(aclrtUnmapMem(range));
    OK(aclrtMapMem(range + 4 * MIB, 2 * MIB, 0, handle, 0));
    OK(aclrtMapMem(range, 2 * MIB, 0, handle, 0));
    CHECK(byte_at(range + 4 * MIB) == 3);
    aclrtMemAccessDesc access = {.flags = ACL_RT_MEM_ACCESS_FLAGS_READWRITE};
    OK(aclrtMemSetAccess(range, 2 * MIB, &access, 1));
    range[1] = (char)(range[0] + 1);
    CHECK(byte_at(range + 4 * MIB + 1) == 4);
}

SCENARIO(a_mapping_is_located_where_its_memory_is)
{
    const aclrtPhysicalMemProp on_host = {.memAttr = ACL_DDR_MEM_HUGE,
                                          .location.type = ACL_MEM_LOCATION_TYPE_HOST};
    start();
    char *range = reserve(4 * MIB);
    aclrtDrvMemHandle handle = NULL;
    OK(aclrtMallocPhysical(&handle, 2 * MIB, &on_host, 0));
    OK(aclrtMapMem(range, 2 * MIB, 0, handle, 0));
    OK(aclrtMapMem(range + 2 * MIB, 2 * MIB, 0, physical(2 * MIB), 0));
    CHECK(location_of(range + 2 * MIB - 1) == ACL_MEM_LOCATION_TYPE_HOST);
    CHECK(location_of(range + 2 * MIB) == ACL_MEM_LOCATION_TYPE_DEVICE);
}

SCENARIO(bad_mappings, "out-of-bounds")
{
    void *pointer = NULL;
    aclrtPhysicalMemProp ddr = on_card;
    ddr.memAttr = ACL_DDR_MEM_HUGE;
    start();
    EXPECT(100000, aclrtReserveMemAddress(&pointer, MIB, 0, NULL, 2));
    EXPECT(207001, aclrtReserveMemAddress(&pointer, SIZE_MAX, 0, NULL, 0));
    EXPECT(100000, aclrtMallocPhysical(&pointer, 2 * MIB, &on_card, 1));
    EXPECT(100000, aclrtMallocPhysical(&pointer, 2 * MIB, &ddr, 0));
    EXPECT(207001, aclrtMallocPhysical(&pointer, 65538 * MIB, &on_card, 0));
    char *range = reserve(6 * MIB);
    aclrtDrvMemHandle handle = physical(4 * MIB);
    CHECK(aclrtMapMem(range, 2 * MIB, 0, handle, 0) != 0);
    CHECK(aclrtMapMem(range + 4 * MIB, 4 * MIB, 0, handle, 0) != 0);
    CHECK(aclrtMapMem(device_bytes(4 * MIB, -1), 4 * MIB, 0, handle, 0) != 0);
    OK(aclrtMapMem(range, 4 * MIB, 0, handle, 0));
    CHECK(aclrtMapMem(range + 2 * MIB, 4 * MIB, 0, handle, 0) != 0);
    EXPECT(107000, aclrtMemset(range, 6 * MIB, 0, 4 * MIB + 1));
}

SCENARIO(the_copy_engine_refuses_as_the_vendors_does)
{
    const aclrtReduceKind sum = ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM;
    aclrtStream stream = start();
    char *bytes = device_bytes(64, 0);
    EXPECT(100000, aclrtReduceAsync(bytes, bytes + 32, 8, sum, ACL_INT64, stream, NULL));
    EXPECT(207000, aclrtReduceAsync(bytes, bytes + 32, 8, sum, ACL_UINT8, stream, NULL));
    EXPECT(107000, aclrtReduceAsync(bytes, bytes + 32, 8, 9, ACL_FLOAT, stream, NULL));
    EXPECT(107000, aclrtReduceAsync(bytes, bytes + 32, 8192 * MIB, sum, ACL_FLOAT, stream, NULL));
    EXPECT(107008, aclrtReduceAsync(bytes, bytes + 34, 8, sum, ACL_FLOAT, stream, NULL));
    EXPECT(100000, aclrtCmoAsync(bytes, 0, ACL_RT_CMO_TYPE_PREFETCH, stream));
    EXPECT(207000, aclrtCmoAsync(bytes, 8, 4, stream));
}

SCENARIO(the_copy_engine_can_reduce)
{
    float left[300];
    float right[300];
    for (int i = 0; i < 300; i++) {
        left[i] = (float)i;
        right[i] = 100;
    }
    aclrtStream stream = start();
    char *target = device_bytes(sizeof left, -1);
    char *source = device_bytes(sizeof left, -1);
    upload(target, left, sizeof left);
    upload(source, right, sizeof left);
    OK(aclrtReduceAsync(target, source, sizeof left, ACL_RT_MEMCPY_SDMA_AUTOMATIC_MAX, ACL_FLOAT,
                        stream, NULL));
    OK(aclrtReduceAsync(target, source, sizeof left, ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM, ACL_FLOAT,
                        stream, NULL));
    OK(aclrtSynchronizeStream(stream));
    download(left, target, sizeof left);
    for (int i = 0; i < 300; i++)
        CHECK(left[i] == (float)(i < 100 ? 200 : i + 100));
}

static aclrtRandomParaInfo parameter(const void *value, uint8_t size)
{
    aclrtRandomParaInfo info = {.size = size};
    memcpy(info.valueOrAddr, value, size);
    return info;
}

SCENARIO(random_tasks_follow_their_distributions)
{
    enum {
        COUNT = 40000
    };
    static float values[COUNT];
    const struct {
        aclrtRandomNumFuncType function;
        double mean, variance, least, most;
    } cases[] = {
        {ACL_RT_RANDOM_NUM_FUNC_TYPE_UNIFORM_DIS, 2, 1.0 / 3, 1, 3},
        {ACL_RT_RANDOM_NUM_FUNC_TYPE_NORMAL_DIS, 1, 9, -99, 99},
        {ACL_RT_RANDOM_NUM_FUNC_TYPE_TRUNCATED_NORMAL_DIS, 1, 9 * 0.7737, -5, 7},
    };
    aclrtStream stream = start();
    aclrtRandomNumTaskInfo info = {.dataType = ACL_FLOAT};
    info.randomResultAddr = device_bytes(sizeof values, -1);
    info.randomCounterAddr = device_bytes(16, 0);
    info.randomSeed = parameter(&(uint64_t){1}, 8);
    info.randomNum = parameter(&(uint64_t){COUNT}, 8);
    aclrtUniformDisInfo *pair = &info.randomNumFuncParaInfo.paramInfo.uniformDisInfo;
    *pair = (aclrtUniformDisInfo){parameter(&(float){1}, 4), parameter(&(float){3}, 4)};
    for (int i = 0; i < 3; i++) {
        info.randomNumFuncParaInfo.funcType = cases[i].function;
        OK(aclrtRandomNumAsync(&info, stream, NULL));
        OK(aclrtMemcpyAsync(values, sizeof values, info.randomResultAddr, sizeof values, KIND(D2H),
                            stream));
        double sum = 0;
        double squares = 0;
        for (int k = 0; k < COUNT; k++) {
            CHECK(values[k] >= cases[i].least && values[k] <= cases[i].most);
            sum += values[k];
            squares += pow(values[k] - cases[i].mean, 2);
        }
        CHECK(fabs(sum / COUNT - cases[i].mean) < 0.06);
        CHECK(fabs(squares / COUNT / cases[i].variance - 1) < 0.04);
    }

    unsigned char mask[COUNT / 8];
    info.randomNumFuncParaInfo.funcType = ACL_RT_RANDOM_NUM_FUNC_TYPE_DROPOUT_BITMASK;
    pair->min = parameter(&(float){0.25F}, 4);
    OK(aclrtRandomNumAsync(&info, stream, NULL));
    OK(aclrtMemcpyAsync(mask, sizeof mask, info.randomResultAddr, sizeof mask, KIND(D2H), stream));
    int kept = 0;
    for (size_t i = 0; i < sizeof mask; i++)
        kept += __builtin_popcount(mask[i]);
    CHECK(abs(kept - COUNT * 3 / 4) < 400);

    pair->min.size = 8;
    EXPECT(107000, aclrtRandomNumAsync(&info, stream, NULL));
    SAYS("size 8");
    pair->min.size = 4;
    info.dataType = ACL_INT32;
    EXPECT(107000, aclrtRandomNumAsync(&info, stream, NULL));
}
