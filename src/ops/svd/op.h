/* The indices of svd's results. S is first, as with values_only it is the only one. */
#pragma once

enum { BSV_SVD_S, BSV_SVD_U, BSV_SVD_VH };
