#include "run/diagnosis.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

#include "base/system.h"
#include "run/built_matrix.h"
#include "sparse/diagnose.h"

/* A larger dense item is not read again for a diagnosis, to stay within the cap on memory. */
#define LARGEST_DENSE_BYTES (256 * BSV_MIB)

typedef struct {
    bool has_lower, has_upper; /* whether each strict triangle has a nonzero entry */
    double largest, asymmetry; /* the largest |aᵢⱼ|, and the largest |aᵢⱼ − conj(aⱼᵢ)| */
} triangles;

static void compare_entries(double complex lower, double complex upper, bool is_diagonal,
                            triangles *found) {
    found->has_lower |= !is_diagonal && lower != 0;
    found->has_upper |= !is_diagonal && upper != 0;
    found->largest = fmax(found->largest, fmax(cabs(lower), cabs(upper)));
    found->asymmetry = fmax(found->asymmetry, cabs(lower - conj(upper)));
}

/* A pattern that is kept for a Hermitian matrix is symmetric. */
static triangles compare_triangles(const bsv_problem *problem, const double complex *a) {
    const int64_t n = problem->operands[0].rows;
    const int64_t row = problem->options.column_major ? 1 : n, column = n + 1 - row;
    triangles found = {0};
    const bsv_pattern *pattern = problem->pattern;
    for (int64_t i = 0; !pattern && i < n; i++)
        for (int64_t j = 0; j <= i; j++)
            compare_entries(a[i * row + j * column], a[j * row + i * column], i == j, &found);
    for (int32_t i = 0; pattern && i < n; i++)
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++)
            if (pattern->column[at] <= i)
                compare_entries(a[at], a[pattern->position[at]], pattern->column[at] == i, &found);
    return found;
}

/* Describes the item's least Hermitian operand in `cause`. --uplo would make any matrix Hermitian,
 * so it is suggested only for a matrix with an empty triangle. */
static bsv_code explain_asymmetry(const bsv_run *run, int64_t item, double complex *values,
                                  bsv_text *cause, bsv_error *error) {
    const bsv_problem solved = bsv_as_solved(&run->problem), *problem = &solved;
    double worst = -1;
    for (int i = 0; i < problem->operand_count && !bsv_is_rhs(problem->operation, i); i++) {
        BSV_TRY(bsv_read_built_matrix(run->input, i, item, values, error));
        const triangles found = compare_triangles(problem, values);
        const double share = found.largest > 0 ? found.asymmetry / found.largest : 0;
        if (share <= worst)
            continue;
        worst = share;
        const char *name = problem->operation->operands[i].name;
        const char *triangle = found.has_lower ? "lower" : "upper";
        *cause = (bsv_text){""};
        if (found.has_lower != found.has_upper)
            bsv_append(cause->text, sizeof cause->text,
                       "%s has only its %s triangle; if that stands for the whole, give --uplo %s",
                       name, triangle, triangle);
        else
            bsv_append(cause->text, sizeof cause->text,
                       "%s differs from its conjugate transpose by %.2g of its largest entry", name,
                       share);
    }
    return BSV_SUCCESS;
}

static bool may_be_unwritten(const bsv_run *run) {
    for (BSV_EACH_INPUT(i, &run->problem))
        if (bsv_input_source(run->input, i).may_be_unwritten)
            return true;
    return false;
}

/* Sets `cause` if more is known than the status. `values` is scratch for one matrix, or NULL. */
static bsv_code explain(const bsv_run *run, const bsv_failure *failure, double complex *values,
                        bsv_text *cause, bsv_error *error) {
    const bsv_problem *problem = &run->problem;
    const bsv_status status = failure->status;
    if (status == BSV_NONFINITE && may_be_unwritten(run)) {
        *cause = (bsv_text){"some of it was never written or equals the fill value, or it has NaN "
                            "or Inf; --unwritten-as-fill takes the fill value as data"};
    } else if (status == BSV_NONFINITE && problem->stages.keeps && !problem->pattern) {
        *cause = (bsv_text){"NaN or Inf in it or in an array that an option names, or it or a "
                            "result is outside the type's range"};
    } else if (status == BSV_NOT_POSITIVE_DEFINITE && problem->operand_count > 1 &&
               !bsv_is_rhs(problem->operation, 1)) {
        *cause =
            problem->pattern
                ? (bsv_text){"B is singular or indefinite apart from its rows of zeros, or has too "
                             "few other rows, or A is not positive definite on those rows of zeros"}
                : (bsv_text){"B is singular or indefinite"};
    } else if (status == BSV_INACCURATE && problem->pattern && problem->operation->is_hermitian) {
        *cause =
            (bsv_text){"rounding hides its lowest values, or its last value has too many copies to "
                       "be counted, or its residual is above the tolerance"};
    } else if (status == BSV_INACCURATE && problem->pattern && bsv_has_rank(problem)) {
        *cause = (bsv_text){"its residual is above the tolerance, or it is large and its rank is "
                            "unclear, for which --method dense is sturdier"};
    } else if (status == BSV_NOT_HERMITIAN && values) {
        BSV_TRY(explain_asymmetry(run, failure->item, values, cause, error));
    } else if (problem->pattern && (status == BSV_SINGULAR || status == BSV_NONFINITE)) {
        BSV_TRY(bsv_read_built_matrix(run->input, 0, failure->item, values, error));
        BSV_TRY(bsv_diagnose(&run->analysis, values, status, cause, error));
        if (*cause->text && bsv_transposes_a(problem))
            bsv_append(cause->text, sizeof cause->text, " of the transposed matrix");
        if (status == BSV_NONFINITE && !*cause->text)
            *cause = bsv_is_rhs(problem->operation, 1)
                         ? (bsv_text){"NaN or Inf in b, or an x that overflows"}
                         : (bsv_text){"NaN or Inf in B, or a result that overflows"};
    }
    return BSV_SUCCESS;
}

bsv_code bsv_run_diagnose(bsv_run *run, bsv_error *error) {
    const bsv_tally *tally = &run->tally;
    const int64_t bytes =
        bsv_mul(bsv_as_solved(&run->problem).operands[0].elements, sizeof(double complex));
    const bool reads_matrices =
        run->problem.pattern ? tally->failure_count > 0
                             : tally->counts[BSV_NOT_HERMITIAN] > 0 && bytes <= LARGEST_DENSE_BYTES;
    void *values = NULL;
    bsv_code code = reads_matrices ? bsv_allocate(bytes, &values, error) : BSV_SUCCESS;
    for (int i = 0; code == BSV_SUCCESS && i < tally->failure_count; i++)
        code = explain(run, &tally->failures[i], values, &run->causes[i], error);
    free(values);
    return code;
}
