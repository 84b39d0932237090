#pragma once

#include <petsc/private/matimpl.h>

#include <tuple>

#include "kernels/spmv_plan.hpp"
#include "vec/operation.hpp"

namespace cudamanaged {

/// The device's view of a sequential matrix, kept in its `spptr`.
///
/// PETSc changes the pattern and the values without telling us, so each use starts by comparing the matrix's
/// states with those last seen. Everything on the device is built at first use.
class Block {
 public:
  static Block& of(Mat mat);
  static void discard(Mat mat);

  /// Ignores the product's values, and uses the matrix's.
  void multiply(Mat mat, Operation& operation, Product product, bool transposed, bool is_last_kernel);
  void copy_diagonal(Mat mat, Operation& operation, Scalar* diagonal);
  std::size_t entries() const { return static_cast<std::size_t>(csr_.entries()); }

  void note_new_values() { values_state_.reset(); }
  /// PETSc is about to work on the values on the host.
  void before_host_use(const char* operation, bool sparse);

 private:
  using PatternKey = std::tuple<PetscObjectState, const PetscInt*, const PetscInt*, PetscInt, PetscInt, PetscInt>;

  void catch_up(Mat mat);
  /// Runs `work` with the values' address on the operation's side.
  template <class Work>
  void with_values(Mat mat, Operation& operation, const Work& work);

  Csr csr_{};
  std::optional<PatternKey> pattern_;
  std::optional<SpmvPlan> plan_;
  std::optional<SpmvPlan> transposed_plan_;
  Array<std::int32_t> diagonal_entries_;
  std::shared_ptr<Buffer> values_;
  std::optional<PetscObjectState> values_state_;
};

}  // namespace cudamanaged
