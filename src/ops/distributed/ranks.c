#include "ops/distributed/ranks.h"

#include "ops/moe/rows.h"
#include "runtime/device/context.h"
#include "tensor/peers.h"

static void release_group(void *group)
{
    communicator_release(group);
}

static void find_group(plan *p, const char *parameter, const char *name)
{
    LOCK_SCOPE;
    const struct context *context = require_context(&p->call);
    if (!context) {
        p->status = ACL_ERROR_RT_CONTEXT_NULL;
        return;
    }
    communicator *group = communicator_named(name, context->device->id);
    if (group) {
        hold_peers(p, group, release_group);
    } else {
        plan_refuse(p,
                    "%s is \"%.128s\", but no communicator on device %d has that name from "
                    "HcclGetCommName",
                    parameter, name, context->device->id);
    }
}

ranks want_ranks(plan *p, const char *parameter, const char *name)
{
    if (!refused(p) && !held_peers(p))
        find_group(p, parameter, name);
    if (refused(p))
        return (ranks){.count = 1};
    communicator *group = held_peers(p);
    return (ranks){communicator_size(group), communicator_rank(group), .group = group};
}

void agree_on(plan *p, ranks *all, const char *terms)
{
    if (computing(p))
        collective_begin(&all->call, all->group, p->running, "%s", terms);
}

/* A step that failed has faulted the task already, or the task was aborted. */
static void stop_unless(plan *p, bool succeeded)
{
    if (!succeeded)
        p->status = ACLNN_ERR_INNER;
}

static int64_t bytes_of(const view *v)
{
    return element_count(v) * dtype_size(v->dtype);
}

void sum_over_ranks(plan *p, ranks *all, const view *v)
{
    if (computing(p)) {
        stop_unless(p, collective_all_reduce(&all->call, v->data, v->data, element_count(v),
                                             v->dtype, REDUCE_SUM));
    }
}

void scatter_sum(plan *p, ranks *all, const view *whole, const view *part)
{
    if (computing(p)) {
        stop_unless(p, collective_reduce_scatter(&all->call, part->data, whole->data,
                                                 element_count(part), part->dtype, REDUCE_SUM));
    }
}

void gather_from_ranks(plan *p, ranks *all, const view *part, const view *whole)
{
    if (computing(p))
        stop_unless(p, collective_all_gather(&all->call, whole->data, part->data, bytes_of(part)));
}

const view *swap_parts(plan *p, ranks *all, const view *v)
{
    const view *to = temporary_like(p, v->dtype, v);
    if (computing(p))
        stop_unless(p,
                    collective_all_to_all(&all->call, to->data, v->data, bytes_of(v) / all->count));
    return to;
}

static const share *shares_of(plan *p, const view *rows, const view *counts)
{
    share *shares = plan_allocate(p, element_count(counts), sizeof *shares);
    int64_t row_bytes = size_at(rows, 1) * dtype_size(rows->dtype);
    for (int64_t rank = 0, offset = 0; rank < entry_count(p, counts); rank++) {
        shares[rank] = (share){offset, entries(counts)[rank] * row_bytes};
        offset += shares[rank].bytes;
    }
    return shares;
}

void swap_rows(plan *p, ranks *all, const view *from, const view *sent, const view *to,
               const view *received)
{
    if (!computing(p))
        return;
    const share *outgoing = shares_of(p, from, sent);
    const share *incoming = shares_of(p, to, received);
    if (computing(p))
        stop_unless(p, collective_exchange(&all->call, to->data, incoming, from->data, outgoing));
}
