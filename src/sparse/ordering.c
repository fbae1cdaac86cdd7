#include "sparse/ordering.h"

#include <cs.h>
#include <metis.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

/* METIS takes about as long for each edge as the factorization does for this many multiply-adds. */
enum { DISSECTION_COST = 2500 };

/* With more entries than this by minimum degree, no ordering gives factors that can be indexed. */
#define HOPELESS_ENTRIES 0x1p35

/* Returns the graph of A + Aᵀ without its diagonal, or NULL if memory runs out. */
static cs_di *graph_of(const bsv_pattern *pattern) {
    const int32_t n = pattern->rows;
    cs_di *graph =
        pattern->count > INT32_MAX / 2 ? NULL : cs_di_spalloc(n, n, 2 * pattern->count, 0, 0);
    if (!graph)
        return NULL;
    int32_t edges = 0;
    for (int32_t j = 0; j < n; j++) { /* merges row j with column j */
        graph->p[j] = edges;
        int32_t in_row = pattern->row_start[j], in_column = pattern->column_start[j];
        while (true) {
            const int32_t right = in_row < pattern->row_start[j + 1] ? pattern->column[in_row] : n;
            const int32_t down =
                in_column < pattern->column_start[j + 1] ? pattern->row[in_column] : n;
            const int32_t neighbour = right < down ? right : down;
            if (neighbour == n)
                break;
            in_row += right == neighbour;
            in_column += down == neighbour;
            if (neighbour != j)
                graph->i[edges++] = neighbour;
        }
    }
    graph->p[n] = edges;
    return graph;
}

/* Makes `*ordering` from the list of the vertices in their new `order`, and counts its fill. The
 * elimination tree is put in postorder, which makes the columns of a supernode adjacent. Returns
 * false if memory runs out. */
static bool assess(const cs_di *graph, const int *order, bsv_ordering *ordering) {
    const int n = graph->n;
    int *place = ordering->place = bsv_indices(INT64_C(3) * n);
    for (int k = 0; place && k < n; k++)
        place[order[k]] = k;
    cs_di *upper = place ? cs_di_symperm(graph, place, 0) : NULL;
    int *parent = cs_di_etree(upper, 0); /* each of these returns NULL for a NULL argument */
    int *postorder = cs_di_post(parent, n);
    int *lengths = cs_di_counts(upper, parent, postorder, 0);
    const bool is_done = place && postorder && lengths;
    for (int k = 0; is_done && k < n; k++) {
        const double below = lengths[k] - 1;
        ordering->entries += 2 * below + 1;
        ordering->multiply_adds += below * below;
        place[order[postorder[k]]] = k;
    }
    if (is_done) {
        ordering->parent = place + n;
        ordering->length = ordering->parent + n;
    }
    for (int k = 0; is_done && k < n; k++) {
        ordering->parent[place[order[k]]] = parent[k] < 0 ? -1 : place[order[parent[k]]];
        ordering->length[place[order[k]]] = lengths[k];
    }
    cs_di_spfree(upper);
    free(parent);
    free(postorder);
    free(lengths);
    return is_done;
}

/* Calls METIS, which uses the process's rand, and replaces the handlers of two signals while it
 * runs. So only one thread at a time calls it, with a state of its own for rand, and the handlers
 * are put back with their flags. */
static int call_metis(idx_t n, idx_t *starts, idx_t *neighbours, idx_t *order, idx_t *place) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    static int32_t random_state[32];
    struct sigaction on_abort, on_termination;
    if (pthread_mutex_lock(&turn) != 0)
        return METIS_ERROR;
    int status = METIS_ERROR;
    if (!sigaction(SIGABRT, NULL, &on_abort) && !sigaction(SIGTERM, NULL, &on_termination)) {
        char *callers_state = initstate(1, (char *)random_state, sizeof random_state);
        status = METIS_NodeND(&n, starts, neighbours, NULL, NULL, order, place);
        if (!setstate(callers_state) || sigaction(SIGABRT, &on_abort, NULL) ||
            sigaction(SIGTERM, &on_termination, NULL))
            status = METIS_ERROR;
    }
    return pthread_mutex_unlock(&turn) == 0 ? status : METIS_ERROR;
}

/* Writes the order of a nested dissection to `order`. METIS may be built for wider indices. */
static bsv_code dissect(const cs_di *graph, int *order, bsv_error *error) {
    const size_t n = (size_t)graph->n, edges = (size_t)graph->p[n];
    idx_t *starts = calloc(3 * n + 1 + edges, sizeof *starts);
    if (!starts)
        return BSV_OUT_OF_MEMORY(error);
    idx_t *neighbours = starts + n + 1, *found = neighbours + edges;
    for (size_t at = 0; at <= n + edges; at++)
        starts[at] = at <= n ? graph->p[at] : graph->i[at - n - 1];
    const int status = call_metis((idx_t)n, starts, neighbours, found, found + n);
    for (size_t k = 0; k < n; k++)
        order[k] = (int)found[k];
    free(starts);
    if (status == METIS_OK)
        return BSV_SUCCESS;
    return BSV_FAIL(error, status == METIS_ERROR_MEMORY ? BSV_NO_MEMORY : BSV_FAILED,
                    "METIS ran out of memory or was interrupted: status %d", status);
}

/* Replaces `*ordering` by a nested dissection, if that saves work. `order` is scratch. */
static bsv_code try_dissection(const cs_di *graph, int *order, bsv_ordering *ordering,
                               bsv_error *error) {
    BSV_TRY(dissect(graph, order, error));
    bsv_ordering other = {.is_dissected = true};
    const bool is_assessed = assess(graph, order, &other);
    if (is_assessed && other.multiply_adds < ordering->multiply_adds) {
        free(ordering->place);
        *ordering = other;
        return BSV_SUCCESS;
    }
    free(other.place);
    return is_assessed ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
}

bsv_code bsv_order_symmetrically(const bsv_pattern *pattern, const int *by_degree,
                                 bsv_ordering *ordering, bsv_error *error) {
    enum { ORDER_BY_AMD = 1 };
    *ordering = (bsv_ordering){0};
    cs_di *graph = graph_of(pattern);
    int *order = by_degree ? bsv_indices(pattern->rows) : cs_di_amd(ORDER_BY_AMD, graph);
    bsv_code code = graph && order && assess(graph, by_degree ? by_degree : order, ordering)
                        ? BSV_SUCCESS
                        : BSV_OUT_OF_MEMORY(error);
    if (code == BSV_SUCCESS && ordering->entries < HOPELESS_ENTRIES &&
        ordering->multiply_adds > (double)DISSECTION_COST * graph->p[graph->n])
        code = try_dissection(graph, order, ordering, error);
    free(order);
    cs_di_spfree(graph);
    return code;
}

bsv_code bsv_order_by_dissection(const bsv_pattern *pattern, bsv_ordering *ordering,
                                 bsv_error *error) {
    *ordering = (bsv_ordering){.multiply_adds = INFINITY};
    cs_di *graph = graph_of(pattern);
    int *order = bsv_indices(pattern->rows);
    const bsv_code code =
        graph && order ? try_dissection(graph, order, ordering, error) : BSV_OUT_OF_MEMORY(error);
    free(order);
    cs_di_spfree(graph);
    return code;
}
