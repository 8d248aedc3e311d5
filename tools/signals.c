#include "tools/signals.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/numbers.h"
#include "formats/output.h"

static void clean_up_and_die(int number)
{
    mf_output_abandon_all();
    signal(number, SIG_DFL);
    raise(number);
}

/* A mapped input that is cut short, or whose disk fails, shows as SIGBUS. */
static void report_lost_input(int number)
{
    static const char message[] =
        "mfkit: an input file shrank or became unreadable while in use; run again\n";
    (void)number;
    mf_output_abandon_all();
    ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    (void)written;
    _exit(1);
}

void mf_signals_install(void)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGABRT, SIGXCPU};
    for (size_t i = 0; i < MF_COUNT(fatal); i++) {
        struct sigaction inherited, action = {.sa_handler = clean_up_and_die};
        /* nohup, and a shell's background jobs, rely on ignored signals staying ignored. */
        if (sigaction(fatal[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(fatal[i], &action, NULL);
    }
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = report_lost_input}, NULL);
    /* So that passing a file size limit is a failed write, with a message. */
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    atexit(mf_output_abandon_all); /* OpenMP exits by itself when it cannot start a thread */
}
