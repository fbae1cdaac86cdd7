/* The indices of the results of pinv. */
#pragma once

enum { BSV_PINV_INVERSE, BSV_PINV_RANK };
