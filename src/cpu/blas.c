#include "cpu/blas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <sys/mman.h>

#include "base/system.h"
#include "base/text.h"

#define BUFFER_BYTES (129 * BSV_MIB) /* OpenBLAS's BUFFER_SIZE on x86-64, and a page */
#define SPARE_BYTES (16 * BSV_MIB)   /* left for each thread's stack and small allocations */
enum { MOST_BUFFERS = 64 };

/* Functions of OpenBLAS, and of its OpenMP library, that cblas.h does not declare. */
static struct {
    int (*omp_get_max_threads)(void);
    void (*omp_set_num_threads)(int);
    void *(*take_buffer)(int);
    void (*return_buffer)(void *);
} found;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_room = PTHREAD_COND_INITIALIZER;
static int holders;                          /* the holds that have not ended */
static int callers_threads;                  /* OpenBLAS's thread count before the first hold */
static int buffers;                          /* how many buffers have been reserved */
static int inside, most_inside = INT_MAX;    /* the threads in OpenBLAS, and their limit */
static _Thread_local int own_openmp_threads; /* this thread's count before it entered */

static void find_functions(void) {
    if (openblas_get_parallel() == OPENBLAS_OPENMP) {
        *(void **)&found.omp_get_max_threads = dlsym(RTLD_DEFAULT, "omp_get_max_threads");
        *(void **)&found.omp_set_num_threads = dlsym(RTLD_DEFAULT, "omp_set_num_threads");
    }
    *(void **)&found.take_buffer = dlsym(RTLD_DEFAULT, "blas_memory_alloc");
    *(void **)&found.return_buffer = dlsym(RTLD_DEFAULT, "blas_memory_free");
}

bool bsv_blas_is_serial(void) {
    return openblas_get_parallel() == OPENBLAS_SEQUENTIAL;
}

/* Sets the OpenMP thread count of the calling thread, and returns the count that it had. */
static int set_openmp_threads(int count) {
    if (!found.omp_get_max_threads || !found.omp_set_num_threads)
        return count;
    const int before = found.omp_get_max_threads();
    found.omp_set_num_threads(count);
    return before;
}

/* Sets OpenBLAS's thread count. The OpenMP build also changes the count for the caller's own
 * parallel regions when it does that, so that count is restored. */
static void set_blas_threads(int count) {
    const int callers = set_openmp_threads(1);
    openblas_set_num_threads(count);
    set_openmp_threads(callers);
}

static bool can_map(int64_t bytes) {
    void *trial = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return trial != MAP_FAILED && munmap(trial, (size_t)bytes) == 0;
}

/* Makes OpenBLAS map up to `wanted` buffers now, each after a trial mapping has shown that there is
 * room for it. OpenBLAS keeps a buffer once it has mapped it. */
static void reserve_buffers(int wanted) {
    void *taken[MOST_BUFFERS];
    const bool can_take = found.take_buffer && found.return_buffer;
    int count = 0;
    for (; count < bsv_min(wanted, MOST_BUFFERS); count++) {
        const int64_t unmapped = can_take ? 1 : count + 1 - buffers;
        if (count >= buffers && !can_map(unmapped * BUFFER_BYTES + wanted * SPARE_BYTES))
            break;
        if (can_take)
            taken[count] = found.take_buffer(0);
    }
    for (int i = 0; can_take && i < count; i++)
        found.return_buffer(taken[i]);
    buffers = (int)bsv_max(buffers, count);
}

void bsv_blas_hold(int threads) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_functions);
    pthread_mutex_lock(&lock);
    if (holders++ == 0) {
        callers_threads = openblas_get_num_threads();
        set_blas_threads(1);
        most_inside = bsv_blas_is_serial() ? 1 : INT_MAX;
        if (bsv_address_space_limit() != BSV_TOO_LARGE) {
            reserve_buffers((int)bsv_min(threads, most_inside));
            most_inside = (int)bsv_min(buffers, most_inside);
        }
    }
    pthread_mutex_unlock(&lock);
}

void bsv_blas_release(void) {
    pthread_mutex_lock(&lock);
    if (--holders == 0)
        set_blas_threads(callers_threads);
    pthread_mutex_unlock(&lock);
}

/* `most_inside` changes only at the start of the first hold, so it can be read without the lock. */
bsv_code bsv_blas_enter(bsv_error *error) {
    if (most_inside == 0)
        return BSV_FAIL(
            error, BSV_NO_MEMORY,
            "OpenBLAS needs %s more of address space than `ulimit -v` or `ulimit -d` leaves",
            bsv_bytes_text(BUFFER_BYTES + SPARE_BYTES).text);
    if (most_inside < INT_MAX) {
        pthread_mutex_lock(&lock);
        while (inside == most_inside)
            pthread_cond_wait(&has_room, &lock);
        inside++;
        pthread_mutex_unlock(&lock);
    }
    own_openmp_threads = set_openmp_threads(1);
    return BSV_SUCCESS;
}

void bsv_blas_leave(void) {
    set_openmp_threads(own_openmp_threads);
    if (most_inside == INT_MAX)
        return;
    pthread_mutex_lock(&lock);
    inside--;
    pthread_cond_signal(&has_room);
    pthread_mutex_unlock(&lock);
}
