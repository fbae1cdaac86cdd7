#include "sparse/pattern.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "base/types.h"

/* The most rows, columns or stored entries. Indices have 32 bits, and the entries of a stored
 * triangle double when it is mirrored. */
enum { LARGEST_COUNT = INT32_MAX / 2 - 1 };

static const char *line_name(const bsv_stored_pattern *stored) {
    return stored->by_columns ? "column" : "row";
}

static bsv_code check_indptr(const bsv_stored_pattern *stored, bsv_error *error) {
    const int64_t lines = stored->by_columns ? stored->columns : stored->rows;
    const int64_t *indptr = stored->indptr;
    if (stored->rows < 1 || stored->columns < 1 ||
        bsv_max(bsv_max(stored->rows, stored->columns), stored->indices_length) > LARGEST_COUNT)
        return BSV_FAIL(error, BSV_INVALID,
                        "found %" PRId64 " rows, %" PRId64 " columns and %" PRId64 " entries; "
                        "expected at least one row and column, and at most %d of each",
                        stored->rows, stored->columns, stored->indices_length, LARGEST_COUNT);
    if (stored->indptr_length != lines + 1)
        return BSV_FAIL(error, BSV_INVALID,
                        "indptr has length %" PRId64 "; expected %" PRId64 ", for %" PRId64 " %ss",
                        stored->indptr_length, lines + 1, lines, line_name(stored));
    const int64_t base = indptr[0];
    if (base != 0 && base != 1)
        return BSV_FAIL(error, BSV_INVALID,
                        "indptr starts with %" PRId64 "; expected the index base, 0 or 1", base);
    for (int64_t line = 0; line < lines; line++)
        if (indptr[line + 1] < indptr[line])
            return BSV_FAIL(error, BSV_INVALID,
                            "indptr falls from %" PRId64 " to %" PRId64 " at %s %" PRId64
                            " (counting from %" PRId64 "); it must never fall",
                            indptr[line], indptr[line + 1], line_name(stored), line + base, base);
    if (indptr[lines] - base != stored->indices_length)
        return BSV_FAIL(error, BSV_INVALID,
                        "indptr runs from %" PRId64 " to %" PRId64 ", which is %" PRId64
                        " entries, but indices has %" PRId64,
                        base, indptr[lines], indptr[lines] - base, stored->indices_length);
    return BSV_SUCCESS;
}

static bsv_code check_indices(const bsv_stored_pattern *stored, bsv_error *error) {
    const int64_t base = stored->indptr[0];
    const int64_t last = (stored->by_columns ? stored->rows : stored->columns) - 1 + base;
    for (int64_t line = 0; line + 1 < stored->indptr_length; line++)
        for (int64_t at = stored->indptr[line] - base; at < stored->indptr[line + 1] - base; at++)
            if (stored->indices[at] < base || stored->indices[at] > last)
                return BSV_FAIL(error, BSV_INVALID,
                                "entry %" PRId64 " of indices, in %s %" PRId64 ", is %" PRId64
                                "; expected %" PRId64 " to %" PRId64
                                ", as indptr starts with %" PRId64,
                                at + base, line_name(stored), line + base, stored->indices[at],
                                base, last, base);
    return BSV_SUCCESS;
}

/* Lists the moves of the stored entries, with each `to` as an index into a dense row-major matrix.
 * Returns how many entries it skipped because they are in the triangle that is not read. */
static int64_t list_moves(const bsv_stored_pattern *stored, bsv_gather *gather) {
    const int64_t base = stored->indptr[0], n = stored->columns;
    int64_t unread = 0;
    for (int64_t line = 0; line + 1 < stored->indptr_length; line++)
        for (int64_t at = stored->indptr[line] - base; at < stored->indptr[line + 1] - base; at++) {
            const int64_t index = stored->indices[at] - base;
            const int64_t i = stored->by_columns ? index : line,
                          j = stored->by_columns ? line : index;
            if (stored->part == BSV_WHOLE || i == j) {
                gather->moves[gather->count++] =
                    (bsv_move){i * n + j, (int32_t)at, stored->part == BSV_WHOLE};
            } else if ((i > j) == (stored->part == BSV_LOWER_TRIANGLE)) {
                gather->moves[gather->count++] = (bsv_move){i * n + j, (int32_t)at, 1};
                gather->moves[gather->count++] = (bsv_move){j * n + i, (int32_t)at, -1};
            } else {
                unread++;
            }
        }
    return unread;
}

static int compare_moves(const void *left, const void *right) {
    const bsv_move *a = left, *b = right;
    if (a->to != b->to)
        return a->to > b->to ? 1 : -1;
    return a->from - b->from;
}

static bool is_sorted(const bsv_gather *gather) {
    for (int64_t i = 1; i < gather->count; i++)
        if (compare_moves(&gather->moves[i - 1], &gather->moves[i]) > 0)
            return false;
    return true;
}

/* Sorts the moves, makes the pattern from their distinct targets, and changes each `to` into an
 * index of the pattern's values. */
static bsv_code build(bsv_gather *gather, bsv_pattern *pattern, bsv_error *error) {
    pattern->row_start = bsv_indices(pattern->rows + 1);
    pattern->column_start = bsv_indices(pattern->columns + 1);
    pattern->column = bsv_indices(gather->count);
    pattern->row = bsv_indices(gather->count);
    pattern->position = bsv_indices(gather->count);
    if (!pattern->row_start || !pattern->column_start || !pattern->column || !pattern->row ||
        !pattern->position)
        return BSV_OUT_OF_MEMORY(error);
    if (!is_sorted(gather))
        qsort(gather->moves, (size_t)gather->count, sizeof(bsv_move), compare_moves);
    int64_t previous = -1;
    for (bsv_move *move = gather->moves; move < gather->moves + gather->count; move++) {
        if (move->to != previous) {
            pattern->row_start[move->to / pattern->columns + 1]++;
            pattern->column[pattern->count++] = (int32_t)(move->to % pattern->columns);
        }
        previous = move->to;
        move->to = pattern->count - 1;
    }
    bsv_counts_to_starts(pattern->row_start, pattern->rows);
    bsv_transpose(pattern->rows, pattern->columns, pattern->row_start, pattern->column,
                  pattern->column_start, pattern->row, pattern->position);
    return BSV_SUCCESS;
}

bsv_code bsv_pattern_clean(const bsv_stored_pattern *stored, bsv_pattern *pattern,
                           bsv_gather *gather, bsv_error *error) {
    *pattern = (bsv_pattern){0};
    *gather = (bsv_gather){0};
    BSV_TRY(check_indptr(stored, error));
    BSV_TRY(check_indices(stored, error));
    const bool is_triangle = stored->part != BSV_WHOLE,
               is_lower = stored->part == BSV_LOWER_TRIANGLE;
    if (is_triangle && stored->rows != stored->columns)
        return BSV_FAIL(error, BSV_INVALID,
                        "found %" PRId64 " x %" PRId64 "; --uplo expects a square matrix",
                        stored->rows, stored->columns);
    BSV_TRY(bsv_allocate((1 + is_triangle) * stored->indices_length * (int64_t)sizeof(bsv_move),
                         (void **)&gather->moves, error));
    const int64_t unread = list_moves(stored, gather);
    if (unread > 0 && gather->count + unread == stored->indices_length)
        return BSV_FAIL(error, BSV_INVALID,
                        "only the %s triangle is stored, so --uplo %s would leave a diagonal "
                        "matrix; use --uplo %s",
                        is_lower ? "upper" : "lower", is_lower ? "lower" : "upper",
                        is_lower ? "upper" : "lower");
    pattern->rows = (int32_t)stored->rows;
    pattern->columns = (int32_t)stored->columns;
    pattern->base = (int32_t)stored->indptr[0];
    return build(gather, pattern, error);
}

int32_t bsv_pattern_find(const bsv_pattern *pattern, int32_t i, int32_t j) {
    int32_t first = pattern->row_start[i], stop = pattern->row_start[i + 1];
    while (first < stop) {
        const int32_t middle = first + (stop - first) / 2;
        if (pattern->column[middle] == j)
            return middle;
        if (pattern->column[middle] < j)
            first = middle + 1;
        else
            stop = middle;
    }
    return -1;
}

bool bsv_pattern_lacks_diagonal(const bsv_pattern *pattern) {
    for (int32_t i = 0; i < bsv_min(pattern->rows, pattern->columns); i++)
        if (bsv_pattern_find(pattern, i, i) < 0)
            return true;
    return false;
}

/* An entry is added by a move from nowhere, which is dropped once the pattern is built again. */
enum { NOWHERE = -1 };

/* Counts the entry (i, j) if the pattern lacks it, and then lists its move unless `moves` is NULL.
 */
static void note_if_missing(const bsv_pattern *pattern, int32_t i, int32_t j, bsv_move *moves,
                            int64_t *count) {
    if (bsv_pattern_find(pattern, i, j) >= 0)
        return;
    if (moves)
        moves[*count] = (bsv_move){(int64_t)i * pattern->columns + j, .from = NOWHERE};
    ++*count;
}

/* Does that for the diagonal if `other` is NULL, and else for the entries of `other` and their
 * mirror images. Returns the count. */
static int64_t note_missing(const bsv_pattern *pattern, const bsv_pattern *other, bsv_move *moves) {
    int64_t count = 0;
    for (int32_t i = 0; !other && i < bsv_min(pattern->rows, pattern->columns); i++)
        note_if_missing(pattern, i, i, moves, &count);
    for (int32_t i = 0; other && i < other->rows; i++)
        for (int32_t at = other->row_start[i]; at < other->row_start[i + 1]; at++) {
            note_if_missing(pattern, i, other->column[at], moves, &count);
            note_if_missing(pattern, other->column[at], i, moves, &count);
        }
    return count;
}

/* Lists the entries that no move fills, which an earlier widening has added. Returns their count.
 */
static int64_t note_unfilled(const bsv_pattern *pattern, const bsv_gather *gather,
                             bsv_move *moves) {
    int64_t count = 0, next = 0;
    for (int32_t i = 0; i < pattern->rows; i++)
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++) {
            while (next < gather->count && gather->moves[next].to < at)
                next++;
            if (next == gather->count || gather->moves[next].to != at)
                moves[count++] = (bsv_move){(int64_t)i * pattern->columns + pattern->column[at],
                                            .from = NOWHERE};
        }
    return count;
}

static bsv_code widen(bsv_pattern *pattern, bsv_gather *gather, const bsv_pattern *other,
                      bsv_error *error) {
    const int64_t missing = note_missing(pattern, other, NULL);
    if (missing == 0)
        return BSV_SUCCESS;
    if (pattern->count + missing > INT32_MAX)
        return BSV_FAIL(error, BSV_INVALID,
                        "once it is completed, the pattern has over 2^31 entries");
    bsv_move *moves = reallocarray(
        gather->moves, (size_t)(gather->count + pattern->count + missing), sizeof *moves);
    if (!moves)
        return BSV_OUT_OF_MEMORY(error);
    gather->moves = moves;
    int64_t count = gather->count + note_missing(pattern, other, moves + gather->count);
    count += note_unfilled(pattern, gather, moves + count);
    bsv_gather_densify(gather, pattern, false);
    gather->count = count;
    bsv_pattern_free(pattern);
    *pattern = (bsv_pattern){pattern->rows, pattern->columns, .base = pattern->base};
    BSV_TRY(build(gather, pattern, error));
    gather->count = 0;
    for (int64_t i = 0; i < count; i++)
        if (moves[i].from != NOWHERE)
            moves[gather->count++] = moves[i];
    return BSV_SUCCESS;
}

bsv_code bsv_pattern_add_diagonal(bsv_pattern *pattern, bsv_gather *gather, bsv_error *error) {
    return widen(pattern, gather, NULL, error);
}

bsv_code bsv_pattern_add_mirrored(bsv_pattern *pattern, bsv_gather *gather,
                                  const bsv_pattern *other, bsv_error *error) {
    return widen(pattern, gather, other, error);
}

bsv_code bsv_pattern_transpose(bsv_pattern *pattern, bsv_gather *gather, bsv_error *error) {
    bsv_gather_densify(gather, pattern, true);
    bsv_pattern_free(pattern);
    *pattern =
        (bsv_pattern){.rows = pattern->columns, .columns = pattern->rows, .base = pattern->base};
    return build(gather, pattern, error);
}

bsv_code bsv_pattern_keep_triangle(bsv_pattern *pattern, bsv_gather *gather, bool is_lower,
                                   bsv_error *error) {
    const int64_t n = pattern->rows, count = gather->count;
    bsv_gather_densify(gather, pattern, false);
    gather->count = 0;
    for (const bsv_move *move = gather->moves; move < gather->moves + count; move++)
        if (is_lower ? move->to / n >= move->to % n : move->to / n <= move->to % n)
            gather->moves[gather->count++] = *move;
    bsv_pattern_free(pattern);
    *pattern = (bsv_pattern){pattern->rows, pattern->columns, .base = pattern->base};
    return build(gather, pattern, error);
}

void bsv_pattern_free(bsv_pattern *pattern) {
    free(pattern->row_start);
    free(pattern->column);
    free(pattern->column_start);
    free(pattern->row);
    free(pattern->position);
}

bsv_stored_part bsv_pattern_part(const bsv_pattern *pattern) {
    bool below = false, above = false;
    for (int32_t i = 0; i < pattern->rows; i++)
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++) {
            below |= pattern->column[at] < i;
            above |= pattern->column[at] > i;
        }
    if (below == above || pattern->rows != pattern->columns)
        return BSV_WHOLE;
    return below ? BSV_LOWER_TRIANGLE : BSV_UPPER_TRIANGLE;
}

bool bsv_gather_is_identity(const bsv_gather *gather, const bsv_pattern *pattern, int64_t stored) {
    for (int64_t i = 0; i < gather->count; i++)
        if (gather->moves[i].to != i || gather->moves[i].from != i ||
            gather->moves[i].imaginary != 1)
            return false;
    return pattern->count == stored;
}

void bsv_gather_densify(bsv_gather *gather, const bsv_pattern *pattern, bool column_major) {
    int64_t i = 0;
    for (bsv_move *move = gather->moves; move < gather->moves + gather->count; move++) {
        while (pattern->row_start[i + 1] <= move->to)
            i++;
        const int64_t j = pattern->column[move->to];
        move->to = column_major ? j * pattern->rows + i : i * pattern->columns + j;
    }
}

void bsv_gather_apply(const bsv_gather *gather, bsv_type type, const void *stored, void *target) {
    const int64_t parts = bsv_type_is_complex(type) ? 2 : 1;
    const bool is_double = bsv_type_is_double(type);
    for (const bsv_move *move = gather->moves; move < gather->moves + gather->count; move++)
        for (int64_t part = 0; part < parts; part++) {
            const int64_t from = move->from * parts + part, to = move->to * parts + part;
            const float factor = part ? (float)move->imaginary : 1;
            if (is_double)
                ((double *)target)[to] += factor * ((const double *)stored)[from];
            else
                ((float *)target)[to] += factor * ((const float *)stored)[from];
        }
}

int32_t *bsv_indices(int64_t count) {
    return calloc((size_t)count + 1, sizeof(int32_t));
}

void bsv_counts_to_starts(int32_t *start, int32_t lists) {
    for (int32_t i = 0; i < lists; i++)
        start[i + 1] += start[i];
}

void bsv_transpose(int32_t rows, int32_t columns, const int32_t *row_start, const int32_t *column,
                   int32_t *column_start, int32_t *row, int32_t *position) {
    for (int32_t at = 0; at < row_start[rows]; at++)
        column_start[column[at] + 1]++;
    bsv_counts_to_starts(column_start, columns);
    for (int32_t i = 0; i < rows; i++)
        for (int32_t at = row_start[i]; at < row_start[i + 1]; at++) {
            const int32_t place = column_start[column[at]]++;
            row[place] = i;
            if (position)
                position[place] = at;
        }
    /* Filling has advanced each column's start to that of the next column, so shift them back. */
    memmove(column_start + 1, column_start, (size_t)columns * sizeof *column_start);
    column_start[0] = 0;
}

bool bsv_is_odd_permutation(int32_t n, const int32_t *permutation, int32_t *work) {
    bool is_odd = false;
    memcpy(work, permutation, (size_t)n * sizeof *work);
    for (int32_t i = 0; i < n; i++)
        while (work[i] != i) {
            const int32_t home = work[i];
            work[i] = work[home];
            work[home] = home;
            is_odd = !is_odd;
        }
    return is_odd;
}
