/* Passes destroyed handles, and prints each status. It runs apart, as the checker reports them. */
#include <aclnn/acl_meta.h>
#include <stdio.h>

static aclTensor *new_tensor(void)
{
    return aclCreateTensor(NULL, 0, ACL_FLOAT, NULL, 5, ACL_FORMAT_ND, NULL, 0, NULL);
}

int main(void)
{
    int64_t offset = -1;
    uint64_t size = 0;
    aclTensor *old = new_tensor();
    aclDestroyTensor(old);
    for (int i = 0; i < 100000; i++)
        aclDestroyTensor(new_tensor());
    aclTensor *live = new_tensor();
    printf("read %d\n", aclGetViewOffset(old, &offset));
    printf("untouched %d\n", offset == -1);
    printf("set %d\n", aclSetRawTensorAddr(old, NULL));
    printf("destroy %d\n", aclDestroyTensor(old));
    printf("successor %d\n", aclGetViewOffset(live, &offset));

    aclTensor *last = new_tensor();
    const aclTensor *twice[] = {live, NULL, live, last};
    aclTensorList *tensors = aclCreateTensorList(twice, 4);
    printf("listed-twice %d\n", aclDestroyTensorList(tensors));
    printf("later-element %d\n", aclGetViewOffset(last, &offset));
    printf("list %d\n", aclGetTensorListSize(tensors, &size));

    const aclScalar *scalar = aclCreateScalar(&offset, ACL_INT64);
    printf("scalar-list %d\n", aclDestroyScalarList(aclCreateScalarList(&scalar, 1)));
    printf("its-element %d\n", aclDestroyScalar(scalar));

    aclIntArray *array = aclCreateIntArray(&offset, 1);
    aclDestroyIntArray(array);
    printf("array %d\n", aclDestroyIntArray(array));
    return 0;
}
