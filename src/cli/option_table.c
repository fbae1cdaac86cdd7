/* The table of the program's own options, and the functions of options.h. */
#include "cli/options.h"

#include <string.h>

#define AT(member) .offset = offsetof(bsv_settings, member)
#define WRITERS (BSV_FOR_OPERATIONS | BSV_FOR_GENERATE | BSV_FOR_IMPORT | BSV_FOR_MERGE)
#define EVERYWHERE (WRITERS | BSV_FOR_DOCTOR | BSV_FOR_INSPECT | BSV_FOR_VERIFY)

static const char *const precisions[] = {"", "single", "double", NULL};
static const char *const write_modes[] = {"auto", "direct", "gather", NULL};
static const char *const decimals[] = {"", "point", "comma", NULL};
static const char *const table_kinds[] = {"", "dense", "triplets", NULL};
static const char *const file_orders[] = {"", "given", "natural", NULL};

static const bsv_option program_options[] = {
    {"b", "[FILE:]PATH",
     "the right-hand sides (default: /b), or for eigh the B of A v = lambda B v, or none",
     AT(job.input.operands[1]), &bsv_text_value, .scope = BSV_FOR_VERIFY, .is_own = true},

    {"count", "N", "how many matrices", AT(generate.count), &bsv_integer_value,
     .maximum = INT64_MAX, .scope = BSV_FOR_GENERATE, .is_required = true},
    {"size", "N", "rows of each", AT(generate.size), &bsv_integer_value, .minimum = 1,
     .maximum = INT32_MAX, .scope = BSV_FOR_GENERATE, .is_required = true},
    {"unknowns", "N", "for sparse: rows of each node of the grid (default: 1)",
     AT(generate.unknowns), &bsv_integer_value, .minimum = 1, .maximum = INT32_MAX,
     .scope = BSV_FOR_GENERATE},
    {"type", NULL, "of their entries (default: complex64)", AT(generate.type), &bsv_choice_value,
     .choices = bsv_type_names, .scope = BSV_FOR_GENERATE},
    {"seed", "N", "the same seed gives the same matrices (default: 0)", AT(generate.seed),
     &bsv_integer_value, .maximum = INT64_MAX, .scope = BSV_FOR_GENERATE},

    {"a", "FILE...",
     "the matrices: a text for each, or batches in .npy, .npz or .mat; FILE:NAME picks one",
     AT(import.a), &bsv_files_value, .scope = BSV_FOR_IMPORT},
    {"indptr", "FILE", "of a CSR matrix: where each row starts, from 0 or 1", AT(import.indptr),
     &bsv_text_value, .scope = BSV_FOR_IMPORT},
    {"indices", "FILE", "its columns", AT(import.indices), &bsv_text_value,
     .scope = BSV_FOR_IMPORT},
    {"values", "FILE...", "its values: one item a file", AT(import.values), &bsv_files_value,
     .scope = BSV_FOR_IMPORT},
    {"columns", "N", "how many it has, if it is not square", AT(import.text.columns),
     &bsv_integer_value, .minimum = 1, .maximum = 1 << 30, .scope = BSV_FOR_IMPORT},
    {"b", "FILE...", "the right-hand sides: one file for each item, or one for all", AT(import.b),
     &bsv_files_value, .scope = BSV_FOR_IMPORT},
    {"wannier", "FILE", "a Wannier90 _hr.dat or _tb.dat, which becomes a sweep", AT(import.wannier),
     &bsv_text_value, .scope = BSV_FOR_IMPORT},
    {"wsvec", "FILE|none", "its shifts (default: the _wsvec.dat beside it, if there is one)",
     AT(import.wsvec), &bsv_text_value, .scope = BSV_FOR_IMPORT},
    {"grid", "AxBxC",
     "store the k-points (i/A, j/B, k/C); with no points, each job gives its own grid",
     AT(import.grid), &bsv_grid_value, .scope = BSV_FOR_IMPORT},
    {"points", "FILE", "or these, in reduced coordinates, three a line, or a _band.kpt",
     AT(import.points), &bsv_text_value, .scope = BSV_FOR_IMPORT},
    {"decimal", NULL, "the decimal mark, where a text leaves it in doubt", AT(import.text.decimal),
     &bsv_choice_value, .choices = decimals, .scope = BSV_FOR_IMPORT},
    {"table", NULL, "whether a text's lines are a matrix's rows, or each a row, column and value",
     AT(import.text.kind), &bsv_choice_value, .choices = table_kinds, .scope = BSV_FOR_IMPORT},
    {"skip-rows", "N", "pass over the first N lines of each table and list",
     AT(import.text.skipped_rows), &bsv_integer_value, .maximum = INT64_MAX,
     .scope = BSV_FOR_IMPORT},
    {"file-order", NULL, "take numbered files as they are listed, or with 2 before 10",
     AT(import.file_order), &bsv_choice_value, .choices = file_orders,
     .scope = BSV_FOR_IMPORT | BSV_FOR_MERGE},
    {"memory", "SIZE", "the most for a file that must be held whole (default: half of the node's)",
     AT(import.memory), &bsv_bytes_value, .scope = BSV_FOR_IMPORT},
    {"list-files", NULL, "print only the names of the files of a pattern or list, in their order",
     AT(lists_files), &bsv_flag_value, .scope = BSV_FOR_INSPECT},
    {"item", "K", "print the numbers of this item of the flattened batch", AT(item),
     &bsv_integer_value, .maximum = INT64_MAX, .scope = BSV_FOR_INSPECT},

    {"a", "[FILE:]PATH", "where the matrices are (default: /A, or the file's only matrix)",
     AT(job.input.operands[0]), &bsv_text_value,
     .scope = BSV_FOR_OPERATIONS | BSV_FOR_INSPECT | BSV_FOR_VERIFY},
    {"sparse-format", NULL, "whether bare sparse arrays are by rows or by columns (default: csr)",
     AT(job.input.sparse_format), &bsv_choice_value, .choices = bsv_sparse_format_names,
     .scope = BSV_FOR_OPERATIONS | BSV_FOR_INSPECT},
    {"unwritten-as-fill", NULL, "read data that were never written as the fill value, not as NaN",
     AT(job.input.unwritten_as_fill), &bsv_flag_value,
     .scope = BSV_FOR_OPERATIONS | BSV_FOR_INSPECT},
    {"join", NULL, "join many files along their own first axis, and not along a new one",
     AT(job.input.joins), &bsv_flag_value,
     .scope = BSV_FOR_OPERATIONS | BSV_FOR_INSPECT | BSV_FOR_MERGE},
    {"append", NULL, "solve only the files that OUTPUT does not hold yet, and add them to it",
     AT(job.append), &bsv_flag_value, .scope = BSV_FOR_OPERATIONS},
    {"items", "START:STOP", "only these items of the flattened batch; STOP is excluded",
     AT(job.items), &bsv_range_value, .scope = BSV_FOR_OPERATIONS},
    {"precision", NULL, "compute and store in this precision (default: the input's)",
     AT(job.input.precision), &bsv_choice_value, .choices = precisions,
     .scope = BSV_FOR_OPERATIONS | BSV_FOR_IMPORT},
    {"gpus", "LIST", "which visible GPUs to use, such as 0,2 (default: all)", AT(job.gpus),
     &bsv_gpus_value, .scope = BSV_FOR_OPERATIONS},
    {"memory", "SIZE", "cap on each rank's buffers, on host and GPU each (default: 2G of host)",
     AT(job.memory), &bsv_bytes_value, .scope = BSV_FOR_OPERATIONS},
    {"write", NULL, "each rank writes its results, or rank 0 all (auto: where it must, as on NFS)",
     AT(job.write), &bsv_choice_value, .choices = write_modes, .scope = BSV_FOR_OPERATIONS},
    {"time-limit", "[[H:]M:]S", "stop cleanly after this long, with exit code 75",
     AT(job.time_limit), &bsv_duration_value, .scope = BSV_FOR_OPERATIONS},
    {"resume", NULL, "solve what OUTPUT.partial lacks; with no file, start", AT(job.resume),
     &bsv_flag_value, .scope = BSV_FOR_OPERATIONS},
    {"trust-input", NULL,
     "accept an input that was copied or touched; --resume first checks the results",
     AT(job.trust_input), &bsv_flag_value, .scope = BSV_FOR_OPERATIONS | BSV_FOR_MERGE},
    {"dry-run", NULL, "show shapes, method, memory and output size; write nothing", AT(job.dry_run),
     &bsv_flag_value, .scope = BSV_FOR_OPERATIONS},

    {"force", NULL, "replace an old OUTPUT and OUTPUT.partial, but no file of other data",
     AT(job.force), &bsv_flag_value, .scope = WRITERS},
    {"json", NULL, "print the summary as one JSON object", AT(json), &bsv_flag_value,
     .scope = EVERYWHERE},
    {"quiet", NULL, "no progress and no notes on stderr", AT(job.quiet), &bsv_flag_value,
     .scope = EVERYWHERE},
    {"help", NULL, "show this text", AT(help), &bsv_flag_value, .scope = EVERYWHERE},
    {"version", NULL, "show the version", AT(version), &bsv_flag_value, .scope = EVERYWHERE},
    {0},
};

static int solver_option_count(void) {
    int count = 0;
    while (bsv_solver_options[count].name)
        count++;
    return count;
}

const bsv_option *bsv_option_at(int index) {
    const int solver_count = solver_option_count();
    const bsv_option *option =
        index < solver_count ? &bsv_solver_options[index] : &program_options[index - solver_count];
    return option->name ? option : NULL;
}

static int index_of(const bsv_option *option) {
    int index = 0;
    while (bsv_option_at(index) != option)
        index++;
    assert(index < BSV_MOST_OPTIONS);
    return index;
}

bool bsv_option_was_given(const bsv_option *option, const bsv_settings *settings) {
    return settings->given[index_of(option)];
}

bsv_code bsv_option_set(const bsv_option *option, const char *value, bsv_settings *settings,
                        bsv_error *error) {
    const int index = index_of(option);
    void *filled = index < solver_option_count() ? (void *)&settings->job.solver : settings;
    BSV_TRY(bsv_option_parse(option, value, filled, "--", error));
    /* These are among the solver's options, but the reading of the input needs them. */
    settings->job.input.order = settings->job.solver.order;
    settings->job.input.grid = settings->job.solver.grid;
    settings->job.input.stages = settings->job.solver.stages;
    settings->job.input.memory = settings->job.memory;
    settings->given[index] = true;
    return BSV_SUCCESS;
}

bool bsv_option_named_was_given(const char *name, const bsv_settings *settings) {
    const bsv_option *option = NULL;
    for (int index = 0; (option = bsv_option_at(index)); index++)
        if (strcmp(option->name, name) == 0 && bsv_option_was_given(option, settings))
            return true;
    return false;
}

const bsv_option *bsv_option_find(bsv_spelling *spelling, unsigned scope,
                                  const bsv_operation *operation) {
    const bsv_option *option = NULL;
    for (int index = 0; (option = bsv_option_at(index)); index++) {
        if (!bsv_option_applies(option, scope, operation))
            continue;
        bsv_spelling_offer(spelling, option->name);
        if (strlen(option->name) == spelling->length &&
            strncmp(option->name, spelling->typed, spelling->length) == 0)
            return option;
    }
    return NULL;
}
