/* The GPU's operations; backend.h says what they do. */
#pragma once

#include "kernels/cuda/device.cuh"

namespace mf
{

} // namespace mf
