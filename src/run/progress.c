#include "run/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"

enum { BAR_WIDTH = 20 };
#define REDRAW_SECONDS 0.1
#define FIRST_LINE_SECONDS 2.0
#define LONGEST_SILENCE 60.0

static bool parent_link_has(const char *link, const char *text) {
    char path[64], target[512] = "";
    snprintf(path, sizeof path, "/proc/%d/%s", (int)getppid(), link);
    return readlink(path, target, sizeof target - 1) > 0 && strstr(target, text);
}

static bool is_under_open_mpi_5(void) {
    return parent_link_has("exe", "/prte");
}

/* Open MPI 5 holds a rank's text back until its line ends. This ends a line, but first moves the
 * cursor up, so that it stays in its row. */
static const char *line_end(void) {
    return is_under_open_mpi_5() ? "\033[A\n" : "";
}

/* Whether stderr ends at a terminal. mpirun gives its ranks a pipe, so under mpirun this depends on
 * where mpirun's own stderr goes. */
static bool reaches_terminal(void) {
    const char *kind = getenv("TERM");
    if (kind && strcmp(kind, "dumb") == 0)
        return false;
    const bool under_mpirun = parent_link_has("exe", "/orterun") || is_under_open_mpi_5();
    return under_mpirun ? parent_link_has("fd/2", "/dev/pts/") : isatty(STDERR_FILENO);
}

bsv_progress bsv_progress_start(int64_t total, bool enabled) {
    const bool on_terminal = enabled && reaches_terminal();
    return (bsv_progress){.enabled = enabled && total > 0,
                          .on_terminal = on_terminal,
                          .total = total,
                          .units = total,
                          .start = bsv_seconds(),
                          .next_report = on_terminal ? REDRAW_SECONDS : FIRST_LINE_SECONDS};
}

static bsv_text pace(int64_t finished, int64_t total, double elapsed) {
    bsv_text pace = {""};
    if (finished == 0)
        return pace;
    const double rate = (double)finished / elapsed;
    const int64_t left = (int64_t)fmin(ceil((double)(total - finished) / rate), 1e9);
    const int thousands = (rate >= 999.5) + (rate >= 999.5e3) + (rate >= 999.5e6);
    bsv_append(pace.text, sizeof pace.text, ", %.3g%s items/s, %" PRId64 ":%02d:%02d left",
               rate / pow(1000, thousands), (const char *[]){"", "k", "M", "G"}[thousands],
               left / 3600, (int)(left / 60 % 60), (int)(left % 60));
    return pace;
}

void bsv_progress_update(bsv_progress *progress, int64_t finished) {
    const double elapsed = bsv_seconds() - progress->start;
    if (!progress->enabled || elapsed < progress->next_report)
        return;
    const double share = (double)finished / (double)progress->units;
    if (progress->units != progress->total)
        finished = (int64_t)(share * (double)progress->total);
    const bsv_text speed = pace(finished, progress->total, elapsed);
    if (progress->on_terminal) {
        char bar[BAR_WIDTH + 1] = "";
        memset(bar, '#', (size_t)(share * BAR_WIDTH));
        fprintf(stderr, "\r[%-*s] %3d%%%s\033[K%s", BAR_WIDTH, bar, (int)(100 * share), speed.text,
                line_end());
        progress->drawn = true;
        progress->next_report = elapsed + REDRAW_SECONDS;
    } else {
        fprintf(stderr, "batchsolve: %d%%, %" PRId64 " of %" PRId64 " items%s\n",
                (int)(100 * share), finished, progress->total, speed.text);
        progress->next_report = elapsed + fmin(elapsed, LONGEST_SILENCE);
    }
}

void bsv_progress_end(const bsv_progress *progress) {
    if (progress->drawn)
        fprintf(stderr, "\r\033[K%s", line_end());
}
