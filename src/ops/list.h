/* Every operation, in the order that the help shows them. Each has a folder beside this file. */
#pragma once

#define BSV_EACH_OPERATION(X)                                                                      \
    X(eigh)                                                                                        \
    X(solve)                                                                                       \
    X(cholesky)                                                                                    \
    X(inv) X(lstsq) X(svd) X(slogdet) X(eig) X(expm) X(logm) X(sqrtm) X(powm) X(qr) X(pinv)
