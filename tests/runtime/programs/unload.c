/* Opens the library, leaves a callback thread and parked work behind, closes it, and goes on. */
#include <acl/acl.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <unistd.h>

#define CALL(name, ...) ((__typeof__(name) *)dlsym(library, #name))(__VA_ARGS__)

static atomic_int calls;

static void linger(void *unused)
{
    (void)unused;
    usleep(5000);
    calls++;
}

int main(int argc, char **argv)
{
    for (int round = 1; round <= 3 && argc > 1; round++) {
        void *library = dlopen(argv[1], RTLD_NOW);
        aclrtStream stream = NULL;
        aclrtNotify notify = NULL;
        if (!library || CALL(aclrtSetDevice, 0) || CALL(aclrtCreateStream, &stream) ||
            CALL(aclrtLaunchHostFunc, stream, linger, NULL) ||
            CALL(aclrtCreateNotify, &notify, 0) ||
            CALL(aclrtWaitAndResetNotify, notify, stream, 0) || dlclose(library))
            return 1;
        while (calls < round)
            usleep(1000);
    }
    return calls == 3 ? 0 : 1;
}
