#include "tests/support/conformance.h"

#include <stdio.h>

#include "tests/support/check.h"

enum { SKIPPED = 77 };

mf_compute target;

static void close_target(void)
{
    mf_compute_close(&target);
}

void conformance_start(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "cpu", *variant = strchr(name, '-');
    bool cuda = strncmp(name, "cuda", 4) == 0;
    if (variant) setenv(cuda ? "MFKIT_CUDA_ARCH" : "MFKIT_SIMD", variant + 1, 1);
    if (argc > 2) cmocka_set_test_filter(argv[2]);
    if (mf_compute_open(&target, cuda ? MF_DEVICE_CUDA : MF_DEVICE_CPU, 0, 0, &test_error) != MF_OK) {
        printf("SKIPPED %s: %s\n", name, test_error.text);
        exit(SKIPPED);
    }
    printf("on %s\n", target.description);
    atexit(close_target);
}
