#include "run/open_mpi.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* Whether a parameter file chooses Open MPI's messaging layer (pml), its transports (btl) or its
 * layer for shared windows (osc). */
typedef struct {
    bool pml, btl, osc;
} choices;

/* Notes the choices of one parameter file, whose lines are "name = value". A list that starts with
 * ^ only excludes components, so it still allows the pml ob1 unless it names ob1. */
static void read_file(const char *folder, const char *name, choices *chosen) {
    char path[PATH_MAX] = "";
    bsv_append(path, sizeof path, "%s%s", folder ? folder : "", name);
    FILE *file = folder ? fopen(path, "re") : NULL;
    if (!file)
        return;
    for (char line[1024]; fgets(line, sizeof line, file);) {
        char key[8] = "", value[256] = "";
        if (sscanf(line, " %7[a-z_] = %255[^#\n]", key, value) != 2)
            continue;
        chosen->btl |= strcmp(key, "btl") == 0;
        chosen->osc |= strcmp(key, "osc") == 0;
        chosen->pml |= strcmp(key, "pml") == 0 && (*value != '^' || strstr(value, "ob1"));
    }
    fclose(file);
}

/* Whether Open MPI may read its parameters from files other than the user's and the site's usual
 * ones. */
static bool names_other_files(void) {
    static const char *const variables[] = {"OMPI_MCA_mca_base_param_files",
                                            "OMPI_MCA_mca_param_files",
                                            "OMPI_MCA_mca_base_param_file_prefix",
                                            "OMPI_MCA_mca_base_envar_file_prefix",
                                            "OPAL_SYSCONFDIR",
                                            "OPAL_PREFIX"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        if (getenv(variables[i]))
            return true;
    return !*BSV_OPEN_MPI_SYSCONFDIR;
}

bsv_code bsv_open_mpi_skip_networks(bsv_error *error) {
    if (names_other_files())
        return BSV_SUCCESS;
    choices chosen = {0};
    read_file(getenv("HOME"), "/.openmpi/mca-params.conf", &chosen);
    read_file(BSV_OPEN_MPI_SYSCONFDIR, "/openmpi-mca-params.conf", &chosen);
    if ((!chosen.pml && setenv("OMPI_MCA_pml", "ob1", 0) != 0) ||
        (!chosen.btl && setenv("OMPI_MCA_btl", "^ofi,openib,uct,usnic", 0) != 0) ||
        (!chosen.osc && setenv("OMPI_MCA_osc", "^ucx", 0) != 0))
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot set Open MPI's variables");
    return BSV_SUCCESS;
}
