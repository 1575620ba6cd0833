/* What the environment and HcclCommConfig ask of a communicator. Read afresh for each one. */
#ifndef ACLSHIM_HCCL_SETTINGS_H
#define ACLSHIM_HCCL_SETTINGS_H

#include <hccl/hccl_types.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/call.h"

enum {
    COMMUNICATOR_NAME_BYTES = 128
};

/* Times are in nanoseconds. ACLSHIM_HCCL_TIMEOUT, in seconds, replaces both limits. */
typedef struct hccl_settings {
    int64_t connect_limit; /* for all ranks to join */
    int64_t exec_limit;    /* for a task's peers; 0 is never */
    int64_t patience;      /* before a warning about a late rank */
    uint64_t buffer_bytes; /* a card takes twice this for each communicator */
    int32_t deterministic; /* 0, 1, or 2 for strict */
    uint16_t base_port;
    char name[COMMUNICATOR_NAME_BYTES]; /* the config's; empty if it gives none */
} hccl_settings;

/* `config` may be NULL. Refuses with HCCL_E_PARA: a variable as EI0001, the config as EI0003. */
HcclResult hccl_settings_read(const api_call *call, const HcclCommConfig *config,
                              hccl_settings *chosen);

typedef struct hccl_interface {
    char name[IF_NAMESIZE];
    char address[INET6_ADDRSTRLEN];
    int family; /* AF_INET or AF_INET6 */
    bool is_loopback;
} hccl_interface;

/* The one of HCCL_IF_IP, else of HCCL_SOCKET_IFNAME. Without them it is loopback, unless the job
 * spans machines, as the caller knows or as WORLD_SIZE above LOCAL_WORLD_SIZE shows.
 * Refuses with HCCL_E_PARA, as EI0001. */
HcclResult hccl_interface_choose(const api_call *call, bool spans_machines, hccl_interface *chosen);

#endif
