/* Threads make, read and destroy descriptors, and all race to destroy the same ones. */
#include <aclnn/acl_meta.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum {
    THREADS = 8,
    ROUNDS = 2000
};

static aclTensor *contested[ROUNDS];
static atomic_int destroyed;
static atomic_int wrong;

static aclTensor *tensor_at(int64_t offset)
{
    return aclCreateTensor(&offset, 1, ACL_FLOAT, NULL, offset, ACL_FORMAT_ND, NULL, 0, NULL);
}

static void *work(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        const aclTensor *own = tensor_at(round);
        aclTensorList *list = aclCreateTensorList(&own, 1);
        int64_t offset = -1;
        wrong += aclGetViewOffset(own, &offset) != 0 || offset != round;
        wrong += aclDestroyTensorList(list) != 0;

        wrong += aclGetViewOffset(contested[round], &offset) == 0 && offset != round;
        destroyed += aclDestroyTensor(contested[round]) == 0;
    }
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int round = 0; round < ROUNDS; round++)
        contested[round] = tensor_at(round);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%d destroyed, %d wrong\n", destroyed, wrong);
    return 0;
}
