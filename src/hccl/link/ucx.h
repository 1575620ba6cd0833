/* UCX, which is loaded on first use, and a worker of it that speaks TCP on one interface. */
#ifndef ACLSHIM_HCCL_LINK_UCX_H
#define ACLSHIM_HCCL_LINK_UCX_H

#include "hccl/link/network.h"

#include <ucp/api/ucp.h>

#define UCX_FUNCTIONS(X)                                                                           \
    X(ucp_am_send_nbx)                                                                             \
    X(ucp_cleanup)                                                                                 \
    X(ucp_config_modify)                                                                           \
    X(ucp_config_read)                                                                             \
    X(ucp_config_release)                                                                          \
    X(ucp_ep_close_nbx)                                                                            \
    X(ucp_ep_create)                                                                               \
    X(ucp_get_version)                                                                             \
    X(ucp_init_version)                                                                            \
    X(ucp_request_cancel)                                                                          \
    X(ucp_request_free)                                                                            \
    X(ucp_tag_recv_nbx)                                                                            \
    X(ucp_tag_send_nbx)                                                                            \
    X(ucp_worker_arm)                                                                              \
    X(ucp_worker_create)                                                                           \
    X(ucp_worker_destroy)                                                                          \
    X(ucp_worker_get_address)                                                                      \
    X(ucp_worker_get_efd)                                                                          \
    X(ucp_worker_progress)                                                                         \
    X(ucp_worker_release_address)                                                                  \
    X(ucp_worker_set_am_recv_handler)                                                              \
    X(ucs_status_string)

/* Valid once worker_open has succeeded. */
extern struct ucx_functions {
#define DECLARE(name) __typeof__(name) *(name);
    UCX_FUNCTIONS(DECLARE)
#undef DECLARE
} ucx;

enum {
    WORKER_ADDRESS_BYTES = 256
};

typedef struct ucx_worker {
    ucp_context_h context;
    ucp_worker_h handle;
    int events; /* readable, once armed, when there is progress to make */
    socket_address listener;
    char address[WORKER_ADDRESS_BYTES];
} ucx_worker;

/* The listener is claimed (sockets.h) for as long as the worker is open. */
link_status worker_open(ucx_worker *worker, const interface *where, link_error *error);
void worker_close(ucx_worker *worker);

#endif
