/* Sub-communicators. They share their parent's mesh, so making one takes no exchange. */
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/heap.h"
#include "base/lock.h"
#include "hccl/arguments.h"

/* The id that a rank gives when it is not in the sub-communicator. */
static const uint32_t OUTSIDER = 0xFFFFFFFF;

static uint64_t mix(uint64_t key, uint64_t value)
{
    key = (key ^ value) * 0x9E3779B97F4A7C15;
    return (key ^ key >> 29) * 0xBF58476D1CE4E5B9;
}

static int compare_keys(const void *left, const void *right)
{
    return compare_numbers(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* PyTorch gives different sets of ranks one id, and a set may be made again. */
static bool choose_key(const api_call *call, communicator *group, uint64_t id)
{
    uint64_t *key = zeroed(call, sizeof *key);
    if (!key)
        return false;
    *key = mix(group->parent->key, id);
    for (int rank = 0; rank < group->size; rank++)
        *key = mix(*key, (uint64_t)group->peers[rank]);
    LOCK_SCOPE;
    while (tree_find(key, &group->parent->child_keys, compare_keys))
        *key = mix(*key, 1);
    group->key = *key;
    if (tsearch(key, &group->parent->child_keys, compare_keys))
        return true;
    free(key);
    refuse(call, HCCL_E_MEMORY, "the host has no memory to remember it by");
    return false;
}

static bool require_members(const api_call *call, const communicator *parent, const uint32_t *ranks,
                            uint32_t count, uint32_t own)
{
    if (parent->parent) {
        refuse(call, HCCL_E_NOT_SUPPORT, "comm is a sub-communicator, which cannot be split");
        return false;
    }
    if (!require_size(call, count, "rankNum") || !require_rank(call, own, count, "subCommRankId"))
        return false;
    bool is_listed[LINK_MAX_RANKS] = {false};
    for (uint32_t i = 0; i < count; i++) {
        if (!require_rank(call, ranks[i], (uint64_t)parent->size, "one of rankIds"))
            return false;
        if (is_listed[ranks[i]]) {
            refuse(call, HCCL_E_PARA, "rankIds lists rank %" PRIu32 " twice", ranks[i]);
            return false;
        }
        is_listed[ranks[i]] = true;
    }
    if (ranks[own] != (uint32_t)parent->rank)
        refuse(call, HCCL_E_PARA, "rankIds[subCommRankId] is %" PRIu32 ", but this is rank %d",
               ranks[own], parent->rank);
    return ranks[own] == (uint32_t)parent->rank;
}

HcclResult HcclCreateSubCommConfig(HcclComm *comm, uint32_t rankNum, uint32_t *rankIds,
                                   uint64_t subCommId, uint32_t subCommRankId,
                                   HcclCommConfig *config, HcclComm *subComm)
{
    const api_call call = THIS_CALL;
    if (!rankIds && subCommId == OUTSIDER)
        return HCCL_SUCCESS;
    if (!rankIds || subCommId == OUTSIDER)
        return refuse(&call, HCCL_E_PARA,
                      "rankIds must be null if, and only if, subCommId is 0xFFFFFFFF");
    if (!require_present(&call, comm, "comm") || !require_present(&call, config, "config") ||
        !require_present(&call, subComm, "subComm"))
        return hccl_refusal();
    communicator *parent = require_communicator(&call, *comm);
    communicator *group = NULL;
    hccl_settings chosen;
    if (parent && require_members(&call, parent, rankIds, rankNum, subCommRankId) &&
        hccl_settings_read(&call, config, &chosen) == HCCL_SUCCESS)
        group =
            communicator_create(&call, (int)subCommRankId, (int)rankNum, parent->device, &chosen);
    if (!group) {
        communicator_release(parent);
        return hccl_refusal();
    }
    group->parent = parent;
    group->mesh = parent->mesh;
    memcpy(group->peers, rankIds, rankNum * sizeof *rankIds);
    if (!*chosen.name)
        snprintf(group->settings.name, sizeof chosen.name, "%.102s_sub_%" PRIu64,
                 parent->settings.name, subCommId);
    if (choose_key(&call, group, subCommId))
        return communicator_publish(&call, group, subComm);
    communicator_release(group);
    return hccl_refusal();
}
