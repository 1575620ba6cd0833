/* Ranges of a process's in-memory files, which other processes can map too. Hold the lock.
 *
 * The files have no name in any file system. Another process opens them through /proc/PID/fd, which
 * the kernel allows only to the same user. Each process that holds a shared range has a record lock
 * on it, which the kernel lifts however that process ends, and the last to leave frees the pages.
 */
#ifndef ACLSHIM_RUNTIME_MEMORY_EXTENT_H
#define ACLSHIM_RUNTIME_MEMORY_EXTENT_H

#include <sys/queue.h>
#include <sys/types.h>

#include "runtime/entry.h"

typedef enum file_role {
    FILE_OF_MEMORY,
    FILE_OF_RECORDS,
    FILE_ROLES
} file_role;

/* The tag is random, so that a key does not fit a later process with the same id. */
typedef struct file_owner {
    int32_t process;
    uint16_t tag;
} file_owner;

struct extent {
    LIST_ENTRY(extent) neighbours; /* among the shared ones */
    int references;
    struct memory_file *file;
    off_t offset;
    size_t size;
    char *bytes; /* NULL until extent_map */
    bool is_shared;
};

/* Valid once this process has created an extent. */
file_owner own_files(void);

/* Zeroed whole pages. These three refuse when they fail. */
struct extent *extent_create(const api_call *call, file_role role, size_t size);
bool extent_share(const api_call *call, struct extent *extent);
bool extent_map(const api_call *call, struct extent *extent);

/* Maps it once more, over pages of ours. False after refusing. */
bool extent_show(const api_call *call, const struct extent *extent, char *place, int protection);

/* What its owner has shared; or NULL, with errno: ESRCH if no such owner runs, ENOENT if it has no
 * such range, and EACCES if it is not ours to look into. */
struct extent *extent_open(file_owner owner, file_role role, off_t offset, size_t size);

struct extent *extent_retain(struct extent *extent);
void extent_release(struct extent *extent); /* takes NULL */

bool extent_is_held_elsewhere(const struct extent *extent);

#endif
