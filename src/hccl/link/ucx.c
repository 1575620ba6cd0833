#include "hccl/link/ucx.h"

#include "base/library_path.h"
#include "hccl/link/error.h"
#include "hccl/link/sockets.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct ucx_functions ucx;
static link_error load_failure;

/* Two copies of UCX in a process bind to each other's symbols and hang, so one that the program
 * has, as with its MPI, comes before ours. Ours reads ucx.conf as it loads. */
static void *open_library(void)
{
    Dl_info present;
    void *function = dlsym(RTLD_DEFAULT, "ucp_init_version");
    const char *name = function && dladdr(function, &present) ? present.dli_fname : "libucp.so.0";
    int flags = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE;
    void *library = dlopen(name, flags | RTLD_NOLOAD);
    if (library)
        return library;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/ucx/lib/libucp.so.0", library_directory());
    return dlopen(path, flags);
}

static void *find(void *library, const char *name)
{
    void *function = dlsym(library, name);
    if (!function)
        fail(&load_failure, LINK_BROKEN, "this program's own UCX is too old: it has no %s", name);
    return function;
}

static void load(void)
{
    void *library = open_library();
    if (!library) {
        fail(&load_failure, LINK_BROKEN, "UCX cannot be loaded: %s", dlerror());
        return;
    }
#define FIND(name) ucx.name = find(library, #name);
    UCX_FUNCTIONS(FIND)
#undef FIND
}

static ucs_status_t open_context(ucx_worker *worker, const interface *where)
{
    bool is_local = address_is_loopback(&where->address);
    unsigned major, minor, release;
    ucx.ucp_get_version(&major, &minor, &release);
    /* UCX 1.20, which MPICH 5.0 brings, finds no route to loopback. */
    bool shares_memory = is_local && major == 1 && minor == 20;
    const char *const choices[][2] = {
        /* Over shared memory, a killed peer goes unnoticed until it is probed. */
        {"TLS", shares_memory ? "sysv" : "tcp"},
        {"SYSV_ERROR_HANDLING", shares_memory ? "y" : NULL},
        {"KEEPALIVE_INTERVAL", shares_memory ? "1s" : NULL},
        {"NET_DEVICES", where->name},
        {"TCP_AF_PRIO", where->address.any.sa_family == AF_INET6 ? "inet6" : "inet"},
        {"TCP_TX_SEG_SIZE", "512k"},
        {"TCP_RX_SEG_SIZE", "512k"},
        /* Below a segment, since a receive that has matched a part of an eager message can be
         * neither cancelled nor failed. */
        {"RNDV_THRESH", "262145"},
        /* The other schemes write from the socket into a buffer whose receive may have gone. */
        {"RNDV_SCHEME", "am"},
        /* The kernel notices a cut link, so a rank that is stopped in a debugger stays alive. */
        {"TCP_USER_TIMEOUT", is_local || getenv("UCX_TCP_USER_TIMEOUT") ? NULL : "30s"},
    };
    ucp_config_t *config;
    ucs_status_t status = ucx.ucp_config_read(NULL, NULL, &config);
    if (status != UCS_OK)
        return status;
    /* A program's own UCX may not know them all. */
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
        if (choices[i][1])
            ucx.ucp_config_modify(config, choices[i][0], choices[i][1]);
    ucp_params_t wanted = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                           .features = UCP_FEATURE_TAG | UCP_FEATURE_AM | UCP_FEATURE_WAKEUP};
    status = ucx.ucp_init_version(major, minor, &wanted, config, &worker->context);
    ucx.ucp_config_release(config);
    return status;
}

static ucs_status_t create_worker(ucx_worker *worker)
{
    ucp_worker_params_t wanted = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucs_status_t status = ucx.ucp_worker_create(worker->context, &wanted, &worker->handle);
    if (status != UCS_OK)
        return status;
    ucp_address_t *address;
    size_t bytes;
    status = ucx.ucp_worker_get_address(worker->handle, &address, &bytes);
    if (status != UCS_OK)
        return status;
    bool fits = bytes <= sizeof worker->address;
    if (fits)
        memcpy(worker->address, address, bytes);
    ucx.ucp_worker_release_address(worker->handle, address);
    return fits ? ucx.ucp_worker_get_efd(worker->handle, &worker->events) : UCS_ERR_EXCEEDS_LIMIT;
}

link_status worker_open(ucx_worker *worker, const interface *where, link_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (load_failure.text[0])
        return fail(error, LINK_BROKEN, "%s", load_failure.text);

    /* UCX does not say where it listens: that is the new port that its address mentions. */
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&one_at_a_time);
    port_set before;
    sockets_list_listeners(&before);
    ucs_status_t status = open_context(worker, where);
    if (status == UCS_OK)
        status = create_worker(worker);
    if (status == UCS_OK) {
        worker->listener = sockets_new_listener(&before, worker->address, sizeof worker->address);
        sockets_claim(&worker->listener);
    }
    pthread_mutex_unlock(&one_at_a_time);
    if (status == UCS_OK)
        return LINK_OK;
    worker_close(worker);
    return fail(error, LINK_BROKEN, "UCX cannot listen on %s: %s (UCX_LOG_LEVEL=info says more)",
                where->name, ucx.ucs_status_string(status));
}

void worker_close(ucx_worker *worker)
{
    if (worker->handle)
        ucx.ucp_worker_destroy(worker->handle);
    if (worker->context)
        ucx.ucp_cleanup(worker->context);
    sockets_unclaim(&worker->listener);
    *worker = (ucx_worker){0};
}
