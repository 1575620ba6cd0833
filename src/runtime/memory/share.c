#include "runtime/memory/share.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A token is the exporter's process id, its tag, and the record's position in its file. */
enum {
    TAG_BITS = 16,
    POSITION_BITS = 64 - PROCESS_ID_BITS - TAG_BITS,
    RECORD_BYTES = 64 << 10, /* whole pages on any host; few of them are ever touched */
};
_Static_assert(sizeof(share_record) <= RECORD_BYTES, "a record must fit its pages");

static const struct {
    const char *noun;
    const char *exporter;
} kinds[] = {
    [SHARE_MEMORY] = {"memory", "aclrtIpcMemGetExportKey"},
    [SHARE_PHYSICAL_MEMORY] = {"physical memory", "aclrtMemExportToShareableHandle"},
    [SHARE_EVENT] = {"event", "aclrtIpcGetEventHandle"},
    [SHARE_NOTIFY] = {"notify", "aclrtNotifyGetExportKey"},
};

static LIST_HEAD(, share) shares; /* the newest first */

static file_owner owner_of(uint64_t token)
{
    return (file_owner){(int32_t)(token >> (TAG_BITS + POSITION_BITS)),
                        (uint16_t)(token >> POSITION_BITS)};
}

bool share_is_own(const struct share *share)
{
    return owner_of(share->token).process == getpid();
}

/* Takes the pages. */
static struct share *share_add(const api_call *call, share_kind kind, uint64_t token,
                               struct extent *pages)
{
    struct share *share = extent_map(call, pages) ? new_object(call, sizeof *share) : NULL;
    if (!share) {
        extent_release(pages);
        return NULL;
    }
    *share = (struct share){.references = 1, .kind = kind, .token = token, .pages = pages};
    share->record = (share_record *)pages->bytes;
    LIST_INSERT_HEAD(&shares, share, neighbours);
    return share;
}

struct share *share_export(const api_call *call, share_kind kind, int32_t device,
                           bool checks_importers)
{
    struct extent *pages = extent_create(call, FILE_OF_RECORDS, RECORD_BYTES);
    if (!pages)
        return NULL;
    const uint64_t position = (uint64_t)pages->offset / RECORD_BYTES;
    const bool has_room = position >> POSITION_BITS == 0;
    if (!has_room)
        refuse(call, ACL_ERROR_RT_RESOURCE_ALLOC_FAIL,
               "this process has made %" PRIu64 " exports, which is the limit", position);
    if (!has_room || !extent_share(call, pages)) {
        extent_release(pages);
        return NULL;
    }
    const uint64_t owner = (uint64_t)own_files().process << TAG_BITS | own_files().tag;
    struct share *share = share_add(call, kind, owner << POSITION_BITS | position, pages);
    if (!share)
        return NULL;
    share->is_export = true;
    share->record->physical_device = settings.physical_ids[device];
    share->record->checks_importers = checks_importers;
    share->record->kind = kind;
    return share;
}

bool share_set_memory(const api_call *call, struct share *share, struct extent *memory)
{
    if (!extent_share(call, memory))
        return false;
    share->memory = extent_retain(memory);
    share->record->offset = memory->offset;
    share->record->extent_size = memory->size;
    return true;
}

static void refuse_import(const api_call *call, share_kind kind, uint64_t token,
                          const char *argument, int error)
{
    const int32_t process = owner_of(token).process;
    if (error == ESRCH)
        refuse(call, ACL_ERROR_RT_PARAM_INVALID,
               "%s is from process %d, which has ended; or it did not come from %s on this machine",
               argument, process, kinds[kind].exporter);
    else if (error == ENOENT)
        refuse(call, ACL_ERROR_RT_PARAM_INVALID,
               "%s names no %s that process %d exports: it was closed or released, or did not come "
               "from %s",
               argument, kinds[kind].noun, process, kinds[kind].exporter);
    else if (error == EACCES || error == EPERM)
        refuse(call, ACL_ERROR_RT_NO_PERMISSION,
               "%s is from process %d, which has ended, or belongs to another user", argument,
               process);
    else
        refuse(call, ACL_ERROR_RT_RESOURCE_ALLOC_FAIL, "the %s of process %d cannot be opened: %s",
               kinds[kind].noun, process, strerror(error));
}

static uint32_t importer_count(const share_record *record)
{
    const uint32_t count = record->importer_count;
    return count < MAX_IMPORTERS ? count : MAX_IMPORTERS;
}

static bool is_listed(const share_record *record, int32_t process)
{
    for (uint32_t i = 0; i < importer_count(record); i++) {
        if (record->importers[i] == process)
            return true;
    }
    return false;
}

static bool complete_import(const api_call *call, struct share *share, const char *argument)
{
    share_record *record = share->record;
    const file_owner owner = owner_of(share->token);
    const bool has_memory = share->kind == SHARE_MEMORY || share->kind == SHARE_PHYSICAL_MEMORY;
    if (has_memory && record->kind == share->kind)
        share->memory = extent_open(owner, FILE_OF_MEMORY, record->offset, record->extent_size);
    /* An export is withdrawn before its memory goes, so if it stands now, we were in time. */
    const bool stands = record->kind == share->kind;
    if (!stands || (has_memory && !share->memory)) {
        refuse_import(call, share->kind, share->token, argument, stands ? errno : ENOENT);
        return false;
    }
    if (record->checks_importers && !share_is_own(share) && !is_listed(record, getpid())) {
        refuse(call, ACL_ERROR_RT_NO_PERMISSION,
               "process %d has not put this process, %d, on the list of those that may import its "
               "%s",
               owner.process, getpid(), kinds[share->kind].noun);
        return false;
    }
    record->imports += !share_is_own(share);
    return true;
}

struct share *share_import(const api_call *call, share_kind kind, uint64_t token,
                           const char *argument)
{
    const off_t position = (off_t)(token & (((uint64_t)1 << POSITION_BITS) - 1));
    struct extent *pages =
        extent_open(owner_of(token), FILE_OF_RECORDS, position * RECORD_BYTES, RECORD_BYTES);
    if (!pages) {
        refuse_import(call, kind, token, argument, errno);
        return NULL;
    }
    struct share *share = share_add(call, kind, token, pages);
    if (!share || complete_import(call, share, argument))
        return share;
    share_release(share);
    return NULL;
}

struct share *require_share(const api_call *call, share_kind kind, uint64_t token,
                            const char *argument)
{
    struct share *found = NULL;
    for (struct share *each = LIST_FIRST(&shares); each; each = LIST_NEXT(each, neighbours)) {
        if (each->token == token && each->kind == kind && (!found || !each->is_export))
            found = each;
    }
    if (!found)
        refuse(call, ACL_ERROR_RT_PARAM_INVALID,
               "%s names no %s that this process has exported or imported, and still has open",
               argument, kinds[kind].noun);
    return found;
}

aclError share_admit(const api_call *call, struct share *share, const int32_t *processes,
                     size_t count)
{
    if (!share || !share_is_own(share))
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                      "only the process that has exported it can say who may import it");
    share_record *record = share->record;
    if (count == 0 || count > MAX_IMPORTERS)
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                      "the list has %zu processes, but must have 1 to %d", count, MAX_IMPORTERS);
    size_t total = importer_count(record);
    for (size_t i = 0; i < count; i++) {
        if (is_listed(record, processes[i]))
            continue;
        if (total == MAX_IMPORTERS)
            return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                          "at most %d processes can be allowed to import it", MAX_IMPORTERS);
        record->importers[total++] = processes[i];
    }
    record->importer_count = (uint32_t)total;
    return ACL_SUCCESS;
}

int32_t share_device(const struct share *share, struct device *own, bool enable_peer_access)
{
    for (int32_t id = 0; id < settings.visible_devices; id++) {
        if (settings.physical_ids[id] != share->record->physical_device)
            continue;
        if (enable_peer_access && id != own->id)
            own->peers |= 1U << id;
        return id;
    }
    return own->id;
}

void share_withdraw(struct share *share)
{
    /* A forked child has a copy of the export, but no say in it. */
    if (!share || !share->is_export || !share_is_own(share))
        return;
    share->record->kind = 0;
    extent_release(share->memory);
    share->memory = NULL;
}

void share_release(struct share *share)
{
    if (!share || --share->references > 0)
        return;
    share_withdraw(share);
    LIST_REMOVE(share, neighbours);
    extent_release(share->memory);
    extent_release(share->pages);
    free(share);
}

void shares_withdraw_memory(const struct extent *memory)
{
    for (struct share *each = LIST_FIRST(&shares); each; each = LIST_NEXT(each, neighbours)) {
        if (each->memory == memory)
            share_withdraw(each);
    }
}

/* Unlike kill(process, 0), this is false for a child that has ended and was not waited for. */
bool process_is_running(int32_t process)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/exe", process);
    return access(path, F_OK) == 0;
}

peer_state share_peers(const struct share *share)
{
    const share_record *record = share->record;
    const uint32_t imports = record->imports;
    if (extent_is_held_elsewhere(share->pages))
        return PEERS_PRESENT;
    if (record->kind == 0 || !share_is_own(share))
        return PEERS_GONE;
    const uint32_t listed = record->checks_importers ? importer_count(record) : 0;
    if (listed == 0)
        return imports == 0 ? PEERS_PRESENT : PEERS_LEFT;
    for (uint32_t i = 0; i < listed; i++) {
        if (process_is_running(record->importers[i]))
            return imports < listed ? PEERS_PRESENT : PEERS_LEFT;
    }
    return PEERS_GONE;
}

bool memory_has_other_users(const struct extent *memory)
{
    for (struct share *each = LIST_FIRST(&shares); each; each = LIST_NEXT(each, neighbours)) {
        if (each->memory == memory && each->is_export && share_peers(each) == PEERS_PRESENT)
            return true;
    }
    return extent_is_held_elsewhere(memory);
}

bool require_key_room(const api_call *call, const char *key, size_t length)
{
    if (missing(call, key, "key"))
        return false;
    if (length < KEY_BYTES)
        refuse(call, ACL_ERROR_RT_PARAM_INVALID, "len is %zu, but a key needs %d bytes", length,
               KEY_BYTES);
    return length >= KEY_BYTES;
}

static void spell_key(share_kind kind, uint64_t token, char key[KEY_BYTES])
{
    memset(key, 0, KEY_BYTES);
    snprintf(key, KEY_BYTES, "%016" PRIx64 "-aclshim-%s", token, kinds[kind].noun);
}

void write_share_key(const struct share *share, char key[KEY_BYTES])
{
    spell_key(share->kind, share->token, key);
}

bool parse_share_key(const api_call *call, share_kind kind, const char *key, uint64_t *token)
{
    if (missing(call, key, "key"))
        return false;
    char given[KEY_BYTES];
    char expected[KEY_BYTES];
    snprintf(given, sizeof given, "%.*s", KEY_BYTES - 1, key);
    *token = strtoull(given, NULL, 16);
    spell_key(kind, *token, expected);
    if (strcmp(given, expected) == 0)
        return true;
    refuse(call, ACL_ERROR_RT_PARAM_INVALID, "key is \"%s\", which did not come from %s", given,
           kinds[kind].exporter);
    return false;
}
