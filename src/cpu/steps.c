#include "cpu/steps.h"

#include <cblas.h>
#include <string.h>

#include "base/parallel.h"

/* The threads divide a step by its items if each gets this many. Otherwise they divide it in
 * *strips*, which are parts of one row. */
enum { ITEMS_A_THREAD = 16, STRIP_COLUMNS = 512, STRIP_BYTES = 1 << 16 };

/* A further thread is started only for about this many additions. */
#define LEAST_THREAD_WORK 2e5

/* Each step has its own loop, in which its function is inlined. */
#define DEFINE_LOOP(name, job)                                                                     \
    __attribute__((flatten)) static void loop_of_##name(const bsv_step *step, bsv_position first,  \
                                                        bsv_position stop) {                       \
        const __typeof__(step->job) own = step->job; /* which no store can change */               \
        for (int64_t item = first.item; item < stop.item; item++)                                  \
            for (int64_t row = first.row; row < stop.row; row++)                                   \
                for (int64_t column = first.column; column < stop.column; column++)                \
                    bsv_##name##_step(&own, (bsv_position){item, row, column});                    \
    }
BSV_EACH_STEP(DEFINE_LOOP)

#define LIST_LOOP(name, job) loop_of_##name,
static void (*const loops[])(const bsv_step *, bsv_position,
                             bsv_position) = {BSV_EACH_STEP(LIST_LOOP)};

/* Runs a part of a step. The two that move bytes take whole lines at once, at any alignment. */
static void run_part(const bsv_step *step, bsv_position first, bsv_position stop) {
    if (step->kind == BSV_STEP_clear) {
        const bsv_clear_job *job = &step->clear;
        memset(job->to + first.column, job->value, (size_t)(stop.column - first.column));
    } else if (step->kind == BSV_STEP_move) {
        const bsv_move_job job = step->move;
        for (bsv_position at = first; at.item < stop.item; at.item++)
            for (at.row = first.row; at.row < stop.row; at.row++)
                memcpy(bsv_unit_at(&job, at, job.puts_back), bsv_unit_at(&job, at, !job.puts_back),
                       (size_t)((stop.column - first.column) * job.unit));
    } else {
        loops[step->kind](step, first, stop);
    }
}

static void *address_of(const bsv_items *items, int64_t item) {
    return (char *)items->data + item * items->item_step * bsv_type_size(items->type);
}

static void multiply(const bsv_step *step) {
    const bsv_multiply_job *job = &step->multiply;
    const CBLAS_TRANSPOSE left = job->is_left_adjoint ? CblasConjTrans : CblasNoTrans,
                          right = job->is_right_adjoint ? CblasConjTrans : CblasNoTrans;
    const int m = (int)step->rows, n = (int)step->columns, k = (int)job->inner;
    const int left_step = (int)job->left.row_step, right_step = (int)job->right.row_step;
    for (int64_t item = 0; item < step->items; item++) {
        const void *a = address_of(&job->left, item), *b = address_of(&job->right, item);
        /* BLAS might clear the product by multiplying by 0, which keeps a NaN. */
        void *product = memset(address_of(&job->to, item), 0,
                               (size_t)(step->rows * n * bsv_type_size(job->to.type)));
        if (job->to.type == BSV_FLOAT64)
            cblas_dgemm(CblasRowMajor, left, right, m, n, k, 1, a, left_step, b, right_step, 1,
                        product, n);
        else
            cblas_zgemm(CblasRowMajor, left, right, m, n, k, (const double[]){1, 0}, a, left_step,
                        b, right_step, (const double[]){1, 0}, product, n);
    }
}

/* Whether a step copies whole matrices as they are. */
static bool copies_bytes(const bsv_step *step) {
    const bsv_copy_job *job = &step->copy;
    const int64_t last =
        (step->rows - 1) * job->to.row_step + (step->columns - 1) * job->to.column_step;
    return job->from.type == job->to.type && job->from.row_step == job->to.row_step &&
           job->from.column_step == job->to.column_step && last + 1 == step->rows * step->columns &&
           job->uplo == BSV_UPLO_BOTH && !job->rows && job->first_row == 0 &&
           job->first_column == 0 && !job->takes_diagonal;
}

bsv_code bsv_cpu_run_step(void *unused, const bsv_step *step, bsv_error *error) {
    (void)unused;
    (void)error;
    if (step->kind == BSV_STEP_multiply)
        multiply(step);
    else if (step->kind == BSV_STEP_copy && copies_bytes(step))
        for (int64_t item = 0; item < step->items; item++)
            memcpy(address_of(&step->copy.to, item), address_of(&step->copy.from, item),
                   (size_t)(step->rows * step->columns * bsv_type_size(step->copy.to.type)));
    else
        run_part(step, (bsv_position){0}, (bsv_position){step->items, step->rows, step->columns});
    return BSV_SUCCESS;
}

static int64_t strip_columns(const bsv_step *step) {
    return step->kind == BSV_STEP_clear ? STRIP_BYTES : STRIP_COLUMNS;
}

static bsv_code run_strips(void *context, int thread, int64_t first, int64_t last,
                           bsv_error *error) {
    (void)thread;
    (void)error;
    const bsv_step *step = context;
    const int64_t strips = bsv_ceil_div(step->columns, strip_columns(step));
    for (int64_t strip = first; strip < last; strip++) {
        const bsv_position at = {strip / strips / step->rows, strip / strips % step->rows,
                                 strip % strips * strip_columns(step)};
        run_part(step, at,
                 (bsv_position){at.item + 1, at.row + 1,
                                bsv_min(at.column + strip_columns(step), step->columns)});
    }
    return BSV_SUCCESS;
}

static bsv_code run_items(void *context, int thread, int64_t first, int64_t last,
                          bsv_error *error) {
    (void)thread;
    (void)error;
    const bsv_step *step = context;
    run_part(step, (bsv_position){.item = first}, (bsv_position){last, step->rows, step->columns});
    return BSV_SUCCESS;
}

/* Returns about how many additions one call of a step takes. */
static double work_of_call(const bsv_step *step) {
    const bsv_sum_job *job = &step->sum;
    switch (step->kind) {
    case BSV_STEP_add_head:
    case BSV_STEP_add_number:
        return (double)bsv_min(job->leaf_terms, job->terms);
    case BSV_STEP_add_histogram:
    case BSV_STEP_add_broadened:
        return (double)(bsv_min(job->leaf_terms, job->terms) * job->value_count) *
               (job->bins.broadening > 0 ? 400 : 2);
    case BSV_STEP_clear:
        return 0.025;
    case BSV_STEP_move:
        return 0.2;
    case BSV_STEP_find_slot:
        return 5;
    case BSV_STEP_fold_bough:
        return BSV_BOUGH_LEAVES;
    case BSV_STEP_fold:
        return (double)bsv_min(job->leaf_count, BSV_BOUGH_LEAVES);
    default:
        return 1;
    }
}

static bsv_code run_threaded(void *threads, const bsv_step *step, bsv_error *error) {
    const double work = work_of_call(step) * (double)(step->items * step->rows * step->columns);
    const int useful = (int)fmin(*(const int *)threads, work / LEAST_THREAD_WORK);
    if (useful <= 1)
        return bsv_cpu_run_step(NULL, step, error);
    if (step->items >= (int64_t)ITEMS_A_THREAD * useful)
        return bsv_parallel_for(useful, step->items, run_items, (void *)step, error);
    return bsv_parallel_for(
        useful, step->items * step->rows * bsv_ceil_div(step->columns, strip_columns(step)),
        run_strips, (void *)step, error);
}

bsv_queue bsv_threaded_queue(const int *threads, bsv_error *error) {
    return (bsv_queue){run_threaded, .device = (void *)threads, .error = error};
}
