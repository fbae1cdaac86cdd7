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
    bsv_crews compose, schur; /* `schur` has no launcher if no item can need it */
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
               ? bsv_crews_open(&state->schur, entry->first_try, context, error)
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
    state->compose.batch.b = bsv_take_matrices(bsv_type_real(problem->type),
                                               problem->operands[0].rows, 1, capacity, arena);
    bsv_crews_lay_out(&state->compose, capacity, arena);
    bsv_crews_lay_out(&state->schur, capacity, arena);
    BSV_TRY(state->eigh->lay_out(state->of_eigh, capacity, arena, error));
    context->library_bytes = state->of_eigh->library_bytes;
    return BSV_SUCCESS;
}

static bsv_code run(bsv_gpu_context *context, const bsv_batch *batch, bsv_error *error) {
    function_state *state = (function_state *)context;
    bsv_batch pairs = *batch;
    pairs.results[0] = state->compose.batch.b.data;
    pairs.results[1] = batch->results[0];
    state->of_eigh->stream = context->stream;
    BSV_TRY(state->eigh->run(state->of_eigh, &pairs, error));
    BSV_TRY(bsv_crews_run(&state->compose, context, batch, NULL, error));
    return state->schur.launch ? bsv_crews_run(&state->schur, context, batch, NULL, error)
                               : BSV_SUCCESS;
}

const bsv_gpu_implementation bsv_gpu_function = {
    sizeof(function_state), open_function, close_function, lay_out, run, .only_launches = true};
