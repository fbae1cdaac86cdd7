#include "cli/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"

bsv_code bsv_process_open_streams(bsv_error *error) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && errno == EBADF && open("/dev/null", O_RDWR) != stream)
            return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot open /dev/null");
    return BSV_SUCCESS;
}

void bsv_process_mention_limit(bsv_error *error) {
    const int64_t limit = bsv_address_space_limit();
    if (limit != BSV_TOO_LARGE && error->code != BSV_INVALID)
        bsv_append(error->message, sizeof error->message,
                   "; `ulimit -v` or `ulimit -d` limits this process to %s",
                   bsv_bytes_text(limit).text);
}

/* When OpenBLAS is loaded, it maps a large buffer for each core, for threads that batchsolve never
 * uses. Under a limit on the address space, it keeps trying for ever. Only environment variables
 * that are set before it is loaded prevent that. So under such a limit the program restarts itself
 * with these settings, before any library is initialised. MALLOC_ARENA_MAX keeps malloc from
 * reserving 64 MiB for each thread. */
static void restart_under_limit(int count, char **arguments, char **environment) {
    static char *const settings[] = {"OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1",
                                     "MALLOC_ARENA_MAX=1"};
    enum { SETTINGS = sizeof settings / sizeof *settings };
    (void)count;
    if (bsv_address_space_limit() == BSV_TOO_LARGE)
        return;
    size_t length = 0;
    while (environment[length])
        length++;
    char **changed = calloc(length + SETTINGS + 1, sizeof *changed);
    if (!changed)
        return;
    memcpy(changed, settings, sizeof settings);
    size_t kept = SETTINGS, already_set = 0;
    for (size_t i = 0; i < length; i++) {
        bool is_replaced = false;
        for (size_t k = 0; k < SETTINGS; k++) {
            is_replaced |= strncmp(environment[i], settings[k], strlen(settings[k]) - 1) == 0;
            already_set += strcmp(environment[i], settings[k]) == 0;
        }
        if (!is_replaced)
            changed[kept++] = environment[i];
    }
    if (already_set < SETTINGS) /* if it fails, the program goes on as it is */
        execve((const char *)getauxval(AT_EXECFN), arguments, changed);
    free(changed);
}

__attribute__((section(".preinit_array"),
               used)) static void (*const before_libraries)(int, char **,
                                                            char **) = restart_under_limit;
