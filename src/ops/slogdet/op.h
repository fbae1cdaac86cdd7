/* The indices of the results of slogdet. If rcond is a result, it follows these. */
#pragma once

enum { BSV_SLOGDET_SIGN, BSV_SLOGDET_LOGABSDET };
