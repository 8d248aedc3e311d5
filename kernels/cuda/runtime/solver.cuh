/* Small factorizations through cuSOLVER, which is loaded when it is first wanted. Matrices are square and
 * symmetric. */
#pragma once

#include "kernels/cuda/runtime/device.cuh"

namespace mf
{

/* Loads the library. False if it is not installed. */
bool has_solver();

class Solver
{
  public:
    Solver();
    Solver(const Solver &) = delete;
    ~Solver();

    /* Leaves R in the upper half, where R'R was the matrix. False if that is not positive definite. */
    bool factorize(float *square, int n);

    /* The values ascend. `with_vectors`, it leaves the unit eigenvectors as rows. False if they did not
     * converge. */
    bool diagonalise(double *square, double *values, int n, bool with_vectors);

  private:
    template <class T> T *workspace(int count);
    bool succeeded() const;

    void *handle_ = nullptr;
    Buffer<char> workspace_;
    Buffer<int> info_;
};

} // namespace mf
