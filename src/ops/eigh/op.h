/* What the code of eigh shares with its descriptor. */
#pragma once

/* The indices of the results. With values_only there is no BSV_EIGH_VECTORS. */
enum { BSV_EIGH_VALUES, BSV_EIGH_VECTORS };
