// Times stock PETSc CUDA and our types in one process, on one rank. See docs/performance.md.
#include <complex>
#include <random>

#include "harness.hpp"

namespace bench {

double copy_rate() {
  static const double rate = [] {
    constexpr std::size_t bytes = std::size_t{1} << 30;
    void* both = nullptr;
    call_cuda(cudaMalloc(&both, 2 * bytes));
    call_cuda(cudaMemset(both, 0x5a, bytes));
    const double time = microseconds(5, [&] {
      call_cuda(cudaMemcpyAsync(static_cast<char*>(both) + bytes, both, bytes, cudaMemcpyDeviceToDevice));
    });
    call_cuda(cudaFree(both));
    return 2 * bytes / time;
  }();
  return rate;
}

OwnedVec random_vec(const char* type, PetscInt size, unsigned seed) {
  OwnedVec vec;
  call(VecCreate(PETSC_COMM_SELF, vec.out()));
  call(VecSetSizes(vec, size, size));
  call(VecSetType(vec, type));
  std::minstd_rand random(seed);
  PetscScalar* array = nullptr;
  call(VecGetArrayWrite(vec, &array));
  std::generate_n(array, size, [&] { return 1 + static_cast<double>(random()) / std::minstd_rand::modulus; });
  call(VecRestoreArrayWrite(vec, &array));
  return vec;
}

void require_agreement(const char* what, Vec a, Vec b, double tolerance) {
  PetscInt size = 0;
  const PetscScalar* x = nullptr;
  const PetscScalar* y = nullptr;
  call(VecGetLocalSize(a, &size));
  call(VecGetArrayRead(a, &x));
  call(VecGetArrayRead(b, &y));
  double difference = 0;
  double norm = 0;
  for (PetscInt i = 0; i < size; ++i) {
    difference += std::norm(x[i] - y[i]);
    norm += std::norm(x[i]);
  }
  call(VecRestoreArrayRead(b, &y));
  call(VecRestoreArrayRead(a, &x));
  require(std::sqrt(difference / norm) <= tolerance, Failure::wrong_state, what, ": the answers differ by ",
          std::sqrt(difference / norm));
}

namespace {

void run() {
  call(PetscCUDAManagedInitializePackage());
  const Device& device = *context().device;
  require(PetscDefined(HAVE_CUDA) && device.platform.is_gpu, Failure::unsupported,
          "The benchmark needs a GPU, and a PETSc built with CUDA");
  std::printf("%s, %s memory, copy rate %.0f GB/s. Times are microseconds.\n", device.platform.name.c_str(),
              name_of(device.kind), copy_rate() / 1e3);

  const std::pair<const char*, void (*)()> parts[] = {{"-products", time_products},
                                                      {"-solvers", time_solvers},
                                                      {"-vectors", time_vectors},
                                                      {"-lending", time_lending},
                                                      {"-trace", trace_iterations}};
  const auto chosen = [](const auto& part) {
    PetscBool set = PETSC_FALSE;
    call(PetscOptionsHasName(nullptr, nullptr, part.first, &set));
    return set == PETSC_TRUE;
  };
  const bool all = std::none_of(std::begin(parts), std::end(parts), chosen);
  for (const auto& part : parts) {
    if (all || chosen(part)) part.second();
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  PetscCall(
      PetscInitialize(&argc, &argv, nullptr, "Parts, by default all: -products -solvers -vectors -lending -trace\n"));
  PetscCall(cudamanaged::guard("bench", bench::run));
  PetscCall(PetscFinalize());
  return 0;
}
