#include "stages/build.h"

#include "core/operation.h"

bsv_stage_tables bsv_host_tables(const bsv_problem *problem) {
    const bsv_pattern *pattern = problem->pattern;
    const bsv_sweep *sweep = problem->operands[0].sweep;
    bsv_stage_tables tables = {.rows = problem->stages.rows};
    if (pattern)
        tables.pattern = (bsv_entry_lists){pattern->row_start, pattern->column,
                                           pattern->column_start, pattern->row, pattern->position};
    if (sweep) {
        tables.basis = sweep->basis;
        tables.entry_sizes = sweep->entry_sizes;
    }
    return tables;
}

static bsv_type wide_type(const bsv_problem *problem) {
    return bsv_type_of(bsv_type_is_complex(problem->type), true);
}

/* Whether A is a sum of terms. The gather of a sparse matrix only has the form of a sweep. */
static bool is_sweep(const bsv_problem *problem) {
    return problem->operands[0].sweep && !problem->operands[0].sweep->gather;
}

/* Whether anything reads the recipe of A. The groups of eigenvalues and the sum of squares do. */
static bool needs_recipe(const bsv_build_stage *stage) {
    const bsv_stages *stages = &stage->problem->stages;
    return stages->builds || stages->asked.project || stages->asked.derivatives ||
           stage->problem->operands[BSV_PROJECT].is_given || stages->asked.rss;
}

/* Whether the stage makes an operand other than A whole from one of its triangles. A sparse
 * triangle was completed as it was gathered. */
static bool completes(const bsv_build_stage *stage, int operand) {
    return stage->problem->options.uplo != stage->solved->options.uplo &&
           !bsv_is_rhs(stage->problem->operation, operand) && !stage->problem->pattern;
}

bsv_build_stage bsv_build_stage_lay_out(const bsv_problem *problem, const bsv_problem *solved,
                                        int64_t capacity, bool for_term_sizes, bsv_arena *arena) {
    bsv_build_stage stage = {problem, .solved = solved};
    const bsv_operand *stored = &problem->operands[0], *a = &solved->operands[0];
    const int64_t sources = stored->is_shared ? 1 : capacity, count = a->is_shared ? 1 : capacity;
    const int64_t real = sizeof(double), wide = bsv_type_size(wide_type(problem));
    if (!needs_recipe(&stage))
        return stage;
    if (is_sweep(problem) && stored->sweep->axes == 0)
        stage.sweep_sizes = bsv_arena_take(arena, bsv_mul(sources, stored->elements), real);
    stage.row_sizes = bsv_arena_take(arena, bsv_mul(count, a->rows), real);
    if (!problem->stages.builds)
        return stage;
    const bsv_operand *weights = &problem->operands[BSV_ROW_WEIGHTS];
    if (weights->is_given) {
        stage.largest_weights = bsv_arena_take(arena, weights->is_shared ? 1 : capacity, real);
        stage.roots = bsv_arena_take(arena, weights->is_shared ? 1 : capacity, a->rows * real);
    }
    for (int i = 0; i < solved->operand_count; i++)
        if (i == 0 || completes(&stage, i) || weights->is_given)
            stage.built[i] = bsv_arena_take(arena, bsv_operand_span(solved, i, capacity), 1);
    if (problem->stages.asked.gram) {
        stage.wide_data = bsv_arena_take(arena, bsv_mul(sources, stored->elements), wide);
        stage.gram = bsv_arena_take(arena, bsv_mul(sources, a->elements), wide);
        if (is_sweep(problem))
            stage.gram_sizes = bsv_arena_take(arena, bsv_mul(sources, a->elements), real);
    }
    if (a->has_term_sizes && for_term_sizes) {
        stage.term_sizes = bsv_arena_take(arena, bsv_operand_span(solved, 0, capacity), 1);
    } else if (a->has_term_sizes) {
        stage.cancellations = bsv_arena_take(arena, count, real);
        stage.ratios = bsv_arena_take(arena, bsv_mul(count, a->rows + a->columns), real);
    }
    return stage;
}

/* Returns the sizes of the terms of each entry of a sweep. Those of a lattice serve every item. */
static bsv_items size_sweep(const bsv_build_stage *stage, const bsv_batch *given,
                            bsv_queue *queue) {
    const bsv_problem *problem = stage->problem;
    const bsv_operand *a = &problem->operands[0];
    bsv_items sizes = bsv_input_like(problem, 0, stage->sweep_sizes, BSV_FLOAT64);
    if (a->sweep->axes > 0) {
        sizes.data = (void *)stage->tables.entry_sizes;
        sizes.item_step = 0;
        return sizes;
    }
    const bsv_size_sweep_job job = {
        bsv_packed_items(given->operands[0], problem->type, 1, a->sweep->terms, false),
        bsv_packed_items(stage->tables.basis, problem->type, 1, a->elements, false),
        bsv_packed_items(stage->sweep_sizes, BSV_FLOAT64, 1, a->elements, false), a->sweep->terms,
        1 + a->sweep->is_split};
    BSV_QUEUE(queue, size_sweep, bsv_distinct(&sizes, given->count), 1, a->elements,
              .size_sweep = job);
    return sizes;
}

/* Replaces the source X of the job's recipe by its Gram matrix. */
static void multiply_data(const bsv_build_stage *stage, int64_t count, bsv_build_job *job,
                          bsv_queue *queue) {
    const bsv_problem *problem = stage->problem;
    const bsv_operand *x = &problem->operands[0];
    const bool of_rows = problem->stages.asked.gram == BSV_GRAM_ROWS;
    bsv_recipe *recipe = &job->recipe;
    const int64_t n = recipe->rows;
    count = bsv_distinct(&recipe->source, count);
    const bsv_items data =
        bsv_for_product(queue, recipe->source, count, (bsv_matrix_size){x->rows, x->columns},
                        BSV_UPLO_BOTH, wide_type(problem), stage->wide_data);
    job->data = of_rows ? data : bsv_transposed(data);
    job->data_length = of_rows ? x->columns : x->rows;
    recipe->source = bsv_packed_items(stage->gram, data.type, n, n, false);
    if (x->is_shared)
        recipe->source.item_step = 0;
    recipe->mirrored = BSV_UPLO_LOWER; /* which makes the matrix exactly Hermitian */
    BSV_QUEUE(queue, multiply, count, n, n,
              .multiply = {data, data, recipe->source, !of_rows, of_rows, job->data_length});
    if (!recipe->source_sizes.data)
        return;
    const bsv_items data_sizes =
        of_rows ? recipe->source_sizes : bsv_transposed(recipe->source_sizes);
    recipe->source_sizes = recipe->source;
    recipe->source_sizes.data = stage->gram_sizes;
    recipe->source_sizes.type = BSV_FLOAT64;
    BSV_QUEUE(queue, size_gram, count, n, n,
              .size_gram = {job->data, data_sizes, recipe->source_sizes, job->data_length});
}

static bsv_coefficient coefficient_of(const bsv_problem *problem, const bsv_batch *given, int input,
                                      const bsv_number_or_path *asked, double otherwise) {
    return (bsv_coefficient){bsv_input_items(problem, given, input),
                             {asked->is_number ? asked->real : otherwise, asked->imaginary}};
}

static bsv_recipe recipe_of(const bsv_build_stage *stage, const bsv_batch *given,
                            const bsv_batch *solved) {
    const bsv_problem *problem = stage->problem;
    const bsv_stage_options *asked = &problem->stages.asked;
    const bool is_triangular = !problem->pattern && problem->options.assume >= BSV_ASSUME_LOWER;
    /* A sparse triangle was completed, or the other one dropped, as it was gathered. */
    return (bsv_recipe){.rows = stage->solved->operands[0].rows,
                        .columns = stage->solved->operands[0].columns,
                        .pattern = stage->tables.pattern,
                        .source = bsv_input_items(problem, solved, 0),
                        .mirrored = problem->pattern ? BSV_UPLO_BOTH : problem->options.uplo,
                        .triangle = is_triangular ? bsv_triangle_read(problem, 0) : BSV_UPLO_BOTH,
                        .scale = coefficient_of(problem, given, BSV_SCALE, &asked->scale, 1),
                        .shift = coefficient_of(problem, given, BSV_SHIFT, &asked->shift, 0),
                        .offset = bsv_input_items(problem, given, BSV_OFFSET),
                        .packing = asked->packed,
                        .packed_size = problem->stages.packed_size};
}

/* Points the right-hand sides of `solved` at weighted ones, and returns the factors of the rows. */
static bsv_items weigh_rows(const bsv_build_stage *stage, const bsv_batch *given, bsv_batch *solved,
                            bsv_queue *queue) {
    const bsv_operand *b = &stage->solved->operands[1];
    bsv_weigh_job job = {b->rows,
                         bsv_input_items(stage->problem, given, BSV_ROW_WEIGHTS),
                         bsv_packed_items(stage->roots, BSV_FLOAT64, b->rows, 1, false),
                         bsv_packed_items(stage->largest_weights, BSV_FLOAT64, 1, 1, false),
                         bsv_input_items(stage->problem, given, 1),
                         bsv_input_like(stage->solved, 1, stage->built[1], stage->solved->type)};
    if (job.weights.item_step == 0)
        job.roots.item_step = 0;
    const int64_t count = bsv_distinct(&job.weights, given->count);
    BSV_QUEUE(queue, find_largest_weight, count, 1, 1, .weigh = job);
    BSV_QUEUE(queue, root_weight, count, b->rows, 1, .weigh = job);
    BSV_QUEUE(queue, weigh_rhs, bsv_distinct(&job.weighted_b, given->count), b->rows, b->columns,
              .weigh = job);
    solved->operands[1] = stage->built[1];
    return job.roots;
}

static bool may_underflow(const bsv_build_job *job) {
    return job->recipe.scale.items.data || bsv_size(job->recipe.scale.value) < 1 || job->data.data;
}

static bool can_fuse(const bsv_build_job *job, const bsv_queue *queue) {
    const bsv_recipe *recipe = &job->recipe;
    return queue->is_gpu && job->cancellations && recipe->columns <= BSV_MOST_FUSED_COLUMNS &&
           recipe->source.type == job->built.type && !recipe->pattern.row_start &&
           recipe->mirrored == BSV_UPLO_BOTH && recipe->triangle == BSV_UPLO_BOTH &&
           !recipe->packing && !recipe->offset.data && !recipe->roots.data && !job->conjugates;
}

static void build_entries(const bsv_problem *problem, const bsv_build_job *job, int64_t count,
                          bsv_queue *queue) {
    const bsv_recipe *recipe = &job->recipe;
    const bool only_shifts = !bsv_scales_a(problem) && !recipe->offset.data &&
                             !recipe->source_sizes.data && recipe->mirrored == BSV_UPLO_BOTH &&
                             !job->sizes.data && !recipe->packing && !recipe->roots.data &&
                             !job->conjugates;
    if (can_fuse(job, queue)) {
        BSV_QUEUE(queue, build_and_measure, count, 1, 1, .build = *job);
    } else if (problem->pattern) {
        BSV_QUEUE(queue, build_sparse, count, 1, recipe->rows, .build = *job);
    } else if (only_shifts) {
        BSV_QUEUE(queue, copy, count, recipe->rows, recipe->columns,
                  .copy = {recipe->source, .to = job->built});
        BSV_QUEUE(queue, build_diagonal, count, 1, recipe->rows, .build = *job);
    } else {
        BSV_QUEUE(queue, build_dense, count, recipe->rows, recipe->columns, .build = *job);
    }
    if (may_underflow(job))
        BSV_QUEUE(queue, catch_underflow, count, 1, recipe->rows + recipe->columns, .build = *job);
}

static void build_a(const bsv_build_stage *stage, int64_t items, bsv_build_job *job,
                    bsv_queue *queue) {
    job->built = bsv_input_like(stage->solved, 0, stage->built[0], stage->solved->type);
    job->sizes = bsv_input_like(stage->solved, 0, stage->term_sizes, stage->solved->type);
    job->conjugates =
        stage->problem->stages.asked.adjoint && bsv_type_is_complex(stage->solved->type);
    /* A sparse matrix was transposed as it was gathered. */
    if (bsv_transposes_a(stage->problem) && !stage->problem->pattern) {
        job->built = bsv_transposed(job->built);
        job->sizes = bsv_transposed(job->sizes);
    }
    job->cancellations = stage->cancellations;
    job->row_sizes = stage->row_sizes;
    job->ratios = stage->ratios;
    const int64_t count = bsv_distinct(&job->built, items);
    const bool measures = job->cancellations && !can_fuse(job, queue);
    if (measures)
        BSV_QUEUE(queue, fill, count, 1, 1,
                  .fill = {bsv_packed_items(job->cancellations, BSV_FLOAT64, 1, 1, false), 1});
    build_entries(stage->problem, job, count, queue);
    if (!measures)
        return;
    BSV_QUEUE(queue, measure_row, count, 1, job->recipe.rows, .build = *job);
    BSV_QUEUE(queue, measure_column, count, 1, job->recipe.columns, .build = *job);
    BSV_QUEUE(queue, find_cancellation, count, 1, 1, .build = *job);
}

bsv_code bsv_build(bsv_build_stage *stage, const bsv_batch *given, bsv_batch *solved,
                   bsv_queue *queue) {
    const bsv_problem *problem = stage->problem;
    if (!needs_recipe(stage))
        return BSV_SUCCESS;
    bsv_build_job job = {.recipe = recipe_of(stage, given, solved)};
    if (is_sweep(problem))
        job.recipe.source_sizes = size_sweep(stage, given, queue);
    if (problem->stages.asked.gram)
        multiply_data(stage, given->count, &job, queue);
    stage->recipe = job.recipe;
    if (!problem->stages.builds)
        return queue->code;
    if (stage->roots)
        job.recipe.roots = weigh_rows(stage, given, solved, queue);
    build_a(stage, given->count, &job, queue);
    solved->operands[0] = stage->built[0];
    if (stage->term_sizes)
        solved->term_sizes = stage->term_sizes;
    for (int i = 1; i < problem->operand_count; i++) {
        if (!completes(stage, i))
            continue;
        const bsv_items triangle = bsv_input_items(problem, solved, i);
        solved->operands[i] = stage->built[i];
        BSV_QUEUE(
            queue, copy, bsv_distinct(&triangle, given->count), problem->operands[i].rows,
            problem->operands[i].columns,
            .copy = {triangle, bsv_input_items(problem, solved, i), .uplo = problem->options.uplo});
    }
    return queue->code;
}
