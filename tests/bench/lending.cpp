// A simulation's step: its kernel fills b, PETSc solves, its kernel reads x.
#include <numeric>

#include "kernels/vector/elementwise.hpp"
#include "kernels/vector/formulas.hpp"
#include "matrices.hpp"

namespace bench {
namespace {

constexpr int iterations = 10;

/// Stands for the simulation's kernels: out = 2 in, on the default stream, past all our bookkeeping.
void user_kernel(PetscInt size, PetscScalar* out, const PetscScalar* in) {
  const ForEach<Map<formula::Scale>> kernel{{static_cast<std::size_t>(size),
                                             reinterpret_cast<Scalar*>(out),
                                             {{reinterpret_cast<const Scalar*>(in)}},
                                             {{}, Scalar(2)}}};
  call_cuda(static_cast<cudaError_t>(
      run_on_gpu(kernel, {context().device->platform.device, 1, false, false, default_stream})));
}

void time_steps() {
  HostMatrix matrix = stencil(128, 7);
  const PetscInt n = matrix.rows();
  const std::size_t bytes = n * sizeof(PetscScalar);
  const Field source(n), b_field(n), x_field(n), result(n);
  std::vector<PetscScalar> host(n);
  for (PetscInt i = 0; i < n; ++i) host[i] = 1 + std::sin(i);
  call_cuda(cudaMemcpy(source.data, host.data(), bytes, cudaMemcpyDefault));

  OwnedVec reference;
  const auto report = [&](const char* name, const auto& step) {
    call_cuda(cudaMemset(result.data, 0, bytes));
    std::printf("%-44s %9.1f\n", name, microseconds(3, step));
    OwnedVec answer;
    call_cuda(cudaMemcpy(host.data(), result.data, bytes, cudaMemcpyDefault));
    call(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, n, host.data(), answer.out()));
    if (!reference) {
      call(VecDuplicate(answer, reference.out()));
      call(VecCopy(answer, reference));
    }
    require_agreement(name, reference, answer, 1e-10);
  };

  const OwnedMat their_matrix = matrix.as(stock.mat);
  const Solver theirs(their_matrix, KSPCG);
  OwnedVec b = random_vec(stock.vec, n, 1);
  OwnedVec x = random_vec(stock.vec, n, 2);
  std::vector<PetscInt> all(n);
  std::iota(all.begin(), all.end(), 0);
  PetscScalar* to = nullptr;
  const PetscScalar* from = nullptr;
  report("stock, VecSetValues and VecGetValues", [&] {
    user_kernel(n, b_field.data, source.data);
    call_cuda(cudaMemcpy(host.data(), b_field.data, bytes, cudaMemcpyDefault));
    call(VecSetValues(b, n, all.data(), host.data(), INSERT_VALUES));
    call(VecAssemblyBegin(b));
    call(VecAssemblyEnd(b));
    theirs.solve(b, x, iterations);
    call(VecGetValues(x, n, all.data(), host.data()));
    call_cuda(cudaMemcpy(x_field.data, host.data(), bytes, cudaMemcpyDefault));
    user_kernel(n, result.data, x_field.data);
  });
  report("stock, VecCUDAGetArray", [&] {
    call(VecCUDAGetArrayWrite(b, &to));
    user_kernel(n, to, source.data);
    call(VecCUDARestoreArrayWrite(b, &to));
    theirs.solve(b, x, iterations);
    call(VecCUDAGetArrayRead(x, &from));
    user_kernel(n, result.data, from);
    call(VecCUDARestoreArrayRead(x, &from));
  });

  const OwnedMat our_matrix = matrix.as(ours.mat);
  const Solver mine(our_matrix, KSPCG);
  call(VecDestroy(b.out()));
  call(VecDestroy(x.out()));
  call(VecCreateCUDAManagedWithArray(PETSC_COMM_SELF, 1, n, n, b_field.data, b.out()));
  call(VecCreateCUDAManagedWithArray(PETSC_COMM_SELF, 1, n, n, x_field.data, x.out()));
  report("ours, lent arrays", [&] {
    user_kernel(n, b_field.data, source.data);
    call(VecCUDAManagedMarkModified(b));
    mine.solve(b, x, iterations);
    user_kernel(n, result.data, x_field.data);
  });
  report("ours, lent arrays with the Async calls", [&] {
    call(VecCUDAManagedGetArrayWriteAsync(b, &to, default_stream));
    user_kernel(n, to, source.data);
    call(VecCUDAManagedRestoreArrayWriteAsync(b, &to, default_stream));
    mine.solve(b, x, iterations);
    call(VecCUDAManagedGetArrayReadAsync(x, &from, default_stream));
    user_kernel(n, result.data, from);
    call(VecCUDAManagedRestoreArrayReadAsync(x, &from, default_stream));
  });
}

void time_wrapping(PetscInt n) {
  const Field field(n);
  const OwnedVec whole = random_vec(ours.vec, n, 1);
  const Counters before = context().device->counters;
  const double wrap = microseconds(200, [&] {
    OwnedVec vec;
    call(VecCreateCUDAManagedWithArray(PETSC_COMM_SELF, 1, n, n, field.data, vec.out()));
  });
  const double slice = microseconds(200, [&] {
    OwnedVec vec;
    call(VecCUDAManagedCreateSlice(whole, 1, n - 1, vec.out()));
  });
  const double place = microseconds(200, [&] {
    call(VecPlaceArray(whole, field.data));
    call(VecResetArray(whole));
  });
  const Counters& after = context().device->counters;
  require(after.allocations == before.allocations && after.copied() == before.copied(), Failure::wrong_state,
          "Wrapping allocated or copied");
  std::printf("%9d entries: wrap and destroy %.1f, slice and destroy %.1f, place and reset %.1f (target 20)\n",
              static_cast<int>(n), wrap, slice, place);
}

}  // namespace

void time_lending() {
  std::printf("\nFill, %d CG iterations, read; 128^3\n", iterations);
  time_steps();
  time_wrapping(1000);
  time_wrapping(1 << 26);
}

}  // namespace bench
