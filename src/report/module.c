#include "report/module.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const system_names[] = {
    "libc.so", "libm.so",  "libpthread",  "libstdc++", "libc++",     "libgcc_s",  "libasan",
    "libtsan", "libubsan", "libclang_rt", "ld-linux",  "linux-vdso", "vgpreload", NULL,
};
static const char *const bridge_names[] = {"libffi", "_cffi_backend", "_ctypes", NULL};

static pthread_once_t landmarks_once = PTHREAD_ONCE_INIT;
static struct {
    char *program;
    char *toolkit; /* ends in a slash */
    const char *own_library;
    const char *interpreter;
} landmarks;

typedef struct search {
    uintptr_t address;
    module found;
} search;

static int visit_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    search *wanted = context;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        const uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && wanted->address - start < segment->p_memsz) {
            wanted->found.path = info->dlpi_name[0] != '\0' ? info->dlpi_name : landmarks.program;
            wanted->found.bias = info->dlpi_addr;
            return 1;
        }
    }
    return 0;
}

static module find_module(uintptr_t address)
{
    search wanted = {.address = address};
    dl_iterate_phdr(visit_module, &wanted);
    return wanted.found;
}

static void find_landmarks(void)
{
    landmarks.program = realpath("/proc/self/exe", NULL);
    landmarks.interpreter = find_module((uintptr_t)dlsym(RTLD_DEFAULT, "Py_IsInitialized")).path;
    landmarks.own_library = find_module((uintptr_t)&landmarks).path;

    char *path = realpath(landmarks.own_library, NULL);
    char *library_directory = path != NULL ? strstr(path, "/lib64/libaclshim") : NULL;
    if (library_directory == NULL) {
        free(path);
        return;
    }
    library_directory[1] = '\0';
    landmarks.toolkit = path;
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

static bool has_name_among(const char *path, const char *const *prefixes)
{
    const char *name = base_name(path);
    for (; *prefixes != NULL; prefixes++) {
        if (strncmp(name, *prefixes, strlen(*prefixes)) == 0) {
            return true;
        }
    }
    return false;
}

bool is_in_toolkit(const char *path)
{
    pthread_once(&landmarks_once, find_landmarks);
    char *real = landmarks.toolkit != NULL ? realpath(path, NULL) : NULL;
    const bool inside =
        real != NULL && strncmp(real, landmarks.toolkit, strlen(landmarks.toolkit)) == 0;
    free(real);
    return inside;
}

bool has_symbol_table(const char *path)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    ElfW(Ehdr) header = {0};
    ElfW(Shdr) section = {0};
    bool is_readable = pread(file, &header, sizeof header, 0) == sizeof header;
    for (size_t i = 0; is_readable && i < header.e_shnum && section.sh_type != SHT_SYMTAB; i++) {
        const off_t position = (off_t)(header.e_shoff + i * sizeof section);
        is_readable = pread(file, &section, sizeof section, position) == sizeof section;
    }
    close(file);
    return section.sh_type == SHT_SYMTAB;
}

module module_at(uintptr_t address)
{
    pthread_once(&landmarks_once, find_landmarks);
    module found = find_module(address);
    if (found.path == NULL) {
        found.role = MODULE_USER;
    } else if (found.path == landmarks.interpreter || has_name_among(found.path, bridge_names)) {
        found.role = MODULE_INTERPRETER;
    } else if (has_name_among(found.path, system_names)) {
        found.role = MODULE_SYSTEM;
    } else if (found.path == landmarks.own_library ||
               strcmp(base_name(found.path), "libatb.so") == 0) {
        found.role = MODULE_OURS;
    }
    return found;
}
