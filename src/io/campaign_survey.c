#include "io/campaign_survey.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/system.h"
#include "core/stage_values.h"
#include "io/ambiguity.h"
#include "io/campaign_shapes.h"
#include "io/catalog_row.h"

/* An open file of the campaign. */
typedef struct {
    bsv_source_set set;
    bsv_file_axes axes;
    uint64_t terms[BSV_MAX_OPERANDS]; /* a hash of those of a sweep */
} opened;

typedef struct {
    const bsv_survey_share *share;
    opened model, file;
    struct stat outputs[3]; /* of those names of the output that exist, and otherwise zeros */
} surveyor;

static bsv_code hash_terms(const bsv_source *source, uint64_t *hash, bsv_error *error) {
    enum { STRETCH = 1 << 12 };
    double numbers[2 * STRETCH];
    const int64_t count = bsv_shape_count(&source->array.shape);
    *hash = 0;
    bsv_mix(hash, source->sweep.lattice,
            (int64_t)sizeof(double) * source->sweep.terms * source->sweep.axes);
    for (int64_t first = 0; first < count; first += STRETCH) {
        const int64_t taken = bsv_min(STRETCH, count - first);
        if (bsv_array_read(&source->array, first, taken, numbers, error))
            return bsv_source_blame(source, error);
        bsv_mix(hash, numbers, taken * bsv_type_size(source->array.type));
    }
    return BSV_SUCCESS;
}

static bsv_code open_file(const bsv_survey_share *share, const char *name, opened *file,
                          bsv_error *error) {
    const bsv_input_request *request = share->request;
    BSV_TRY(
        bsv_source_set_open(&file->set, name, request, share->operation, share->options, error));
    if (!file->set.file)
        return BSV_FAIL(error, BSV_INVALID,
                        "every array is named as FILE:PATH, so none comes from %s", request->file);
    for (int i = 0; i < file->set.problem.operand_count; i++) {
        const bsv_source *source = &file->set.sources[i];
        if (bsv_refuse_ambiguous_source(source, request, share->options, error))
            return bsv_source_blame(source, error);
        if (source->sweep.terms && !source->location.names_file)
            BSV_TRY(hash_terms(source, &file->terms[i], error));
    }
    return bsv_file_axes_of(&file->set, request->campaign->joins, &file->axes, error);
}

/* Whether the values of both go to the same places, in the order in which they are stored. */
static bool have_one_pattern(const bsv_sparse_group *one, const bsv_sparse_group *other) {
    const bsv_pattern *a = &one->pattern, *b = &other->pattern;
    const size_t moves = (size_t)one->gather.count;
    return a->count == b->count && one->gather.count == other->gather.count &&
           memcmp(a->row_start, b->row_start, ((size_t)a->rows + 1) * sizeof *a->row_start) == 0 &&
           memcmp(a->column, b->column, (size_t)a->count * sizeof *a->column) == 0 &&
           (moves == 0 ||
            memcmp(one->gather.moves, other->gather.moves, moves * sizeof(bsv_move)) == 0);
}

/* Whether the first axis of an input is the one along which the files are joined. */
static bool has_joined_axis(const opened *file, int input) {
    return file->axes.is_joined && file->axes.own[input] == file->axes.rank;
}

static bsv_text form_of(const bsv_source *source) {
    const bsv_shape shape = bsv_source_shape(source, false);
    bsv_text form = {""};
    bsv_append(form.text, sizeof form.text, "%s%s%s %s", source->is_sparse ? "sparse " : "",
               bsv_type_name(bsv_source_type(source)), source->sweep.terms ? " from a sweep" : "",
               bsv_shape_text(&shape).text);
    return form;
}

/* Returns the shape of an array, without its first axis if `is_joined`. */
static bsv_shape shape_beyond(const bsv_source *source, bool is_joined) {
    const bsv_shape shape = bsv_source_shape(source, false);
    return bsv_shape_trailing(&shape, shape.rank - (is_joined && shape.rank > 0));
}

static bool have_one_form(const bsv_source *own, bool own_is_joined, const bsv_source *model,
                          bool model_is_joined) {
    const bsv_shape shape = shape_beyond(own, own_is_joined),
                    expected = shape_beyond(model, model_is_joined);
    return bsv_shape_equal(&shape, &expected) && own->array.type == model->array.type &&
           own->weights.type == model->weights.type && own->is_sparse == model->is_sparse &&
           !own->sweep.terms == !model->sweep.terms && own->sweep.axes == model->sweep.axes;
}

/* Returns what else differs between two arrays of one form, or NULL. */
static const char *difference(const surveyor *self, int input) {
    const bsv_source *own = &self->file.set.sources[input],
                     *model = &self->model.set.sources[input];
    const bool has_order = self->share->request->order == BSV_ORDER_AUTO;
    if (strcmp(own->location.path, model->location.path) != 0)
        return "its name differs";
    if (has_order && (!own->column_major != !model->column_major ||
                      own->array.stored.order_is_unclear != model->array.stored.order_is_unclear))
        return "its storage order, by rows or by columns, differs";
    if (own->sweep.terms != model->sweep.terms ||
        (own->sweep.terms && self->file.terms[input] != self->model.terms[input]))
        return "the terms of its sweep differ";
    if (own->is_sparse && (own->array.shape.dims[own->array.shape.rank - 1] !=
                               model->array.shape.dims[model->array.shape.rank - 1] ||
                           !have_one_pattern(&own->sparse, &model->sparse)))
        return "its sparse pattern, or the order of its entries, differs";
    for (int axis = 0; axis < own->array.shape.rank; axis++)
        if (strcmp(own->dimensions[axis].text, model->dimensions[axis].text) != 0)
            return "the names of its dimensions differ";
    return NULL;
}

static bsv_code refuse_permuted(const surveyor *self, int input, bsv_error *error) {
    const bsv_source *own = &self->file.set.sources[input],
                     *model = &self->model.set.sources[input];
    for (int axis = has_joined_axis(&self->file, input); axis < BSV_MAX_RANK; axis++)
        if (bsv_are_permuted(own->coordinates[axis], model->coordinates[axis])) {
            bsv_error_set(error, BSV_INVALID,
                          "it has the coordinates of %s in another order than %s; axes are matched "
                          "by position, so sort one of them",
                          own->dimensions[axis].text, self->share->model);
            return bsv_source_blame(own, error);
        }
    return BSV_SUCCESS;
}

static bsv_code compare_input(const surveyor *self, int input, bsv_error *error) {
    const bsv_source *own = &self->file.set.sources[input],
                     *model = &self->model.set.sources[input];
    if (!*own->location.file != !*model->location.file)
        return BSV_FAIL(error, BSV_INVALID, "only one of %s and %s has %s",
                        self->file.set.file->name, self->share->model,
                        bsv_input_name(self->share->operation, input));
    if (!*own->location.file || own->location.names_file)
        return BSV_SUCCESS;
    /* MATLAB cannot store the joined axis of a file that has one item. */
    const bool is_joined = has_joined_axis(&self->model, input);
    if (!have_one_form(own, own->column_major ? has_joined_axis(&self->file, input) : is_joined,
                       model, is_joined)) {
        const bool would_join = !self->share->request->campaign->joins &&
                                self->model.axes.rank > 0 &&
                                self->model.axes.own[input] == self->model.axes.rank &&
                                have_one_form(own, true, model, true);
        const bool may_be_vector = own->column_major && bsv_is_rhs(self->share->operation, input) &&
                                   self->file.axes.is_joined != self->model.axes.is_joined;
        bsv_error_set(error, BSV_INVALID, "it is %s, and %s has %s%s%s", form_of(own).text,
                      self->share->model, form_of(model).text,
                      would_join ? "; --join joins files along their first axis" : "",
                      may_be_vector
                          ? "; beside a single A it reads as a matrix, so give --b-items vectors"
                          : "");
        return bsv_source_blame(own, error);
    }
    const char *what = difference(self, input);
    if (!what)
        return refuse_permuted(self, input, error);
    const bool can_merge = (own->is_sparse || own->sweep.terms) &&
                           !own->column_major == !model->column_major &&
                           strcmp(own->location.path, model->location.path) == 0;
    bsv_error_set(error, BSV_INVALID, "%s from %s: %s%s", what, model->location.file,
                  model->location.path,
                  can_merge ? "; such files can be solved one by one, and merged" : "");
    return bsv_source_blame(own, error);
}

static bsv_code compare(const surveyor *self, bsv_error *error) {
    const bsv_stages *own = &self->file.set.problem.stages,
                     *model = &self->model.set.problem.stages;
    for (int i = 0; i < BSV_MAX_INPUTS; i++)
        BSV_TRY(compare_input(self, i, error));
    if (own->row_count != model->row_count ||
        (own->rows &&
         memcmp(own->rows, model->rows, (size_t)own->row_count * sizeof *own->rows) != 0))
        return BSV_FAIL(error, BSV_INVALID, "%s lists other --rows than %s",
                        self->file.set.file->name, self->share->model);
    return BSV_SUCCESS;
}

static int64_t length_of(opened *file, int input) {
    return has_joined_axis(file, input)
               ? bsv_batched_array(&file->set.sources[input])->shape.dims[0]
               : 1;
}

static bsv_code find_length(opened *file, bsv_campaign_entry *entry, bsv_error *error) {
    for (BSV_EACH_INPUT(i, &file->set.problem)) {
        const int64_t length = length_of(file, i);
        if (length == 1 || !bsv_is_in_input_file(&file->set.sources[i]))
            continue;
        if (entry->length != 1 && entry->length != length) {
            bsv_error_set(error, BSV_INVALID,
                          "its first axis has length %lld, and that of its file's batch %lld",
                          (long long)length, (long long)entry->length);
            return bsv_source_blame(&file->set.sources[i], error);
        }
        entry->length = length;
    }
    return BSV_SUCCESS;
}

static bsv_code describe(surveyor *self, bsv_campaign_entry *entry, bsv_error *error) {
    bsv_source_set *set = &self->file.set;
    *entry = (bsv_campaign_entry){.stamp = bsv_hash_of_stamp(&set->file->stamp), .length = 1};
    BSV_TRY(find_length(&self->file, entry, error));
    for (BSV_EACH_INPUT(i, &set->problem)) {
        bsv_source *source = &set->sources[i];
        const bsv_storage *storage = bsv_batched_array(source)->storage;
        const bool is_flat = storage && storage->kind == BSV_STORED_FLAT && !storage->decoding &&
                             storage->file == set->file;
        entry->offsets[i] = is_flat ? storage->offset : -1;
        entry->repeats |= (uint32_t)(length_of(&self->file, i) != entry->length) << i;
        entry->may_be_unwritten |= bsv_source_may_be_unwritten(source);
        entry->has_other_coordinates |=
            source->is_sparse || source->sweep.terms; /* which are not compared */
        for (int axis = has_joined_axis(&self->file, i); axis < BSV_MAX_RANK; axis++)
            entry->has_other_coordinates |= bsv_coordinates_differ(
                source->coordinates[axis], self->model.set.sources[i].coordinates[axis]);
    }
    return bsv_mix_files(&set->resolver.files, &entry->identity, error);
}

static bsv_code refuse_output(const surveyor *self, bsv_error *error) {
    const bsv_files *files = &self->file.set.resolver.files;
    for (int64_t i = 0; i < files->count; i++)
        for (const struct stat *output = self->outputs; output < self->outputs + 3; output++)
            if (output->st_ino && output->st_ino == files->list[i]->stamp.st_ino)
                BSV_TRY(
                    bsv_output_check_distinct(self->share->output, files->list[i]->name, error));
    return BSV_SUCCESS;
}

static bsv_code survey_file(surveyor *self, int64_t index, bsv_campaign_entry *entry,
                            bsv_catalog *catalog, bsv_error *error) {
    const bsv_source_set *set = &self->file.set;
    BSV_TRY(open_file(self->share, self->share->request->campaign->files->names[index], &self->file,
                      error));
    BSV_TRY(refuse_output(self, error));
    BSV_TRY(compare(self, error));
    BSV_TRY(describe(self, entry, error));
    BSV_TRY(bsv_catalog_add_file(catalog, index, set, error));
    BSV_TRY(bsv_catalog_put(
        catalog, index,
        &(bsv_attribute){BSV_LENGTH_COLUMN, .is_integer = true, .integer = entry->length}, error));
    return bsv_files_check(&set->resolver.files, error);
}

bsv_code bsv_campaign_survey(const bsv_survey_share *share, bsv_campaign_entry *entries,
                             bsv_catalog *catalog, bsv_error *error) {
    surveyor *self = calloc(1, sizeof *self);
    if (!self)
        return BSV_OUT_OF_MEMORY(error);
    self->share = share;
    for (int i = 0; share->output && i < 3; i++)
        if (stat((const char *[]){share->output->final, share->output->partial,
                                  share->output->staging}[i],
                 &self->outputs[i]) != 0)
            self->outputs[i].st_ino = 0;
    bsv_code code = open_file(share, share->model, &self->model, error);
    for (int64_t i = share->first; code == BSV_SUCCESS && i < share->stop; i++) {
        code = survey_file(self, i, &entries[i - share->first], catalog, error);
        bsv_source_set_close(&self->file.set);
    }
    bsv_source_set_close(&self->model.set);
    free(self);
    return code;
}
