#include "io/campaign_reader.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/posix.h"
#include "base/size.h"
#include "io/campaign_shapes.h"

/* Numbers that lie flat in their file are read without HDF5. Other files are opened again as in the
 * survey. So many of those stay open, and more only while more threads read at once. */
enum { KEPT_OPEN = 4 };

typedef struct slot {
    struct slot *next; /* which was used earlier */
    int64_t file;
    int users;
    bsv_source_set set;
} slot;

/* One array of the campaign. */
typedef struct {
    bsv_campaign_reader *reader;
    int input;
    int64_t size,
        row_numbers; /* the bytes of a number, and the numbers at one index of the first axis */
} joined_array;

struct bsv_campaign_reader {
    bsv_input_request request;
    const bsv_operation *operation;
    bsv_options options;
    joined_array arrays[BSV_MAX_INPUTS];
    slot *slots; /* under HDF5's lock */
};

static bsv_code refuse_changed(const char *name, bsv_error *error) {
    return BSV_FAIL(
        error, BSV_FAILED,
        "%s was changed or replaced while the job ran, or is not the same file on every node",
        name);
}

static bsv_code read_flat(const bsv_campaign *campaign, int64_t file, int64_t offset, int64_t bytes,
                          void *buffer, bsv_error *error) {
    const char *name = campaign->files->names[file];
    const int descriptor = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot open %s", name);
    struct stat stamp;
    bsv_code code = BSV_SUCCESS;
    if (!bsv_read_at(descriptor, buffer, bytes, offset))
        code = BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot read the data in %s", name);
    if (fstat(descriptor, &stamp) != 0 ||
        bsv_hash_of_stamp(&stamp) != campaign->entries[file].stamp)
        code = refuse_changed(name, error);
    close(descriptor);
    return code;
}

/* Closes the files that nobody uses, beyond the `kept` that were used last. */
static void close_slots(bsv_campaign_reader *self, int kept) {
    for (slot **link = &self->slots; *link; kept--) {
        slot *each = *link;
        if (kept > 0 || each->users > 0) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        bsv_source_set_close(&each->set);
        free(each);
    }
}

static bsv_code open_slot(bsv_campaign_reader *self, slot *place, bsv_error *error) {
    const bsv_campaign *campaign = self->request.campaign;
    const char *name = campaign->files->names[place->file];
    uint64_t identity = 0;
    BSV_TRY(bsv_source_set_open(&place->set, name, &self->request, self->operation, &self->options,
                                error));
    BSV_TRY(bsv_mix_files(&place->set.resolver.files, &identity, error));
    if (identity != campaign->entries[place->file].identity)
        return refuse_changed(name, error);
    return bsv_files_check(&place->set.resolver.files, error);
}

/* Sets `*taken` to the slot of a file, and counts one more user of it. */
static bsv_code take_slot(bsv_campaign_reader *self, int64_t file, slot **taken, bsv_error *error) {
    slot **link = &self->slots;
    while (*link && (*link)->file != file)
        link = &(*link)->next;
    slot *place = *link;
    if (place) {
        *link = place->next;
    } else {
        close_slots(self, KEPT_OPEN - 1);
        if (!(place = calloc(1, sizeof *place)))
            return BSV_OUT_OF_MEMORY(error);
        place->file = file;
        if (open_slot(self, place, error)) {
            bsv_source_set_close(&place->set);
            free(place);
            return error->code;
        }
    }
    place->users++;
    place->next = self->slots;
    *taken = self->slots = place;
    return BSV_SUCCESS;
}

/* Reads from the array of one file. `first` counts its own numbers. */
static bsv_code read_file(const joined_array *array, int64_t file, int64_t first, int64_t count,
                          void *buffer, bsv_error *error) {
    const bsv_campaign *campaign = array->reader->request.campaign;
    const int64_t offset = campaign->entries[file].offsets[array->input];
    if (offset >= 0)
        return read_flat(campaign, file, offset + first * array->size, count * array->size, buffer,
                         error);
    slot *place = NULL;
    bsv_hdf5_lock();
    bsv_code code = take_slot(array->reader, file, &place, error);
    bsv_hdf5_unlock();
    if (!place)
        return code;
    if (bsv_array_read(bsv_batched_array(&place->set.sources[array->input]), first, count, buffer,
                       error))
        code = bsv_error_prefix(error, "%s", campaign->files->names[file]);
    bsv_hdf5_lock();
    place->users--;
    bsv_hdf5_unlock();
    return code;
}

/* Does the same for a file that has one row of numbers, which is repeated. */
static bsv_code read_repeated(const joined_array *array, int64_t file, int64_t first, int64_t count,
                              char *buffer, bsv_error *error) {
    const int64_t row = array->row_numbers, size = array->size;
    const int64_t head = bsv_min(count, row - first % row);
    BSV_TRY(read_file(array, file, first % row, head, buffer, error));
    if (count > head && head < row)
        BSV_TRY(read_file(array, file, 0, bsv_min(count, row) - head, buffer + head * size, error));
    for (int64_t filled = row; filled < count; filled *= 2)
        memcpy(buffer + filled * size, buffer, (size_t)(bsv_min(filled, count - filled) * size));
    return BSV_SUCCESS;
}

static bsv_code read_joined(void *context, int64_t first, int64_t count, void *buffer,
                            bsv_error *error) {
    const joined_array *array = context;
    const bsv_campaign *campaign = array->reader->request.campaign;
    for (int64_t done = 0, taken = 0; done < count; done += taken) {
        const int64_t file = bsv_file_at(campaign, (first + done) / array->row_numbers);
        const int64_t own_first = first + done - campaign->starts[file] * array->row_numbers;
        char *place = (char *)buffer + done * array->size;
        taken =
            bsv_min(count - done, campaign->entries[file].length * array->row_numbers - own_first);
        if (campaign->entries[file].repeats >> array->input & 1)
            BSV_TRY(read_repeated(array, file, own_first, taken, place, error));
        else
            BSV_TRY(read_file(array, file, own_first, taken, place, error));
    }
    return BSV_SUCCESS;
}

bsv_code bsv_campaign_reader_create(bsv_source_set *set, const bsv_input_request *request,
                                    bsv_campaign_reader **reader, bsv_error *error) {
    bsv_campaign_reader *self = *reader = malloc(sizeof *self);
    if (!self)
        return BSV_OUT_OF_MEMORY(error);
    *self =
        (bsv_campaign_reader){*request, set->problem.operation, .options = set->problem.options};
    uint64_t identity = 0;
    BSV_TRY(bsv_mix_files(&set->resolver.files, &identity, error));
    if (identity != request->campaign->entries[0].identity)
        return refuse_changed(request->campaign->files->names[0], error);
    BSV_TRY(bsv_campaign_widen(request->campaign, set, error));
    for (BSV_EACH_INPUT(i, &set->problem)) {
        bsv_source *source = &set->sources[i];
        bsv_array *array = bsv_batched_array(source);
        source->is_in_each_file = !source->location.names_file;
        if (source->is_in_each_file)
            snprintf(source->location.file, sizeof source->location.file, "%s", request->file);
        if (!bsv_is_in_input_file(source))
            continue;
        const bsv_shape row = bsv_shape_trailing(&array->shape, array->shape.rank - 1);
        self->arrays[i] =
            (joined_array){self, i, bsv_type_size(array->type), bsv_shape_count(&row)};
        array->read = read_joined;
        array->context = &self->arrays[i];
    }
    return BSV_SUCCESS;
}

void bsv_campaign_reader_destroy(bsv_campaign_reader *reader) {
    if (reader)
        close_slots(reader, 0);
    free(reader);
}
