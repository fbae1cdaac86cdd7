/* `batchsolve generate KIND OUTPUT`: writes an input file of random matrices. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "cli/command.h"
#include "cli/options.h"
#include "core/sample_grid.h"
#include "io/output.h"
#include "run/json.h"
#include "run/progress.h"

#define BUFFER_BYTES (8 * BSV_MIB)

static const struct {
    const char *name, *summary;
} kinds[] = {
    [BSV_SAMPLE_HERMITIAN] = {"hermitian", "Hermitian, or symmetric if real"},
    [BSV_SAMPLE_SPD] = {"spd", "Hermitian and positive definite"},
    [BSV_SAMPLE_GENERAL] = {"general", "with no structure"},
    [BSV_SAMPLE_SPARSE] = {"sparse",
                           "diagonally dominant on a five-point grid, with right-hand sides"},
};
enum { KIND_COUNT = sizeof kinds / sizeof *kinds };

static bsv_code find_kind(const char *name, bsv_sample_kind *kind, bsv_error *error) {
    bsv_text known = {""};
    for (unsigned i = 0; i < KIND_COUNT; i++) {
        *kind = i;
        if (strcmp(name, kinds[i].name) == 0)
            return BSV_SUCCESS;
        bsv_append(known.text, sizeof known.text, "%s%s", i ? ", " : "", kinds[i].name);
    }
    return BSV_FAIL(error, BSV_INVALID, "generate has no kind '%s'; expected one of: %s", name,
                    known.text);
}

/* Writes dense matrices row by row, so that an item larger than the buffer is no special case. */
static bsv_code write_matrices(bsv_output *output, const bsv_samples *samples, int64_t count,
                               bool quiet, bsv_error *error) {
    const int64_t n = samples->size, row_bytes = n * bsv_type_size(samples->type);
    const int64_t step = bsv_max(1, BUFFER_BYTES / row_bytes);
    output->extents.item_bytes[0] = row_bytes;
    void *rows = NULL;
    bsv_code code = bsv_allocate(step * row_bytes, &rows, error);
    bsv_progress progress = bsv_progress_start(count, !quiet);
    for (int64_t first = 0; code == BSV_SUCCESS && first < count * n; first += step) {
        const int64_t taken = bsv_min(step, count * n - first);
        bsv_sample_rows(samples, first, taken, rows);
        code = bsv_output_write(output, 0, first, taken, rows, error);
        bsv_progress_update(&progress, (first + taken) / n);
    }
    bsv_progress_end(&progress);
    free(rows);
    return code;
}

enum { INDPTR, INDICES, DATA, RHS, SPARSE_DATASETS };

static bsv_code lay_out_sparse(const bsv_settings *settings, bsv_grid *grid, bsv_layout *layout,
                               bsv_error *error) {
    const int64_t n = settings->generate.size, unknowns = bsv_max(settings->generate.unknowns, 1);
    if (n % unknowns != 0)
        return BSV_FAIL(error, BSV_INVALID, "--size must be a multiple of --unknowns");
    *grid = bsv_grid_of(n, unknowns);
    if (grid->entries > INT32_MAX / 2)
        return BSV_FAIL(error, BSV_INVALID,
                        "that pattern would have over 2^30 entries; lower --size");
    const bsv_type type = settings->generate.type;
    layout->dataset_count = SPARSE_DATASETS;
    layout->datasets[INDPTR] = (bsv_dataset){"A/indptr", BSV_INTEGERS, true, .item = {1, {n + 1}}};
    layout->datasets[INDICES] =
        (bsv_dataset){"A/indices", BSV_INTEGERS, true, .item = {1, {grid->entries}}};
    layout->datasets[DATA] = (bsv_dataset){"A/data", .type = type, .item = {1, {grid->entries}}};
    layout->datasets[RHS] = (bsv_dataset){"b", .type = type, .item = {1, {n}}};
    return BSV_SUCCESS;
}

static bsv_code write_systems(const bsv_output *output, const bsv_grid *grid,
                              const bsv_samples *samples, int64_t count, bool quiet,
                              bsv_error *error) {
    const int64_t *bytes = output->extents.item_bytes,
                  step = bsv_max(1, BUFFER_BYTES / bytes[DATA]);
    void *parts[SPARSE_DATASETS] = {0};
    bsv_code code = BSV_SUCCESS;
    for (int i = 0; code == BSV_SUCCESS && i < SPARSE_DATASETS; i++)
        code = bsv_allocate(bytes[i] * (i < DATA ? 1 : step), &parts[i], error);
    if (code == BSV_SUCCESS)
        bsv_grid_pattern(grid, parts[INDPTR], parts[INDICES]);
    for (int i = 0; code == BSV_SUCCESS && i < DATA; i++)
        code = bsv_output_write(output, i, 0, 1, parts[i], error);
    bsv_progress progress = bsv_progress_start(count, !quiet);
    for (int64_t first = 0; code == BSV_SUCCESS && first < count; first += step) {
        const int64_t taken = bsv_min(step, count - first);
        for (int64_t i = 0; i < taken; i++)
            bsv_grid_item(grid, parts[INDPTR], parts[INDICES], samples, first + i,
                          (char *)parts[DATA] + i * bytes[DATA],
                          (char *)parts[RHS] + i * bytes[RHS]);
        for (int i = DATA; code == BSV_SUCCESS && i < SPARSE_DATASETS; i++)
            code = bsv_output_write(output, i, first, taken, parts[i], error);
        bsv_progress_update(&progress, first + taken);
    }
    bsv_progress_end(&progress);
    for (int i = 0; i < SPARSE_DATASETS; i++)
        free(parts[i]);
    return code;
}

static bsv_code report(const bsv_settings *settings, int64_t bytes, bsv_error *error) {
    const bsv_shape shape = {
        3, {settings->generate.count, settings->generate.size, settings->generate.size}};
    const char *kind = settings->arguments[0], *file = settings->arguments[1];
    const char *type = bsv_type_names[settings->generate.type];
    if (settings->json)
        return bsv_print_json(json_pack("{s:s, s:I, s:s, s:o, s:o, s:I}", "kind", kind, "items",
                                        (json_int_t)settings->generate.count, "type", type, "shape",
                                        bsv_json_shape(&shape), "output", bsv_json_text(file),
                                        "output_bytes", (json_int_t)bytes),
                              error);
    printf("%s:/A, %s %s %s, %s\n", file, kind, type, bsv_shape_text(&shape).text,
           bsv_bytes_text(bytes).text);
    return BSV_SUCCESS;
}

static bsv_code generate(const bsv_settings *settings, bsv_output *output, bsv_error *error) {
    const int64_t n = settings->generate.size, count = settings->generate.count;
    bsv_samples samples = {
        .type = settings->generate.type, .size = n, .seed = (uint64_t)settings->generate.seed};
    const bsv_attribute attributes[] = {{"version", .text = bsv_version()},
                                        {"command", .text = settings->job.command}};
    bsv_layout layout = {.batch = {1, {count}},
                         .dataset_count = 1,
                         .datasets = {{.name = "A", .type = samples.type, .item = {2, {n, n}}}},
                         .attribute_count = 2,
                         .attributes = attributes};
    BSV_TRY(bsv_output_name(output, settings->arguments[1], settings->job.force, error));
    BSV_TRY(find_kind(settings->arguments[0], &samples.kind, error));
    const bool is_sparse = samples.kind == BSV_SAMPLE_SPARSE, quiet = settings->job.quiet;
    bsv_grid grid = {0};
    if (is_sparse)
        BSV_TRY(lay_out_sparse(settings, &grid, &layout, error));
    else if (settings->generate.unknowns)
        return BSV_FAIL(error, BSV_INVALID, "--unknowns is only for the kind sparse");
    BSV_TRY(bsv_output_check(output, bsv_layout_bytes(&layout), error));
    BSV_TRY(bsv_output_create(output, &layout, error));
    if (is_sparse ? write_systems(output, &grid, &samples, count, quiet, error)
                  : write_matrices(output, &samples, count, quiet, error)) {
        bsv_output_discard(output);
        return error->code;
    }
    BSV_TRY(bsv_output_publish(output, error));
    return report(settings, bsv_output_bytes(output), error);
}

static bsv_code run_generate(bsv_invocation *invocation, bsv_error *error) {
    bsv_code code = BSV_SUCCESS;
    if (invocation->world->rank == 0) {
        bsv_output output;
        code = generate(&invocation->settings, &output, error);
        bsv_output_close(&output);
    }
    return bsv_world_agree(invocation->world, code, error);
}

static void list_kinds(const bsv_operation *operation) {
    (void)operation;
    puts("\nKinds, with the parts of each entry uniform in [-1, 1):");
    for (unsigned i = 0; i < KIND_COUNT; i++)
        printf("  %-10s %s\n", kinds[i].name, kinds[i].summary);
}

const bsv_command bsv_generate_command = {
    .name = "generate",
    .summary = "write a batch of random matrices to try things on",
    .arguments = "KIND OUTPUT --count N --size N",
    .argument_count = 2,
    .examples =
        "  batchsolve generate hermitian in.h5 --count 100000 --size 8\n"
        "  batchsolve generate spd in.h5 --count 1000 --size 64 --type float64 --seed 7\n"
        "  batchsolve generate sparse in.h5 --count 1000 --size 1170 --unknowns 5 --type float64\n",
    .scope = BSV_FOR_GENERATE,
    .defaults = {.generate.type = BSV_COMPLEX64},
    .run = run_generate,
    .explain = list_kinds,
};
