// What the conformance tests share. `standard` and `aij` define the right answer throughout.
#pragma once

#include <gmock/gmock.h>
#include <petscksp.h>

#include <random>

#include "exec/array_requests.hpp"
#include "exec/context.hpp"
#include "petsc/handles.hpp"
#include "petsccudamanaged.h"
#include "simulator/install.hpp"

namespace conformance {

using namespace cudamanaged;
using Values = std::vector<PetscScalar>;
using Indices = std::vector<PetscInt>;

int world_rank();
int world_size();
inline Device& device() { return *context().device; }
inline Counters& counters() { return device().counters; }
inline simulator::Simulator* sim() { return simulator::current(); }
inline bool has_stock_cuda() { return PetscDefined(HAVE_CUDA) && device().platform.is_gpu; }

/// The same on every rank that draws the same sequence.
class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}
  PetscInt below(PetscInt limit) { return static_cast<PetscInt>(engine_() % limit); }
  bool one_in(PetscInt odds) { return below(odds) == 0; }
  /// Its parts are in [1, 2).
  PetscScalar scalar();
  /// Often 0, 1 or -1, which have paths of their own.
  PetscScalar coefficient();
  Values values(PetscInt count);
  /// Another sequence, which differs from rank to rank.
  Random for_rank() { return Random(static_cast<unsigned>(engine_()) + 7919U * world_rank()); }

 private:
  std::mt19937 engine_;
};

/// On three ranks the middle one is empty.
PetscInt uneven(PetscInt size);
PetscInt local_size(Vec vec);
PetscInt first_row(Vec vec);
OwnedVec make_vec(const char* type, const Values& local_values);
inline OwnedVec ours(const Values& local_values) { return make_vec(VECCUDAMANAGED, local_values); }
OwnedVec duplicate(Vec vec);
void assign(Vec vec, const Values& local_values);
Values values_of(Vec vec);
PetscReal norm_of(Vec vec, NormType type = NORM_1);

/// To within rounding, relative to the largest value. NaNs and infinities must match.
testing::AssertionResult agree(const Values& actual, const Values& expected, double slack = 1);
inline testing::AssertionResult agree(Vec actual, Vec expected, double slack = 1) {
  return agree(values_of(actual), values_of(expected), slack);
}
inline testing::AssertionResult all_equal(Vec actual, PetscScalar value) {
  return agree(values_of(actual), Values(local_size(actual), value));
}

/// Keeps PETSc's errors from being printed, and remembers the message of the latest.
class ErrorCatcher {
 public:
  ErrorCatcher();
  ~ErrorCatcher();
  ErrorCatcher(const ErrorCatcher&) = delete;
  ErrorCatcher& operator=(const ErrorCatcher&) = delete;
  std::string message;
};

#define EXPECT_PETSC_ERROR(expression, code, text)          \
  do {                                                      \
    const ErrorCatcher catcher;                             \
    EXPECT_EQ(expression, code) << catcher.message;         \
    EXPECT_THAT(catcher.message, testing::HasSubstr(text)); \
  } while (false)

/// Options that last as long as it does.
class ScopedOptions {
 public:
  explicit ScopedOptions(const std::string& options);
  ~ScopedOptions();
  ScopedOptions(const ScopedOptions&) = delete;
  ScopedOptions& operator=(const ScopedOptions&) = delete;

 private:
  PetscOptions options_ = nullptr;
};

/// What has happened since it was made.
class Activity {
 public:
  Activity();
  Counters::Count launches() const { return counters().launches - before_.launches; }
  Counters::Count waits() const { return counters().waits() - before_.waits(); }
  Counters::Count device_waits() const { return counters().device_waits - before_.device_waits; }
  Counters::Count allocations() const { return counters().allocations - before_.allocations; }
  Counters::Count bytes_moved() const;
  Counters::ByName host_operations() const;
  /// Nothing ran on the host, was allocated or freed, or changed side.
  testing::AssertionResult stayed_on_device() const;

 private:
  Counters before_;
  std::uint64_t pages_before_ = 0;
};

/// A file that every rank can name, removed at the end of the scope.
class ScratchFile {
 public:
  ScratchFile();
  ~ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;

  Owned<PetscViewer, PetscViewerDestroy> open(PetscFileMode mode) const;
  Owned<PetscViewer, PetscViewerDestroy> open_text() const;
  std::string contents() const;
  const std::string& path() const { return path_; }
  void truncate() const;

 private:
  std::string path_;
};

}  // namespace conformance
