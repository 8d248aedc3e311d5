/* The two ways of solving all the rows of a side that have entries. */
#pragma once

#include <memory>

#include "kernels/cuda/als/rows.cuh"

namespace mf::als
{

/* Its rows must outlive it. */
class RowSolver
{
  public:
    virtual ~RowSolver() = default;
    virtual size_t scratch_bytes() const = 0;
    virtual void solve(System s, char *scratch) = 0;
};

/* About the most that a solver wants for scratch, given the entries of all the shares. */
inline size_t usual_scratch_bytes(int64_t n_entries)
{
    return mf_clamp(2 * n_entries, 32 << 20, 1 << 30);
}

/* Forms each system on tensor cores, from packed rows. Null if the GPU cannot hold a system of this size. The
 * side's counts decide where long rows are cut, so that the share does not change a row's bytes. */
std::unique_ptr<RowSolver> make_tensor_solver(mf_device *dev, const Rows &rows, const mf_factor_side &side,
                                              int rank, Form form);

/* For implicit values in fp16, and steps of CG. */
std::unique_ptr<RowSolver> make_block_solver(mf_device *dev, const Rows &rows, const mf_factor_side &side);

/* Forms no system, and passes over the entries for each step of CG: any rank, and either precision. */
std::unique_ptr<RowSolver> make_matrix_free_solver(mf_device *dev, const Rows &rows, int stride);

} // namespace mf::als
