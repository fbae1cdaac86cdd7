#include "core/option_table.h"

#include "core/stage_values.h"

#define AT(member) .offset = offsetof(bsv_solver_request, member)
#define LIBRARIES (BSV_FOR_C | BSV_FOR_BINDINGS)
#define OWN .is_own = true, .is_recorded = true
#define STAGE .is_of_stage = true, .scope = BSV_FOR_OPERATIONS | LIBRARIES
#define OWN_STAGE .is_of_stage = true, .is_own = true
/* The library takes these as arrays. */
#define STAGE_PATH .is_of_stage = true, .scope = BSV_FOR_OPERATIONS

const bsv_option bsv_solver_options[] = {
    {"values-only", NULL, "compute no vectors", AT(options.values_only), &bsv_flag_value, OWN},
    {"subset", "LO:HI",
     "only these values and their vectors, counted from 0, or back from -1; HI is excluded",
     AT(options.subset), &bsv_subset_value, OWN},
    {"near", "X", "with --subset 0:K and a sparse A, the K eigenvalues that are nearest to X",
     AT(options.near), &bsv_real_value, OWN},
    {"assume", NULL,
     "for systems, spd takes Cholesky, and lower and upper read only that triangle; for logm and "
     "sqrtm, hermitian takes eigh",
     AT(options.assume), &bsv_choice_value, bsv_assumption_names, OWN},
    {"rcond", "X",
     "the least rcond that is ok; for lstsq and pinv, the share of the largest singular value that "
     "is 0",
     AT(options.rcond), &bsv_threshold_value, OWN},
    {"keep-ill-conditioned", NULL, "store the result of an ill_conditioned item, and not NaN",
     AT(options.keep_ill_conditioned), &bsv_flag_value, OWN},
    /* The program takes --uplo for every operation, as any may have a sparse pattern of which only
     * one triangle is stored. */
    {"uplo", "lower|upper|full",
     "read only this triangle, which stands for a Hermitian matrix; full takes it as it is",
     AT(options.uplo), &bsv_choice_value, bsv_uplo_names, .scope = BSV_FOR_OPERATIONS, OWN,
     .zero_is_none = true},
    {"phase", NULL, "which component of each vector is real and positive (default: largest)",
     AT(options.phase), &bsv_choice_value, bsv_phase_names, OWN},
    {"sort", NULL, "the eigenvalues descend by this (default: real)", AT(options.sort),
     &bsv_choice_value, bsv_sort_names, OWN},
    {"power", "P", "the exponent, such as -0.5", AT(options.power), &bsv_real_value, OWN},

    {"grid", "AxBxC", "a lattice sweep's points are (i/A, j/B, k/C), in place of any stored ones",
     AT(grid), &bsv_grid_value, .scope = BSV_FOR_OPERATIONS | BSV_FOR_INSPECT | LIBRARIES},
    {"mask", "PATH", "items whose number here is 0 are skipped", AT(stages.mask), &bsv_text_value,
     STAGE_PATH},
    {"sizes", "PATH", "each item is the leading block of this size, or of these rows and columns",
     AT(stages.sizes), &bsv_text_value, STAGE_PATH},
    {"packed", NULL, "the last axis of A holds this triangle of a Hermitian matrix",
     AT(stages.packed), &bsv_choice_value, bsv_packing_names, STAGE},
    {"b-items", NULL, "b's last axis, or its last two, are one item, and the others broadcast",
     AT(options.b_items), &bsv_choice_value, bsv_b_items_names, OWN_STAGE},
    {"gram", NULL, "an item is data X, and A is X X^H for rows, or X^H X for columns",
     AT(stages.gram), &bsv_choice_value, bsv_gram_names, STAGE},
    {"scale", "X|PATH", "solve scale A + shift I + offset; an array broadcasts over the batch",
     AT(stages.scale), &bsv_number_or_path_value, STAGE},
    {"shift", "X|PATH", "what is added to the diagonal; X may be complex, such as -0.1j",
     AT(stages.shift), &bsv_number_or_path_value, STAGE},
    {"offset", "PATH", "the matrices that are added", AT(stages.offset), &bsv_text_value,
     STAGE_PATH},
    {"adjoint", NULL, "solve A^H x = b, with the conjugate transpose", AT(stages.adjoint),
     &bsv_flag_value, OWN_STAGE},
    {"transpose", NULL, "solve A^T x = b", AT(stages.transpose), &bsv_flag_value, OWN_STAGE},
    {"row-weights", "PATH", "minimize the sum of w |r|^2, with a weight w for each row",
     AT(stages.row_weights), &bsv_text_value, OWN_STAGE},

    {"rss", NULL, "add the residual sum of squares, with any row weights", AT(stages.rss),
     &bsv_flag_value, OWN_STAGE},
    {"rows", "LIST|PATH", "keep only these rows of the result, from 0, such as 3,17,40",
     AT(stages.rows), &bsv_text_value, OWN_STAGE},
    {"diagonal", NULL, "keep only the diagonal of a square result", AT(stages.diagonal),
     &bsv_flag_value, STAGE},
    {"quadratic", NULL, "keep b^H x in place of x; with --assume spd, log det A too",
     AT(stages.quadratic), &bsv_flag_value, OWN_STAGE},
    {"project", "basis|PATH", "add |u^H v|^2 for each coordinate vector u, or each column of PATH",
     AT(stages.project), &bsv_text_value, OWN_STAGE},
    {"derivatives", NULL, "add the gradient and Berry's curvature of a lattice sweep",
     AT(stages.derivatives), &bsv_flag_value, OWN_STAGE},

    {"mean-over", "AXES", "store only each result's mean over these batch axes, such as 1,2 or all",
     AT(stages.mean_over), &bsv_axes_value, STAGE},
    {"sum-over", "AXES", "or its sum", AT(stages.sum_over), &bsv_axes_value, STAGE},
    {"weights", "PATH", "the weight of each item in its sum", AT(stages.weights), &bsv_text_value,
     STAGE_PATH},
    {"histogram", "LO:HI:BINS", "count the values in equal bins (default: the mean over all axes)",
     AT(stages.histogram), &bsv_bins_value, OWN_STAGE},
    {"broadening", "W", "spread each value over the bins as a Gaussian of this standard deviation",
     AT(stages.broadening), &bsv_positive_value, OWN_STAGE},
    {"skip-failed", NULL, "leave items that are not ok out of their sums, which are otherwise NaN",
     AT(stages.skip_failed), &bsv_flag_value, STAGE},

    {"order", NULL, "how arrays are stored (default: column for MATLAB, Octave and JLD2 files)",
     AT(order), &bsv_choice_value, bsv_order_names,
     .scope = BSV_FOR_OPERATIONS | BSV_FOR_INSPECT | BSV_FOR_C, .is_recorded = true},
    {"tolerance", "X",
     "the largest accepted residual (default: about 30 n eps; --dry-run shows it)",
     AT(options.tolerance), &bsv_positive_value,
     .scope = BSV_FOR_OPERATIONS | BSV_FOR_VERIFY | LIBRARIES, .is_recorded = true},
    {"no-check", NULL, "store no residuals, and estimate no condition", AT(options.no_check),
     &bsv_flag_value, .scope = BSV_FOR_OPERATIONS | LIBRARIES, .is_recorded = true},
    {"device", NULL, "auto takes a GPU if there is one; gpu never falls back", AT(device),
     &bsv_choice_value, bsv_device_names, .scope = BSV_FOR_OPERATIONS | LIBRARIES},
    {"method", "NAME", "auto, or one algorithm by name", AT(method), &bsv_text_value,
     .scope = BSV_FOR_OPERATIONS | LIBRARIES},
    {"threads", "N", "CPU threads of each rank (default: its share of the cores)", AT(threads),
     &bsv_integer_value, .minimum = 1, .maximum = 1024,
     .scope = BSV_FOR_OPERATIONS | BSV_FOR_VERIFY | LIBRARIES},

    {"gpu", "N", "the GPU that solves arrays in host memory", AT(gpu), &bsv_integer_value,
     .maximum = 1024, .scope = LIBRARIES},
    {"shared-a", NULL, "A is one item, which serves the whole batch", AT(is_shared[0]),
     &bsv_flag_value, .scope = BSV_FOR_C},
    {"shared-b", NULL, "b is one item, which serves the whole batch", AT(is_shared[1]),
     &bsv_flag_value, .scope = BSV_FOR_C},
    {"made-in-single", NULL, "the matrices were widened from single precision",
     AT(was_made_in_single), &bsv_flag_value, .scope = BSV_FOR_C},
    {0},
};
