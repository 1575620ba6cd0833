/* The JSON file that HcclCommInitClusterInfo takes. */
#ifndef ACLSHIM_HCCL_RANK_TABLE_H
#define ACLSHIM_HCCL_RANK_TABLE_H

#include <hccl/hccl_types.h>
#include <stdint.h>

#include "base/call.h"

enum {
    MAX_TABLE_RANKS = 1024,
    SERVER_NAME_BYTES = 65,
};

typedef struct table_rank {
    int32_t server; /* from 0, in the order of the ranks */
    int32_t device; /* physical, and perhaps not one that is installed */
} table_rank;

typedef struct rank_table {
    uint32_t rank_count;
    uint32_t server_count;
    /* Of what the table says and not of how it is spelt: a name for its ranks to meet under. */
    uint64_t digest;
    /* Rank 0's server: its host_ip, else container_ip, else server_id, which may be no address. */
    char root_host[SERVER_NAME_BYTES];
    table_rank ranks[MAX_TABLE_RANKS];
} rank_table;

/* Refuses a bad table with HCCL_E_PARA, as EI0004, by line and field. Nothing needs freeing. */
HcclResult rank_table_read(const api_call *call, const char *path, rank_table *table);

#endif
