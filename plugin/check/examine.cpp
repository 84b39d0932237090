// The checks use the plugin as a user's program does, through its public calls alone.
#include <cuda_runtime_api.h>
#include <petscksp.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <memory>
#include <petsccudamanaged.hpp>

#include "findings.hpp"

namespace check {
namespace {

namespace cm = petsc_cudamanaged;

constexpr PetscInt length = 1 << 20;

template <class Object, PetscErrorCode (*Destroy)(Object*)>
struct Scoped {
  Scoped() = default;
  ~Scoped() { static_cast<void>(Destroy(&object)); }
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  operator Object() const { return object; }
  Object object = nullptr;
};

struct Vector : Scoped<Vec, VecDestroy> {
  Vector() = default;
  Vector(PetscInt size, PetscScalar value) {
    cm::check(VecCreateCUDAManaged(PETSC_COMM_SELF, size, size, &object));
    cm::check(VecSet(object, value));
  }
};

void write(Text& text, const std::string& words) { std::snprintf(text.data(), text.size(), "%s", words.c_str()); }

void expect(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

/// The last entries are the last to be written, so they are read first.
bool all_are(const PetscScalar* array, PetscInt size, PetscScalar value) {
  return std::all_of(std::make_reverse_iterator(array + size), std::make_reverse_iterator(array),
                     [&](PetscScalar entry) { return entry == value; });
}

bool all_are(Vec vec, PetscInt size, PetscScalar value) {
  const PetscScalar* array = nullptr;
  cm::check(VecGetArrayRead(vec, &array));
  const bool same = all_are(array, size, value);
  cm::check(VecRestoreArrayRead(vec, &array));
  return same;
}

void race(Findings&) {
  const Vector x(length, 0);
  const Vector y(length, 0);
  for (int round = 1; round <= 50; ++round) {
    cm::check(VecSet(x, 1));
    cm::check(VecAXPY(y, 1, x));
    PetscScalar* array = nullptr;
    cm::check(VecGetArray(x, &array));
    std::fill(std::make_reverse_iterator(array + length), std::make_reverse_iterator(array), 7);
    cm::check(VecRestoreArray(x, &array));
    expect(all_are(y, length, static_cast<PetscReal>(round)), "A host write overtook a kernel's read");
  }
}

void wrap(Findings&) {
  const Vector owner(length + 1, 1);
  const cm::ReadWriteView view(owner);
  PetscScalar* const array = view.span().data() + 1;
  PetscBool host_reaches = PETSC_FALSE;
  cm::check(PetscCUDAManagedGetPointerAccess(array, &host_reaches, nullptr));
  Vector lent;
  cm::check(VecCreateCUDAManagedWithArray(PETSC_COMM_SELF, 1, length, length, array, &lent.object));
  for (int round = 0; round < 20; ++round) {
    cm::check(VecShift(lent, 2));
    expect(host_reaches ? all_are(array, length, 3) : all_are(lent, length, 3), "A lent array was not ready");
    if (host_reaches) {
      std::fill_n(array, length, 1);
    } else {
      cm::check(VecSet(lent, 1));
    }
    cm::check(VecCUDAManagedMarkModified(lent));
    PetscReal norm = 0;
    cm::check(VecNorm(lent, NORM_INFINITY, &norm));
    expect(norm == 1, "A write to a lent array was not seen");
  }
}

void slice(Findings&) {
  Vector front;
  Vector back;
  {
    const Vector whole(2 * length + 1, 1);
    cm::check(VecCUDAManagedCreateSlice(whole, 0, length, &front.object));
    cm::check(VecCUDAManagedCreateSlice(whole, length + 1, length, &back.object));
    cm::check(VecScale(whole, 2));
    cm::check(VecAXPY(back, 1, front));
  }
  expect(all_are(front, length, 2) && all_are(back, length, 4), "Slices did not follow their parent");
}

/// A seven-point matrix, with the solution 1 everywhere.
struct Poisson {
  Poisson(PetscInt n, const char* method, const char* preconditioner) : x(n * n * n, 0), b(n * n * n, 1) {
    const PetscInt size = n * n * n;
    std::vector<PetscInt> rows;
    std::vector<PetscInt> columns;
    std::vector<PetscScalar> values;
    for (PetscInt row = 0; row < size; ++row) {
      for (const PetscInt step : {-n * n, -n, PetscInt{-1}, PetscInt{0}, PetscInt{1}, n, n * n}) {
        if (row + step < 0 || row + step >= size) continue;
        rows.push_back(row);
        columns.push_back(row + step);
        values.emplace_back(step == 0 ? 6 : -1);
      }
    }
    cm::check(MatCreate(PETSC_COMM_SELF, &mat.object));
    cm::check(MatSetSizes(mat, size, size, size, size));
    cm::check(MatSetType(mat, MATAIJCUDAMANAGED));
    cm::check(MatSetPreallocationCOO(mat, static_cast<PetscCount>(rows.size()), rows.data(), columns.data()));
    cm::check(MatSetValuesCOO(mat, values.data(), INSERT_VALUES));
    cm::check(MatMult(mat, Vector(size, 1), b));
    PC pc = nullptr;
    cm::check(KSPCreate(PETSC_COMM_SELF, &ksp.object));
    cm::check(KSPSetOperators(ksp, mat, mat));
    cm::check(KSPSetType(ksp, method));
    cm::check(KSPGetPC(ksp, &pc));
    cm::check(PCSetType(pc, preconditioner));
    cm::check(KSPSetTolerances(ksp, 1e-6, PETSC_CURRENT, PETSC_CURRENT, 500));
    cm::check(KSPSetFromOptions(ksp));
  }

  Vector x, b;
  Scoped<Mat, MatDestroy> mat;
  Scoped<KSP, KSPDestroy> ksp;
};

void expect_solution(const Poisson& problem) {
  cm::check(KSPSolve(problem.ksp, problem.b, problem.x));
  PetscReal error = 0;
  cm::check(VecShift(problem.x, -1));
  cm::check(VecNorm(problem.x, NORM_INFINITY, &error));
  expect(error < 1e-3, "A solve gave a wrong solution");
}

void solve(Findings&) {
  for (const auto& [method, preconditioner] :
       {std::pair<const char*, const char*>(KSPCG, PCGAMG), {KSPFUSEDCG, PCJACOBI}, {KSPBCGS, PCILU}})
    expect_solution(Poisson(24, method, preconditioner));
}

/// Passes without cuDSS too, since the plugin then factors by itself.
void solve_directly(Findings& findings) {
  const Poisson problem(12, KSPPREONLY, PCLU);
  PC pc = nullptr;
  cm::check(KSPGetPC(problem.ksp, &pc));
  cm::check(PCFactorSetMatSolverType(pc, MATSOLVERCUDAMANAGED));
  expect_solution(problem);
  std::array<char, 4096> view{};
  const std::unique_ptr<FILE, int (*)(FILE*)> file(fmemopen(view.data(), view.size() - 1, "w"), std::fclose);
  Scoped<PetscViewer, PetscViewerDestroy> viewer;
  cm::check(PetscViewerASCIIOpenWithFILE(PETSC_COMM_SELF, file.get(), &viewer.object));
  cm::check(PCView(pc, viewer));
  cm::check(PetscViewerFlush(viewer));
  const bool has_run = std::string_view(view.data()).find("by cuDSS") != std::string_view::npos;
  write(findings.cudss, has_run ? "works" : "not used; add -cudamanaged_view to see why");
}

template <class Work>
double microseconds(int repeats, const Work& work) {
  work();
  cm::check(PetscCUDAManagedSynchronize());
  const auto start = std::chrono::steady_clock::now();
  for (int k = 0; k < repeats; ++k) work();
  cm::check(PetscCUDAManagedSynchronize());
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / repeats;
}

void benchmark(Findings& findings) {
  constexpr PetscInt size = 8 * length;
  const Vector x(size, 1);
  const Vector y(size, 0);
  findings.axpy_gigabytes_per_second =
      3.0 * size * sizeof(PetscScalar) / 1e3 / microseconds(10, [&] { cm::check(VecAXPY(y, 1, x)); });

  const Vector visited(length, 0);
  findings.host_visit_microseconds = microseconds(5, [&] {
    cm::check(VecSet(visited, 2));
    expect(all_are(visited, length, 2), "A host read overtook a kernel's write");
  });

  const Poisson problem(64, KSPFUSEDCG, PCJACOBI);
  const double time = microseconds(1, [&] { cm::check(KSPSolve(problem.ksp, problem.b, problem.x)); });
  PetscInt iterations = 0;
  cm::check(KSPGetIterationNumber(problem.ksp, &iterations));
  findings.iteration_microseconds = time / static_cast<double>(std::max<PetscInt>(iterations, 1));
}

std::string cuda_version(int number) {
  return std::to_string(number / 1000) + "." + std::to_string(number % 1000 / 10);
}

void describe_software(Findings& findings) {
  int driver = 0;
  static_cast<void>(cudaDriverGetVersion(&driver));
  std::string release;
  std::ifstream("/sys/module/nvidia/version") >> release;
  write(findings.driver,
        (driver > 0 ? release + (release.empty() ? "" : " ") + "for CUDA " + cuda_version(driver) : "none") +
            "; the plugin was built with CUDA " + cuda_version(CUDART_VERSION));
  Text version{};
  cm::check(PetscGetVersion(version.data(), version.size()));
  write(findings.petsc, std::string(version.data()) + (PetscDefined(USE_COMPLEX) ? "; complex, " : "; real, ") +
                            std::to_string(8 * sizeof(PetscReal)) + "-bit floats, " +
                            std::to_string(8 * sizeof(PetscInt)) + "-bit indices, " +
                            (PetscDefined(USE_DEBUG) ? "debug, " : "optimised, ") +
                            (PetscDefined(HAVE_CUDA) ? "with CUDA" : "without CUDA"));
}

/// False if there is nothing to check.
bool find_gpu(Findings& findings, const std::string& message) {
  const char* name = nullptr;
  const char* platform_class = nullptr;
  const PetscErrorCode code = PetscCUDAManagedGetDevice(nullptr, &name, &platform_class);
  int gpus = 0;
  if (code != PETSC_SUCCESS && (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) && code == PETSC_ERR_GPU) {
    const std::size_t start = message.find("but ") + 4;
    write(findings.no_gpu, message.substr(start, message.find(". To run") - start));
    return false;
  }
  if (code == PETSC_ERR_SUP && message.find("does not support managed") != std::string::npos) {
    write(findings.unsupported, message);
    return false;
  }
  cm::check(code);
  write(findings.gpu, name);
  write(findings.platform_class, platform_class);
  const char* kind = nullptr;
  const char* reason = nullptr;
  cm::check(PetscCUDAManagedGetMemory(&kind, &reason));
  if (findings.kind == std::string("auto")) write(findings.chosen, std::string(kind) + " memory, because " + reason);
  return true;
}

}  // namespace

void examine(Findings& findings, int argc, char** argv) {
  std::string message;
  const auto remember = [](MPI_Comm, int, const char*, const char*, PetscErrorCode code, PetscErrorType type,
                           const char* text, void* kept) {
    if (type == PETSC_ERROR_INITIAL) *static_cast<std::string*>(kept) = text ? text : "";
    return code;
  };
  Outcome start_up = Outcome::not_reached;
  Outcome* outcome = &start_up;
  try {
    // Defaults, which the user's options override.
    cm::check(PetscOptionsInsertString(
        nullptr, "-cudamanaged_backend cuda -no_signal_handler -use_gpu_aware_mpi 0 -options_left 0"));
    cm::check(PetscInitialize(&argc, &argv, nullptr, nullptr));
    cm::check(PetscOptionsSetValue(nullptr, "-cudamanaged_memory", findings.kind));
    cm::check(PetscPushErrorHandler(remember, &message));
    describe_software(findings);
    if (find_gpu(findings, message)) {
      outcome = findings.outcomes.data();
      for (const auto run : {race, wrap, slice, solve, solve_directly, benchmark}) {
        *outcome = Outcome::failed;  // In case it crashes.
        run(findings);
        *outcome++ = Outcome::passed;
      }
    }
    cm::check(PetscPopErrorHandler());
  } catch (const std::exception& error) {
    write(findings.problem, message.empty() ? error.what() : message);
  }
  static_cast<void>(PetscFinalize());
}

}  // namespace check
