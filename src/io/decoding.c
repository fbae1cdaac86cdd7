#include "io/decoding.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/parse.h"
#include "io/dimensions.h"

bsv_decoding bsv_no_decoding(void) {
    const bsv_interval all = {-INFINITY, INFINITY};
    /* Adding −0 changes no number, not even the sign of a zero. */
    return (bsv_decoding){.scale = 1, .offset = -0.0, .valid_stored = all, .valid_unpacked = all};
}

static bool is_bounded(bsv_interval interval) {
    return interval.lowest > -INFINITY || interval.highest < INFINITY;
}

bool bsv_decoding_applies(const bsv_decoding *decoding) {
    return decoding->period > 0 || decoding->is_packed || decoding->mark_count > 0 ||
           is_bounded(decoding->valid_stored) || is_bounded(decoding->valid_unpacked);
}

static double wrapped(const bsv_decoding *decoding, double stored) {
    if (decoding->period > 0 && stored < decoding->wrap_from)
        return stored + decoding->period;
    if (decoding->period > 0 && stored >= decoding->wrap_from + decoding->period)
        return stored - decoding->period;
    return stored;
}

bsv_code bsv_decoding_add_mark(bsv_decoding *decoding, bsv_type type, double real, double imaginary,
                               bsv_error *error) {
    if (!bsv_type_is_double(type)) {
        real = (float)real;
        imaginary = (float)imaginary;
    }
    real = wrapped(decoding, real);
    bool is_new = !isnan(real);
    for (int i = 0; i < decoding->mark_count; i++)
        is_new &= decoding->marks[i][0] != real || decoding->marks[i][1] != imaginary;
    if (!is_new)
        return BSV_SUCCESS;
    if (decoding->mark_count == BSV_MOST_GAP_MARKS)
        return BSV_FAIL(error, BSV_INVALID, "it has more than %d values that mark missing data",
                        BSV_MOST_GAP_MARKS);
    decoding->marks[decoding->mark_count][0] = real;
    decoding->marks[decoding->mark_count++][1] = imaginary;
    return BSV_SUCCESS;
}

/* A dataset and its stored type, on which the meaning of its attributes depends. */
typedef struct {
    hid_t dataset;
    bsv_type type; /* as it is read */
    bool is_integer, is_signed, is_single;
    int bits;
} variable;

typedef struct {
    int count;
    bool are_integers;
    double values[BSV_MOST_GAP_MARKS];
} number_list;

/* Parses up to `most` numbers from an attribute that was written as text, such as "NaN" or "0,
 * 100". */
static bool parse_list(char *text, int most, number_list *list) {
    for (char *end = text; *(text = end + strspn(end, ", ")); list->count++) {
        if (list->count == most)
            return false;
        list->values[list->count] = bsv_plain_strtod(text, &end);
        if (end == text)
            return false;
    }
    return true;
}

/* Reads the attribute `name`, or gives an empty list if it is absent. One that is not a list of up
 * to `most` numbers is refused, because ignoring it would leave gaps as data. */
static bsv_code read_list(const variable *self, const char *name, int most, number_list *list,
                          bsv_error *error) {
    *list = (number_list){0};
    if (H5Aexists(self->dataset, name) <= 0)
        return BSV_SUCCESS;
    BSV_SCOPED const hid_t attribute = H5Aopen(self->dataset, name, H5P_DEFAULT);
    BSV_SCOPED const hid_t type = H5Aget_type(attribute);
    const int64_t count = bsv_hdf5_attribute_length(attribute);
    char *text = bsv_hdf5_attribute_text(self->dataset, name);
    const bool is_parsed = text && parse_list(text, most, list);
    free(text);
    if (is_parsed)
        return BSV_SUCCESS;
    if (count < 0 || count > most ||
        (count > 0 && H5Aread(attribute, H5T_NATIVE_DOUBLE, list->values) < 0))
        return BSV_FAIL(error, BSV_INVALID, "its attribute %s must be %s", name,
                        most == 1 ? "one number" : "a short list of numbers");
    list->count = (int)count;
    list->are_integers = H5Tget_class(type) == H5T_INTEGER;
    return BSV_SUCCESS;
}

/* Rounds an attribute's value as the variable's numbers are rounded. A float32 variable may have an
 * attribute in double precision, which its numbers would otherwise never equal. */
static double as_stored(const variable *self, double value) {
    return self->is_single ? (float)value : value;
}

static void take_signedness(const variable *self, bsv_decoding *decoding) {
    char *text = bsv_hdf5_attribute_text(self->dataset, "_Unsigned");
    if (text && self->is_integer && strcasecmp(text, self->is_signed ? "true" : "false") == 0) {
        decoding->period = ldexp(1, self->bits);
        decoding->wrap_from = self->is_signed ? 0 : -decoding->period / 2;
    }
    free(text);
}

static bsv_code take_packing(const variable *self, bsv_decoding *decoding, bsv_error *error) {
    number_list scales, offsets;
    BSV_TRY(read_list(self, "scale_factor", 1, &scales, error));
    BSV_TRY(read_list(self, "add_offset", 1, &offsets, error));
    if (scales.count + offsets.count == 0)
        return BSV_SUCCESS;
    if (bsv_type_is_complex(self->type))
        return BSV_FAIL(error, BSV_INVALID,
                        "it is complex and has a scale_factor or add_offset; save it unpacked");
    const double scale = scales.count ? scales.values[0] : 1, offset = offsets.values[0];
    if (decoding->is_packed && (decoding->scale != scale || decoding->offset != offset))
        return BSV_FAIL(error, BSV_INVALID,
                        "its scale_factor or add_offset differs from the virtual dataset's; "
                        "remove those, and each source is unpacked by its own");
    decoding->is_packed = true;
    decoding->scale = scale;
    decoding->offset = offset;
    return BSV_SUCCESS;
}

static bsv_code take_marks(const variable *self, const char *name, bsv_decoding *decoding,
                           bsv_error *error) {
    number_list marks;
    BSV_TRY(read_list(self, name, BSV_MOST_GAP_MARKS, &marks, error));
    for (int i = 0; i < marks.count; i++)
        BSV_TRY(bsv_decoding_add_mark(decoding, self->type, as_stored(self, marks.values[i]), 0,
                                      error));
    return BSV_SUCCESS;
}

/* Returns the default fill value, an NC_FILL_ constant of netcdf.h. For bytes it returns NaN, as a
 * reader may not assume a default for them. */
static double netcdf_default_fill(const variable *self) {
    if (!self->is_integer)
        return 0x1.ep122;
    if (self->bits == 8)
        return NAN;
    return self->is_signed ? 1 - ldexp(1, self->bits - 1) : ldexp(1, self->bits) - 1;
}

static bsv_code take_gaps(const variable *self, bsv_decoding *decoding, bsv_error *error) {
    const int known_marks = decoding->mark_count;
    BSV_TRY(take_marks(self, "_FillValue", decoding, error));
    /* A variable with a _FillValue has its −0 read as +0. That must stay so, because outputs record
     * a hash of the decoded numbers as `input_sample`. */
    if (decoding->mark_count > known_marks)
        decoding->offset += 0.0;
    if (H5Aexists(self->dataset, "_FillValue") <= 0 && bsv_is_netcdf_variable(self->dataset))
        BSV_TRY(bsv_decoding_add_mark(decoding, self->type, netcdf_default_fill(self), 0, error));
    /* R's integer NA is the most negative number. */
    if (self->is_integer && self->is_signed && H5Aexists(self->dataset, "rhdf5-NA.OK") > 0)
        BSV_TRY(bsv_decoding_add_mark(decoding, self->type, -ldexp(1, self->bits - 1), 0, error));
    return take_marks(self, "missing_value", decoding, error);
}

/* Takes the limits in the attribute `name`. They apply to the stored numbers, except that
 * floating-point limits on packed integers apply to the unpacked values. */
static bsv_code take_limits(const variable *self, const char *name, bool has_lowest,
                            bool has_highest, bsv_decoding *decoding, bsv_error *error) {
    const int count = has_lowest + has_highest;
    number_list limits;
    BSV_TRY(read_list(self, name, count, &limits, error));
    if (limits.count == 0)
        return BSV_SUCCESS;
    if (limits.count < count)
        return BSV_FAIL(error, BSV_INVALID, "its attribute %s must be two numbers", name);
    const bool are_unpacked = decoding->is_packed && self->is_integer && !limits.are_integers;
    bsv_interval *valid = are_unpacked ? &decoding->valid_unpacked : &decoding->valid_stored;
    for (int i = 0; !are_unpacked && i < count; i++)
        limits.values[i] = wrapped(decoding, as_stored(self, limits.values[i]));
    if (has_lowest)
        valid->lowest = fmax(valid->lowest, limits.values[0]);
    if (has_highest)
        valid->highest = fmin(valid->highest, limits.values[count - 1]);
    return BSV_SUCCESS;
}

bsv_code bsv_decoding_add_attributes(bsv_decoding *decoding, hid_t dataset, bsv_type type,
                                     bsv_error *error) {
    BSV_SCOPED const hid_t stored = H5Dget_type(dataset);
    if (stored < 0)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot read the datatype");
    variable self = {dataset, type, .is_integer = H5Tget_class(stored) == H5T_INTEGER,
                     .bits = 8 * (int)H5Tget_size(stored)};
    self.is_signed = self.is_integer && H5Tget_sign(stored) == H5T_SGN_2;
    self.is_single = !self.is_integer && self.bits == 32;
    BSV_TRY(take_packing(&self, decoding, error));
    if (bsv_type_is_complex(type)) /* its _FillValue is also the fill value of the dataset */
        return BSV_SUCCESS;
    take_signedness(&self, decoding);
    BSV_TRY(take_gaps(&self, decoding, error));
    BSV_TRY(take_limits(&self, "valid_range", true, true, decoding, error));
    BSV_TRY(take_limits(&self, "valid_min", true, false, decoding, error));
    return take_limits(&self, "valid_max", false, true, decoding, error);
}

static bool is_outside(bsv_interval valid, double value) {
    return value < valid.lowest || value > valid.highest;
}

static bool is_mark(const bsv_decoding *decoding, double real, double imaginary) {
    bool found = false;
    for (int i = 0; i < decoding->mark_count; i++)
        found |= real == decoding->marks[i][0] && imaginary == decoding->marks[i][1];
    return found;
}

void bsv_decode(const bsv_decoding *decoding, bsv_type type, void *numbers, int64_t count) {
    const bsv_decoding how = *decoding; /* a copy, which the stores below cannot alias */
    if (bsv_type_is_complex(type)) {
        for (int64_t i = 0; i < 2 * count; i += 2)
            if (is_mark(&how, bsv_load_real(type, numbers, i), bsv_load_real(type, numbers, i + 1)))
                bsv_store_real(type, numbers, i, NAN);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        const double stored = wrapped(&how, bsv_load_real(type, numbers, i));
        const double value = how.offset + how.scale * stored;
        const bool is_gap = is_mark(&how, stored, 0) || is_outside(how.valid_stored, stored) ||
                            is_outside(how.valid_unpacked, value);
        bsv_store_real(type, numbers, i, is_gap ? NAN : value);
    }
}
