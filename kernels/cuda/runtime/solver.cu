/* cuSOLVER stores by columns, so its lower half is our upper one. */
#include "kernels/cuda/runtime/solver.cuh"

#include "kernels/cuda/runtime/library.cuh"

namespace mf
{
namespace
{

constexpr int LOWER = 0;

/* Its version is one behind the toolkit's. */
const Library &cusolver()
{
    static const Library library("cuSOLVER", "libcusolver.so." + std::to_string(CUDART_VERSION / 1000 - 1));
    return library;
}

} // namespace

bool has_solver()
{
    return cusolver().has("cusolverDnCreate");
}

Solver::Solver() : info_(1)
{
    cusolver().call("cusolverDnCreate", &handle_);
}

Solver::~Solver()
{
    cusolver().release("cusolverDnDestroy", handle_);
}

template <class T> T *Solver::workspace(int count)
{
    if (workspace_.size() < count * sizeof(T)) workspace_ = Buffer<char>(count * sizeof(T));
    return reinterpret_cast<T *>(workspace_.get());
}

bool Solver::succeeded() const
{
    int info;
    check(cudaMemcpy(&info, info_.get(), sizeof info, cudaMemcpyDeviceToHost));
    return info == 0;
}

bool Solver::factorize(float *square, int n)
{
    int count = 0;
    cusolver().call("cusolverDnSpotrf_bufferSize", handle_, LOWER, n, square, n, &count);
    cusolver().call("cusolverDnSpotrf", handle_, LOWER, n, square, n, workspace<float>(count), count,
                    info_.get());
    return succeeded();
}

bool Solver::diagonalise(double *square, double *values, int n, bool with_vectors)
{
    int count = 0;
    cusolver().call("cusolverDnDsyevd_bufferSize", handle_, int(with_vectors), LOWER, n, square, n, values,
                    &count);
    cusolver().call("cusolverDnDsyevd", handle_, int(with_vectors), LOWER, n, square, n, values,
                    workspace<double>(count), count, info_.get());
    return succeeded();
}

} // namespace mf
