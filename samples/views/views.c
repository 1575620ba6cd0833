/* Describes two views of one matrix, and reads their properties back.
 *
 *     aclshim cc views.c -o views && ./views */
#include <acl/acl.h>
#include <aclnn/acl_meta.h>
#include <aclshim/aclshim.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if ((call) != 0) {                                                                         \
            fprintf(stderr, "%s\n", aclGetRecentErrMsg());                                         \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

typedef aclnnStatus array_getter(const aclTensor *tensor, int64_t **values, uint64_t *count);

static void print_array(const char *label, array_getter *get, const aclTensor *tensor)
{
    int64_t *values;
    uint64_t count;
    CHECK(get(tensor, &values, &count));
    printf(" %s [", label);
    for (uint64_t i = 0; i < count; i++)
        printf("%s%" PRId64, i ? ", " : "", values[i]);
    printf("],");
    /* The copy is ours. C++ would delete[] it, which C cannot. */
    aclshimFreeArray(values);
}

static void describe(const char *name, const aclTensor *tensor)
{
    int64_t offset;
    aclDataType dtype;
    CHECK(aclGetViewOffset(tensor, &offset));
    CHECK(aclGetDataType(tensor, &dtype));
    printf("%s:", name);
    print_array("shape", aclGetViewShape, tensor);
    print_array("strides", aclGetViewStrides, tensor);
    print_array("storage", aclGetStorageShape, tensor);
    printf(" offset %" PRId64 ", %zu bytes an element\n", offset, aclDataTypeSize(dtype));
}

int main(void)
{
    /* A descriptor needs no device and no data. Null strides mean row-major. */
    const int64_t shape[] = {2, 4};
    aclTensor *matrix =
        aclCreateTensor(shape, 2, ACL_FLOAT16, NULL, 0, ACL_FORMAT_ND, shape, 2, NULL);

    /* matrix[:, 1:].T in NumPy's terms. Strides and offset count elements. */
    const int64_t view_shape[] = {3, 2};
    const int64_t view_strides[] = {1, 4};
    aclTensor *view =
        aclCreateTensor(view_shape, 2, ACL_FLOAT16, view_strides, 1, ACL_FORMAT_ND, shape, 2, NULL);

    describe("matrix", matrix);
    describe("view", view);

    CHECK(aclDestroyTensor(view));
    CHECK(aclDestroyTensor(matrix));
    return 0;
}
