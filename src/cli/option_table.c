#include "cli/options.h"

#include <string.h>

#include "api/method.h"

#define AT(member) .offset = offsetof(bsv_settings, member)
#define WRITERS (BSV_FOR_OPERATIONS | BSV_FOR_GENERATE | BSV_FOR_IMPORT)
#define EVERYWHERE (WRITERS | BSV_FOR_DOCTOR | BSV_FOR_INSPECT | BSV_FOR_VERIFY)

static const char *const orders[] = {"", "row", "column", NULL};
static const char *const precisions[] = {"", "single", "double", NULL};
static const char *const write_modes[] = {"auto", "direct", "gather", NULL};
static const char *const decimals[] = {"", "point", "comma", NULL};
static const char *const table_kinds[] = {"", "dense", "triplets", NULL};
static const char *const file_orders[] = {"", "given", "natural", NULL};

const bsv_option bsv_options_table[] = {
    {"values-only", NULL, "compute no vectors", AT(job.options.values_only)},
    {"subset", "LO:HI", "only these eigenpairs, in ascending order from 0; HI is excluded",
     AT(job.options.subset), .kind = BSV_VALUE_RANGE},
    {"b", "[FILE:]PATH",
     "the right-hand sides (default: /b), or for eigh the B of A v = lambda B v, or none",
     AT(job.input.operands[1]), .kind = BSV_VALUE_TEXT, .scope = BSV_FOR_VERIFY},
    {"assume", NULL,
     "spd takes Cholesky; lower and upper read only that triangle (default: general)",
     AT(job.options.assume), .kind = BSV_VALUE_CHOICE, .choices = bsv_assumption_names},
    {"rcond", "X",
     "the least rcond that is ok; for lstsq, the share of the largest singular value that is 0",
     AT(job.options.rcond), .kind = BSV_VALUE_POSITIVE},
    {"keep-ill-conditioned", NULL, "store the result of an ill_conditioned item, and not NaN",
     AT(job.options.keep_ill_conditioned)},
    {"uplo", "lower|upper|full",
     "read only this triangle, which stands for a Hermitian matrix; full takes it as it is",
     AT(job.options.uplo), .kind = BSV_VALUE_CHOICE, .choices = bsv_uplo_names,
     .scope = BSV_FOR_OPERATIONS},
    {"phase", NULL, "which component of each vector is real and positive (default: largest)",
     AT(job.options.phase), .kind = BSV_VALUE_CHOICE, .choices = bsv_phase_names},

    {"count", "N", "how many matrices", AT(generate.count), .kind = BSV_VALUE_INTEGER,
     .maximum = INT64_MAX, .scope = BSV_FOR_GENERATE, .required = true},
    {"size", "N", "rows of each", AT(generate.size), .kind = BSV_VALUE_INTEGER, .minimum = 1,
     .maximum = INT32_MAX, .scope = BSV_FOR_GENERATE, .required = true},
    {"unknowns", "N", "for sparse: rows of each node of the grid (default: 1)",
     AT(generate.unknowns), .kind = BSV_VALUE_INTEGER, .minimum = 1, .maximum = INT32_MAX,
     .scope = BSV_FOR_GENERATE},
    {"type", NULL, "of their entries (default: complex64)", AT(generate.type),
     .kind = BSV_VALUE_CHOICE, .choices = bsv_type_names, .scope = BSV_FOR_GENERATE},
    {"seed", "N", "the same seed gives the same matrices (default: 0)", AT(generate.seed),
     .kind = BSV_VALUE_INTEGER, .maximum = INT64_MAX, .scope = BSV_FOR_GENERATE},

    {"a", "FILE...", "the matrices: one item a file, or .npy files of batches", AT(import.a),
     .kind = BSV_VALUE_FILES, .scope = BSV_FOR_IMPORT},
    {"indptr", "FILE", "of a CSR matrix: where each row starts, from 0 or 1", AT(import.indptr),
     .kind = BSV_VALUE_TEXT, .scope = BSV_FOR_IMPORT},
    {"indices", "FILE", "its columns", AT(import.indices), .kind = BSV_VALUE_TEXT,
     .scope = BSV_FOR_IMPORT},
    {"values", "FILE...", "its values: one item a file", AT(import.values), .kind = BSV_VALUE_FILES,
     .scope = BSV_FOR_IMPORT},
    {"columns", "N", "how many it has, if it is not square", AT(import.text.columns),
     .kind = BSV_VALUE_INTEGER, .minimum = 1, .maximum = 1 << 30, .scope = BSV_FOR_IMPORT},
    {"b", "FILE...", "the right-hand sides: one file for each item, or one for all", AT(import.b),
     .kind = BSV_VALUE_FILES, .scope = BSV_FOR_IMPORT},
    {"wannier", "FILE", "a Wannier90 _hr.dat or _tb.dat, which becomes a sweep", AT(import.wannier),
     .kind = BSV_VALUE_TEXT, .scope = BSV_FOR_IMPORT},
    {"wsvec", "FILE|none", "its shifts (default: the _wsvec.dat beside it, if there is one)",
     AT(import.wsvec), .kind = BSV_VALUE_TEXT, .scope = BSV_FOR_IMPORT},
    {"grid", "AxBxC", "its k-points are (i/A, j/B, k/C)", AT(import.grid), .kind = BSV_VALUE_GRID,
     .scope = BSV_FOR_IMPORT},
    {"points", "FILE", "or these, in reduced coordinates, three a line, or a _band.kpt",
     AT(import.points), .kind = BSV_VALUE_TEXT, .scope = BSV_FOR_IMPORT},
    {"decimal", NULL, "the decimal mark, where a text leaves it in doubt", AT(import.text.decimal),
     .kind = BSV_VALUE_CHOICE, .choices = decimals, .scope = BSV_FOR_IMPORT},
    {"table", NULL, "whether a text's lines are a matrix's rows, or each a row, column and value",
     AT(import.text.kind), .kind = BSV_VALUE_CHOICE, .choices = table_kinds,
     .scope = BSV_FOR_IMPORT},
    {"skip-rows", "N", "pass over the first N lines of each table and list",
     AT(import.text.skipped_rows), .kind = BSV_VALUE_INTEGER, .maximum = INT64_MAX,
     .scope = BSV_FOR_IMPORT},
    {"file-order", NULL, "take numbered files as they are listed, or with 2 before 10",
     AT(import.file_order), .kind = BSV_VALUE_CHOICE, .choices = file_orders,
     .scope = BSV_FOR_IMPORT},
    {"item", "K", "print the numbers of this item of the flattened batch", AT(item),
     .kind = BSV_VALUE_INTEGER, .maximum = INT64_MAX, .scope = BSV_FOR_INSPECT},

    {"a", "[FILE:]PATH", "where the matrices are (default: /A, or the file's only matrix)",
     AT(job.input.operands[0]), .kind = BSV_VALUE_TEXT,
     .scope = BSV_FOR_OPERATIONS | BSV_FOR_INSPECT | BSV_FOR_VERIFY},
    {"order", NULL, "how arrays are stored (default: column for MATLAB, Octave and JLD2 files)",
     AT(job.input.order), .kind = BSV_VALUE_CHOICE, .choices = orders,
     .scope = BSV_FOR_OPERATIONS | BSV_FOR_INSPECT},
    {"sparse-format", NULL, "whether bare sparse arrays are by rows or by columns (default: csr)",
     AT(job.input.sparse_format), .kind = BSV_VALUE_CHOICE, .choices = bsv_sparse_format_names,
     .scope = BSV_FOR_OPERATIONS | BSV_FOR_INSPECT},
    {"unwritten-as-fill", NULL, "read data that were never written as the fill value, not as NaN",
     AT(job.input.unwritten_as_fill), .scope = BSV_FOR_OPERATIONS | BSV_FOR_INSPECT},
    {"items", "START:STOP", "only these items of the flattened batch; STOP is excluded",
     AT(job.items), .kind = BSV_VALUE_RANGE, .scope = BSV_FOR_OPERATIONS},
    {"precision", NULL, "compute and store in this precision (default: the input's)",
     AT(job.input.precision), .kind = BSV_VALUE_CHOICE, .choices = precisions,
     .scope = BSV_FOR_OPERATIONS | BSV_FOR_IMPORT},
    {"tolerance", "X",
     "the largest accepted residual (default: 30 n eps; 300 eps for sparse solve)",
     AT(job.options.tolerance), .kind = BSV_VALUE_POSITIVE,
     .scope = BSV_FOR_OPERATIONS | BSV_FOR_VERIFY},
    {"no-check", NULL, "store no residuals, and estimate no condition", AT(job.options.no_check),
     .scope = BSV_FOR_OPERATIONS},
    {"device", NULL, "auto takes a GPU if there is one; gpu never falls back", AT(job.device),
     .kind = BSV_VALUE_CHOICE, .choices = bsv_device_names, .scope = BSV_FOR_OPERATIONS},
    {"method", "NAME", "auto, or one algorithm by name", AT(job.method), .kind = BSV_VALUE_TEXT,
     .scope = BSV_FOR_OPERATIONS},
    {"gpus", "LIST", "which visible GPUs to use, such as 0,2 (default: all)", AT(job.gpus),
     .kind = BSV_VALUE_GPUS, .scope = BSV_FOR_OPERATIONS},
    {"threads", "N", "CPU threads of each rank (default: its share of the cores)", AT(job.threads),
     .kind = BSV_VALUE_INTEGER, .minimum = 1, .maximum = 1024,
     .scope = BSV_FOR_OPERATIONS | BSV_FOR_VERIFY},
    {"memory", "SIZE", "cap on each rank's buffers, on host and GPU each (default: 2G of host)",
     AT(job.memory), .kind = BSV_VALUE_BYTES, .scope = BSV_FOR_OPERATIONS},
    {"write", NULL, "each rank writes its results, or rank 0 all (auto: where it must, as on NFS)",
     AT(job.write), .kind = BSV_VALUE_CHOICE, .choices = write_modes, .scope = BSV_FOR_OPERATIONS},
    {"time-limit", "[[H:]M:]S", "stop cleanly after this long, with exit code 75",
     AT(job.time_limit), .kind = BSV_VALUE_DURATION, .scope = BSV_FOR_OPERATIONS},
    {"resume", NULL, "solve what OUTPUT.partial lacks; with no file, start", AT(job.resume),
     .scope = BSV_FOR_OPERATIONS},
    {"trust-input", NULL,
     "with --resume, accept a copied or touched input, after checking the results",
     AT(job.trust_input), .scope = BSV_FOR_OPERATIONS},
    {"dry-run", NULL, "show shapes, method, memory and output size; write nothing", AT(job.dry_run),
     .scope = BSV_FOR_OPERATIONS},

    {"force", NULL, "replace an old OUTPUT and OUTPUT.partial, but no file of other data",
     AT(job.force), .scope = WRITERS},
    {"json", NULL, "print the summary as one JSON object", AT(json), .scope = EVERYWHERE},
    {"quiet", NULL, "no progress and no notes on stderr", AT(job.quiet), .scope = EVERYWHERE},
    {"help", NULL, "show this text", AT(help), .scope = EVERYWHERE},
    {"version", NULL, "show the version", AT(version), .scope = EVERYWHERE},
    {0},
};

_Static_assert(sizeof bsv_options_table / sizeof *bsv_options_table <= 64,
               "bsv_settings.given has a bit for each option");

bool bsv_option_applies(const bsv_option *option, unsigned scope, const bsv_operation *operation) {
    if (option->scope & scope)
        return true;
    const bool is_own = (option->scope & ~(unsigned)BSV_FOR_VERIFY) == 0;
    return is_own && (scope & BSV_ANY_OPERATION ||
                      (operation && bsv_operation_takes(operation, option->name)));
}

bool bsv_option_was_given(const bsv_option *option, const bsv_settings *settings) {
    return settings->given >> (option - bsv_options_table) & 1;
}

bool bsv_option_named_was_given(const char *name, const bsv_settings *settings) {
    for (const bsv_option *option = bsv_options_table; option->name; option++)
        if (strcmp(option->name, name) == 0 && bsv_option_was_given(option, settings))
            return true;
    return false;
}

const bsv_option *bsv_option_find(bsv_spelling *spelling, unsigned scope,
                                  const bsv_operation *operation) {
    for (const bsv_option *option = bsv_options_table; option->name; option++) {
        if (!bsv_option_applies(option, scope, operation))
            continue;
        bsv_spelling_offer(spelling, option->name);
        if (strlen(option->name) == spelling->length &&
            strncmp(option->name, spelling->typed, spelling->length) == 0)
            return option;
    }
    return NULL;
}
