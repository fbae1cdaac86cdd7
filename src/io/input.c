#include "io/input.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "core/groups.h"
#include "core/pattern_form.h"
#include "core/stage_values.h"
#include "core/stages.h"
#include "io/ambiguity.h"
#include "io/campaign_reader.h"
#include "io/campaign_shapes.h"
#include "io/catalog_row.h"
#include "io/narrowing.h"
#include "io/source_set.h"
#include "io/stage_source.h"

struct bsv_input {
    bsv_source_set set; /* of the first file, with the shapes of the whole in a campaign */
    const bsv_campaign *campaign;
    bsv_campaign_reader *campaign_reader;
    bsv_shape batch;
};

/* Settles the problem's order and type from its operands. */
static void settle_storage(bsv_input *self, const bsv_input_request *request) {
    bsv_problem *problem = &self->set.problem;
    bool is_complex = bsv_builds_complex(problem), is_double = false;
    for (int i = BSV_SCALE; i <= BSV_OFFSET; i++)
        is_double |= problem->operands[i].is_given && bsv_type_is_double(problem->operands[i].type);
    if (problem->operands[BSV_OFFSET].is_given)
        problem->options.input_epsilon = fmax(problem->options.input_epsilon,
                                              bsv_type_epsilon(problem->operands[BSV_OFFSET].type));
    for (int i = 0; i < problem->operand_count; i++) {
        const bsv_source *source = &self->set.sources[i];
        const bool by_columns = request->order == BSV_ORDER_AUTO
                                    ? source->column_major != NULL
                                    : request->order == BSV_ORDER_COLUMN;
        /* A sparse A has its own format, so a dense second operand then decides the order. */
        if (i == 0 || (self->set.sources[0].is_sparse && !source->is_sparse))
            problem->options.column_major = by_columns;
        const bsv_type type = bsv_source_type(source);
        is_complex |= bsv_type_is_complex(type);
        is_double |= bsv_type_is_double(type);
        problem->options.input_epsilon =
            fmax(problem->options.input_epsilon, bsv_type_epsilon(type));
    }
    if (request->precision != BSV_PRECISION_OF_INPUT)
        is_double = request->precision == BSV_PRECISION_DOUBLE;
    problem->type = bsv_type_of(is_complex, is_double);
}

/* Sets the epsilon of the matrix whose condition is judged. A matrix that was stored in single
 * precision is no more accurate for being solved in double. A Gram matrix is, because it is formed
 * in double precision and is that of the data as they are. */
static void settle_matrix_epsilon(bsv_input *self) {
    bsv_problem *problem = &self->set.problem;
    const int operand = bsv_inverted_operand(problem);
    if (operand < 0)
        return;
    const bsv_source *source = &self->set.sources[operand];
    double epsilon = fmax(bsv_type_epsilon(problem->type), problem->options.matrix_epsilon);
    if (operand > 0 || !problem->stages.asked.gram) {
        epsilon = fmax(epsilon, bsv_type_epsilon(source->array.type));
        if (source->sweep.terms && !source->sweep.axes)
            epsilon = fmax(epsilon, bsv_type_epsilon(source->weights.type));
    }
    if (operand == 0 && problem->operands[BSV_OFFSET].is_given)
        epsilon = fmax(epsilon, bsv_type_epsilon(problem->operands[BSV_OFFSET].type));
    problem->options.is_rounded = source->sweep.terms || bsv_source_is_narrowed(source, problem);
    problem->options.matrix_epsilon =
        epsilon * (source->sweep.terms ? BSV_SWEEP_RCOND_EPSILONS : 1);
}

/* Whether narrowing spoils an item is judged as the item is read, when its padding would count. */
static bsv_code check_padded_operands(const bsv_input *self, bsv_error *error) {
    const bsv_problem *problem = &self->set.problem;
    for (int i = 0; i < problem->operand_count; i++) {
        const bsv_source *source = &self->set.sources[i];
        BSV_TRY(
            bsv_check_padded_source(problem, !source->is_sparse && !source->sweep.terms, error));
        if (bsv_has_padding(problem) && bsv_source_is_narrowed(source, problem))
            return BSV_FAIL(error, BSV_INVALID,
                            "--sizes does not go with --precision single for data in double "
                            "precision; store the data in single precision");
    }
    return BSV_SUCCESS;
}

/* Gives the problem the pattern of its sparse A, unless that is to be expanded. */
static bsv_code settle_pattern(bsv_input *self, bsv_error *error) {
    bsv_problem *problem = &self->set.problem;
    bsv_sparse_group *a = &self->set.sources[0].sparse, *b = &self->set.sources[1].sparse;
    const bool has_b = problem->operand_count > 1 && !bsv_is_rhs(problem->operation, 1);
    const bool has_sparse_b = has_b && self->set.sources[1].is_sparse;
    const bsv_sparse_facts facts = {a->pattern.rows, a->pattern.count, has_b && !has_sparse_b,
                                    has_sparse_b && bsv_pattern_lacks_diagonal(&b->pattern)};
    const bsv_pattern_form form = bsv_pattern_form_of(problem, &facts);
    if (form == BSV_EXPANDED)
        return BSV_SUCCESS;
    problem->pattern = &a->pattern;
    return bsv_form_patterns(problem, form, (bsv_gathered_pattern){&a->pattern, &a->gather},
                             (bsv_gathered_pattern){has_sparse_b ? &b->pattern : NULL, &b->gather},
                             error);
}

static bsv_code define_problem(bsv_input *self, bsv_error *error) {
    bsv_problem *problem = &self->set.problem;
    const bsv_operation *operation = problem->operation;
    bsv_source *a = &self->set.sources[0];
    /* For the other operations --uplo only completes a sparse pattern, which has been done. */
    if (!bsv_operation_takes(operation, "uplo") && problem->options.uplo != BSV_UPLO_BOTH) {
        if (!a->is_sparse)
            return BSV_FAIL(error, BSV_INVALID, "%s has no option --uplo for a dense matrix",
                            operation->name);
        problem->options.uplo = BSV_UPLO_BOTH;
    }
    BSV_TRY(check_padded_operands(self, error));
    if (a->is_sparse && problem->stages.asked.packed)
        return BSV_FAIL(error, BSV_INVALID,
                        "--packed is for a dense triangle; for a sparse one, give --uplo");
    bsv_shape shapes[BSV_MAX_INPUTS] = {{0}};
    for (BSV_EACH_INPUT(i, problem))
        shapes[i] = bsv_source_shape(&self->set.sources[i], problem->options.column_major);
    /* MATLAB drops a last axis of length 1, so that b(n, 1) can lack some of A's batch axes. */
    if (self->set.sources[1].column_major && bsv_is_rhs(operation, 1) && shapes[1].rank == 2 &&
        shapes[1].dims[0] == 1 && shapes[0].rank > 3 && !problem->options.b_items)
        shapes[1] = bsv_shape_trailing(&shapes[1], 1);
    if (a->is_sparse)
        BSV_TRY(settle_pattern(self, error));
    if (self->campaign)
        return bsv_campaign_define(self->campaign, &self->set, shapes, &self->batch, error);
    return bsv_staged_problem_define(problem, shapes, &self->batch, error);
}

/* MATLAB's 1:n is a row, which has its numbers along the second axis. */
static void point_out_rows(const bsv_input *self, bsv_error *error) {
    for (int i = 1; i < BSV_MAX_INPUTS; i++) {
        const bsv_source *source = &self->set.sources[i];
        const bsv_shape *shape = &source->array.shape;
        if (source->column_major && shape->rank == 2 && shape->dims[0] > 1 && shape->dims[1] == 1)
            bsv_append(error->message, sizeof error->message,
                       "; %s saved %s as a row, and a vector must be a column",
                       source->column_major, source->location.path);
    }
}

bsv_code bsv_input_open(const bsv_input_request *request, const bsv_operation *operation,
                        const bsv_options *options, bsv_input **input, bsv_error *error) {
    bsv_input *self = *input = calloc(1, sizeof *self);
    if (!self)
        return BSV_OUT_OF_MEMORY(error);
    self->campaign = request->campaign;
    BSV_TRY(bsv_source_set_open(&self->set,
                                self->campaign ? self->campaign->files->names[0] : request->file,
                                request, operation, options, error));
    if (self->campaign)
        BSV_TRY(bsv_campaign_reader_create(&self->set, request, &self->campaign_reader, error));
    bsv_hdf5_return_memory(); /* HDF5 took some 15 KB for each virtual source */
    settle_storage(self, request);
    settle_matrix_epsilon(self);
    if (define_problem(self, error)) {
        point_out_rows(self, error);
        return bsv_source_blame(&self->set.sources[0], error);
    }
    for (int i = 0; i < self->set.problem.operand_count; i++)
        if (bsv_refuse_ambiguous_source(&self->set.sources[i], request, options, error))
            return bsv_source_blame(&self->set.sources[i], error);
    BSV_TRY(bsv_refuse_ambiguous_pair(&self->set.sources[0], &self->set.sources[1], request,
                                      &self->set.problem, error));
    for (int i = BSV_FIRST_STAGE_INPUT; i < BSV_MAX_INPUTS; i++)
        BSV_TRY(bsv_refuse_misplaced_axes(&self->set.sources[i], &self->set.sources[0],
                                          &self->set.problem, i, error));
    for (int i = 0; i < self->set.problem.operand_count; i++)
        BSV_TRY(bsv_source_bind(&self->set.sources[i], &self->set.problem, i, error));
    /* Shapes, attributes and links were read without a check after each. */
    return bsv_files_check(&self->set.resolver.files, error);
}

void bsv_input_close(bsv_input *input) {
    if (!input)
        return;
    bsv_campaign_reader_destroy(input->campaign_reader);
    bsv_source_set_close(&input->set);
    free(input);
}

const bsv_problem *bsv_input_problem(const bsv_input *input) {
    return &input->set.problem;
}

const bsv_shape *bsv_input_batch_shape(const bsv_input *input) {
    return &input->batch;
}

bsv_operand_source bsv_input_source(const bsv_input *input, int operand) {
    const bsv_source *found = &input->set.sources[operand];
    return (bsv_operand_source){.file = found->location.file,
                                .labelled_file = found->is_in_each_file ? input->set.file->name
                                                                        : found->location.file,
                                .added_axes = found->added_axes,
                                .is_in_each_file = found->is_in_each_file,
                                .names_file = found->location.names_file,
                                .path = found->location.path,
                                .column_major = found->column_major,
                                .guessed = found->location.guessed,
                                .may_be_unwritten = bsv_source_may_be_unwritten(found),
                                .is_decoded = bsv_source_is_decoded(found),
                                .type = bsv_source_type(found),
                                .shape = bsv_source_shape(found, false),
                                .pattern = found->is_sparse ? &found->sparse.pattern : NULL};
}

const bsv_campaign *bsv_input_campaign(const bsv_input *input) {
    return input->campaign;
}

bsv_code bsv_input_describe_file(const bsv_input *input, bsv_catalog *catalog, bsv_error *error) {
    return input->set.file ? bsv_catalog_add_file(catalog, 0, &input->set, error) : BSV_SUCCESS;
}

const bsv_files *bsv_input_files(const bsv_input *input) {
    return &input->set.resolver.files;
}

int64_t bsv_input_granule(const bsv_input *input) {
    const int operand = input->set.problem.operands[0].is_shared;
    const bsv_source *source = &input->set.sources[operand];
    const bsv_shape *own = &input->set.problem.operands[operand].batch;
    const int64_t rows =
                      (source->sweep.terms ? &source->weights : &source->array)->stored.chunk_rows,
                  count = bsv_shape_count(&input->batch);
    if (rows == 1 || count <= 1 || own->rank == 0)
        return 1;
    return bsv_mul(rows, bsv_shape_count(own) / own->dims[0]);
}

int64_t bsv_input_scratch_bytes(const bsv_input *input, int64_t count) {
    int64_t bytes = 0;
    for (int i = 0; i < input->set.problem.operand_count; i++)
        bytes = bsv_max(bytes, bsv_mul(input->set.problem.operands[i].is_shared ? 1 : count,
                                       bsv_source_scratch_bytes(&input->set.sources[i],
                                                                &input->set.problem, i)));
    return bytes;
}

/* Consecutive items of the whole batch, as broadcasting takes them from an input's own items. */
typedef struct {
    int64_t index, count; /* the first of the input's own items, and how many of the batch follow */
    bool repeats;         /* they are all that one item, and not consecutive ones */
} broadcast_run;

/* Returns the longest run that starts at `item`. `own` stands for the last axes of `batch`. */
static broadcast_run run_at(const bsv_shape *batch, const bsv_shape *own, int64_t item) {
    const bsv_shape padded = bsv_shape_padded(own, batch->rank);
    broadcast_run run = {0};
    int64_t stride = 1, span = 1;
    bool has_ended = false;
    for (int64_t axis = batch->rank - 1, rest = item; axis >= 0; rest /= batch->dims[axis--]) {
        const bool repeats = padded.dims[axis] == 1;
        run.index += repeats ? 0 : stride * (rest % batch->dims[axis]);
        stride *= padded.dims[axis];
        if (span == 1)
            run.repeats = repeats;
        has_ended |= batch->dims[axis] > 1 && repeats != run.repeats;
        span *= has_ended ? 1 : batch->dims[axis];
    }
    run.count = span - item % span;
    return run;
}

/* An input that is shared along some axes only is read in runs, and repeated in memory. */
static bsv_code read_broadcast(const bsv_input *input, int operand, int64_t first, int64_t count,
                               char *items, void *scratch, bsv_error *error) {
    const int64_t bytes = bsv_operand_bytes(&input->set.problem, operand);
    broadcast_run last = {0};
    for (int64_t done = 0; done < count; done += last.count) {
        broadcast_run run =
            run_at(&input->batch, &input->set.problem.operands[operand].batch, first + done);
        run.count = bsv_min(run.count, count - done);
        char *place = items + done * bytes;
        int64_t filled = run.repeats ? 1 : run.count;
        if (run.index == last.index && filled <= last.count)
            memcpy(place, place - last.count * bytes, (size_t)(filled * bytes));
        else
            BSV_TRY(bsv_source_read(&input->set.sources[operand], &input->set.problem, operand,
                                    run.index, filled, place, scratch, error));
        for (; filled < run.count; filled *= 2)
            memcpy(place + filled * bytes, place,
                   (size_t)(bsv_min(filled, run.count - filled) * bytes));
        last = run;
    }
    return BSV_SUCCESS;
}

static bsv_code read_operand(const bsv_input *input, int operand, int64_t first, int64_t count,
                             void *items, void *scratch, bsv_error *error) {
    const bsv_operand *described = &input->set.problem.operands[operand];
    if (described->is_shared ||
        bsv_shape_count(&described->batch) != bsv_shape_count(&input->batch))
        return read_broadcast(input, operand, first, described->is_shared ? 1 : count, items,
                              scratch, error);
    return bsv_source_read(&input->set.sources[operand], &input->set.problem, operand, first, count,
                           items, scratch, error);
}

bsv_code bsv_input_read(const bsv_input *input, int64_t first, const bsv_batch *batch,
                        void *scratch, bsv_error *error) {
    for (BSV_EACH_INPUT(i, &input->set.problem))
        BSV_TRY(read_operand(input, i, first, batch->count, batch->operands[i], scratch, error));
    const bsv_problem *problem = &input->set.problem;
    if (problem->operand_count > 1 && bsv_is_rhs(problem->operation, 1) &&
        bsv_source_is_narrowed(&input->set.sources[1], problem))
        return bsv_judge_narrowed_rhs(problem, batch, error);
    return BSV_SUCCESS;
}

bsv_code bsv_input_read_grouping(const bsv_input *input, int64_t first, bsv_batch *batch,
                                 void **memory, bsv_error *error) {
    const bsv_problem *problem = &input->set.problem;
    const int64_t of_mask = bsv_ceil_div(bsv_operand_span(problem, BSV_MASK, batch->count), 8) * 8;
    BSV_TRY(
        bsv_allocate(of_mask + bsv_operand_span(problem, BSV_SIZES, batch->count), memory, error));
    batch->operands[BSV_MASK] = *memory;
    batch->operands[BSV_SIZES] = (char *)*memory + of_mask;
    for (int i = BSV_MASK; i <= BSV_SIZES; i++)
        if (problem->operands[i].is_given)
            BSV_TRY(read_operand(input, i, first, batch->count, batch->operands[i], NULL, error));
    return BSV_SUCCESS;
}

static void lay_out_room(const bsv_input *input, bsv_item_room *room, bsv_arena *arena) {
    room->scratch = bsv_arena_take(arena, bsv_input_scratch_bytes(input, 1), 1);
    bsv_inputs_lay_out(&input->set.problem, 1, &room->item, arena);
}

bsv_code bsv_item_room_make(const bsv_input *input, bsv_item_room *room, bsv_error *error) {
    bsv_arena arena = {0};
    *room = (bsv_item_room){.item.count = 1};
    lay_out_room(input, room, &arena);
    BSV_TRY(bsv_allocate(arena.used, &room->scratch, error));
    lay_out_room(input, room, &(bsv_arena){.base = room->scratch});
    return BSV_SUCCESS;
}

bsv_code bsv_input_read_matrix(const bsv_input *input, int operand, int64_t item, void *values,
                               bsv_error *error) {
    const int64_t index =
        run_at(&input->batch, &input->set.problem.operands[operand].batch, item).index;
    return bsv_source_read_item(&input->set.sources[operand], &input->set.problem, operand, index,
                                values, error);
}
