#ifndef MF_BASE_CLOCK_H
#define MF_BASE_CLOCK_H

#include <time.h>

/* Seconds since an arbitrary moment, for measuring spans. */
static inline double mf_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
