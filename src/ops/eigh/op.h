/* The indices of the results of eigh. With values_only there is no BSV_EIGH_VECTORS. */
#pragma once

enum { BSV_EIGH_VALUES, BSV_EIGH_VECTORS };
