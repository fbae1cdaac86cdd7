#include "io/source_set.h"

#include <stdlib.h>
#include <string.h>

#include "core/stage_values.h"
#include "io/ambiguity.h"
#include "io/stage_source.h"

static bsv_code open_source(bsv_source_set *self, const bsv_input_request *request, int operand,
                            bsv_error *error) {
    const bsv_operation *operation = self->problem.operation;
    const bsv_options *options = &self->problem.options;
    bsv_source *source = &self->sources[operand];
    self->problem.operand_count++;
    return bsv_source_open(source, &self->resolver, request, operation, operand, options->uplo,
                           error);
}

static bsv_code open_sources(bsv_source_set *self, const bsv_input_request *request,
                             bsv_error *error) {
    const bsv_operation *operation = self->problem.operation;
    BSV_TRY(open_source(self, request, 0, error));
    if (bsv_required_operands(operation) > 1)
        return open_source(self, request, 1, error);
    bsv_input_request completed = *request;
    const char **second = &completed.operands[1];
    if (!*second && operation->operands[1].name)
        BSV_TRY(bsv_find_partner(&self->sources[0], request, operation, second, error));
    if (!*second || strcmp(*second, BSV_NO_OPERAND) == 0)
        return BSV_SUCCESS;
    return open_source(self, &completed, 1, error);
}

static bsv_code open_stage_inputs(bsv_source_set *self, const bsv_input_request *given,
                                  bsv_error *error) {
    bsv_stages *stages = &self->problem.stages;
    const bsv_source *a = &self->sources[0];
    bsv_input_request completed = *given, *request = &completed;
    if (a->is_marked_padded && !given->stages.sizes) {
        const bool is_beside = !a->location.names_file;
        bsv_append(self->marked_sizes, sizeof self->marked_sizes, "%s%s/sizes",
                   is_beside ? "" : a->location.file, is_beside ? "" : ":");
        completed.stages.sizes = self->marked_sizes;
    }
    stages->asked = request->stages;
    stages->coordinates = self->sources[0].sweep.axes;
    for (int i = BSV_FIRST_STAGE_INPUT; i < BSV_MAX_INPUTS; i++)
        if (bsv_stage_input_path(&request->stages, i))
            BSV_TRY(bsv_stage_source_open(&self->sources[i], &self->resolver, request, i,
                                          &self->problem, error));
    if (request->stages.rows)
        BSV_TRY(bsv_read_rows(&self->resolver, request, &self->rows, &stages->row_count, error));
    stages->rows = self->rows;
    const bsv_location *sizes = &self->sources[BSV_SIZES].location;
    stages->has_size_pairs = a->is_marked_padded && strcmp(sizes->path, "/sizes") == 0 &&
                             strcmp(sizes->file, a->location.file) == 0;
    return BSV_SUCCESS;
}

/* Refuses a lattice without points, and a grid that no lattice takes. */
static bsv_code check_points(const bsv_source_set *self, const bsv_input_request *request,
                             bsv_error *error) {
    bool has_lattice = false;
    for (const bsv_source *each = self->sources; each < self->sources + self->problem.operand_count;
         each++) {
        has_lattice |= each->sweep.axes > 0;
        if (!each->lacks_points)
            continue;
        bsv_error_set(
            error, BSV_INVALID,
            "this sweep has a lattice but no points; give --grid with %d length%s, such as "
            "--grid 40x40x1 for three",
            each->sweep.axes, bsv_plural(each->sweep.axes));
        return bsv_source_blame(each, error);
    }
    if (request->grid.axes == 0 || has_lattice)
        return BSV_SUCCESS;
    bsv_error_set(error, BSV_INVALID,
                  "--grid gives the points of a sweep with a lattice, and this is none");
    return bsv_source_blame(&self->sources[0], error);
}

bsv_code bsv_source_set_open(bsv_source_set *set, const char *file,
                             const bsv_input_request *request, const bsv_operation *operation,
                             const bsv_options *options, bsv_error *error) {
    bsv_input_request own = *request;
    own.file = file;
    set->resolver.unwritten_as_fill = request->unwritten_as_fill;
    set->resolver.hashes_coordinates = request->campaign != NULL;
    set->resolver.files.keeps_first_open = request->campaign != NULL;
    set->resolver.files.memory_limit = request->memory;
    set->problem = (bsv_problem){.operation = operation, .options = *options};
    BSV_TRY(open_sources(set, &own, error));
    BSV_TRY(check_points(set, &own, error));
    BSV_TRY(open_stage_inputs(set, &own, error));
    set->file = bsv_files_find(&set->resolver.files, file);
    return bsv_refuse_unfinished(&set->resolver.files, error);
}

void bsv_source_set_close(bsv_source_set *set) {
    for (int i = 0; i < BSV_MAX_INPUTS; i++)
        bsv_source_close(&set->sources[i]);
    free(set->rows);
    bsv_files_free(&set->resolver.files);
    memset(set, 0, sizeof *set);
}
