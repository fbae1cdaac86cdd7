/* A *container* is a binary file of arrays that is not HDF5: NumPy's .npy or .npz, or a MATLAB file
 * of versions 5 to 7. Its arrays are its *variables*. The reader of each format fills in this
 * description, and formats/open.h chooses the reader. */
#pragma once

#include <pthread.h>

#include "text/npy.h"

/* One array. A sparse matrix NAME is the variables NAME/indptr, NAME/indices and NAME/data. */
typedef struct {
    bsv_text name;   /* "" if it is only a part of another, and is not shown */
    bsv_text fault;  /* why it cannot be read, or "" */
    bsv_npy numbers; /* how its numbers are stored, in NumPy's terms */
    /* Set for the `data` of a sparse matrix, if the file says so. */
    char sparse_format[4];
    int64_t sparse_size[2];

    int64_t origin; /* its index among the members of the file */
    /* Once it is prepared, its bytes are in `parts`, or else in the file `descriptor` from
     * numbers.offset on, or else in the library's `stream`. */
    bool is_prepared;
    const char *parts[2]; /* the second has the imaginary parts, if those are kept apart */
    int descriptor;       /* −1 for none */
    void *stream;
    void *memory; /* what is freed with it */
} bsv_variable;

typedef struct bsv_container bsv_container;

/* An open container. */
struct bsv_container {
    const char *name;
    int descriptor;
    int64_t bytes;        /* of the file */
    int64_t memory_limit; /* for a variable that has to be held whole */
    const char *layout;   /* words for `inspect`, such as "in a NumPy archive" */
    bool is_by_matlab;    /* each shape is listed from its last axis, as in MATLAB's HDF5 files */
    int64_t count;
    bsv_variable *variables;

    /* The format's reader sets those that it needs. */
    void *library;
    bsv_code (*prepare)(bsv_container *self, bsv_variable *variable, bsv_error *error);
    bsv_code (*read_stream)(const bsv_variable *variable, int64_t offset, int64_t bytes,
                            void *buffer, bsv_error *error);
    void (*close_library)(bsv_container *self);
    pthread_mutex_t stream_lock;
};

/* Adds an empty variable, and sets `*variable` to it. Earlier variables may move. */
bsv_code bsv_container_add(bsv_container *self, const char *name, bsv_variable **variable,
                           bsv_error *error);

/* Returns the variable called `name`, or NULL. */
bsv_variable *bsv_container_find(const bsv_container *self, const char *name);

/* Refuses to hold `bytes` bytes at once if that is above the container's limit. */
bsv_code bsv_container_check_memory(const bsv_container *self, int64_t bytes, bsv_error *error);

/* Makes a variable ready to be read. It refuses one whose checksum is wrong. */
bsv_code bsv_variable_prepare(bsv_container *self, bsv_variable *variable, bsv_error *error);

/* Reads `count` numbers of a prepared variable as they are stored, from the index `first` on.
 * Several threads may read at once. */
bsv_code bsv_variable_read(bsv_container *self, const bsv_variable *variable, int64_t first,
                           int64_t count, void *buffer, bsv_error *error);

/* Closes and frees a container, which may be NULL. */
void bsv_container_close(bsv_container *self);
