/* The indices of the results of cholesky. If rcond is a result, it follows these. */
#pragma once

enum { BSV_CHOLESKY_L, BSV_CHOLESKY_LOGDET };
