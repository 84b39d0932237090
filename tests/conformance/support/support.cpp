#include "conformance/support/support.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace conformance {

int world_rank() { return PetscGlobalRank; }
int world_size() { return PetscGlobalSize; }

PetscScalar Random::scalar() {
  const auto part = [this] { return 1 + static_cast<PetscReal>(below(1 << 20)) / (1 << 20); };
#if defined(PETSC_USE_COMPLEX)
  return {part(), part()};
#else
  return part();
#endif
}

PetscScalar Random::coefficient() {
  return one_in(2) ? PetscScalar(static_cast<PetscReal>(below(3) - 1)) : scalar() - PetscScalar(1.5);
}

Values Random::values(PetscInt count) {
  Values values(count);
  std::generate(values.begin(), values.end(), [this] { return scalar(); });
  return values;
}

PetscInt uneven(PetscInt size) { return world_size() == 3 && world_rank() == 1 ? 0 : size + 6 * world_rank(); }

PetscInt local_size(Vec vec) {
  PetscInt size = 0;
  call(VecGetLocalSize(vec, &size));
  return size;
}

PetscInt first_row(Vec vec) {
  PetscInt first = 0;
  call(VecGetOwnershipRange(vec, &first, nullptr));
  return first;
}

OwnedVec make_vec(const char* type, const Values& local_values) {
  OwnedVec vec;
  call(VecCreate(PETSC_COMM_WORLD, vec.out()));
  call(VecSetSizes(vec, static_cast<PetscInt>(local_values.size()), PETSC_DETERMINE));
  call(VecSetType(vec, type));
  assign(vec, local_values);
  return vec;
}

OwnedVec duplicate(Vec vec) {
  OwnedVec copy;
  call(VecDuplicate(vec, copy.out()));
  return copy;
}

void assign(Vec vec, const Values& local_values) {
  PetscScalar* array = nullptr;
  const OwnRequest forgotten_at_once;
  call(VecGetArrayWrite(vec, &array));
  std::copy(local_values.begin(), local_values.end(), array);
  call(VecRestoreArrayWrite(vec, &array));
}

Values values_of(Vec vec) {
  const PetscScalar* array = nullptr;
  const OwnRequest forgotten_at_once;
  call(VecGetArrayRead(vec, &array));
  Values values(array, array + local_size(vec));
  call(VecRestoreArrayRead(vec, &array));
  return values;
}

PetscReal norm_of(Vec vec, NormType type) {
  PetscReal norm = 0;
  call(VecNorm(vec, type, &norm));
  return norm;
}

testing::AssertionResult agree(const Values& actual, const Values& expected, double slack) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "The lengths differ";
  double scale = 0;
  for (const PetscScalar value : expected) {
    if (!PetscIsInfOrNanScalar(value)) scale = std::max<double>(scale, PetscAbsScalar(value));
  }
  const double tolerance = slack * scale * std::pow(PETSC_MACHINE_EPSILON, 2.0 / 3);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const bool both_nan = PetscIsNanScalar(actual[i]) && PetscIsNanScalar(expected[i]);
    if (both_nan || actual[i] == expected[i] || PetscAbsScalar(actual[i] - expected[i]) <= tolerance) continue;
    return testing::AssertionFailure() << "Entry " << i << " is " << actual[i] << ", not " << expected[i] << " (off by "
                                       << PetscAbsScalar(actual[i] - expected[i]) << ")";
  }
  return testing::AssertionSuccess();
}

ErrorCatcher::ErrorCatcher() {
  const auto remember = [](MPI_Comm, int, const char*, const char*, PetscErrorCode code, PetscErrorType type,
                           const char* text, void* catcher) {
    if (type == PETSC_ERROR_INITIAL) static_cast<ErrorCatcher*>(catcher)->message = text ? text : "";
    return code;
  };
  call(PetscPushErrorHandler(remember, this));
}

ErrorCatcher::~ErrorCatcher() { static_cast<void>(PetscPopErrorHandler()); }

ScopedOptions::ScopedOptions(const std::string& options) {
  call(PetscOptionsCreate(&options_));
  call(PetscOptionsInsertString(options_, options.c_str()));
  call(PetscOptionsPush(options_));
}

ScopedOptions::~ScopedOptions() {
  static_cast<void>(PetscOptionsPop());
  static_cast<void>(PetscOptionsDestroy(&options_));
}

Activity::Activity() {
  if (sim()) {
    sim()->wait_for_device();
    pages_before_ = sim()->traffic().pages();
  }
  before_ = counters();
}

Counters::Count Activity::bytes_moved() const {
  return counters().copied() + counters().prefetched() - before_.copied() - before_.prefetched();
}

Counters::ByName Activity::host_operations() const {
  Counters::ByName since = counters().host_operations;
  for (const auto& [name, count] : before_.host_operations) {
    since[name] -= count;
    if (since[name] == 0) since.erase(name);
  }
  return since;
}

testing::AssertionResult Activity::stayed_on_device() const {
  if (sim()) sim()->wait_for_device();
  const std::uint64_t pages = sim() ? sim()->traffic().pages() - pages_before_ : 0;
  const Counters::Count frees = counters().frees - before_.frees;
  if (host_operations().empty() && allocations() + frees + bytes_moved() + pages == 0) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "On the host: " << testing::PrintToString(host_operations()) << "; "
                                     << allocations() << " allocations, " << frees << " frees, " << bytes_moved()
                                     << " bytes moved, " << pages << " pages migrated";
}

ScratchFile::ScratchFile() {
  static int made = 0;
  int process = getpid();
  call_mpi(MPI_Bcast(&process, 1, MPI_INT, 0, PETSC_COMM_WORLD));
  path_ = std::filesystem::temp_directory_path() / concat("cudamanaged-", process, "-", made++);
}

ScratchFile::~ScratchFile() {
  MPI_Barrier(PETSC_COMM_WORLD);
  static_cast<void>(std::remove(path_.c_str()));
  static_cast<void>(std::remove((path_ + ".info").c_str()));
}

Owned<PetscViewer, PetscViewerDestroy> ScratchFile::open(PetscFileMode mode) const {
  Owned<PetscViewer, PetscViewerDestroy> viewer;
  call(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path_.c_str(), mode, viewer.out()));
  return viewer;
}

Owned<PetscViewer, PetscViewerDestroy> ScratchFile::open_text() const {
  Owned<PetscViewer, PetscViewerDestroy> viewer;
  call(PetscViewerASCIIOpen(PETSC_COMM_WORLD, path_.c_str(), viewer.out()));
  return viewer;
}

std::string ScratchFile::contents() const {
  call_mpi(MPI_Barrier(PETSC_COMM_WORLD));
  std::ifstream file(path_, std::ios::binary);
  return concat(file.rdbuf());
}

void ScratchFile::truncate() const { std::filesystem::resize_file(path_, std::filesystem::file_size(path_) - 20); }

}  // namespace conformance
