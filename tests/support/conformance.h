/* The conformance suite's start. Each program takes one target: cpu-baseline, cpu-avx2, cpu-avx512, cuda, or
 * cuda-75 for the oldest GPUs' paths. */
#ifndef MF_TESTS_SUPPORT_CONFORMANCE_H
#define MF_TESTS_SUPPORT_CONFORMANCE_H

#include "kernels/compute.h"

extern mf_compute target;

/* Opens the target, or says why this machine lacks it and exits with CTest's code for a skip. */
void conformance_start(int argc, char **argv);

#endif
