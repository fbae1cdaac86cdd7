#include "stages/keep.h"

/* The state of one call. */
typedef struct {
    const bsv_keep_stage *stage;
    const bsv_build_stage *building;
    const bsv_problem *problem, *solved_problem;
    const bsv_batch *given, *solved;
    bsv_queue *queue;
} keeper;

/* Returns the index of the result that is made in that way from `source`, or −1. A negative
 * `source` matches any. */
static int find_result(const bsv_problem *problem, bsv_derivation derivation, int source) {
    for (int i = 0; i < problem->result_count; i++)
        if (problem->results[i].derivation == derivation &&
            (source < 0 || problem->results[i].source == source))
            return i;
    return -1;
}

static bool has_result(const bsv_problem *problem, bsv_derivation derivation) {
    return find_result(problem, derivation, -1) >= 0;
}

/* Returns the type of the products with the eigenvectors. */
static bsv_type product_type(const bsv_problem *problem) {
    const bsv_operand *given = &problem->operands[BSV_PROJECT];
    return bsv_type_of(bsv_type_is_complex(problem->type) ||
                           (given->is_given && bsv_type_is_complex(given->type)),
                       true);
}

static void lay_out_products(const bsv_problem *problem, int64_t capacity, bsv_keep_stage *stage,
                             bsv_arena *arena) {
    const bsv_operand *given = &problem->operands[BSV_PROJECT];
    const bool differentiates = has_result(problem, BSV_AS_GRADIENT);
    const int64_t n = problem->stages.solved.rows, wide = bsv_type_size(product_type(problem));
    const int64_t squares = bsv_mul(capacity, n * n);
    const int64_t of_square = differentiates || problem->operand_count > 1 ? squares : 0;
    if (of_square == 0 && !given->is_given)
        return;
    stage->vectors = bsv_arena_take(arena, squares, wide);
    stage->factor = bsv_arena_take(
        arena, bsv_max(of_square, bsv_mul(given->is_shared ? 1 : capacity, given->elements)), wide);
    stage->product =
        bsv_arena_take(arena, bsv_max(of_square, bsv_mul(capacity, given->elements)), wide);
    if (!differentiates)
        return;
    stage->velocities = bsv_arena_take(arena, bsv_mul(squares, problem->stages.coordinates), wide);
    stage->derivative = bsv_arena_take(arena, squares, bsv_type_size(problem->type));
}

bsv_keep_stage bsv_keep_stage_lay_out(const bsv_problem *problem, const bsv_problem *solved,
                                      int64_t capacity, bsv_arena *arena) {
    bsv_keep_stage stage = {0};
    if (!problem->stages.keeps)
        return stage;
    for (int i = 0; i < solved->result_count; i++)
        if (find_result(problem, BSV_BY_METHOD, i) < 0)
            stage.results[i] = bsv_arena_take(arena, capacity, bsv_result_bytes(solved, i));
    stage.is_spoiled = bsv_arena_take(arena, capacity, sizeof *stage.is_spoiled);
    if (has_result(problem, BSV_AS_RSS))
        stage.squares = bsv_arena_take(arena, bsv_mul(capacity, problem->operands[1].elements),
                                       sizeof *stage.squares);
    if (!has_result(problem, BSV_AS_PROJECTIONS) && !has_result(problem, BSV_AS_GRADIENT))
        return stage;
    const int64_t values = bsv_mul(capacity, solved->operands[0].rows);
    stage.value_sizes = bsv_arena_take(arena, values, sizeof *stage.value_sizes);
    stage.quotients = bsv_arena_take(arena, values, sizeof *stage.quotients);
    stage.groups = bsv_arena_take(arena, values, sizeof *stage.groups);
    stage.has_close = bsv_arena_take(arena, capacity, sizeof *stage.has_close);
    lay_out_products(problem, capacity, &stage, arena);
    return stage;
}

int64_t bsv_stage_bytes(const bsv_problem *problem, int64_t count) {
    const bsv_problem solved = bsv_as_solved(problem);
    bsv_arena arena = {0};
    bsv_build_stage_lay_out(problem, &solved, count, false, &arena);
    bsv_keep_stage_lay_out(problem, &solved, count, &arena);
    return arena.used;
}

void bsv_direct_results(const bsv_keep_stage *stage, const bsv_problem *problem,
                        const bsv_batch *given, bsv_batch *solved) {
    for (int i = 0; problem->stages.keeps && i < problem->stages.solved.result_count; i++) {
        const int kept = find_result(problem, BSV_BY_METHOD, i);
        solved->results[i] = kept < 0 ? stage->results[i] : given->results[kept];
    }
}

/* Describes a result so that a vector is one column, and writes its sizes to `*size`. */
static bsv_items by_first_axis(const bsv_problem *problem, const bsv_batch *batch, int result,
                               bsv_matrix_size *size) {
    const bsv_items items = bsv_result_items(problem, batch, result);
    *size = bsv_result_size(problem, result);
    if (problem->results[result].shape.rank > 1)
        return items;
    *size = (bsv_matrix_size){size->columns, 1};
    return bsv_transposed(items);
}

static void keep_part(const keeper *self, int index) {
    const bsv_result *kept = &self->problem->results[index],
                     *source = &self->solved_problem->results[kept->source];
    const int64_t first = source->role == BSV_NO_ROLE ? 0 : self->problem->stages.subset.start;
    const bool selects_columns = source->role == BSV_VECTORS_IN_COLUMNS;
    bsv_matrix_size size;
    bsv_copy_job job = {by_first_axis(self->solved_problem, self->solved, kept->source, &size),
                        .rows = source->has_rows ? self->building->tables.rows : NULL,
                        .first_row = selects_columns ? 0 : first,
                        .first_column = selects_columns ? first : 0,
                        .takes_diagonal = kept->derivation == BSV_AS_DIAGONAL};
    job.to = by_first_axis(self->problem, self->given, index, &size);
    BSV_QUEUE(self->queue, copy, self->given->count, size.rows, size.columns, .copy = job);
}

static bsv_kept kept_result(const keeper *self, int index) {
    return (bsv_kept){bsv_result_items(self->problem, self->given, index), self->stage->is_spoiled};
}

static void keep_quadratic(const keeper *self, int index) {
    bsv_matrix_size size;
    const bsv_items x = by_first_axis(self->solved_problem, self->solved,
                                      self->problem->results[index].source, &size);
    BSV_QUEUE(self->queue, quadratic, self->given->count, 1, size.columns,
              .quadratic = {bsv_input_items(self->solved_problem, self->solved, 1), x, size.rows,
                            kept_result(self, index)});
}

static void keep_rss(const keeper *self, int index) {
    const bsv_operand *b = &self->problem->operands[1];
    bsv_matrix_size size;
    const bsv_rss_job job = {
        self->building->recipe,
        bsv_input_items(self->problem, self->given, 1),
        by_first_axis(self->solved_problem, self->solved, 0, &size),
        bsv_input_items(self->problem, self->given, BSV_ROW_WEIGHTS),
        bsv_packed_items(self->stage->squares, BSV_FLOAT64, b->rows, b->columns, false),
        kept_result(self, index)};
    BSV_QUEUE(self->queue, square_misfit, self->given->count, b->rows, b->columns, .rss = job);
    BSV_QUEUE(self->queue, add_squares, self->given->count, 1, b->columns, .rss = job);
}

/* The results of an eigendecomposition are its values, and then its vectors. */
static bsv_items eigenvectors(const keeper *self) {
    assert(self->solved_problem->results[1].role == BSV_VECTORS_IN_COLUMNS);
    return bsv_result_items(self->solved_problem, self->solved, 1);
}

/* Whether the terms of all items have the same sizes, as those of a lattice do. */
static bool has_shared_sizes(const bsv_recipe *recipe) {
    return recipe->source_sizes.data && recipe->source_sizes.item_step == 0 &&
           recipe->scale.items.item_step == 0 && recipe->shift.items.item_step == 0 &&
           recipe->offset.item_step == 0;
}

/* Finds the groups of eigenvalues, and returns a job that has all but its matrices. */
static bsv_property_job find_groups(const keeper *self) {
    const bsv_build_stage *building = self->building;
    const int64_t n = building->recipe.rows, count = self->given->count;
    const bsv_uplo uplo = self->solved_problem->options.uplo;
    bsv_group_job job = {n,
                         bsv_result_items(self->solved_problem, self->solved, 0),
                         eigenvectors(self),
                         bsv_input_items(self->solved_problem, self->solved, 0),
                         bsv_input_items(self->solved_problem, self->solved, 1),
                         uplo == BSV_UPLO_BOTH ? BSV_UPLO_LOWER : uplo,
                         bsv_packed_items(building->row_sizes, BSV_FLOAT64, 1, n, false),
                         self->stage->value_sizes,
                         self->stage->quotients,
                         self->stage->groups,
                         self->stage->has_close};
    if (self->solved_problem->operands[0].is_shared || has_shared_sizes(&building->recipe))
        job.row_sizes.item_step = 0;
    BSV_QUEUE(self->queue, measure_row, bsv_distinct(&job.row_sizes, count), 1, n,
              .build = {building->recipe, .row_sizes = building->row_sizes});
    BSV_QUEUE(self->queue, find_close, count, 1, 1, .group = job);
    BSV_QUEUE(self->queue, size_value, count, 1, n, .group = job);
    BSV_QUEUE(self->queue, find_quotient, count, 1, n, .group = job);
    BSV_QUEUE(self->queue, find_groups, count, 1, 1, .group = job);
    return (bsv_property_job){n,
                              self->problem->stages.subset.start,
                              job.groups,
                              job.has_close,
                              job.values,
                              .coordinates = self->problem->stages.coordinates,
                              .column_major = self->problem->options.column_major};
}

/* Returns Fᴴ V for the n × `columns` matrices F in `factor`, of which the triangle `uplo` is read.
 * `vectors` holds V in the form that a product takes. */
static bsv_items multiply_vectors(const keeper *self, bsv_items factor, int64_t columns,
                                  bsv_uplo uplo, bsv_items vectors) {
    const int64_t n = self->building->recipe.rows, count = self->given->count;
    const bsv_items left =
        bsv_for_product(self->queue, factor, count, (bsv_matrix_size){n, columns}, uplo,
                        vectors.type, self->stage->factor);
    const bsv_items product =
        bsv_packed_items(self->stage->product, vectors.type, columns, n, false);
    BSV_QUEUE(self->queue, multiply, count, columns, n,
              .multiply = {left, vectors, product, true, false, n});
    return product;
}

static void keep_property(const keeper *self, bsv_step_kind kind, bsv_derivation derivation,
                          bsv_property_job job) {
    const int index = find_result(self->problem, derivation, -1);
    const bsv_matrix_size size = bsv_result_size(self->problem, index);
    job.to = kept_result(self, index);
    bsv_queue_step(self->queue,
                   &(bsv_step){kind, self->given->count, size.rows, size.columns, .property = job});
}

/* A projection is |uᴴv|². With a B and no given vectors, it is Mulliken's Re(conj(vᵢ)·(B v)ᵢ). */
static void keep_projections(const keeper *self, bsv_property_job job, bsv_items vectors) {
    const bsv_operand *given = &self->problem->operands[BSV_PROJECT];
    job.left = job.right = vectors;
    job.onto = bsv_input_items(self->problem, self->given, BSV_PROJECT);
    if (given->is_given)
        job.left = job.right =
            multiply_vectors(self, job.onto, given->columns, BSV_UPLO_BOTH, vectors);
    else if (self->problem->operand_count > 1)
        job.right = multiply_vectors(self, bsv_input_items(self->solved_problem, self->solved, 1),
                                     job.n, self->solved_problem->options.uplo, vectors);
    keep_property(self, BSV_STEP_project, BSV_AS_PROJECTIONS, job);
}

/* Writes the derivative of the sweep by one coordinate to `room`, and describes it. */
static bsv_items differentiate_sweep(const keeper *self, int axis, void *room) {
    bsv_queue *queue = self->queue;
    bsv_items derivative = self->building->recipe.source;
    derivative.data = room;
    if (queue->code == BSV_SUCCESS)
        queue->code = queue->differentiate(queue->device, self->given->operands[0],
                                           bsv_distinct(&derivative, self->given->count), axis,
                                           room, queue->error);
    return derivative;
}

static bool is_the_sweep(const keeper *self) {
    return !self->problem->stages.builds && self->building->recipe.mirrored == BSV_UPLO_BOTH;
}

/* Returns ∂A/∂p for one coordinate. It is the derivative of the sweep, times the scale. */
static bsv_items differentiate(const keeper *self, int axis) {
    const bsv_recipe *whole = &self->building->recipe;
    const int64_t n = whole->rows, count = self->given->count;
    bsv_queue *queue = self->queue;
    const bsv_items derivative = differentiate_sweep(self, axis, self->stage->derivative);
    if (is_the_sweep(self))
        return derivative;
    const bsv_build_job job = {
        {n, n, .source = derivative, .mirrored = whole->mirrored, .scale = whole->scale,
         .packing = whole->packing, .packed_size = whole->packed_size},
        .built = bsv_packed_items(self->stage->factor, BSV_COMPLEX128, n, n, false)};
    BSV_QUEUE(queue, build_dense, count, n, n, .build = job);
    return job.built;
}

/* ∂A/∂p is Hermitian, so multiply_vectors may take its adjoint. */
static void keep_derivatives(const keeper *self, bsv_property_job job, bsv_items vectors) {
    const int64_t n = job.n, count = self->given->count;
    job.velocities = bsv_packed_items(self->stage->velocities, vectors.type, n, n, false);
    job.velocity_step = count;
    for (int axis = 0; axis < job.coordinates; axis++) {
        const bsv_items half =
            multiply_vectors(self, differentiate(self, axis), n, BSV_UPLO_BOTH, vectors);
        bsv_items velocity = job.velocities;
        velocity.data = (char *)velocity.data + axis * count * n * n * bsv_type_size(vectors.type);
        BSV_QUEUE(self->queue, multiply, count, n, n,
                  .multiply = {vectors, half, velocity, true, false, n});
    }
    keep_property(self, BSV_STEP_gradient, BSV_AS_GRADIENT, job);
    keep_property(self, BSV_STEP_curvature, BSV_AS_CURVATURE, job);
}

static void keep_derivatives_fused(const keeper *self, bsv_property_job job) {
    const int64_t count = self->given->count;
    const int64_t bytes = count * job.n * job.n * bsv_type_size(self->problem->type);
    for (int axis = job.coordinates - 1; axis >= 0; axis--)
        job.velocities =
            differentiate_sweep(self, axis, (char *)self->stage->velocities + axis * bytes);
    job.velocity_step = count;
    const int gradient = find_result(self->problem, BSV_AS_GRADIENT, -1),
              curvature = find_result(self->problem, BSV_AS_CURVATURE, -1);
    job.to = kept_result(self, gradient);
    BSV_QUEUE(self->queue, derivatives, count, 1, 1,
              .derivatives = {job, kept_result(self, curvature), eigenvectors(self),
                              bsv_result_size(self->problem, gradient).columns});
}

static void keep_vector_properties(const keeper *self) {
    const bsv_property_job job = find_groups(self);
    const bool projects = has_result(self->problem, BSV_AS_PROJECTIONS),
               differentiates = has_result(self->problem, BSV_AS_GRADIENT);
    const bool fuses = differentiates && self->queue->is_gpu && is_the_sweep(self) &&
                       self->building->recipe.source.item_step > 0 &&
                       job.n <= BSV_MOST_FUSED_SIZE &&
                       job.coordinates <= BSV_MOST_FUSED_COORDINATES;
    bsv_items vectors = eigenvectors(self);
    if (self->stage->vectors && (projects || !fuses))
        vectors = bsv_for_product(self->queue, vectors, self->given->count,
                                  (bsv_matrix_size){job.n, job.n}, BSV_UPLO_BOTH,
                                  product_type(self->problem), self->stage->vectors);
    if (projects)
        keep_projections(self, job, vectors);
    if (fuses)
        keep_derivatives_fused(self, job);
    else if (differentiates)
        keep_derivatives(self, job, vectors);
}

static void settle(const keeper *self) {
    const bsv_problem *problem = self->problem;
    bsv_settle_job job = {self->given->status,
                          self->given->residual,
                          self->stage->is_spoiled,
                          bsv_input_items(problem, self->given, BSV_WEIGHTS),
                          problem->options.keep_ill_conditioned,
                          problem->result_count,
                          .rcond_result = problem->rcond_result};
    assert(problem->result_count <= BSV_MAX_SOLVED_RESULTS);
    for (int i = 0; i < problem->result_count; i++) {
        job.lengths[i] = bsv_shape_count(&problem->results[i].shape);
        job.results[i] = bsv_packed_items(self->given->results[i], problem->results[i].type, 1,
                                          job.lengths[i], false);
    }
    BSV_QUEUE(self->queue, settle, self->given->count, 1, 1, .settle = job);
}

bsv_code bsv_keep_results(const bsv_keep_stage *stage, const bsv_build_stage *building,
                          const bsv_batch *given, const bsv_batch *solved, bsv_queue *queue) {
    const bsv_problem *problem = building->problem;
    if (!problem->stages.keeps)
        return BSV_SUCCESS;
    const keeper self = {stage, building, problem, building->solved, given, solved, queue};
    BSV_QUEUE(queue, fill, given->count, 1, 1,
              .fill = {bsv_packed_items(stage->is_spoiled, BSV_INT32, 1, 1, false), 0});
    for (int i = 0; i < problem->result_count; i++) {
        const bsv_derivation derivation = problem->results[i].derivation;
        if (derivation == BSV_AS_SELECTION || derivation == BSV_AS_DIAGONAL)
            keep_part(&self, i);
        else if (derivation == BSV_AS_QUADRATIC)
            keep_quadratic(&self, i);
        else if (derivation == BSV_AS_RSS)
            keep_rss(&self, i);
    }
    if (stage->groups)
        keep_vector_properties(&self);
    settle(&self);
    return queue->code;
}
