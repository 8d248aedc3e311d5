#include "pipeline/summary.h"

#include <math.h>

enum { BLOCKS = 256 };

typedef struct {
    float min, max;
    double sum, squares; /* of the differences from the first value, which keeps the variance accurate */
} block_sums;

static block_sums sum_block(const float *values, int64_t begin, int64_t end)
{
    float first = values[0], min = first, max = first;
    double sum = 0, squares = 0;
    for (int64_t j = begin; j < end; j++) {
        double difference = (double)values[j] - first;
        min = values[j] < min ? values[j] : min;
        max = values[j] > max ? values[j] : max;
        sum += difference;
        squares += difference * difference;
    }
    return (block_sums){min, max, sum, squares};
}

mf_value_summary mf_summarise_values(const float *values, int64_t count)
{
    if (count == 0) return (mf_value_summary){0};
    block_sums blocks[BLOCKS];
#pragma omp parallel for if (count > 1 << 18)
    for (int b = 0; b < BLOCKS; b++)
        blocks[b] = sum_block(values, count * b / BLOCKS, count * (b + 1) / BLOCKS);

    mf_value_summary summary = {.min = values[0], .max = values[0]};
    double shift = 0, squares = 0;
    for (int b = 0; b < BLOCKS; b++) {
        summary.min = fmin(summary.min, blocks[b].min);
        summary.max = fmax(summary.max, blocks[b].max);
        shift += blocks[b].sum / (double)count;
        squares += blocks[b].squares / (double)count;
    }
    summary.mean = values[0] + shift;
    summary.deviation = sqrt(fmax(0, squares - shift * shift));
    return summary;
}
