/* The indices of eigh's results. With values_only the second is absent. */
#pragma once

enum { BSV_EIGH_VALUES, BSV_EIGH_VECTORS };
