/* Something that one process exports and others import: its key, who may import it, and the state
 * that they have in common. Hold the lock. */
#ifndef ACLSHIM_RUNTIME_MEMORY_SHARE_H
#define ACLSHIM_RUNTIME_MEMORY_SHARE_H

#include <stdatomic.h>

#include "runtime/device/device.h"
#include "runtime/memory/extent.h"

enum {
    KEY_BYTES = 65,
    MAX_IMPORTERS = 4096,
    MAX_PENDING_RECORDS = 4096,
    PROCESS_ID_BITS = 22, /* the most that Linux uses */
};

typedef enum share_kind {
    SHARE_MEMORY = 1,
    SHARE_PHYSICAL_MEMORY,
    SHARE_EVENT,
    SHARE_NOTIFY,
} share_kind;

/* Lies in shared pages. A process may be killed at any point, so there is no lock in it. */
typedef struct share_record {
    _Atomic uint32_t kind; /* 0 once withdrawn */
    int32_t physical_device;
    bool checks_importers;
    _Atomic uint32_t imports;

    /* Memory: the extent, and the part of it that is exported. */
    off_t offset;
    size_t extent_size;
    size_t start;
    size_t size;
    aclrtPhysicalMemProp properties;

    /* Events and notifies. */
    _Atomic uint32_t changes; /* a futex */
    _Atomic uint32_t serial;
    _Atomic uint64_t
        latest; /* the ticket of an event's latest record; or whether a notify is set */

    _Atomic uint32_t importer_count;
    int32_t importers[MAX_IMPORTERS];
    _Atomic uint64_t pending[MAX_PENDING_RECORDS]; /* tickets that no stream has reached yet */
} share_record;

/* One export or import by this process. */
struct share {
    LIST_ENTRY(share) neighbours;
    int references;
    share_kind kind;
    uint64_t token; /* names it to other processes */
    bool is_export;
    struct extent *pages;
    share_record *record;
    struct extent *memory; /* NULL for events and notifies, and once withdrawn */
    void *address;         /* where aclrtIpcMemImportByKey put it */
    bool has_listener;
    bool is_awaited;
};

/* Each gives NULL after refusing. An export has no memory until share_set_memory. */
struct share *share_export(const api_call *call, share_kind kind, int32_t device,
                           bool checks_importers);
struct share *share_import(const api_call *call, share_kind kind, uint64_t token,
                           const char *argument);

/* False after refusing. */
bool share_set_memory(const api_call *call, struct share *share, struct extent *memory);

/* The oldest import, or else the export, that this process has open; or NULL after refusing. */
struct share *require_share(const api_call *call, share_kind kind, uint64_t token,
                            const char *argument);

/* Whether this process is the exporter. */
bool share_is_own(const struct share *share);

/* Adds to the processes that may import it. */
aclError share_admit(const api_call *call, struct share *share, const int32_t *processes,
                     size_t count);

/* The exporter's device as this process numbers it, or `own` if that is not visible. Gives `own`
 * peer access to it, if asked. */
int32_t share_device(const struct share *share, struct device *own, bool enable_peer_access);

/* Nothing more can be imported from an export. Those who have it keep it. These take NULL. */
void share_withdraw(struct share *share);
void share_release(struct share *share);
void shares_withdraw_memory(const struct extent *memory);

/* Whether another process holds the memory, or is still expected to import it. */
bool memory_has_other_users(const struct extent *memory);

typedef enum peer_state {
    PEERS_PRESENT, /* or still expected */
    PEERS_LEFT,    /* but another could yet import it */
    PEERS_GONE,
} peer_state;

peer_state share_peers(const struct share *share);
bool process_is_running(int32_t process);

/* Keys are tokens as text. Each gives false after refusing. */
bool require_key_room(const api_call *call, const char *key, size_t length);
bool parse_share_key(const api_call *call, share_kind kind, const char *key, uint64_t *token);
void write_share_key(const struct share *share, char key[KEY_BYTES]);

#endif
