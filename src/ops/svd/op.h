/* The indices of the results of svd. S comes first, because with values_only it is the only
 * result. */
#pragma once

enum { BSV_SVD_S, BSV_SVD_U, BSV_SVD_VH };
