/* Every operation, in the order that the help shows them. Each has a folder beside this file. */
#pragma once

/* Those that have methods for a GPU. */
#define BSV_EACH_GPU_OPERATION(X) X(eigh) X(solve) X(cholesky) X(inv) X(lstsq) X(svd) X(slogdet)

#define BSV_EACH_OPERATION(X)                                                                      \
    BSV_EACH_GPU_OPERATION(X) X(eig) X(expm) X(logm) X(sqrtm) X(powm) X(qr) X(pinv)
