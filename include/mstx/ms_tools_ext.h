/* The mstx marks. They reach a tool only when one injects itself, and none does here. */
#ifndef ACLSHIM_MSTX_MS_TOOLS_EXT_H
#define ACLSHIM_MSTX_MS_TOOLS_EXT_H

#include <stddef.h>
#include <stdint.h>

#define MSTX_INVALID_ID 0

typedef uint64_t mstxRangeId;
typedef struct mstxDomainRegistration_st *mstxDomainHandle_t;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

static inline void mstxMarkA(const char *message, void *stream)
{
}

static inline mstxRangeId mstxRangeStartA(const char *message, void *stream)
{
    return MSTX_INVALID_ID;
}

static inline void mstxRangeEnd(mstxRangeId id)
{
}

static inline mstxDomainHandle_t mstxDomainCreateA(const char *name)
{
    return NULL;
}

static inline void mstxDomainDestroy(mstxDomainHandle_t domain)
{
}

static inline void mstxDomainMarkA(mstxDomainHandle_t domain, const char *message, void *stream)
{
}

static inline mstxRangeId mstxDomainRangeStartA(mstxDomainHandle_t domain, const char *message,
                                                void *stream)
{
    return MSTX_INVALID_ID;
}

static inline void mstxDomainRangeEnd(mstxDomainHandle_t domain, mstxRangeId id)
{
}

#pragma GCC diagnostic pop

#endif
