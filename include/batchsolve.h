/* batchsolve: checked solutions of large batches of matrix problems. */
#ifndef BATCHSOLVE_H
#define BATCHSOLVE_H

#ifdef __cplusplus
extern "C" {
#endif

/* Complex numbers are pairs of reals, the real part first. */
typedef enum { BSV_FLOAT32, BSV_FLOAT64, BSV_COMPLEX64, BSV_COMPLEX128 } bsv_type;

/* The outcome of a call. */
typedef enum {
    BSV_SUCCESS = 0,
    BSV_FAILED = 1,  /* a device, a library or the system failed */
    BSV_INVALID = 2, /* the request cannot be served as it stands */
    BSV_NO_MEMORY = 3
} bsv_code;

/* The outcome for one item of a batch, as stored in an output's /status. */
typedef enum {
    BSV_OK = 0,
    BSV_NONFINITE = 1,
    BSV_NOT_HERMITIAN = 2,
    BSV_NOT_POSITIVE_DEFINITE = 3,
    BSV_SINGULAR = 4,
    BSV_ILL_CONDITIONED = 5,
    BSV_NO_CONVERGENCE = 6,
    BSV_INACCURATE = 7,
    BSV_PENDING = 255
} bsv_status;

/* The library's version, such as "1.2.3". */
const char *bsv_version(void);

/* The name of a status, such as "not_hermitian"; "unknown" for any other number. */
const char *bsv_status_name(bsv_status status);

#ifdef __cplusplus
}
#endif
#endif
