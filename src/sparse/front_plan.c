/* Each pivot starts as a front of its own, in the elimination tree. A child is merged into its
 * parent if that stores few zeros (Ashcraft and Grimes, ACM Trans. Math. Software 15, 1989). The
 * pivots are then numbered anew, front by front. */
#include "sparse/front_plan.h"

#include <stdlib.h>

#include "base/size.h"

enum { NONE = -1 };

/* A front while fronts are merged. It is known by the place of its last pivot in the ordering. */
typedef struct {
    int32_t top; /* that place, or for any other pivot one that is nearer to it */
    int32_t pivots, size, depth;
    int32_t index; /* in the finished tree */
    int64_t zeros;
} draft;

static int32_t top_of(draft *drafts, int32_t k) {
    while (drafts[k].top != k)
        k = drafts[k].top = drafts[drafts[k].top].top;
    return k;
}

/* Returns the numbers in the first `columns` columns of a packed triangle. */
static int64_t packed(int64_t size, int64_t columns) {
    return columns * size - columns * (columns - 1) / 2;
}

/* A front of its own costs about as much as FREE_ZEROS entries, and its update as much as
 * ZEROS_PER_ROW for each of its rows. */
static bool is_worth_merging(const draft *child, const draft *merged, int64_t added_zeros) {
    enum { FREE_ZEROS = 128, ZEROS_PER_ROW = 4, ENTRIES_PER_ZERO = 8 };
    return added_zeros <= FREE_ZEROS + (int64_t)ZEROS_PER_ROW * (child->size - child->pivots) &&
           merged->zeros <= FREE_ZEROS + packed(merged->size, merged->pivots) / ENTRIES_PER_ZERO;
}

static void merge(int32_t n, const int32_t *parent, bool allows_zeros, draft *drafts) {
    for (int32_t k = 0; k < n; k++) {
        draft *child = &drafts[k];
        if (child->top != k || parent[k] == NONE)
            continue;
        draft merged = drafts[top_of(drafts, parent[k])];
        merged.pivots += child->pivots;
        merged.size += child->pivots;
        const int64_t added_zeros = (int64_t)child->pivots * (merged.size - child->size);
        merged.zeros += child->zeros + added_zeros;
        if (added_zeros > 0 && !(allows_zeros && is_worth_merging(child, &merged, added_zeros)))
            continue;
        drafts[merged.top] = merged;
        child->top = merged.top;
    }
}

static int compare_drafts(const void *left, const void *right) {
    const draft *a = left, *b = right;
    if (a->depth != b->depth)
        return b->depth - a->depth;
    return a->size != b->size ? b->size - a->size : a->top - b->top;
}

/* Copies the merged fronts to `sorted` in the order of the tree, and counts them and the levels. */
static void sort_fronts(int32_t n, const int32_t *parent, draft *drafts, draft *sorted,
                        bsv_front_tree *tree) {
    for (int32_t k = n - 1; k >= 0; k--) {
        if (drafts[k].top != k)
            continue;
        drafts[k].depth = parent[k] == NONE ? 0 : drafts[top_of(drafts, parent[k])].depth + 1;
        sorted[tree->front_count++] = drafts[k];
    }
    qsort(sorted, (size_t)tree->front_count, sizeof *sorted, compare_drafts);
    for (int32_t f = 0; f < tree->front_count; f++)
        drafts[sorted[f].top].index = f;
    tree->level_count = sorted[0].depth + 1;
}

static void count_wide_fronts(const bsv_front *fronts, bsv_level *level) {
    enum { LEAST_SIZE = 96, MOST_WIDE = 24 };
    int64_t entries = 0;
    fronts += level->first;
    for (int32_t f = 0; f < level->count; f++)
        entries += packed(fronts[f].size, fronts[f].pivots);
    for (int32_t f = 0; f < level->count && fronts[f].size >= LEAST_SIZE; f++)
        if (packed(fronts[f].size, fronts[f].pivots) > entries / MOST_WIDE)
            level->wide = f + 1;
}

/* Gives each front its places in all arrays. An update is needed only by the next level, so the
 * levels take turns at two stretches of memory. */
static bsv_code place_fronts(const draft *sorted, bsv_front_tree *tree, bsv_error *error) {
    int64_t below = 0, update = 0, most_updates[2] = {0, 0};
    for (int32_t f = 0, first = 0; f < tree->front_count; f++) {
        const draft *own = &sorted[f];
        const int32_t rest = own->size - own->pivots;
        bsv_level *level = &tree->levels[tree->level_count - 1 - own->depth];
        if (level->count++ == 0) {
            level->first = f;
            update = 0;
        }
        tree->fronts[f] = (bsv_front){
            first,           own->pivots, own->size, (int32_t)below, (int32_t)tree->half_factors,
            .update = update};
        first += own->pivots;
        below += rest;
        update += packed(rest, rest);
        most_updates[own->depth % 2] = bsv_max(most_updates[own->depth % 2], update);
        tree->half_factors += packed(own->size, own->pivots);
        if (tree->half_factors > INT32_MAX / 2)
            return BSV_FAIL(error, BSV_INVALID,
                            "the factors have over 2^31 entries, which is more than our kernels "
                            "index; use --device cpu");
    }
    tree->below_count = (int32_t)below;
    tree->half_updates = most_updates[0] + most_updates[1];
    for (int32_t f = 0; f < tree->front_count; f++)
        tree->fronts[f].update += sorted[f].depth % 2 ? most_updates[0] : 0;
    for (int32_t l = 0; l < tree->level_count; l++)
        count_wide_fronts(tree->fronts, &tree->levels[l]);
    return BSV_SUCCESS;
}

static void list_children(const int32_t *parent, draft *drafts, const draft *sorted,
                          bsv_front_tree *tree) {
    const int32_t roots = tree->levels[tree->level_count - 1].first;
    for (int32_t f = 0; f < roots; f++)
        tree->fronts[drafts[top_of(drafts, parent[sorted[f].top])].index].children++;
    for (int32_t f = 0, first = 0; f < tree->front_count; f++) {
        tree->fronts[f].first_child = first;
        first += tree->fronts[f].children;
        tree->fronts[f].children = 0;
    }
    for (int32_t f = 0; f < roots; f++) {
        bsv_front *above = &tree->fronts[drafts[top_of(drafts, parent[sorted[f].top])].index];
        tree->children[above->first_child + above->children++] = f;
    }
}

/* The state while the rows of the fronts are listed. */
typedef struct {
    const bsv_pattern *pattern;
    bsv_front_tree *tree;
    int32_t *row_at, *column_at; /* the row and the column of A of each pivot */
    int32_t *local;              /* for each place, its index in the current front, or else 0 */
    int32_t count;               /* the rows of that front so far */
} lister;

/* The pivots of a front keep their order. */
static void number_pivots(const lister *self, const int32_t *moved, const int32_t *place,
                          draft *drafts) {
    const int32_t n = self->pattern->rows;
    bsv_front_tree *tree = self->tree;
    int32_t *new_place = self->row_at;
    for (int32_t k = n - 1; k >= 0; k--) {
        draft *front = &drafts[top_of(drafts, k)];
        new_place[k] = tree->fronts[front->index].first + --front->pivots;
    }
    for (int32_t i = 0; i < n; i++) {
        tree->column_place[i] = new_place[place[i]];
        tree->row_place[i] = new_place[place[moved ? moved[i] : i]];
    }
    for (int32_t i = 0; i < n; i++) {
        self->row_at[tree->row_place[i]] = i;
        self->column_at[tree->column_place[i]] = i;
    }
}

static void add_row(lister *self, const bsv_front *front, int32_t place) {
    if (place < front->first + front->pivots || self->local[place] != 0)
        return;
    self->local[place] = self->count;
    self->tree->places[front->below + self->count++ - front->pivots] = place;
}

static int compare_places(const void *left, const void *right) {
    return *(const int32_t *)left - *(const int32_t *)right;
}

/* Lists the rows below the pivots in ascending order, and sets `local`. */
static void list_rows(lister *self, const bsv_front *front) {
    const bsv_pattern *pattern = self->pattern;
    const bsv_front_tree *tree = self->tree;
    self->count = front->pivots;
    for (int32_t k = front->first; k < front->first + front->pivots; k++) {
        const int32_t i = self->row_at[k], j = self->column_at[k];
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++)
            add_row(self, front, tree->column_place[pattern->column[at]]);
        for (int32_t at = pattern->column_start[j]; at < pattern->column_start[j + 1]; at++)
            add_row(self, front, tree->row_place[pattern->row[at]]);
        self->local[k] = k - front->first;
    }
    for (int32_t c = 0; c < front->children; c++) {
        const bsv_front *child = &tree->fronts[tree->children[front->first_child + c]];
        for (int32_t r = 0; r < child->size - child->pivots; r++)
            add_row(self, front, tree->places[child->below + r]);
    }
    int32_t *places = tree->places + front->below;
    qsort(places, (size_t)(front->size - front->pivots), sizeof *places, compare_places);
    for (int32_t r = front->pivots; r < front->size; r++)
        self->local[places[r - front->pivots]] = r;
}

static void list_entry(bsv_front_tree *tree, int32_t entry, int32_t offset, int half) {
    tree->targets[tree->entry_count] = 2 * offset + half;
    tree->slot[entry] = tree->entry_count++;
}

/* The diagonal lies in the first half. */
static void list_entries(const lister *self, const bsv_front *front) {
    const bsv_pattern *pattern = self->pattern;
    bsv_front_tree *tree = self->tree;
    for (int32_t own = 0; own < front->pivots; own++) {
        const int32_t k = front->first + own, i = self->row_at[k], j = self->column_at[k];
        const int32_t start = (int32_t)packed(front->size, own) - own;
        for (int32_t at = pattern->column_start[j]; at < pattern->column_start[j + 1]; at++) {
            const int32_t place = tree->row_place[pattern->row[at]];
            if (place >= k)
                list_entry(tree, pattern->position[at], start + self->local[place], 0);
        }
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++) {
            const int32_t place = tree->column_place[pattern->column[at]];
            if (place > k)
                list_entry(tree, at, start + self->local[place], 1);
        }
        tree->entry_start[k + 1] = tree->entry_count;
    }
}

/* Sets the `parent_rows` of the children, and the lists of sources. */
static void link_children(const lister *self, const bsv_front *front) {
    const bsv_front_tree *tree = self->tree;
    const int32_t *children = tree->children + front->first_child;
    int32_t *start = tree->source_start + front->first + front->below;
    for (int32_t c = 0; c < front->children; c++) {
        const bsv_front *child = &tree->fronts[children[c]];
        for (int32_t at = child->below; at < child->below + child->size - child->pivots; at++) {
            tree->parent_rows[at] = self->local[tree->places[at]];
            start[tree->parent_rows[at] + 1]++;
        }
    }
    for (int32_t r = 0, total = start[0]; r < front->size; r++) { /* one list late, until filled */
        const int32_t length = start[r + 1];
        start[r + 1] = total;
        total += length;
    }
    for (int32_t c = 0; c < front->children; c++) {
        const bsv_front *child = &tree->fronts[children[c]];
        for (int32_t at = child->below; at < child->below + child->size - child->pivots; at++)
            tree->sources[start[tree->parent_rows[at] + 1]++] = at;
    }
}

static bsv_code make(lister *self, const int32_t *moved, const bsv_ordering *ordering,
                     draft *drafts, bsv_error *error) {
    bsv_front_tree *tree = self->tree;
    const int32_t n = self->pattern->rows;
    draft *sorted = drafts + n;
    for (int32_t k = 0; k < n; k++)
        drafts[k] = (draft){.top = k, .pivots = 1, .size = ordering->length[k]};
    merge(n, ordering->parent, false, drafts);
    merge(n, ordering->parent, true, drafts);
    sort_fronts(n, ordering->parent, drafts, sorted, tree);
    tree->levels = calloc((size_t)tree->level_count, sizeof *tree->levels);
    tree->fronts = calloc((size_t)tree->front_count, sizeof *tree->fronts);
    if (!tree->levels || !tree->fronts)
        return BSV_OUT_OF_MEMORY(error);
    BSV_TRY(place_fronts(sorted, tree, error));
    tree->children = bsv_indices(tree->front_count);
    tree->places = bsv_indices(tree->below_count);
    tree->parent_rows = bsv_indices(tree->below_count);
    tree->source_start = bsv_indices((int64_t)n + tree->below_count + 1);
    tree->sources = bsv_indices(tree->below_count);
    tree->slot = bsv_indices(self->pattern->count);
    tree->targets = bsv_indices(self->pattern->count);
    tree->entry_start = bsv_indices(n + INT64_C(1));
    tree->row_place = bsv_indices(n);
    tree->column_place = bsv_indices(n);
    if (!tree->children || !tree->places || !tree->parent_rows || !tree->source_start ||
        !tree->sources || !tree->slot || !tree->targets || !tree->entry_start || !tree->row_place ||
        !tree->column_place)
        return BSV_OUT_OF_MEMORY(error);
    list_children(ordering->parent, drafts, sorted, tree);
    number_pivots(self, moved, ordering->place, drafts);
    for (const bsv_front *front = tree->fronts; front < tree->fronts + tree->front_count; front++) {
        list_rows(self, front);
        list_entries(self, front);
        link_children(self, front);
        for (int32_t r = 0; r < front->size - front->pivots; r++)
            self->local[tree->places[front->below + r]] = 0;
    }
    return BSV_SUCCESS;
}

bsv_code bsv_front_tree_make(const bsv_pattern *pattern, const int32_t *moved,
                             const bsv_ordering *ordering, bsv_front_tree *tree, bsv_error *error) {
    const int32_t n = pattern->rows;
    *tree = (bsv_front_tree){0};
    lister self = {pattern, tree, bsv_indices(n), bsv_indices(n), bsv_indices(n), 0};
    draft *drafts = calloc(2 * (size_t)n, sizeof *drafts);
    const bsv_code code = self.row_at && self.column_at && self.local && drafts
                              ? make(&self, moved, ordering, drafts, error)
                              : BSV_OUT_OF_MEMORY(error);
    free(self.row_at);
    free(self.column_at);
    free(self.local);
    free(drafts);
    return code;
}

void bsv_front_tree_free(bsv_front_tree *tree) {
    void *arrays[] = {tree->levels,      tree->fronts,       tree->children, tree->places,
                      tree->parent_rows, tree->source_start, tree->sources,  tree->slot,
                      tree->row_place,   tree->column_place, tree->targets,  tree->entry_start};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free(arrays[i]);
    *tree = (bsv_front_tree){0};
}

int64_t bsv_front_tree_bytes(const bsv_front_tree *tree, const bsv_pattern *pattern) {
    const int64_t indices = INT64_C(4) * tree->below_count + INT64_C(4) * pattern->rows +
                            INT64_C(2) * pattern->count + tree->front_count;
    return indices * (int64_t)sizeof(int32_t) + tree->front_count * (int64_t)sizeof(bsv_front);
}
