// Launches the add kernel on a stream:  aclshim c++ add_main.cpp -o add && aclshim run ./add
#include <acl/acl.h>

#include <cstdlib>
#include <vector>

#include "add.cpp"

static void check(aclError status)
{
    if (status != ACL_SUCCESS) {
        fprintf(stderr, "error %d: %s\n", status, aclGetRecentErrMsg());
        exit(1);
    }
}

int main()
{
    const uint32_t length = 100003;
    const size_t bytes = length * sizeof(half);
    std::vector<half> values(length);
    for (uint32_t i = 0; i < length; i++)
        values[i] = i % 1000;

    aclrtStream stream = nullptr;
    void *x = nullptr;
    void *z = nullptr;
    check(aclInit(nullptr));
    check(aclrtSetDevice(0));
    check(aclrtCreateStream(&stream));
    check(aclrtMalloc(&x, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclrtMalloc(&z, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclrtMemcpy(x, bytes, values.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE));

    // clang-format off
    add<<<8, nullptr, stream>>>((GM_ADDR)x, (GM_ADDR)x, (GM_ADDR)z, length);
    // clang-format on
    check(aclrtSynchronizeStream(stream));
    check(aclrtMemcpy(values.data(), bytes, z, bytes, ACL_MEMCPY_DEVICE_TO_HOST));

    uint32_t right = 0;
    for (uint32_t i = 0; i < length; i++)
        right += values[i] == half(2 * (i % 1000));
    printf("%u of %u sums are right\n", right, length);

    check(aclrtFree(x));
    check(aclrtFree(z));
    check(aclrtDestroyStream(stream));
    check(aclrtResetDevice(0));
    check(aclFinalize());
    return right != length;
}
