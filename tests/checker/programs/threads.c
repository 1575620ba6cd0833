/* Eight threads with their own streams share one device pool and one pinned pool, in slices that
 * end in the middle of pages. Each round is right but for one use of a destroyed event. */
#include <acl/acl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    THREADS = 8,
    ROUNDS = 200,
    SLICE = 10000,
};

static char *device;
static char *pinned;

static void require(int status)
{
    if (status != 0)
        abort();
}

static void *work(void *argument)
{
    char *on_device = device + (intptr_t)argument * SLICE;
    char *on_host = pinned + (intptr_t)argument * SLICE;
    require(aclrtSetDevice(0));
    for (int round = 0; round < ROUNDS; round++) {
        aclrtStream stream;
        aclrtEvent event;
        require(aclrtCreateStream(&stream));
        require(aclrtCreateEvent(&event));
        memset(on_host, round, SLICE);
        require(aclrtMemcpyAsync(on_device, SLICE, on_host, SLICE, ACL_MEMCPY_DEFAULT, stream));
        require(aclrtMemcpyAsync(on_host, SLICE, on_device, SLICE, ACL_MEMCPY_DEFAULT, stream));
        require(aclrtRecordEvent(event, stream));
        require(aclrtSynchronizeEvent(event));
        require(on_host[SLICE / 2] != (char)round);
        require(aclrtDestroyEvent(event));
        require(aclrtRecordEvent(event, stream) == 0);
        require(aclrtDestroyStream(stream));
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    require(aclrtSetDevice(0));
    require(aclrtMalloc((void **)&device, THREADS * SLICE, ACL_MEM_MALLOC_HUGE_FIRST));
    require(aclrtMallocHost((void **)&pinned, THREADS * SLICE));
    for (intptr_t i = 0; i < THREADS; i++)
        require(pthread_create(&threads[i], NULL, work, (void *)i));
    for (int i = 0; i < THREADS; i++)
        require(pthread_join(threads[i], NULL));
    require(aclrtFreeHost(pinned));
    return aclrtFree(device);
}
