#include "intrusions/self_test.hpp"

#include <algorithm>
#include <array>
#include <string>

namespace cudamanaged {
namespace {

constexpr PetscInt probe_size = 3;

/// Never destroyed, so that the order in which the tests end does not matter.
std::vector<SelfTest*>& registry() {
  static auto& tests = *new std::vector<SelfTest*>;
  return tests;
}

/// Hides a test from the user's options, logs and error handler.
class Seclusion {
 public:
  Seclusion() {
    call(PetscOptionsCreate(no_options_.out()));
    call(PetscOptionsSetValue(no_options_, "-cudamanaged", "0"));
    call(PetscOptionsPush(no_options_));
    call(PetscPushErrorHandler(keep_error, &error));
    swap_log_handlers();
    PetscLogPrintInfo = PETSC_FALSE;
  }
  ~Seclusion() {
    PetscLogPrintInfo = prints_info_;
    swap_log_handlers();
    static_cast<void>(PetscPopErrorHandler());
    static_cast<void>(PetscOptionsPop());
  }
  Seclusion(const Seclusion&) = delete;
  Seclusion& operator=(const Seclusion&) = delete;

  std::string error;

 private:
  static PetscErrorCode keep_error(MPI_Comm, int, const char*, const char*, PetscErrorCode code, PetscErrorType type,
                                   const char* message, void* kept) {
    if (type == PETSC_ERROR_INITIAL && message) *static_cast<std::string*>(kept) = message;
    return code;
  }

  /// PetscLogEventsPause() would make it an error to begin an event that the program is in.
  void swap_log_handlers() { std::swap_ranges(log_handlers_.begin(), log_handlers_.end(), PetscLogHandlers); }

  Owned<PetscOptions, PetscOptionsDestroy> no_options_;
  std::array<PetscLogHandlerHot, PETSC_LOG_HANDLER_MAX> log_handlers_{};
  PetscBool prints_info_ = PetscLogPrintInfo;
};

bool passes(bool (*holds)()) {
  call(KSPInitializePackage());  // A package reads its options only once, and must see the user's.
  call(PCInitializePackage());
  call(MatInitializePackage());
  call(VecInitializePackage());
  call(ISInitializePackage());
  call(PetscSFInitializePackage());
  Seclusion seclusion;
  try {
    return holds();
  } catch (const PetscFailure& failure) {
    require(failure.code != PETSC_ERR_GPU, Failure::gpu, seclusion.error);
    require(failure.code != PETSC_ERR_MEM, Failure::out_of_memory, seclusion.error);
    return false;
  }
}

std::string petsc_version() {
  std::array<PetscInt, 3> parts{};
  call(PetscGetVersionNumber(parts.data(), &parts[1], &parts[2], nullptr));
  return concat(parts[0], ".", parts[1], ".", parts[2]);
}

}  // namespace

SelfTest::SelfTest(const char* assumption, bool (*holds)()) noexcept : assumption_(assumption), holds_(holds) {
  registry().push_back(this);
}

SelfTest::~SelfTest() { registry().erase(std::find(registry().begin(), registry().end(), this)); }

const std::vector<SelfTest*>& SelfTest::all() { return registry(); }

void SelfTest::run() {
  passed_ = true;  // The test may call the functions that it guards.
  bool verdict = false;
  const auto settle = [&verdict](SelfTest* test) { test->passed_ = verdict; };
  const std::unique_ptr<SelfTest, decltype(settle)> on_exit(this, settle);
  verdict = passes(holds_);
  cudamanaged::require(
      verdict, Failure::unsupported, "cudamanaged cannot work with this PETSc, version ", petsc_version(),
      ", because it is not true that ", assumption_,
      ". Rebuild the plugin against the PETSc that the program uses; if that does not help, report this message");
}

OwnedMat probe_matrix(MatType type) {
  OwnedMat mat;
  call(MatCreate(PETSC_COMM_SELF, mat.out()));
  call(MatSetType(mat, type));
  return mat;
}

OwnedMat probe_matrix(MatType type, PetscScalar diagonal) {
  OwnedMat mat = probe_matrix(type);
  call(MatSetSizes(mat, probe_size, probe_size, probe_size, probe_size));
  for (PetscInt row = 0; row < probe_size; ++row) call(MatSetValue(mat, row, row, diagonal, INSERT_VALUES));
  call(MatAssemblyBegin(mat, MAT_FINAL_ASSEMBLY));
  call(MatAssemblyEnd(mat, MAT_FINAL_ASSEMBLY));
  return mat;
}

OwnedVec probe_vector() {
  OwnedVec vec;
  call(VecCreateSeq(PETSC_COMM_SELF, probe_size, vec.out()));
  return vec;
}

OwnedKSP probe_solver(KSPType type) {
  OwnedKSP ksp;
  call(KSPCreate(PETSC_COMM_SELF, ksp.out()));
  call(KSPSetType(ksp, type));
  return ksp;
}

}  // namespace cudamanaged
