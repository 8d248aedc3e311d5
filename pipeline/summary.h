/* Statistics of a matrix's values. */
#ifndef MF_PIPELINE_SUMMARY_H
#define MF_PIPELINE_SUMMARY_H

#include <stdint.h>

typedef struct {
    double min, max, mean, deviation; /* all 0 when there are no values */
} mf_value_summary;

/* Sums in fixed blocks, so the result does not depend on the number of threads. */
mf_value_summary mf_summarise_values(const float *values, int64_t count);

#endif
