/* The LAPACK routines of the bundled OpenBLAS, which is loaded on first use. */
#ifndef ACLSHIM_KERNELS_LAPACK_H
#define ACLSHIM_KERNELS_LAPACK_H

#include <stdbool.h>

/* The numbers that LAPACKE and CBLAS give their options. */
enum {
    ROW_MAJOR = 101,
    AS_GIVEN = 111,
    TRANSPOSED = 112,
    UPPER_TRIANGLE = 121,
    LOWER_TRIANGLE = 122,
    STORED_DIAGONAL = 131,
    UNIT_DIAGONAL = 132,
    LEFT_SIDE = 141,
};

/* For double or for double complex, whose routines differ only in what the pointers point at. */
typedef struct lapack {
    int (*getrf)(int layout, int m, int n, void *a, int lda, int *pivots);
    int (*getri)(int layout, int n, void *a, int lda, const int *pivots);
    int (*potrf)(int layout, char triangle, int n, void *a, int lda);
    int (*geqrf)(int layout, int m, int n, void *a, int lda, void *tau);
    int (*orgqr)(int layout, int m, int n, int k, void *a, int lda, const void *tau);
    int (*gesdd)(int layout, char job, int m, int n, void *a, int lda, double *sigma, void *u,
                 int ldu, void *vt, int ldvt);
    /* trsm takes a real factor by value and a complex one by address, so one of these is null. */
    void (*dtrsm)(int layout, int side, int triangle, int transposed, int diagonal, int m, int n,
                  double alpha, const void *a, int lda, void *b, int ldb);
    void (*ztrsm)(int layout, int side, int triangle, int transposed, int diagonal, int m, int n,
                  const void *alpha, const void *a, int lda, void *b, int ldb);
} lapack;

/* NULL if the library cannot be loaded, and lapack_failure then says why. */
const lapack *lapack_for(bool is_complex);
const char *lapack_failure(void);

#endif
