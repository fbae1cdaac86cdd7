/* Sets Open MPI's parameters so that it starts faster. */
#pragma once

#include "base/error.h"

/* For a job on one node, before MPI starts: sets environment variables that spare Open MPI its
 * search for networks, which takes a fifth of a second. It overrides nothing that the user or the
 * site has chosen, in the environment or in a parameter file. */
bsv_code bsv_open_mpi_skip_networks(bsv_error *error);
