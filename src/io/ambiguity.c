#include "io/ambiguity.h"

#include <string.h>

#include "base/size.h"
#include "io/dimensions.h"
#include "io/result_file.h"

static bsv_code refuse_lone_triangle(const bsv_source *source, bsv_error *error) {
    if (!source->is_sparse || source->sparse.is_known_whole)
        return BSV_SUCCESS;
    const bsv_stored_part part = source->sparse.part;
    if (part == BSV_WHOLE)
        return BSV_SUCCESS;
    const char *triangle = part == BSV_LOWER_TRIANGLE ? "lower" : "upper";
    return BSV_FAIL(error, BSV_INVALID,
                    "only the %s triangle has entries; give --uplo %s if it stands for a symmetric "
                    "or Hermitian matrix, or --uplo full if the matrix is triangular",
                    triangle, triangle);
}

bsv_code bsv_refuse_ambiguous_source(const bsv_source *source, const bsv_input_request *request,
                                     const bsv_options *options, bsv_error *error) {
    if (source->is_sparse && !source->sparse.names_format && request->order == BSV_ORDER_COLUMN &&
        request->sparse_format == BSV_SPARSE_UNSAID && !request->bare_is_csr)
        return BSV_FAIL(error, BSV_INVALID,
                        "it does not say whether indptr counts rows or columns, and a column-major "
                        "program may write either; give --sparse-format csr or csc");
    if (request->triangle_is_whole || options->uplo != BSV_UPLO_BOTH ||
        options->assume >= BSV_ASSUME_LOWER)
        return BSV_SUCCESS;
    return refuse_lone_triangle(source, error);
}

static bsv_code refuse_unclear_order(const bsv_source *source, bsv_error *error) {
    if (source->is_sparse || !source->array.stored.order_is_unclear)
        return BSV_SUCCESS;
    bsv_error_set(error, BSV_INVALID,
                  "%s wrote some of its virtual sources by columns, and the others or their shapes "
                  "differ; give --order row or column for the whole",
                  source->array.stored.column_major);
    return bsv_source_blame(source, error);
}

/* A job has one order for all operands, so it would silently transpose one that is stored in the
 * other order. */
static bsv_code refuse_other_order(const bsv_source *a, const bsv_source *b,
                                   const bsv_problem *problem, bsv_error *error) {
    const bool by_columns = b->column_major != NULL;
    BSV_TRY(refuse_unclear_order(a, error));
    if (problem->operands[1].columns <= 1 || b->is_sparse)
        return BSV_SUCCESS;
    BSV_TRY(refuse_unclear_order(b, error));
    if (by_columns == problem->options.column_major)
        return BSV_SUCCESS;
    bsv_error_set(
        error, BSV_INVALID,
        "it looks %s-major, and %s does not; store both alike, or if they are, give --order",
        by_columns ? "column" : "row", a->location.path);
    return bsv_source_blame(b, error);
}

/* Whether one of the axes from `first` up to, but excluding, `stop` has the dimension `name`. */
static bool has_dimension(const bsv_source *source, int first, int stop, const char *name) {
    for (int axis = first; *name && axis < stop; axis++)
        if (strcmp(source->dimensions[axis].text, name) == 0)
            return true;
    return false;
}

/* Axes are matched by their place. Where they have names, each name that b shares with A must have
 * the same role in both: the same batch axis, or an axis of an item. */
static bool dimensions_agree(const bsv_source *a, const bsv_source *b, const bsv_problem *problem) {
    const int a_rank = a->array.shape.rank, a_batch = problem->operands[0].batch.rank;
    const int b_rank = b->array.shape.rank, b_batch = problem->operands[1].batch.rank;
    for (int axis = 0; axis < b_rank; axis++) {
        const char *name = b->dimensions[axis].text;
        const int of_a = axis + a_batch - b_batch;
        const bool is_in_place = axis < b_batch
                                     ? of_a >= 0 && has_dimension(a, of_a, of_a + 1, name)
                                     : has_dimension(a, a_batch, a_rank, name);
        if (!is_in_place && has_dimension(a, 0, a_rank, name))
            return false;
    }
    if (b_rank - b_batch < 2 || a_rank - a_batch < 2)
        return true;
    /* A matrix b is transposed if A's rows are its columns, and not its rows. */
    const int rows = problem->options.column_major ? 1 : 2, columns = 3 - rows;
    const char *a_rows = a->dimensions[a_rank - rows].text;
    return !has_dimension(b, b_rank - columns, b_rank - columns + 1, a_rows) ||
           has_dimension(b, b_rank - rows, b_rank - rows + 1, a_rows);
}

static bsv_text dimensions_text(const bsv_source *source) {
    bsv_text names = {""};
    for (int axis = 0; axis < source->array.shape.rank; axis++)
        bsv_append(names.text, sizeof names.text, "%s%s", axis ? ", " : "",
                   source->dimensions[axis].text);
    return names;
}

bsv_code bsv_refuse_ambiguous_pair(const bsv_source *a, const bsv_source *b,
                                   const bsv_input_request *request, const bsv_problem *problem,
                                   bsv_error *error) {
    if (request->order == BSV_ORDER_AUTO)
        BSV_TRY(refuse_other_order(a, b, problem, error));
    if (problem->operand_count < 2 || dimensions_agree(a, b, problem))
        return BSV_SUCCESS;
    bsv_error_set(error, BSV_INVALID,
                  "its dimensions are (%s), and those of %s are (%s); store it with the same batch "
                  "dimensions first, and then those of one item in the same order",
                  dimensions_text(b).text, a->location.path, dimensions_text(a).text);
    return bsv_source_blame(b, error);
}

static bool could_be_partners(const bsv_source *a, const bsv_source *b) {
    const bsv_shape shapes[] = {bsv_source_shape(a, false), bsv_source_shape(b, false)};
    if (shapes[0].rank < 2 || shapes[1].rank < 2)
        return false;
    bsv_shape matrices[2], batches[2], both;
    for (int i = 0; i < 2; i++) {
        matrices[i] = bsv_shape_trailing(&shapes[i], 2);
        batches[i] = bsv_shape_leading(&shapes[i], shapes[i].rank - 2);
    }
    return bsv_shape_equal(&matrices[0], &matrices[1]) &&
           bsv_broadcast(&batches[0], &batches[1], &both);
}

bsv_code bsv_find_partner(const bsv_source *a, const bsv_input_request *request,
                          const bsv_operation *operation, const char **path, bsv_error *error) {
    static const char usual[] = "/B";
    const bool a_is_there = strcmp(a->location.file, request->file) == 0;
    const bool is_a = !strcmp(a->location.path, usual) || !strcmp(a->location.path, "/B/value");
    *path = NULL;
    if ((a_is_there && is_a) || !bsv_names_matrices(request->file, usual))
        return BSV_SUCCESS;
    /* B is opened with a resolver of its own, because its files are no part of the input unless B
     * is used. */
    bsv_resolver resolver = {0};
    bsv_source b = {0};
    const bsv_input_request named = {request->file, .operands = {NULL, usual}};
    bsv_error fault;
    const bool is_open =
        !bsv_source_open(&b, &resolver, &named, operation, 1, BSV_UPLO_BOTH, &fault);
    const bool fits = !is_open || could_be_partners(a, &b);
    if (b.is_marked_overlap && a_is_there && strcmp(a->location.path, "/A") == 0)
        *path = usual;
    bsv_source_close(&b);
    bsv_files_free(&resolver.files);
    if (*path || !fits)
        return BSV_SUCCESS;
    return BSV_FAIL(error, BSV_INVALID,
                    "%s also has a matrix %s; give --b %s to solve A v = lambda B v, or --b %s to "
                    "solve A v = lambda v",
                    request->file, usual, usual, BSV_NO_OPERAND);
}

static bsv_code count_pending(const char *name, int64_t *pending, bsv_error *error) {
    enum { STRETCH = 1 << 16 };
    uint8_t status[STRETCH];
    bsv_result_file *file = NULL;
    bsv_code code = bsv_result_file_open(name, &file, error);
    const int64_t items = code == BSV_SUCCESS ? bsv_shape_count(bsv_result_file_batch(file)) : 0;
    for (int64_t first = 0; code == BSV_SUCCESS && first < items; first += STRETCH) {
        const int64_t count = bsv_min(STRETCH, items - first);
        code = bsv_result_file_statuses(file, first, count, status, error);
        for (int64_t i = 0; code == BSV_SUCCESS && i < count; i++)
            *pending += status[i] == BSV_PENDING;
    }
    bsv_result_file_close(file);
    return code;
}

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

bsv_code bsv_refuse_unfinished(const bsv_files *files, bsv_error *error) {
    for (int64_t i = 0; i < files->count; i++) {
        const char *name = files->list[i]->name;
        int64_t pending = 0;
        if (!files->list[i]->is_by_batchsolve)
            continue;
        if (bsv_is_result_file(name))
            BSV_TRY(count_pending(name, &pending, error));
        else if (ends_with(name, ".partial") || ends_with(name, ".partial.new"))
            return BSV_FAIL(error, BSV_INVALID,
                            "%s is the partial file of an import or generate that did not end; run "
                            "that again",
                            name);
        if (pending > 0)
            return BSV_FAIL(
                error, BSV_INVALID,
                "%s is a partial file, with %lld item%s pending; finish it with --resume "
                "before it serves as an input",
                name, (long long)pending, bsv_plural(pending));
    }
    return BSV_SUCCESS;
}
