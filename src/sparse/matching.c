/* The Hungarian method (Kuhn, "The Hungarian method for the assignment problem", Naval Research
 * Logistics Quarterly, 1955), in its form with shortest augmenting paths.
 *
 * The cost of an entry is −(eᵢⱼ + rᵢ + cⱼ), which is how far its scaled exponent is below 0. Each
 * column in turn finds the cheapest path to a row that is not matched yet, along which matched
 * columns give up their rows and take others. The powers are then changed so that the whole path
 * costs nothing. */
#include "sparse/matching.h"

enum { NONE = -1, UNREACHED = INT32_MAX };

/* The matching so far, and the state of the search for one column's path. */
typedef struct {
    bsv_columns matrix;
    const int16_t *exponents;
    int *row_power, *column_power;
    int32_t *column_of, *row_of;      /* the match of each row and of each column, or NONE */
    int32_t *distance, *reached_from; /* of each row: its cheapest path's cost and last column */
    int32_t *reached, reached_count;  /* the rows that this search has reached */
    /* The queue of rows to search from. next[i] is the row after i, i itself if it is the last, and
     * NONE if i is not in the queue. */
    int32_t *next, first, last;
    int32_t free_row, shortest; /* the end and the cost of the cheapest complete path so far */
} search;

static int32_t cost_of(const search *self, int32_t i, int32_t j, int64_t at) {
    return -(self->exponents[at] + self->row_power[i] + self->column_power[j]);
}

static void enqueue(search *self, int32_t row) {
    if (self->next[row] != NONE)
        return;
    if (self->first == NONE)
        self->first = row;
    else
        self->next[self->last] = row;
    self->last = self->next[row] = row;
}

static int32_t dequeue(search *self) {
    const int32_t row = self->first;
    self->first = self->next[row] == row ? NONE : self->next[row];
    self->next[row] = NONE;
    return row;
}

/* Extends a path that has reached column j at the cost `so_far` to each row of that column. */
static void reach_rows(search *self, int32_t j, int32_t so_far) {
    const int64_t stop = bsv_column_start(self->matrix, j + 1);
    for (int64_t at = bsv_column_start(self->matrix, j); at < stop; at++) {
        const int32_t i = bsv_row_at(self->matrix, j, at);
        const int32_t distance = so_far + cost_of(self, i, j, at);
        if (self->exponents[at] == BSV_ZERO_EXPONENT || distance >= self->distance[i] ||
            distance >= self->shortest)
            continue;
        if (self->distance[i] == UNREACHED)
            self->reached[self->reached_count++] = i;
        self->distance[i] = distance;
        self->reached_from[i] = j;
        if (self->column_of[i] != NONE) {
            enqueue(self, i);
        } else {
            self->free_row = i;
            self->shortest = distance;
        }
    }
}

/* Adds the column `start` to the matching. Returns false if no path leads to a free row. */
static bool match_column(search *self, int32_t start) {
    self->reached_count = 0;
    self->shortest = UNREACHED;
    reach_rows(self, start, 0);
    while (self->first != NONE) {
        const int32_t i = dequeue(self);
        if (self->distance[i] < self->shortest)
            reach_rows(self, self->column_of[i], self->distance[i]);
    }
    if (self->shortest == UNREACHED)
        return false;
    self->column_power[start] += self->shortest;
    for (int32_t k = 0; k < self->reached_count; k++) {
        const int32_t i = self->reached[k], lead = self->shortest - self->distance[i];
        if (lead > 0) {
            self->row_power[i] -= lead;
            self->column_power[self->column_of[i]] += lead;
        }
        self->distance[i] = UNREACHED;
    }
    for (int32_t i = self->free_row; i != NONE;) {
        const int32_t j = self->reached_from[i], displaced = self->row_of[j];
        self->column_of[i] = j;
        self->row_of[j] = i;
        i = displaced;
    }
    return true;
}

bool bsv_scale_by_matching(bsv_columns matrix, const int16_t *exponents, int *row_power,
                           int *column_power, int32_t *work) {
    const int64_t n = matrix.n;
    search self = {matrix, exponents, .first = NONE};
    self.row_power = row_power;
    self.column_power = column_power;
    int32_t **lists[BSV_MATCHING_WORK_PER_ROW] = {&self.column_of,    &self.row_of,  &self.distance,
                                                  &self.reached_from, &self.reached, &self.next};
    for (int k = 0; k < BSV_MATCHING_WORK_PER_ROW; k++)
        *lists[k] = work + k * n;
    for (int32_t i = 0; i < n; i++) {
        self.column_of[i] = self.row_of[i] = self.next[i] = NONE;
        self.distance[i] = UNREACHED;
    }
    for (int32_t j = 0; j < n; j++)
        if (!match_column(&self, j))
            return false;
    return true;
}
