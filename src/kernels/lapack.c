#include "kernels/lapack.h"

#include "base/library_path.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>

static lapack for_reals;
static lapack for_complexes;
static char failure[PATH_MAX];

static void *find(void *library, const char *family, const char *name)
{
    char symbol[64];
    snprintf(symbol, sizeof symbol, "scipy_%s%s", family, name);
    void *function = dlsym(library, symbol);
    if (!function)
        snprintf(failure, sizeof failure, "OpenBLAS has no %s", symbol);
    return function;
}

static lapack find_routines(void *library, const char *family, const char *orgqr)
{
    return (lapack){.getrf = find(library, family, "getrf"),
                    .getri = find(library, family, "getri"),
                    .potrf = find(library, family, "potrf"),
                    .geqrf = find(library, family, "geqrf"),
                    .orgqr = find(library, family, orgqr),
                    .gesdd = find(library, family, "gesdd")};
}

static void load(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/openblas/libscipy_openblas.so", library_directory());
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        snprintf(failure, sizeof failure, "%s", dlerror());
        return;
    }
    for_reals = find_routines(library, "LAPACKE_d", "orgqr");
    for_reals.dtrsm = find(library, "cblas_", "dtrsm");
    for_complexes = find_routines(library, "LAPACKE_z", "ungqr");
    for_complexes.ztrsm = find(library, "cblas_", "ztrsm");
    void (*set_threads)(int) = find(library, "openblas_", "set_num_threads");
    void (*set_nan_check)(int) = find(library, "LAPACKE_", "set_nancheck");
    if (failure[0])
        return;
    /* Its own threads would make results depend on their number. */
    set_threads(1);
    set_nan_check(0);
}

const lapack *lapack_for(bool is_complex)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (failure[0])
        return NULL;
    return is_complex ? &for_complexes : &for_reals;
}

const char *lapack_failure(void)
{
    return failure;
}
