/* CBLAS and LAPACK, loaded on demand: linking OpenBLAS would slow the start of every command, and give it threads. */
#ifndef RF_OPS_BLAS_H
#define RF_OPS_BLAS_H

#include <stdbool.h>

#include "base/error.h"

/* The standard values of CBLAS. */
enum {
    RF_ROW_MAJOR = 101,
    RF_NO_TRANS = 111,
    RF_TRANS = 112,
    RF_LOWER_HALF = 122,
    RF_NON_UNIT = 131,
    RF_ON_RIGHT = 142
};

typedef void rf_blas_triangular(int order, int side, int half, int trans, int unit, int m, int n, float alpha,
                                const float *a, int lda, float *b, int ldb);

typedef struct {
    void (*gemm)(int order, int trans_a, int trans_b, int m, int n, int k, float alpha, const float *a, int lda,
                 const float *b, int ldb, float beta, float *c, int ldc);
    void (*syrk)(int order, int half, int trans, int n, int k, float alpha, const float *a, int lda, float beta,
                 float *c, int ldc);
    rf_blas_triangular *trmm, *trsm;
    void (*potrf)(const char *half, const int *n, float *a, const int *lda, int *info, size_t half_size);
    /* NULL unless the BLAS uses OpenMP, where each calling thread has a count of its own. */
    int (*get_own_threads)(void);
    void (*set_own_threads)(int count);
    size_t most_callers; /* How many threads may be inside it at once; 0 if as many as a device can have. */
    size_t threads;      /* Those that were asked for, or fewer if address space is short. */
    bool has_pool;       /* Whether each caller takes one of OpenBLAS's buffers. */
} rf_blas;

/* OpenBLAS's own threads change bits, so it has only one until every rf_blas_enter() has had its rf_blas_leave(). */
rowfit_status rf_blas_enter(rf_blas *blas, size_t threads, rowfit_error *error);
void rf_blas_leave(const rf_blas *blas);

/* A thread makes its calls between these two. The first may wait for its turn, and gives what the second takes. */
int rf_blas_begin_calls(const rf_blas *blas);
void rf_blas_end_calls(const rf_blas *blas, int own_threads);

#endif
