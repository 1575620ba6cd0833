/* What ranks tell each other of a call before any data is used, and the tags of their messages. */
#ifndef ACLSHIM_HCCL_HEADER_H
#define ACLSHIM_HCCL_HEADER_H

#include "hccl/communicator.h"

typedef enum header_kind {
    HEADER_CALL,
    HEADER_FINISHED, /* in place of a call: the rank has destroyed its sub-communicator */
    HEADER_FAILED,   /* in place of a call: a task of the rank has faulted, and `terms` says why */
} header_kind;

enum {
    FUNCTION_BYTES = 64
};

/* A peer's texts need not be terminated until header_terminate has been called. */
typedef struct call_header {
    uint32_t kind;
    uint32_t empty_calls;
    char empty_function[FUNCTION_BYTES];
    char function[FUNCTION_BYTES];
    char terms[TERMS_BYTES];
} call_header;

static inline void header_terminate(call_header *header)
{
    header->empty_function[FUNCTION_BYTES - 1] = '\0';
    header->function[FUNCTION_BYTES - 1] = '\0';
    header->terms[TERMS_BYTES - 1] = '\0';
}

typedef enum channel {
    /* Numbered by the collective call. */
    CHANNEL_HEADER,
    CHANNEL_DATA,
    CHANNEL_PLACE,
    /* Between two ranks, where order pairs the messages. */
    CHANNEL_OFFER,   /* a send's header */
    CHANNEL_REQUEST, /* a receive's */
    CHANNEL_PARCEL,  /* numbered by count and dtype, so that unlike calls never exchange data */
    CHANNEL_PAIR_PLACE,
    CHANNELS
} channel;

static inline uint64_t tag_of(const communicator *group, channel kind, uint64_t number)
{
    return group->key + number * CHANNELS + kind;
}

#endif
