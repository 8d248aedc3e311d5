/* The dense products of implicit ALS, in fp32. All arrays are in the GPU's memory. */
#pragma once

#include "kernels/cuda/als/system.cuh"

namespace mf::als
{

size_t gram_scratch_bytes(int width, int64_t n_rows);

/* gram = Y'Y, for n_rows rows of `width`. Y is the packed rows where there are any: a b made of those lies in
 * the range of their G, and a singular system would magnify whatever lay outside. */
void find_gram(float *gram, const FixedSide &y, int64_t n_rows, int width, char *scratch);

/* out = in G, where G is some of the columns of a matrix with `width` rows and columns. The pitches are the
 * distances between rows. */
void times_gram(float *out, int out_pitch, const float *in, int in_pitch, int n_rows, const float *gram,
                int width, int columns);

} // namespace mf::als
