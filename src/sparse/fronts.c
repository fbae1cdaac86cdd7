#include "sparse/fronts.h"

#include <cs.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

bsv_tall_pattern bsv_tall_pattern_of(const bsv_pattern *a) {
    if (a->rows >= a->columns)
        return (bsv_tall_pattern){a->rows,   a->columns,      a->row_start,
                                  a->column, a->column_start, a->row};
    return (bsv_tall_pattern){a->columns, a->rows,      a->column_start,
                              a->row,     a->row_start, a->column};
}

/* Sets `place`, `parent` and `length`, by minimum degree. Returns false if memory runs out. */
static bool order_columns(bsv_tall_pattern w, bsv_fronts *fronts) {
    enum { ORDER_BY_AMD_OF_ATA = 3, COMPRESSED = -1, OF_ATA = 1 };
    const int n = w.columns;
    const cs_di matrix = {w.column_start[n], w.rows, n,         (int *)w.column_start,
                          (int *)w.row,      NULL,   COMPRESSED};
    int *order = cs_di_amd(ORDER_BY_AMD_OF_ATA, &matrix);
    cs_di *ordered = order ? cs_di_permute(&matrix, NULL, order, 0) : NULL;
    int *parent = cs_di_etree(ordered, OF_ATA); /* each of these returns NULL for a NULL argument */
    int *postorder = cs_di_post(parent, n);
    int *lengths = cs_di_counts(ordered, parent, postorder, OF_ATA);
    const bool is_done = order && parent && postorder && lengths;
    for (int k = 0; is_done && k < n; k++)
        fronts->place[order[postorder[k]]] = k;
    for (int k = 0; is_done && k < n; k++) {
        const int above = parent[postorder[k]];
        fronts->parent[k] = above < 0 ? -1 : fronts->place[order[above]];
        fronts->length[k] = lengths[postorder[k]];
    }
    cs_di_spfree(ordered);
    free(order);
    free(parent);
    free(postorder);
    free(lengths);
    return is_done;
}

static void sort_rows(bsv_tall_pattern w, const bsv_fronts *fronts) {
    for (int32_t i = 0; i < w.rows; i++) {
        int64_t leftmost = w.columns;
        for (int32_t at = w.row_start[i]; at < w.row_start[i + 1]; at++)
            leftmost = bsv_min(leftmost, fronts->place[w.column[at]]);
        fronts->leftmost[i] = (int32_t)leftmost;
        fronts->first_row[leftmost]++;
    }
    for (int32_t j = 0; j < w.columns; j++)
        fronts->first_row[j + 1] += fronts->first_row[j];
    for (int32_t i = w.rows - 1; i >= 0; i--)
        fronts->sorted_rows[--fronts->first_row[fronts->leftmost[i]]] = i;
}

/* Follows the factorization, with the list of the `waiting` rows. */
static void measure(int32_t n, int32_t *waiting, bsv_fronts *fronts) {
    int64_t stacked = 0;
    for (int32_t j = 0, count = 0; j < n; j++) {
        if (j > 0 && !bsv_continues_front(fronts, j) && fronts->parent[j - 1] >= 0) {
            waiting[count++] = j - 1;
            stacked = bsv_add(stacked, bsv_remainder_of(fronts, j - 1));
        }
        fronts->stacked = bsv_max(fronts->stacked, stacked);
        while (count > 0 && fronts->parent[waiting[count - 1]] == j)
            stacked -= bsv_remainder_of(fronts, waiting[--count]);
        const double length = fronts->length[j];
        fronts->widest = (int32_t)bsv_max(fronts->widest, fronts->length[j]);
        fronts->entries += fronts->length[j];
        fronts->multiply_adds +=
            2 * length * length * (1 + fronts->first_row[j + 1] - fronts->first_row[j]);
    }
}

bsv_code bsv_fronts_analyze(const bsv_pattern *pattern, bsv_fronts *fronts, bsv_error *error) {
    const bsv_tall_pattern w = bsv_tall_pattern_of(pattern);
    *fronts = (bsv_fronts){.place = bsv_indices(w.columns),
                           .parent = bsv_indices(w.columns),
                           .length = bsv_indices(w.columns),
                           .leftmost = bsv_indices(w.rows),
                           .sorted_rows = bsv_indices(w.rows),
                           .first_row = bsv_indices(w.columns + 1)};
    int32_t *waiting = bsv_indices(w.columns);
    const bool is_ordered = fronts->place && fronts->parent && fronts->length && fronts->leftmost &&
                            fronts->sorted_rows && fronts->first_row && waiting &&
                            order_columns(w, fronts);
    if (is_ordered) {
        sort_rows(w, fronts);
        measure(w.columns, waiting, fronts);
    }
    free(waiting);
    return is_ordered ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
}

void bsv_fronts_free(bsv_fronts *fronts) {
    free(fronts->place);
    free(fronts->parent);
    free(fronts->length);
    free(fronts->leftmost);
    free(fronts->sorted_rows);
    free(fronts->first_row);
}

/* Column k of R has entries on the paths from the first columns of its rows of W up to k. Meanwhile
 * start[j + 1] is the next free place of row j, and start[j] ends as the beginning of that row. */
void bsv_fronts_list(const bsv_pattern *pattern, const bsv_fronts *fronts, int64_t *start,
                     int32_t *column, int32_t *marks) {
    const bsv_tall_pattern w = bsv_tall_pattern_of(pattern);
    start[0] = start[1] = 0;
    for (int32_t j = 1; j < w.columns; j++)
        start[j + 1] = start[j] + fronts->length[j - 1];
    for (int32_t own = 0; own < w.columns; own++)
        marks[fronts->place[own]] = own; /* until that column's turn */
    for (int32_t k = 0; k < w.columns; k++) {
        const int32_t own = marks[k];
        marks[k] = k;
        column[start[k + 1]++] = k;
        for (int32_t at = w.column_start[own]; at < w.column_start[own + 1]; at++)
            for (int32_t j = fronts->leftmost[w.row[at]]; marks[j] != k; j = fronts->parent[j]) {
                marks[j] = k;
                column[start[j + 1]++] = k;
            }
    }
}
