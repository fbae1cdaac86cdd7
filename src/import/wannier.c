/* Imports a Wannier90 model as a sweep over k-points. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/size.h"
#include "formats/text_file.h"
#include "import/operand.h"
#include "import/target.h"
#include "text/wannier_shifts.h"

enum { AXES = 3, GRID_BLOCK = 4096 };

static bsv_code write_grid(const bsv_point_grid *grid, const bsv_output *output, int dataset,
                           bsv_error *error) {
    const int64_t count = grid->lengths[0] * grid->lengths[1] * grid->lengths[2];
    double points[GRID_BLOCK][AXES];
    for (int64_t first = 0; first < count; first += GRID_BLOCK) {
        const int64_t taken = bsv_min(GRID_BLOCK, count - first);
        const bsv_point_span span = bsv_span_of_grid(grid, first, taken, points[0]);
        bsv_write_points(&span);
        BSV_TRY(bsv_output_write(output, dataset, first, taken, points, error));
    }
    return BSV_SUCCESS;
}

static bsv_code check_points(const bsv_import_file *points, bsv_error *error) {
    const bsv_shape *shape = &points->shape;
    if (shape->rank < 1 || shape->dims[shape->rank - 1] != AXES ||
        bsv_type_is_complex(points->type) || points->table.is_sparse)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s has shape %s; expected three real coordinates for each k-point, with "
                        "no weight or label, or Wannier90's _band.kpt",
                        points->name, bsv_shape_text(shape).text);
    return BSV_SUCCESS;
}

/* `points` is NULL for a grid, and for a model without points. */
static bsv_code write_all(const bsv_import_request *request, const bsv_wannier *model,
                          const bsv_import_file *points, bsv_layout *layout, bsv_output *output,
                          bsv_error *error) {
    const int64_t n = model->orbitals, terms = model->vectors;
    const bsv_type type = bsv_import_type(request, true, true);
    const bsv_shape none = {0};
    bsv_shape batch = bsv_point_grid_shape(&request->grid);
    batch.rank--;
    if (points && points->shape.rank == 1)
        batch = (bsv_shape){1, {1}};
    else if (points)
        batch = bsv_shape_leading(&points->shape, points->shape.rank - 1);
    const int basis =
        bsv_import_add(layout, "A/basis", BSV_NUMBERS, type, none, (bsv_shape){3, {terms, n, n}});
    const int lattice = bsv_import_add(layout, "A/lattice", BSV_NUMBERS, BSV_FLOAT64, none,
                                       (bsv_shape){2, {terms, AXES}});
    const bool has_points = points || request->grid.axes > 0;
    const int listed = has_points ? bsv_import_add(layout, "A/points", BSV_NUMBERS, BSV_FLOAT64,
                                                   batch, (bsv_shape){1, {AXES}})
                                  : -1;
    BSV_TRY(bsv_import_create(request, layout, output, error));
    BSV_TRY(bsv_import_store(&(bsv_import_target){output, basis, type, model->terms.count, 0}, 0, 1,
                             model->terms.values, error));
    BSV_TRY(bsv_import_store(&(bsv_import_target){output, lattice, BSV_FLOAT64, terms * AXES, 0}, 0,
                             1, model->lattice.values, error));
    bsv_import_target target = {output, listed, BSV_FLOAT64, AXES, 0};
    if (!points)
        return has_points ? write_grid(&request->grid, output, listed, error) : BSV_SUCCESS;
    return points->is_array
               ? bsv_import_file_visit(points, points->shape.rank - 1, bsv_import_store, &target,
                                       error)
               : bsv_import_store(&target, 0, points->table.rows, points->table.values, error);
}

/* Writes to `found` the name of the _wsvec.dat beside `model`, or "" if there is none. Wannier90
 * begins the names of all its files with the same seed name. */
static void look_beside(const char *model, char found[PATH_MAX]) {
    const char *ending = strrchr(model, '_');
    struct stat status;
    *found = '\0';
    if (ending && (!strcmp(ending, "_hr.dat") || !strcmp(ending, "_tb.dat")))
        bsv_append(found, PATH_MAX, "%.*s_wsvec.dat", (int)(ending - model), model);
    if (lstat(found, &status) != 0 && errno == ENOENT)
        *found = '\0';
}

static bsv_code find_shifts(const bsv_import_request *request, char found[PATH_MAX],
                            bsv_error *error) {
    char target[PATH_MAX]; /* where the model is a symbolic link */
    if (!request->wsvec)
        look_beside(request->wannier, found);
    if (!request->wsvec && !*found && realpath(request->wannier, target))
        look_beside(target, found);
    if (request->wsvec && strcmp(request->wsvec, BSV_NO_OPERAND) != 0)
        bsv_append(found, PATH_MAX, "%s", request->wsvec);
    if (strlen(found) == PATH_MAX - 1)
        return BSV_FAIL(error, BSV_INVALID, "the name of the _wsvec.dat is too long");
    return BSV_SUCCESS;
}

static bsv_code apply_shifts(const char *name, int64_t memory, bsv_wannier *model,
                             bsv_error *error) {
    bsv_document document;
    bsv_wannier shifted = {0};
    bsv_code code = bsv_read_text_file(name, memory, &document, error);
    if (code == BSV_SUCCESS && bsv_wannier_shift(&document, model, &shifted, error)) {
        code = bsv_error_prefix(error, "%s", name);
        bsv_append(error->message, sizeof error->message,
                   "; if it is of another model, give --wsvec FILE or --wsvec none");
    }
    free(document.text);
    bsv_wannier_free(model);
    *model = shifted;
    return code;
}

static bsv_code read_model(const bsv_import_request *request, char shifts[PATH_MAX],
                           bsv_wannier *model, bsv_error *error) {
    bsv_document document;
    bsv_code code = bsv_read_text_file(request->wannier, request->memory, &document, error);
    if (code == BSV_SUCCESS && bsv_wannier_parse(&document, model, error))
        code = bsv_error_prefix(error, "%s", request->wannier);
    free(document.text);
    BSV_TRY(code);
    BSV_TRY(find_shifts(request, shifts, error));
    return *shifts ? apply_shifts(shifts, request->memory, model, error) : BSV_SUCCESS;
}

bsv_code bsv_import_wannier(const bsv_import_request *request, bsv_imported *imported,
                            bsv_output *output, bsv_error *error) {
    bsv_wannier model = {0};
    bsv_import_file points = {0};
    bsv_code code = read_model(request, imported->wsvec, &model, error);
    if (code == BSV_SUCCESS && request->points)
        code = bsv_import_file_open(&points, request->points, BSV_ROLE_POINTS, request, error);
    if (code == BSV_SUCCESS && request->points)
        code = check_points(&points, error);
    if (code == BSV_SUCCESS)
        code = write_all(request, &model, request->points ? &points : NULL, &imported->layout,
                         output, error);
    bsv_import_file_close(&points);
    bsv_wannier_free(&model);
    return code;
}
