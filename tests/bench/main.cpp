// Times stock PETSc CUDA and our types in one process, on one rank. See docs/performance.md.
#include <random>

#include "exec/array_requests.hpp"
#include "harness.hpp"
#include "petsc/memory_choice.hpp"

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
  const OwnRequest forgotten_at_once;
  PetscScalar* array = nullptr;
  call(VecGetArrayWrite(vec, &array));
  std::generate_n(array, size, [&] { return 1 + static_cast<double>(random()) / std::minstd_rand::modulus; });
  call(VecRestoreArrayWrite(vec, &array));
  return vec;
}

void require_agreement(const char* what, Vec a, Vec b, double tolerance) {
  OwnedVec difference;
  PetscReal error = 0;
  PetscReal norm = 0;
  call(VecDuplicate(a, difference.out()));
  call(VecCopy(b, difference));
  call(VecAXPY(difference, -1, a));
  call(VecNorm(difference, NORM_2, &error));
  call(VecNorm(a, NORM_2, &norm));
  require(error <= tolerance * norm, Failure::wrong_state, what, ": the answers differ by ", error / norm);
}

void print_heading(const char* title) {
  std::printf("\n%-44s %10s %10s %6s %6s\n", title, "stock", "ours", "ratio", "target");
}

void print_ratio(const std::string& name, double stock_time, double our_time, double target,
                 const std::string& remark) {
  std::printf("%-44s %10.1f %10.1f %6.2f %6s  %s\n", name.c_str(), stock_time, our_time, stock_time / our_time,
              target > 0 ? concat(target).c_str() : "-", remark.c_str());
}

namespace {

void run() {
  setlinebuf(stdout);
  call(PetscCUDAManagedInitializePackage());
  const Device& device = *context().device;
  require(PetscDefined(HAVE_CUDA) && device.platform.is_gpu, Failure::unsupported,
          "The benchmark needs a GPU, and a PETSc built with CUDA");
  std::printf("%s, %s memory, copy rate %.0f GB/s. Times are microseconds.\n", device.platform.name.c_str(),
              memory_name(device.settings), copy_rate() / 1e3);

  const std::pair<const char*, void (*)()> parts[] = {{"-defaults", time_defaults},
                                                      {"-products", time_products},
                                                      {"-solvers", time_solvers},
                                                      {"-vectors", time_vectors},
                                                      {"-lending", time_lending},
                                                      {"-assembly", time_assembly},
                                                      {"-multigrid", time_multigrid},
                                                      {"-cavity", time_cavity},
                                                      {"-scaling", time_scaling},
                                                      {"-sweeps", time_sweeps},
                                                      {"-fusedamg", time_fused_multigrid},
                                                      {"-problems", time_multigrid_problems},
                                                      {"-trees", time_trees},
                                                      {"-compression", time_compression},
                                                      {"-blocks", time_blocks},
                                                      {"-columns", time_columns},
                                                      {"-trace", trace_iterations}};
  const auto chosen = [](const auto& part) {
    PetscBool set = PETSC_FALSE;
    call(PetscOptionsHasName(nullptr, nullptr, part.first, &set));
    return set == PETSC_TRUE;
  };
  const bool all = std::none_of(std::begin(parts), std::end(parts), chosen);
  for (const auto& part : parts) {
    if (all || chosen(part)) std::printf("(%.0f s)\n", microseconds_once(part.second) / 1e6);
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  PetscCall(PetscInitialize(
      &argc, &argv, nullptr,
      "Parts, by default all: -defaults -products -solvers -vectors -lending -assembly -multigrid -cavity -scaling "
      "-sweeps -fusedamg -problems -trees -compression -blocks -columns -trace\n"));
  PetscCall(cudamanaged::guard("bench", bench::run));
  PetscCall(PetscFinalize());
  return 0;
}
