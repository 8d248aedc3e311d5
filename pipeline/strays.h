/* Finding the few values that lie far from all the others, such as a 9999 that stands for "unknown". */
#ifndef MF_PIPELINE_STRAYS_H
#define MF_PIPELINE_STRAYS_H

#include "base/matrix.h"

typedef struct {
    int64_t count;   /* 0 if there are none; a long tail is not stray, since no gap sets it apart */
    int64_t first;   /* the place of one of them */
    float low, high; /* the range of the others */
} mf_strays;

mf_strays mf_find_strays(const mf_matrix *m);

#endif
