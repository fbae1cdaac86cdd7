#include "linalg/gpu/function.h"

#include <stdlib.h>
#include <string.h>

#include "cuda/arrays.h"
#include "cuda/crews.h"
#include "linalg/eigh.h"

typedef struct {
    bsv_gpu_context context;
    bsv_problem eigenproblem;
    const bsv_gpu_implementation *eigh;
    bsv_gpu_context *of_eigh;
    bsv_crews compose;
    bsv_crews general; /* the first try of the other items; it has no launcher if there are none */
    bsv_crews retry;   /* of the Hermitian items of expm */
    bsv_crews survey;  /* only looks at the statuses */
} function_state;

/* eigh's results are the values and then the vectors. */
static bsv_problem eigenproblem_of(const bsv_problem *function) {
    const int64_t n = function->operands[0].rows;
    bsv_problem problem = *function;
    problem.options.subset = (bsv_range){false, 0, n};
    problem.result_count = 0;
    bsv_define_vector_result(&problem, "eigenvalues", bsv_type_real(problem.type), n);
    bsv_define_matrix_result(&problem, "eigenvectors", n, n);
    return problem;
}

static const bsv_gpu_method_entry *method_of_eigh(const bsv_gpu_context *context) {
    const char *name = "syevd";
    if (context->variant == BSV_BY_OWN_KERNELS)
        name = bsv_size_of(context->problem) <= bsv_fused_eigh_max_size(context->problem) ? "fused"
                                                                                          : "block";
    const bsv_gpu_method_entry *entry = context->used;
    while (strcmp(entry->name, name) != 0)
        entry++;
    return entry;
}

static bsv_code open_eigh(function_state *state, bsv_error *error) {
    const bsv_gpu_method_entry *entry = method_of_eigh(&state->context);
    state->eigenproblem = eigenproblem_of(state->context.problem);
    state->eigh = entry->implementation;
    state->of_eigh = calloc(1, state->eigh->state_size);
    if (!state->of_eigh)
        return BSV_OUT_OF_MEMORY(error);
    *state->of_eigh = state->context;
    state->of_eigh->problem = &state->eigenproblem;
    state->of_eigh->entry = entry;
    if (state->eigh->open)
        BSV_TRY(state->eigh->open(state->of_eigh, error));
    state->context.max_items = state->of_eigh->max_items;
    return BSV_SUCCESS;
}

static bsv_code open_function(bsv_gpu_context *context, bsv_error *error) {
    function_state *state = (function_state *)context;
    const bsv_gpu_method_entry *entry = context->entry;
    BSV_TRY(open_eigh(state, error));
    BSV_TRY(bsv_crews_open(&state->compose, bsv_launch_compose, context, error));
    const bool may_leave_items =
        state->compose.batch.a.form != BSV_FORM_HERMITIAN || entry->task == BSV_LOGARITHM;
    return entry->first_try && may_leave_items
               ? bsv_crews_open(&state->general, entry->first_try, context, error)
               : BSV_SUCCESS;
}

static void close_function(bsv_gpu_context *context) {
    function_state *state = (function_state *)context;
    if (state->of_eigh && state->eigh->close)
        state->eigh->close(state->of_eigh);
    free(state->of_eigh);
}

static bsv_code lay_out(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                        bsv_error *error) {
    function_state *state = (function_state *)context;
    const bsv_problem *problem = context->problem;
    state->compose.batch.pairs.values =
        bsv_take_reals(problem->type, bsv_mul(problem->operands[0].rows, capacity), arena);
    bsv_crews_lay_out(&state->compose, capacity, arena);
    bsv_crews_lay_out(&state->general, capacity, arena);
    BSV_TRY(state->eigh->lay_out(state->of_eigh, capacity, arena, error));
    context->library_bytes = state->of_eigh->library_bytes;
    return BSV_SUCCESS;
}

/* Runs eigh into the `pairs` of the composing kernel, and then that kernel. */
static bsv_code run_hermitian(function_state *state, const bsv_batch *batch, bsv_error *error) {
    const bsv_eigenpairs *pairs = &state->compose.batch.pairs;
    const bsv_batch of_eigh = {batch->count,
                               {batch->operands[0]},
                               {pairs->values, pairs->vectors},
                               pairs->status,
                               .residual = pairs->residual};
    state->of_eigh->stream = state->context.stream;
    BSV_TRY(state->eigh->run(state->of_eigh, &of_eigh, error));
    return bsv_crews_run(&state->compose, &state->context, batch, NULL, error);
}

static bsv_code run(bsv_gpu_context *context, const bsv_batch *batch, bsv_error *error) {
    function_state *state = (function_state *)context;
    bsv_eigenpairs *pairs = &state->compose.batch.pairs;
    *pairs = (bsv_eigenpairs){pairs->values, batch->results[0], batch->status, batch->residual};
    BSV_TRY(run_hermitian(state, batch, error));
    return state->general.launch ? bsv_crews_run(&state->general, context, batch, NULL, error)
                                 : BSV_SUCCESS;
}

const bsv_gpu_implementation bsv_gpu_function = {
    sizeof(function_state), open_function, close_function, lay_out, run, .only_launches = true};

static bsv_code open_exponential(bsv_gpu_context *context, bsv_error *error) {
    function_state *state = (function_state *)context;
    BSV_TRY(open_function(context, error));
    BSV_TRY(bsv_crews_open_retry(&state->survey, NULL, context, error));
    return bsv_crews_open_retry(&state->retry, bsv_launch_function_retry, context, error);
}

/* The results of the other items are complete before eigh runs, so that has arrays of its own. */
static bsv_code lay_out_exponential(bsv_gpu_context *context, int64_t capacity, bsv_arena *arena,
                                    bsv_error *error) {
    function_state *state = (function_state *)context;
    const bsv_problem *problem = context->problem;
    bsv_eigenpairs *pairs = &state->compose.batch.pairs;
    pairs->vectors = bsv_arena_take(arena, capacity, bsv_result_bytes(problem, 0));
    pairs->status = bsv_arena_take(arena, capacity, sizeof *pairs->status);
    if (!problem->options.no_check)
        pairs->residual = bsv_arena_take(arena, capacity, sizeof *pairs->residual);
    bsv_crews_lay_out(&state->retry, capacity, arena);
    bsv_crews_lay_out(&state->survey, capacity, arena);
    return lay_out(context, capacity, arena, error);
}

static bsv_code run_exponential(bsv_gpu_context *context, const bsv_batch *batch,
                                bsv_error *error) {
    function_state *state = (function_state *)context;
    BSV_TRY(bsv_crews_run(&state->general, context, batch, NULL, error));
    if (context->peek) { /* even kernels that skip all items would add a quarter to the time */
        *context->peek = (bsv_status_summary){false, false};
        BSV_TRY(bsv_crews_run(&state->survey, context, batch, context->peek, error));
        CUDA_TRY(cudaStreamSynchronize, context->stream);
        if (!context->peek->has_failures)
            return BSV_SUCCESS;
    }
    state->of_eigh->gate = batch->status;
    BSV_TRY(run_hermitian(state, batch, error));
    return bsv_crews_run(&state->retry, context, batch, NULL, error);
}

const bsv_gpu_implementation bsv_gpu_exponential = {
    sizeof(function_state), open_exponential,      close_function, lay_out_exponential,
    run_exponential,        .only_launches = true, .peeks = true};
