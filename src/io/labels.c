#include "io/labels.h"

#include <hdf5_hl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/result_axes.h"
#include "core/summation.h"
#include "io/coordinates.h"
#include "io/dimensions.h"

/* An axis of one of the input's datasets. `dataset` is 0 if there is none with a name. */
typedef struct {
    hid_t dataset;
    int axis;
    bool varies; /* its coordinates differ among the files of a campaign */
} origin;

/* A dimension of the output. Its scale is created when a dataset first uses it. */
typedef struct {
    origin from;
    bsv_text name; /* in the input, or else the default */
    hid_t scale;
} dimension;

/* A result may have two axes of one meaning, which then need two dimensions. */
enum { MOST_DIMENSIONS = BSV_MAX_RANK + 2 * BSV_AXIS_MEANINGS };

typedef struct {
    const bsv_problem *problem;
    hid_t inputs[BSV_MAX_INPUTS], file;
    int added_axes[BSV_MAX_INPUTS]; /* by a campaign, before those of each dataset */
    bool is_in_each_file[BSV_MAX_INPUTS];
    const bsv_campaign *campaign;
    bsv_text *omitted;
    int batch_rank;
    dimension dimensions[MOST_DIMENSIONS]; /* for each meaning two, and then those of the batch */
    /* The names of the other coordinates that were met in the input, and of their copies. */
    char met[4096], auxiliaries[4096];
} labeller;

static dimension *of_meaning(labeller *self, bsv_axis_meaning meaning) {
    return &self->dimensions[2 * (size_t)meaning];
}

static dimension *of_batch(labeller *self, int axis) {
    return &self->dimensions[2 * BSV_AXIS_MEANINGS + axis];
}

/* ---- Finding the names. */

/* Opens the dataset that has an input's batch axes first, or returns 0 if it has none. */
static hid_t open_items(const bsv_input *input, int index) {
    const bsv_operand_source source = bsv_input_source(input, index);
    const bsv_sweep *sweep = bsv_input_problem(input)->operands[index].sweep;
    BSV_SCOPED const hid_t file = H5Fopen(source.labelled_file, H5F_ACC_RDONLY, H5P_DEFAULT);
    BSV_SCOPED const hid_t object = H5Oopen(file, source.path, H5P_DEFAULT);
    if (H5Iget_type(object) == H5I_DATASET)
        return H5Iinc_ref(object) > 0 ? object : 0;
    const char *member = "data";
    if (sweep)
        member = sweep->axes > 0 ? "points" : "coefficients";
    if (object < 0 || (sweep && sweep->grid.axes > 0) || !bsv_hdf5_exists(object, member))
        return 0;
    return bsv_max(H5Dopen2(object, member, H5P_DEFAULT), 0);
}

/* An axis has the name of its scale, or else its label. */
static bsv_text name_of(origin from) {
    bsv_text name = bsv_dimension_name(from.dataset, from.axis);
    if (!*name.text && H5Aexists(from.dataset, "DIMENSION_LABELS") > 0 &&
        H5DSget_label(from.dataset, (unsigned)from.axis, name.text, sizeof name.text - 1) <= 0)
        return (bsv_text){""};
    for (char *slash; (slash = strchr(name.text, '/'));)
        *slash = '_';
    return name;
}

/* Gives a dimension that has no origin yet this one, if it has a name. */
static void offer(dimension *to, origin from) {
    if (to->from.dataset || !from.dataset || !*name_of(from).text)
        return;
    to->from = from;
    to->name = name_of(from);
}

/* Returns the origin of an axis of an input, as the problem counts them. */
static origin origin_of(const labeller *self, int input, int axis) {
    if (axis < self->added_axes[input])
        return (origin){0};
    return (origin){self->inputs[input], axis - self->added_axes[input],
                    self->campaign && self->is_in_each_file[input] &&
                        self->campaign->has_other_coordinates};
}

static void name_batch_axes(labeller *self, const bsv_shape *batch, bool is_flattened) {
    const uint32_t summed = self->problem->stages.summation.axes;
    for (int axis = 0; axis < batch->rank && !is_flattened; axis++) {
        if (summed >> axis & 1)
            continue;
        dimension *own = of_batch(self, self->batch_rank++);
        bsv_append(own->name.text, sizeof own->name.text, "axis_%d", axis);
        if (axis == 0 && self->campaign && !self->campaign->joins)
            own->name = (bsv_text){"file"};
        for (BSV_EACH_INPUT(i, self->problem)) {
            const bsv_shape *shape = &self->problem->operands[i].batch;
            const int place = axis - (batch->rank - shape->rank);
            if (place >= 0 && shape->dims[place] == batch->dims[axis])
                offer(own, origin_of(self, i, place));
        }
    }
    if (is_flattened && !self->problem->stages.sums)
        of_batch(self, self->batch_rank++)->name = (bsv_text){"item"};
}

/* Returns the axis of an input's rows or columns, if its items are stored as matrices. */
static origin matrix_axis(const labeller *self, const bsv_input *input, int index,
                          bool of_columns) {
    const bsv_operand *own = &self->problem->operands[index];
    if (!self->inputs[index] || own->sweep)
        return (origin){0};
    const bsv_operand_source source = bsv_input_source(input, index);
    const bool by_columns = own->is_given ? own->column_major : self->problem->options.column_major;
    if (source.pattern || source.shape.rank != own->batch.rank + 2)
        return (origin){0};
    return origin_of(self, index, own->batch.rank + (of_columns != by_columns));
}

static void name_item_axes(labeller *self, const bsv_input *input) {
    const bsv_gram gram = self->problem->stages.asked.gram;
    for (bsv_axis_meaning meaning = 0; meaning < BSV_AXIS_MEANINGS; meaning++)
        bsv_append(of_meaning(self, meaning)->name.text, sizeof(bsv_text), "%s",
                   bsv_axis_names[meaning]);
    offer(of_meaning(self, BSV_ALONG_ROWS), matrix_axis(self, input, 0, gram == BSV_GRAM_COLUMNS));
    offer(of_meaning(self, BSV_ALONG_COLUMNS), matrix_axis(self, input, 0, gram != BSV_GRAM_ROWS));
    offer(of_meaning(self, BSV_ALONG_SIDES), matrix_axis(self, input, 1, true));
    offer(of_meaning(self, BSV_ALONG_PROJECTIONS), matrix_axis(self, input, BSV_PROJECT, true));
}

/* ---- Writing them. */

/* Returns a name that the file does not have yet. One that a result has gets "_coordinate". */
static bsv_text free_name(const labeller *self, const char *wanted) {
    bsv_text name = {""};
    bsv_append(name.text, sizeof name.text, "%.200s", wanted);
    for (int number = 2; H5Lexists(self->file, name.text, H5P_DEFAULT) > 0; number++) {
        BSV_SCOPED const hid_t taken = H5Oopen(self->file, name.text, H5P_DEFAULT);
        name = (bsv_text){""};
        if (number == 2 && !bsv_is_dimension(taken))
            bsv_append(name.text, sizeof name.text, "%.200s_coordinate", wanted);
        else
            bsv_append(name.text, sizeof name.text, "%.200s_%d", wanted, number);
    }
    return name;
}

/* Returns a copy of a coordinate, or notes that it has none and returns a negative number. */
static hid_t copy_or_omit(const labeller *self, hid_t source, const char *name) {
    const hid_t copy = bsv_copy_coordinate(source, self->file, name);
    if (copy < 0)
        bsv_append(self->omitted->text, sizeof self->omitted->text, "%s%s",
                   *self->omitted->text ? ", " : "", name);
    return copy;
}

static bool create_scale(const labeller *self, dimension *own, int64_t length) {
    const bsv_text name = free_name(self, own->name.text);
    BSV_SCOPED const hid_t source =
        own->from.dataset ? bsv_open_scale(own->from.dataset, own->from.axis) : H5I_INVALID_HID;
    if (source >= 0 && !own->from.varies && bsv_has_coordinates(source, length) &&
        (own->scale = copy_or_omit(self, source, name.text)) >= 0)
        return H5DSset_scale(own->scale, name.text) >= 0;
    return (own->scale = bsv_create_bare_dimension(self->file, name.text, length)) >= 0;
}

/* Makes the output's dataset of that meaning's name the scale of that meaning, if there is one. */
static bool adopt_scale(labeller *self, bsv_axis_meaning meaning) {
    const char *name = bsv_axis_names[meaning];
    if (!bsv_hdf5_exists(self->file, name))
        return true;
    const hid_t scale = of_meaning(self, meaning)->scale = H5Dopen2(self->file, name, H5P_DEFAULT);
    return scale >= 0 && H5DSset_scale(scale, name) >= 0;
}

/* Returns the dimension of an axis of an item. `before` is that of the axis before it, or NULL. */
static dimension *dimension_for(labeller *self, bsv_axis_meaning meaning, const dimension *before) {
    dimension *own = of_meaning(self, meaning), *rows = of_meaning(self, BSV_ALONG_ROWS);
    if (own->from.dataset && rows->from.dataset && strcmp(own->name.text, rows->name.text) == 0)
        own = rows;
    if (own != before)
        return own;
    own[1].from = own->from;
    own[1].name = own->name;
    return own + 1;
}

static bool label_dataset(labeller *self, const char *name, bsv_result_axes axes) {
    BSV_SCOPED const hid_t dataset = H5Dopen2(self->file, name, H5P_DEFAULT);
    BSV_SCOPED const hid_t space = H5Dget_space(dataset);
    hsize_t dims[H5S_MAX_RANK];
    if (H5Sget_simple_extent_dims(space, dims, NULL) != self->batch_rank + axes.count)
        return false;
    dimension *own = NULL;
    for (int step = 0; step < self->batch_rank + axes.count; step++) {
        const int of_item = step - self->batch_rank;
        own = of_item < 0 ? of_batch(self, step) : dimension_for(self, axes.meanings[of_item], own);
        const bool is_reversed = of_item >= 0 && self->problem->options.column_major;
        const int axis = is_reversed ? self->batch_rank + axes.count - 1 - of_item : step;
        if ((!own->scale && !create_scale(self, own, (int64_t)dims[axis])) ||
            H5DSattach_scale(dataset, own->scale, (unsigned)axis) < 0)
            return false;
    }
    return true;
}

/* Returns the scale in the output of an axis of the input, or 0 if the output lacks that axis. */
static hid_t scale_like(const labeller *self, origin axis, int64_t length) {
    const bsv_text name = name_of(axis);
    for (const dimension *each = self->dimensions; each < self->dimensions + MOST_DIMENSIONS;
         each++) {
        if (!each->from.dataset || !each->scale || strcmp(each->name.text, name.text) != 0)
            continue;
        BSV_SCOPED const hid_t space = H5Dget_space(each->scale);
        return H5Sget_simple_extent_npoints(space) == length ? each->scale : 0;
    }
    return 0;
}

/* Copies a coordinate that is no dimension, such as a latitude, if the output has all its axes. */
static bool copy_auxiliary(labeller *self, hid_t group, const char *name) {
    if (!bsv_hdf5_exists(group, name) || bsv_lists_word(self->met, name))
        return true;
    bsv_append(self->met, sizeof self->met, "%s ", name);
    BSV_SCOPED const hid_t source = H5Dopen2(group, name, H5P_DEFAULT);
    BSV_SCOPED const hid_t space = H5Dget_space(source);
    hsize_t dims[H5S_MAX_RANK];
    hid_t scales[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    for (int axis = 0; axis < rank; axis++)
        if (!(scales[axis] = scale_like(self, (origin){source, .axis = axis}, (int64_t)dims[axis])))
            return true;
    if (rank < 0 || bsv_is_dimension(source))
        return true;
    const bsv_text own = free_name(self, name);
    BSV_SCOPED const hid_t copy = copy_or_omit(self, source, own.text);
    if (copy < 0)
        return true;
    bool is_copied = true;
    for (int axis = 0; is_copied && axis < rank; axis++)
        is_copied = H5DSattach_scale(copy, scales[axis], (unsigned)axis) >= 0;
    bsv_append(self->auxiliaries, sizeof self->auxiliaries, "%s%s", *self->auxiliaries ? " " : "",
               own.text);
    return is_copied;
}

/* In the CF conventions, a variable lists those in its attribute `coordinates`. */
static bool copy_auxiliaries(labeller *self, hid_t dataset) {
    char *list = bsv_hdf5_attribute_text(dataset, "coordinates"), *rest = NULL;
    char path[PATH_MAX] = "";
    if (!list || H5Iget_name(dataset, path, sizeof path) <= 0 || !strrchr(path, '/')) {
        free(list);
        return true;
    }
    strrchr(path, '/')[1] = '\0';
    BSV_SCOPED const hid_t group = H5Gopen2(dataset, path, H5P_DEFAULT);
    bool are_copied = group >= 0;
    for (char *word = strtok_r(list, " ", &rest); word && are_copied;
         word = strtok_r(NULL, " ", &rest))
        are_copied = copy_auxiliary(self, group, word);
    free(list);
    return are_copied;
}

static bool label_all(labeller *self) {
    const bsv_problem outcome = bsv_as_summed(self->problem);
    const bsv_result_axes none = {0};
    bool is_done = adopt_scale(self, BSV_ALONG_CHOSEN_ROWS) && adopt_scale(self, BSV_ALONG_EDGES) &&
                   label_dataset(self, "status", none) &&
                   (outcome.options.no_check || label_dataset(self, "residual", none));
    for (const bsv_result *each = outcome.results; each < outcome.results + outcome.result_count;
         each++)
        if (is_done && each->derivation != BSV_AS_EDGES)
            is_done = label_dataset(self, each->name, bsv_axes_of_result(self->problem, each));
    for (BSV_EACH_INPUT(i, self->problem))
        is_done = is_done && (!self->inputs[i] || self->is_in_each_file[i] ||
                              copy_auxiliaries(self, self->inputs[i]));
    for (int i = 0; is_done && *self->auxiliaries && i < outcome.result_count; i++)
        is_done = outcome.results[i].derivation == BSV_AS_EDGES ||
                  H5LTset_attribute_string(self->file, outcome.results[i].name, "coordinates",
                                           self->auxiliaries) >= 0;
    return is_done;
}

static bsv_code write_labels(labeller *self, const char *file, bsv_error *error) {
    self->file = H5Fopen(file, H5F_ACC_RDWR, H5P_DEFAULT);
    const char *failure = "cannot give it the dimensions and coordinates of the input";
    const bool is_done = self->file >= 0 && label_all(self);
    const bsv_code code = is_done ? BSV_SUCCESS : BSV_FAIL_HDF5(error, BSV_FAILED, "%s", failure);
    for (int i = 0; i < MOST_DIMENSIONS; i++)
        bsv_hdf5_release(&self->dimensions[i].scale);
    if (self->file >= 0 && H5Fclose(self->file) < 0 && is_done)
        return BSV_FAIL_HDF5(error, BSV_FAILED, "%s", failure);
    return code;
}

bsv_code bsv_label_output(const char *file, bsv_labelling *labelling, bsv_error *error) {
    const bsv_input *input = labelling->input;
    labeller self = {bsv_input_problem(input), .campaign = bsv_input_campaign(input),
                     .omitted = &labelling->omitted};
    for (BSV_EACH_INPUT(i, self.problem)) {
        self.inputs[i] = open_items(input, i);
        self.added_axes[i] = bsv_input_source(input, i).added_axes;
        self.is_in_each_file[i] = bsv_input_source(input, i).is_in_each_file;
    }
    name_batch_axes(&self, bsv_input_batch_shape(input), labelling->is_flattened);
    name_item_axes(&self, input);
    bool has_names = false;
    for (int i = 0; i < MOST_DIMENSIONS; i++)
        has_names |= self.dimensions[i].from.dataset != 0;
    const bsv_code code = has_names ? write_labels(&self, file, error) : BSV_SUCCESS;
    for (int i = 0; i < BSV_MAX_INPUTS; i++)
        bsv_hdf5_release(&self.inputs[i]);
    return code;
}

/* Returns the name of a dimension whose coordinates two datasets have in different orders, or "".
 */
static bsv_text permuted_dimension(hid_t one, int one_rank, hid_t other, int other_rank) {
    for (int axis = 0; axis < one_rank; axis++) {
        const bsv_text name = bsv_dimension_name(one, axis);
        for (int of_other = 0; *name.text && of_other < other_rank; of_other++) {
            if (strcmp(name.text, bsv_dimension_name(other, of_other).text) != 0)
                continue;
            BSV_SCOPED const hid_t first = bsv_open_scale(one, axis),
                                   second = bsv_open_scale(other, of_other);
            if (bsv_are_permuted(bsv_hash_coordinate(first), bsv_hash_coordinate(second)))
                return name;
        }
    }
    return (bsv_text){""};
}

bsv_code bsv_refuse_permuted_axes(const bsv_input *input, bsv_error *error) {
    for (BSV_EACH_INPUT(i, bsv_input_problem(input)))
        for (int before = 0; before < i;
             before = bsv_next_input(bsv_input_problem(input), before)) {
            const bsv_operand_source one = bsv_input_source(input, before),
                                     other = bsv_input_source(input, i);
            if (strcmp(one.file, other.file) ==
                0) /* where a dimension has one list of coordinates */
                continue;
            BSV_SCOPED const hid_t first = open_items(input, before), second = open_items(input, i);
            const bsv_text name =
                first && second ? permuted_dimension(first, one.shape.rank - one.added_axes, second,
                                                     other.shape.rank - other.added_axes)
                                : (bsv_text){""};
            if (*name.text)
                return BSV_FAIL(error, BSV_INVALID,
                                "%s: %s has the coordinates of %s in another order than %s: %s; "
                                "axes are matched by position, so sort one of them",
                                other.file, other.path, name.text, one.file, one.path);
        }
    return BSV_SUCCESS;
}
