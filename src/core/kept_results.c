#include "core/kept_results.h"

#include <inttypes.h>

bsv_shape bsv_shape_by_rows(const bsv_problem *problem, const bsv_result *result) {
    return problem->options.column_major ? bsv_shape_reversed(&result->shape) : result->shape;
}

bsv_result *bsv_define_derived_result(bsv_problem *problem, const char *stem, const char *ending,
                                      bsv_type type, bsv_shape by_rows, bsv_derivation derivation) {
    bsv_text name = {""};
    bsv_append(name.text, sizeof name.text, "%s%s", stem, ending);
    bsv_result *result = bsv_define_scalar_result(problem, name.text, type);
    result->shape = problem->options.column_major ? bsv_shape_reversed(&by_rows) : by_rows;
    result->derivation = derivation;
    return result;
}

static bool drops_vectors(const bsv_problem *problem) {
    return problem->options.values_only || problem->stages.asked.histogram.count > 0;
}

static bsv_code check_options(const bsv_problem *problem, bsv_error *error) {
    const bsv_stages *stages = &problem->stages;
    const bsv_stage_options *asked = &stages->asked;
    const char *part = asked->rows ? "rows" : "diagonal";
    if ((asked->rows || asked->diagonal) && drops_vectors(problem))
        return BSV_FAIL(error, BSV_INVALID, "--%s keeps a part of the vectors, and --%s keeps none",
                        part, problem->options.values_only ? "values-only" : "histogram");
    if ((asked->rows || asked->diagonal) && asked->quadratic)
        return BSV_FAIL(error, BSV_INVALID, "--%s keeps a part of x, and --quadratic keeps none",
                        part);
    if (asked->derivatives && asked->gram)
        return BSV_FAIL(error, BSV_INVALID, "--derivatives does not go with --gram");
    if (asked->derivatives && stages->coordinates == 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "--derivatives are taken by the points of a sweep with a lattice, and A is "
                        "no such sweep");
    if (asked->derivatives && problem->operand_count > 1)
        return BSV_FAIL(error, BSV_INVALID, "--derivatives does not take a B");
    return BSV_SUCCESS;
}

/* Sets which of the method's values are kept. If the method has applied --subset, that is all. */
static bsv_code define_subset(bsv_problem *problem, bsv_error *error) {
    bsv_stages *stages = &problem->stages;
    const bsv_result *values = &stages->solved.results[0];
    if (values->role != BSV_VALUES)
        return BSV_SUCCESS;
    const int64_t count = values->shape.dims[0];
    bsv_range *asked = &problem->options.subset;
    stages->subset = (bsv_range){.stop = count};
    if (!asked->given || stages->solved.options.subset.given)
        return BSV_SUCCESS;
    if (!bsv_range_resolve(asked, count) || asked->start == asked->stop)
        return BSV_FAIL(error, BSV_INVALID,
                        "each matrix has %" PRId64 " value%s; --subset LO:HI expects "
                        "0 <= LO < HI <= %" PRId64 ", where a negative end counts back from there",
                        count, bsv_plural(count), count);
    stages->subset = *asked;
    return BSV_SUCCESS;
}

static bsv_code check_rows(const bsv_stages *stages, const char *name, const bsv_shape *shape,
                           bsv_error *error) {
    for (int64_t i = 0; i < stages->row_count; i++)
        if (stages->rows[i] < 0 || stages->rows[i] >= shape->dims[0])
            return BSV_FAIL(error, BSV_INVALID,
                            "--rows lists %" PRId64 ", and an item of %s has shape %s, so its rows "
                            "are 0 to %" PRId64,
                            stages->rows[i], name, bsv_shape_text(shape).text, shape->dims[0] - 1);
    return BSV_SUCCESS;
}

/* Adds what is kept of the method's result with the index `source`. */
static bsv_code keep_result(bsv_problem *problem, int source, bsv_error *error) {
    const bsv_stages *stages = &problem->stages;
    const bsv_result *solved = &stages->solved.results[source];
    bsv_shape shape = bsv_shape_by_rows(problem, solved);
    if (stages->asked.quadratic && solved->has_rows) {
        const bool is_real = problem->options.assume == BSV_ASSUME_SPD;
        bsv_define_derived_result(problem, "quadratic", "",
                                  is_real ? bsv_type_real(solved->type) : solved->type,
                                  bsv_shape_trailing(&shape, shape.rank - 1), BSV_AS_QUADRATIC)
            ->source = source;
        return BSV_SUCCESS;
    }
    bsv_derivation derivation = BSV_BY_METHOD;
    if (solved->role != BSV_NO_ROLE && stages->subset.given) {
        shape.dims[solved->role == BSV_VECTORS_IN_COLUMNS] =
            stages->subset.stop - stages->subset.start;
        derivation = BSV_AS_SELECTION;
    }
    const bool is_square = shape.rank == 2 && shape.dims[0] == shape.dims[1];
    if (solved->has_rows && stages->rows) {
        BSV_TRY(check_rows(stages, solved->name, &shape, error));
        shape.dims[0] = stages->row_count;
        derivation = BSV_AS_SELECTION;
    }
    if (stages->asked.diagonal && is_square) {
        shape = bsv_shape_leading(&shape, 1);
        derivation = BSV_AS_DIAGONAL;
    }
    bsv_result *kept = bsv_define_derived_result(problem, solved->name,
                                                 derivation == BSV_AS_DIAGONAL ? "_diagonal" : "",
                                                 solved->type, shape, derivation);
    kept->source = source;
    kept->is_extra = solved->is_extra;
    kept->role = solved->role;
    kept->has_rows = solved->has_rows;
    kept->is_like_a = solved->is_like_a;
    kept->may_be_infinite = solved->may_be_infinite;
    if (!drops_vectors(problem))
        kept->place = solved->place;
    return BSV_SUCCESS;
}

/* Adds the results that have numbers for each eigenvector. */
static void define_vector_properties(bsv_problem *problem) {
    const bsv_stages *stages = &problem->stages;
    const bsv_operand *vectors = &problem->operands[BSV_PROJECT];
    const bsv_type type = bsv_type_real(problem->type);
    const int64_t n = stages->solved.rows, d = stages->coordinates,
                  k = stages->subset.stop - stages->subset.start;
    const double square = 8 * (double)n * (double)n;
    if (stages->asked.project || vectors->is_given) {
        const int64_t p = vectors->is_given ? vectors->columns : n;
        bsv_define_derived_result(problem, "projections", "", type, (bsv_shape){2, {p, k}},
                                  BSV_AS_PROJECTIONS);
        problem->flops += square * (double)(vectors->is_given ? p : 1);
    }
    if (stages->asked.derivatives) {
        bsv_define_derived_result(problem, "gradient", "", type, (bsv_shape){2, {d, k}},
                                  BSV_AS_GRADIENT);
        bsv_define_derived_result(problem, "curvature", "", type, (bsv_shape){3, {d, d, k}},
                                  BSV_AS_CURVATURE);
        problem->flops += square * (double)d * (double)(2 * n + d);
    }
}

/* Adds the sum of squares of each right-hand side. The first result of a fit is its x. */
static void define_rss(bsv_problem *problem) {
    const bsv_shape x = bsv_shape_by_rows(problem, &problem->stages.solved.results[0]);
    bsv_define_derived_result(problem, "rss", "", bsv_type_real(problem->type),
                              bsv_shape_trailing(&x, x.rank - 1), BSV_AS_RSS)
        ->is_extra = true;
}

static bsv_code refuse_diagonal(const bsv_problem *problem, bsv_error *error) {
    bsv_error_set(error, BSV_INVALID, "--diagonal needs a square result, and each item has");
    for (int i = 0; i < problem->result_count; i++) {
        const bsv_shape shape = bsv_shape_by_rows(problem, &problem->results[i]);
        bsv_append(error->message, sizeof error->message, "%s %s %s", i ? "," : "",
                   problem->results[i].name, bsv_shape_text(&shape).text);
    }
    return BSV_INVALID;
}

bsv_code bsv_define_kept_results(bsv_problem *problem, bsv_error *error) {
    bsv_stages *stages = &problem->stages;
    BSV_TRY(check_options(problem, error));
    BSV_TRY(define_subset(problem, error));
    for (int i = 0; i < stages->solved.result_count; i++) {
        if (bsv_holds_vectors(&stages->solved.results[i]) && drops_vectors(problem))
            continue;
        if (i == stages->solved.rcond_result)
            problem->rcond_result = problem->result_count;
        if (i == stages->solved.rank_result)
            problem->rank_result = problem->result_count;
        BSV_TRY(keep_result(problem, i, error));
    }
    define_vector_properties(problem);
    if (stages->asked.rss)
        define_rss(problem);
    /* This stage also fails an item whose weight is not finite. */
    stages->keeps = problem->operands[BSV_WEIGHTS].is_given;
    bool has_diagonal = false;
    for (int i = 0; i < problem->result_count; i++) {
        stages->keeps |= problem->results[i].derivation != BSV_BY_METHOD;
        has_diagonal |= problem->results[i].derivation == BSV_AS_DIAGONAL;
    }
    return stages->asked.diagonal && !has_diagonal ? refuse_diagonal(problem, error) : BSV_SUCCESS;
}
