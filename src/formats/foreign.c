#include "formats/foreign.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#define MAGIC(text) text, sizeof(text) - 1
#define PETSC                                                                                      \
    "in PETSc's binary format; view it with `-mat_view :A.mtx:ascii_matrixmarket`, or read it "    \
    "with PetscBinaryIO.py and save it with batchsolve.write_input"

static const struct {
    const char *magic;
    int64_t length;
    const char *description;
} formats[] = {
    {MAGIC("Octave-1-"), "in Octave's binary format; in Octave, save it with -v7"},
    {MAGIC("CDF\x01"), "classic netCDF, which `nccopy -k nc4` converts"},
    {MAGIC("CDF\x02"), "classic netCDF, which `nccopy -k nc4` converts"},
    {MAGIC("CDF\x05"), "classic netCDF, which `nccopy -k nc4` converts"},
    {MAGIC("\x1F\x8B"),
     "compressed; `batchsolve import` reads gzipped text, and gunzip unpacks others"},
    /* The class numbers of a matrix and a vector, big-endian, as 32-bit and 64-bit integers. */
    {MAGIC("\x00\x12\x7B\x50"), PETSC},
    {MAGIC("\x00\x12\x7B\x4E"), PETSC},
    {MAGIC("\x00\x00\x00\x00\x00\x12\x7B\x50"), PETSC},
    {MAGIC("\x00\x00\x00\x00\x00\x12\x7B\x4E"), PETSC},
};

static const char *next_line(const char *text) {
    text += strcspn(text, "\n");
    return text + (*text == '\n');
}

/* A Harwell-Boeing file's third line starts with a type such as RUA, and its fourth line with a
 * Fortran format (Duff, Grimes and Lewis, "The Rutherford-Boeing Sparse Matrix Collection",
 * 1997). */
static bool is_harwell_boeing(const char *text) {
    static const char *const letters[] = {"RCPIQ", "SUHZR", "AE"};
    const char *type = next_line(next_line(text)), *layout = next_line(type);
    for (int i = 0; i < 3; i++)
        if (!type[i] || !strchr(letters[i], toupper((unsigned char)type[i])))
            return false;
    return type[3] == ' ' && layout[strspn(layout, " ")] == '(';
}

const char *bsv_foreign_format(const char *start, int64_t length) {
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (length >= formats[i].length &&
            memcmp(start, formats[i].magic, (size_t)formats[i].length) == 0)
            return formats[i].description;
    if (is_harwell_boeing(start))
        return "in the Harwell-Boeing or Rutherford-Boeing format; convert it to Matrix Market, as "
               "with SciPy's hb_read and mmwrite";
    return NULL;
}
