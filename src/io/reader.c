#include "io/reader.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"
#include "io/chunks.h"
#include "io/contained.h"
#include "io/raw_files.h"

/* An open dataset costs a descriptor, half a megabyte and its cached chunks, so few are kept open:
 * some for the blocks being read, and one for each of the virtual sources that interleave. */
enum { OPEN_FOR_BLOCKS = 3, MOST_OPEN = 40 };
/* Stretches of a source that are shorter than LONG_STRETCH are not read one by one, but copied from
 * a window of WINDOW numbers that is read at once. */
enum { WINDOW = 1 << 15, LONG_STRETCH = WINDOW / 8 };

typedef struct {
    bsv_open_dataset dataset;
    int64_t last_use;
} slot;

struct bsv_reader {
    const bsv_storage *root;
    bsv_type type;
    int descriptor; /* of a flat root; sources are opened for each read */
    int64_t cache_limit, uses;
    int slot_count;
    slot slots[]; /* under HDF5's lock */
};

/* Counts the mappings whose targets span `position`, which a read there must go through. */
static int64_t interleaving(const bsv_storage *storage, int64_t position) {
    int64_t count = 0;
    for (int64_t i = 0; storage->mappings && i < storage->count; i++)
        count += storage->mappings[i].first <= position && position <= storage->mappings[i].last;
    return count;
}

bsv_code bsv_reader_create(const bsv_storage *storage, bsv_type type, int64_t count,
                           bsv_reader **reader, bsv_error *error) {
    int64_t slots = 1;
    if (storage->kind == BSV_STORED_MAPPED)
        slots = bsv_min(OPEN_FOR_BLOCKS + interleaving(storage, count / 2), MOST_OPEN);
    bsv_reader *self = *reader = calloc(1, sizeof *self + (size_t)slots * sizeof(slot));
    if (!self)
        return BSV_OUT_OF_MEMORY(error);
    const bool is_flat = storage->kind == BSV_STORED_FLAT;
    *self = (bsv_reader){storage, type, -1, is_flat ? 0 : bsv_host_memory() / 4 / slots,
                         .slot_count = (int)slots};
    return is_flat ? bsv_file_open(storage->file, &self->descriptor, error) : BSV_SUCCESS;
}

void bsv_reader_destroy(bsv_reader *reader) {
    if (!reader)
        return;
    for (int i = 0; i < reader->slot_count; i++)
        bsv_open_dataset_close(&reader->slots[i].dataset);
    if (reader->descriptor >= 0)
        close(reader->descriptor);
    free(reader);
}

/* The slot that holds the storage, or else the one that was not used for longest. */
static slot *slot_for(bsv_reader *self, const bsv_storage *storage) {
    slot *oldest = self->slots;
    for (slot *each = self->slots; each < self->slots + self->slot_count; each++) {
        if (each->dataset.storage == storage)
            return each;
        if (each->last_use < oldest->last_use)
            oldest = each;
    }
    return oldest;
}

static bsv_code read_through_hdf5(bsv_reader *self, const bsv_storage *storage, int64_t first,
                                  int64_t count, void *numbers, bsv_error *error) {
    bsv_code code = BSV_SUCCESS;
    bsv_hdf5_lock();
    slot *place = slot_for(self, storage);
    place->last_use = ++self->uses;
    if (place->dataset.storage != storage) {
        bsv_open_dataset_close(&place->dataset);
        code =
            bsv_open_dataset_start(&place->dataset, storage, self->type, self->cache_limit, error);
    }
    if (code == BSV_SUCCESS)
        code = bsv_open_dataset_read(&place->dataset, first, count, numbers, error);
    if (code != BSV_SUCCESS)
        bsv_open_dataset_close(&place->dataset);
    bsv_hdf5_unlock();
    return code;
}

static bsv_code read_storage(bsv_reader *self, const bsv_storage *storage, int64_t first,
                             int64_t count, char *numbers, bsv_error *error);

/* Numbers of a source, from the position `first` up to `stop`. */
typedef struct {
    char *numbers;
    int64_t first, stop;
} window;

/* Refills the window from the source's element `ordinal` on, with as many of the elements before
 * the ordinal `end` as fit. */
static bsv_code move_window(bsv_reader *self, const bsv_mapping *mapping, int64_t ordinal,
                            int64_t end, window *view, bsv_error *error) {
    const bsv_selection *source = &mapping->source;
    if (!view->numbers && !(view->numbers = malloc(WINDOW * (size_t)bsv_type_size(self->type))))
        return BSV_OUT_OF_MEMORY(error);
    view->first = bsv_selection_stretch(source, ordinal).position;
    end = bsv_min(end, bsv_selection_count_before(source, view->first + WINDOW));
    view->stop = bsv_selection_stretch(source, end - 1).position + 1;
    return read_storage(self, mapping->storage, view->first, view->stop - view->first,
                        view->numbers, error);
}

/* `numbers` is the buffer for `count` numbers from the position `first` on. This fills in those of
 * them that the mapping covers. */
static bsv_code read_mapping(bsv_reader *self, const bsv_mapping *mapping, int64_t first,
                             int64_t count, char *numbers, window *view, bsv_error *error) {
    const int64_t size = bsv_type_size(self->type);
    const int64_t end = bsv_selection_count_before(&mapping->target, first + count);
    view->first = view->stop = 0;
    for (int64_t ordinal = bsv_selection_count_before(&mapping->target, first); ordinal < end;) {
        const bsv_stretch to = bsv_selection_stretch(&mapping->target, ordinal),
                          from = bsv_selection_stretch(&mapping->source, ordinal);
        int64_t length = bsv_min(bsv_min(to.length, from.length), end - ordinal);
        char *place = numbers + (to.position - first) * size;
        const bool is_in_view = view->numbers && from.position < view->stop;
        if (!is_in_view && (length >= LONG_STRETCH || ordinal + length == end)) {
            BSV_TRY(read_storage(self, mapping->storage, from.position, length, place, error));
        } else {
            if (!is_in_view)
                BSV_TRY(move_window(self, mapping, ordinal, end, view, error));
            length = bsv_min(length, view->stop - from.position);
            memcpy(place, view->numbers + (from.position - view->first) * size,
                   (size_t)(length * size));
        }
        ordinal += length;
    }
    return BSV_SUCCESS;
}

/* Where mappings overlap, the later one counts. */
static bsv_code read_mappings(bsv_reader *self, const bsv_storage *storage, int64_t first,
                              int64_t count, char *numbers, bsv_error *error) {
    window view = {0};
    bsv_code code = BSV_SUCCESS;
    for (int64_t i = 0; code == BSV_SUCCESS && i < storage->count; i++) {
        const bsv_mapping *mapping = &storage->mappings[i];
        if (mapping->first < first + count && mapping->last >= first)
            code = read_mapping(self, mapping, first, count, numbers, &view, error);
    }
    free(view.numbers);
    return code;
}

static bsv_code read_storage(bsv_reader *self, const bsv_storage *storage, int64_t first,
                             int64_t count, char *numbers, bsv_error *error) {
    const int64_t size = bsv_type_size(self->type);
    switch (storage->kind) {
    case BSV_STORED_FLAT:
        BSV_TRY(bsv_file_read(storage->file, storage == self->root ? self->descriptor : -1, numbers,
                              count * size, storage->offset + first * size, error));
        break;
    case BSV_STORED_FOR_HDF5:
        BSV_TRY(read_through_hdf5(self, storage, first, count, numbers, error));
        break;
    case BSV_STORED_RAW:
        BSV_TRY(bsv_raw_files_read(storage, self->type, first, count, numbers, error));
        break;
    case BSV_STORED_CONTAINED:
        BSV_TRY(bsv_contained_read(storage, first, count, numbers, error));
        break;
    case BSV_STORED_NOWHERE:
    case BSV_STORED_MAPPED: /* its sources then replace what they cover, and decode their own */
        bsv_fill(self->type, numbers, count, storage->unwritten[0], storage->unwritten[1]);
        break;
    }
    if (storage->decoding)
        bsv_decode(storage->decoding, self->type, numbers, count);
    return storage->kind == BSV_STORED_MAPPED
               ? read_mappings(self, storage, first, count, numbers, error)
               : BSV_SUCCESS;
}

bsv_code bsv_reader_read(bsv_reader *reader, int64_t first, int64_t count, void *numbers,
                         bsv_error *error) {
    return read_storage(reader, reader->root, first, count, numbers, error);
}
