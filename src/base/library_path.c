#include "base/library_path.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static char directory[PATH_MAX];

/* The name that this library was loaded by may be relative, and the program may move. */
__attribute__((constructor)) static void locate_library(void)
{
    Dl_info self;
    if (dladdr(directory, &self) && realpath(self.dli_fname, directory))
        *strrchr(directory, '/') = '\0';
}

const char *library_directory(void)
{
    return directory;
}
