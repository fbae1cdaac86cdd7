#include "run/stop.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

#include "base/system.h"

static const int signals[] = {SIGUSR1, SIGTERM, SIGINT};
static atomic_int caught;
static atomic_llong first_second;

/* A repeated SIGINT ends the process at once, but only if it comes over a second after the first
 * signal, because launchers may deliver one signal twice. */
static void note_signal(int number) {
    const long long second = (long long)bsv_seconds();
    if (atomic_exchange(&caught, number) == 0) {
        first_second = second;
    } else if (number == SIGINT && second > first_second + 1) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
}

static void handle_all(void (*handler)(int)) {
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &action, NULL); /* it fails only for a signal that does not exist */
}

void bsv_stop_catch_signals(void) {
    handle_all(note_signal);
}

void bsv_stop_release_signals(void) {
    handle_all(SIG_DFL);
    if (caught)
        raise(caught);
}

bool bsv_stop_is_asked(void) {
    return caught != 0;
}
