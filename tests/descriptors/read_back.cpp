// Reads every property of a tensor, builds a second one from them, and frees with delete[].
#include <acl/acl.h>
#include <aclnn/acl_meta.h>

#include <cstdio>
#include <cstdlib>

namespace
{

struct Dims {
    int64_t *values = nullptr;
    uint64_t count = 0;

    ~Dims()
    {
        delete[] values;
    }
};

void require(bool holds)
{
    if (!holds)
        std::abort();
}

void print(const char *label, const Dims &dims)
{
    require(dims.values != nullptr);
    std::printf("%s [", label);
    for (uint64_t i = 0; i < dims.count; i++)
        std::printf("%s%lld", i ? " " : "", static_cast<long long>(dims.values[i]));
    std::printf("] ");
}

aclTensor *print_and_rebuild(const aclTensor *tensor)
{
    Dims shape;
    Dims strides;
    Dims storage;
    int64_t offset = -1;
    aclDataType dtype = ACL_DT_UNDEFINED;
    aclFormat format = ACL_FORMAT_UNDEFINED;
    void *data = &offset;
    require(aclGetViewShape(tensor, &shape.values, &shape.count) == 0);
    require(aclGetViewStrides(tensor, &strides.values, &strides.count) == 0);
    require(aclGetStorageShape(tensor, &storage.values, &storage.count) == 0);
    require(aclGetViewOffset(tensor, &offset) == 0);
    require(aclGetDataType(tensor, &dtype) == 0);
    require(aclGetFormat(tensor, &format) == 0);
    require(aclGetRawTensorAddr(tensor, &data) == 0 && data == nullptr);

    print("shape", shape);
    print("strides", strides);
    print("storage", storage);
    std::printf("offset %lld dtype %d format %d\n", static_cast<long long>(offset), dtype, format);
    return aclCreateTensor(shape.values, shape.count, dtype, strides.values, offset, format,
                           storage.values, storage.count, data);
}

void copy_twice(aclTensor *first)
{
    aclTensor *second = print_and_rebuild(first);
    require(aclDestroyTensor(first) == 0);
    require(aclDestroyTensor(print_and_rebuild(second)) == 0);
    require(aclDestroyTensor(second) == 0);
}

} // namespace

int main()
{
    const int64_t shape[] = {2, 4};
    const int64_t strides[] = {4, 1};
    copy_twice(
        aclCreateTensor(shape, 2, ACL_FLOAT16, strides, 0, ACL_FORMAT_ND, shape, 2, nullptr));
    copy_twice(
        aclCreateTensor(nullptr, 0, ACL_INT64, nullptr, 7, ACL_FORMAT_NCHW, nullptr, 0, nullptr));
}
