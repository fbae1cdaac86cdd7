/* The indices of the results of eig. */
#pragma once

enum { BSV_EIG_VALUES, BSV_EIG_VECTORS };
