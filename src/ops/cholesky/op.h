/* The indices of cholesky's results. Any rcond follows them. */
#pragma once

enum { BSV_CHOLESKY_L, BSV_CHOLESKY_LOGDET };
