#include "io/contained.h"

#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "io/binary_numbers.h"

enum {
    WINDOW = 1 << 16
}; /* the most numbers that are gathered from one read, or converted at once */
enum { CHEAP_GAP = 512 }; /* so many numbers cost less to read than one more call does */

static bool is_native(const bsv_npy *numbers) {
    return (numbers->kind == 'f' || numbers->kind == 'c') &&
           numbers->size == bsv_type_size(numbers->type) &&
           numbers->is_big_endian == (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

static bool is_transposed(const bsv_npy *numbers) {
    return numbers->is_fortran && numbers->shape.rank > 1;
}

bsv_code bsv_contained_resolve(const bsv_object *dataset, bsv_storage *storage,
                               bsv_description *description, bsv_error *error) {
    bsv_container *container = dataset->file->container;
    bsv_variable *variable = bsv_container_find(container, dataset->path + 1);
    if (!variable || (!*variable->fault.text && description->type != variable->numbers.type))
        return BSV_FAIL(error, BSV_INVALID, "it cannot be read under that name");
    BSV_TRY(bsv_variable_prepare(container, variable, error));
    const bsv_npy *numbers = &variable->numbers;
    const bool is_flat = variable->descriptor == container->descriptor && is_native(numbers) &&
                         !is_transposed(numbers);
    storage->kind = is_flat ? BSV_STORED_FLAT : BSV_STORED_CONTAINED;
    storage->offset = numbers->offset;
    storage->variable = variable;
    description->layout = container->layout;
    return BSV_SUCCESS;
}

/* Some indices of each axis of an array in Fortran's order, and where they go in C's order. */
typedef struct {
    int64_t first, place; /* of its first number, in the variable and in the buffer */
    bsv_shape lengths;
} box;

typedef struct {
    bsv_container *container;
    const bsv_variable *variable;
    int64_t stored_steps[BSV_MAX_RANK], steps[BSV_MAX_RANK]; /* of each axis, in the two orders */
    char *window, *buffer;
} transposer;

static void scatter(const transposer *self, const box *part, int axis, int64_t from, int64_t to) {
    const int64_t size = self->variable->numbers.size;
    for (int64_t i = 0; i < part->lengths.dims[axis]; i++) {
        if (axis > 0)
            scatter(self, part, axis - 1, from, to);
        else
            memcpy(self->buffer + to * size, self->window + from * size, (size_t)size);
        from += self->stored_steps[axis];
        to += self->steps[axis];
    }
}

/* A box is halved along its slowest stored axis until one read takes it without much waste. */
static bsv_code read_box(const transposer *self, box part, bsv_error *error) {
    int slowest = 0;
    int64_t span = 1;
    for (int axis = 0; axis < part.lengths.rank; axis++) {
        span += (part.lengths.dims[axis] - 1) * self->stored_steps[axis];
        if (part.lengths.dims[axis] > 1)
            slowest = axis;
    }
    const int64_t count = bsv_shape_count(&part.lengths);
    if (span <= WINDOW && span - count <= count / bsv_max(part.lengths.dims[0], 1) * CHEAP_GAP) {
        BSV_TRY(bsv_variable_read(self->container, self->variable, part.first, span, self->window,
                                  error));
        scatter(self, &part, slowest, 0, part.place);
        return BSV_SUCCESS;
    }
    const int64_t length = part.lengths.dims[slowest], half = length / 2;
    part.lengths.dims[slowest] = half;
    BSV_TRY(read_box(self, part, error));
    part.lengths.dims[slowest] = length - half;
    part.first += half * self->stored_steps[slowest];
    part.place += half * self->steps[slowest];
    return read_box(self, part, error);
}

/* Returns the largest box that starts at the flat index `first` and has at most `most` numbers. */
static box box_at(const transposer *self, int64_t first, int64_t most) {
    box part = {.lengths = self->variable->numbers.shape};
    for (int axis = 0; axis < part.lengths.rank; axis++) {
        const int64_t step = self->steps[axis], length = part.lengths.dims[axis];
        const int64_t index = first / step % length;
        part.first += index * self->stored_steps[axis];
        part.lengths.dims[axis] = first % step == 0 ? bsv_clamp(most / step, 1, length - index) : 1;
    }
    return part;
}

static bsv_code read_transposed(bsv_container *container, const bsv_variable *variable,
                                int64_t first, int64_t count, void *buffer, bsv_error *error) {
    const bsv_shape *shape = &variable->numbers.shape;
    transposer self = {container, variable, .buffer = buffer};
    for (int64_t axis = 0, before = 1; axis < shape->rank; before *= shape->dims[axis++]) {
        self.stored_steps[axis] = before;
        self.steps[axis] = bsv_shape_count(shape) / before / shape->dims[axis];
    }
    bsv_code code =
        bsv_allocate((int64_t)WINDOW * variable->numbers.size, (void **)&self.window, error);
    for (int64_t done = 0; code == BSV_SUCCESS && done < count;) {
        box part = box_at(&self, first + done, count - done);
        part.place = done;
        code = read_box(&self, part, error);
        done += bsv_shape_count(&part.lengths);
    }
    free(self.window);
    return code;
}

/* Converts `count` stored numbers at the start of `numbers`, in place. No stored number is larger
 * than its converted one, so this goes from the last. */
static bsv_code convert(const bsv_npy *stored, int64_t count, char *numbers, bsv_error *error) {
    const int parts = bsv_type_is_complex(stored->type) ? 2 : 1;
    double *wide = NULL;
    bsv_code code =
        bsv_allocate(bsv_min(count, WINDOW) * parts * (int64_t)sizeof *wide, (void **)&wide, error);
    for (int64_t stop = count; code == BSV_SUCCESS && stop > 0; stop -= WINDOW) {
        const int64_t first = bsv_max(stop - WINDOW, 0), reals = (stop - first) * parts;
        memcpy(wide, numbers + first * stored->size, (size_t)((stop - first) * stored->size));
        bsv_hdf5_lock();
        code = bsv_binary_to_doubles(stored->kind, stored->size / parts, stored->is_big_endian,
                                     reals, wide, error);
        bsv_hdf5_unlock();
        for (int64_t i = 0; i < reals; i++) /* NumPy's True is any byte but 0 */
            bsv_store_real(stored->type, numbers, first * parts + i,
                           stored->kind == 'b' ? wide[i] != 0 : wide[i]);
    }
    free(wide);
    return code;
}

bsv_code bsv_contained_read(const bsv_storage *storage, int64_t first, int64_t count, void *numbers,
                            bsv_error *error) {
    bsv_container *container = storage->file->container;
    const bsv_variable *variable = storage->variable;
    const bsv_code code = (is_transposed(&variable->numbers) ? read_transposed : bsv_variable_read)(
        container, variable, first, count, numbers, error);
    BSV_TRY(bsv_file_check(storage->file, container->descriptor, error));
    BSV_TRY(code);
    return is_native(&variable->numbers) ? BSV_SUCCESS
                                         : convert(&variable->numbers, count, numbers, error);
}
