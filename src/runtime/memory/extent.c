#include "runtime/memory/extent.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/memory/pages.h"

enum {
    NAME_BYTES = 64
};

/* Each is open only once, since closing any descriptor of a file lifts all our locks on it. */
struct memory_file {
    LIST_ENTRY(memory_file) neighbours;
    int references;
    int descriptor;
    char name[NAME_BYTES];
};

static LIST_HEAD(, memory_file) files;
static LIST_HEAD(, extent) shared;

static file_owner self;
static struct own_file {
    struct memory_file *file;
    off_t size; /* offsets are never reused: the file is sparse, and has room for 2^63 bytes */
} own[FILE_ROLES];

file_owner own_files(void)
{
    return self;
}

static void name_file(char name[NAME_BYTES], file_owner owner, file_role role)
{
    snprintf(name, NAME_BYTES, "aclshim %s %d.%04x", role == FILE_OF_MEMORY ? "memory" : "records",
             owner.process, owner.tag);
}

/* Takes the descriptor, which may be -1. */
static struct memory_file *file_add(const char *name, int descriptor)
{
    struct memory_file *file = descriptor >= 0 ? malloc(sizeof *file) : NULL;
    if (!file) {
        if (descriptor >= 0)
            close(descriptor);
        return NULL;
    }
    *file = (struct memory_file){.references = 1, .descriptor = descriptor};
    snprintf(file->name, sizeof file->name, "%s", name);
    LIST_INSERT_HEAD(&files, file, neighbours);
    return file;
}

static void file_release(struct memory_file *file)
{
    if (--file->references > 0)
        return;
    LIST_REMOVE(file, neighbours);
    close(file->descriptor);
    free(file);
}

static struct memory_file *file_create(file_role role)
{
    if (self.process == 0 && getrandom(&self.tag, sizeof self.tag, 0) < 0)
        return NULL;
    self.process = getpid();
    char name[NAME_BYTES];
    name_file(name, self, role);
    return file_add(name, memfd_create(name, MFD_CLOEXEC));
}

static struct memory_file *file_share_or_open(const char *name, int folder, const char *entry)
{
    for (struct memory_file *each = LIST_FIRST(&files); each; each = LIST_NEXT(each, neighbours)) {
        if (strcmp(each->name, name) == 0) {
            each->references++;
            return each;
        }
    }
    return file_add(name, openat(folder, entry, O_RDWR | O_CLOEXEC));
}

/* The file is found by its name, so a made-up key opens nothing else that the process has open. */
static struct memory_file *file_open(file_owner owner, file_role role)
{
    char name[NAME_BYTES];
    char wanted[2 * NAME_BYTES];
    char path[2 * NAME_BYTES];
    name_file(name, owner, role);
    const int length = snprintf(wanted, sizeof wanted, "/memfd:%s (deleted)", name);
    snprintf(path, sizeof path, "/proc/%d/fd", owner.process);
    DIR *folder = opendir(path);
    if (!folder) {
        errno = errno == ENOENT ? ESRCH : errno;
        return NULL;
    }
    const struct dirent *entry;
    while ((entry = readdir(folder)) &&
           (readlinkat(dirfd(folder), entry->d_name, path, sizeof path) != length ||
            memcmp(path, wanted, (size_t)length) != 0)) {
    }
    struct memory_file *file =
        entry ? file_share_or_open(name, dirfd(folder), entry->d_name) : NULL;
    const int error = entry ? errno : ESRCH;
    closedir(folder);
    errno = error;
    return file;
}

static struct flock lock_on(const struct extent *extent, short type)
{
    return (struct flock){.l_type = type, .l_start = extent->offset, .l_len = 1};
}

static bool set_lock(const struct extent *extent, short type)
{
    struct flock lock = lock_on(extent, type);
    return fcntl(extent->file->descriptor, F_SETLK, &lock) == 0;
}

bool extent_is_held_elsewhere(const struct extent *extent)
{
    struct flock lock = lock_on(extent, F_WRLCK);
    return fcntl(extent->file->descriptor, F_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

static bool hold_shared(struct extent *extent)
{
    extent->is_shared = set_lock(extent, F_RDLCK);
    if (extent->is_shared)
        LIST_INSERT_HEAD(&shared, extent, neighbours);
    return extent->is_shared;
}

static bool refuse_for_host(const api_call *call, size_t size)
{
    refuse(call, ACL_ERROR_RT_MEMORY_ALLOCATION, "the host would not give %zu more bytes: %s", size,
           strerror(errno));
    return false;
}

struct extent *extent_create(const api_call *call, file_role role, size_t size)
{
    struct own_file *from = &own[role];
    size = round_up_bytes(size, page_bytes());
    if (!from->file)
        from->file = file_create(role);
    if (!from->file || ftruncate(from->file->descriptor, from->size + (off_t)size) != 0) {
        refuse_for_host(call, size);
        return NULL;
    }
    struct extent *extent = new_object(call, sizeof *extent);
    if (!extent)
        return NULL;
    *extent =
        (struct extent){.references = 1, .file = from->file, .offset = from->size, .size = size};
    from->file->references++;
    from->size += (off_t)size;
    return extent;
}

bool extent_share(const api_call *call, struct extent *extent)
{
    return extent->is_shared || hold_shared(extent) || refuse_for_host(call, extent->size);
}

bool extent_map(const api_call *call, struct extent *extent)
{
    if (extent->bytes)
        return true;
    char *bytes = mmap(NULL, extent->size, PROT_READ | PROT_WRITE, MAP_SHARED,
                       extent->file->descriptor, extent->offset);
    if (bytes == MAP_FAILED)
        return refuse_for_host(call, extent->size);
    extent->bytes = bytes;
    return true;
}

bool extent_show(const api_call *call, const struct extent *extent, char *place, int protection)
{
    return mmap(place, extent->size, protection, MAP_SHARED | MAP_FIXED, extent->file->descriptor,
                extent->offset) != MAP_FAILED ||
           refuse_for_host(call, extent->size);
}

struct extent *extent_open(file_owner owner, file_role role, off_t offset, size_t size)
{
    struct memory_file *file = file_open(owner, role);
    if (!file)
        return NULL;
    for (struct extent *each = LIST_FIRST(&shared); each; each = LIST_NEXT(each, neighbours)) {
        if (each->file == file && each->offset == offset) {
            file_release(file);
            return extent_retain(each);
        }
    }
    struct stat status;
    const bool fits = fstat(file->descriptor, &status) == 0 && offset >= 0 &&
                      offset < status.st_size && size <= (size_t)(status.st_size - offset);
    struct extent *extent = fits ? malloc(sizeof *extent) : NULL;
    if (extent) {
        *extent = (struct extent){.references = 1, .file = file, .offset = offset, .size = size};
        if (hold_shared(extent))
            return extent;
    }
    free(extent);
    file_release(file);
    errno = ENOENT;
    return NULL;
}

struct extent *extent_retain(struct extent *extent)
{
    extent->references++;
    return extent;
}

static void free_pages(const struct extent *extent)
{
    fallocate(extent->file->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, extent->offset,
              (off_t)extent->size);
}

void extent_release(struct extent *extent)
{
    if (!extent || --extent->references > 0)
        return;
    if (extent->bytes)
        munmap(extent->bytes, extent->size);
    if (extent->is_shared) {
        LIST_REMOVE(extent, neighbours);
        /* Letting go first means that of two who leave together, one finds itself alone. */
        set_lock(extent, F_UNLCK);
        if (set_lock(extent, F_WRLCK)) {
            free_pages(extent);
            set_lock(extent, F_UNLCK);
        }
    } else {
        free_pages(extent);
    }
    file_release(extent->file);
    free(extent);
}
