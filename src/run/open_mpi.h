/* Open MPI's parameters. */
#pragma once

#include "base/error.h"

/* Spares a job on one node the search for networks, which takes a fifth of a second. What the user
 * or the site has chosen, in the environment or in a parameter file, stays. */
bsv_code bsv_open_mpi_skip_networks(bsv_error *error);
