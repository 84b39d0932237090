#include "direct/led_factors.hpp"
#include <petsc/private/matimpl.h>
#include <petsc/private/vecimpl.h>
#include "mat/storage/identity.hpp"
#include "mat/storage/parts.hpp"

namespace cudamanaged {

void LedFactors::factor(Mat mat) {
  matrix_.fill(*group_, {mat}, !std::exchange(has_pattern_, true));
  group_->on_leader([&] {
    Operation operation("MatLUFactorNumeric", {}, Side::device);
    const Supply::Entries entries = matrix_.entries();
    const auto make = [&] { return std::make_shared<CheckedFactors>(engine(), entries.pattern, kind_); };
    if (!factors_ && is_ours(mat)) {
      const Hash key = mix(kind_.is_symmetric, kind_.is_hermitian, kind_.must_be_positive);
      Pattern& pattern = *Parts(mat).diagonal().pattern();
      factors_ = pattern.analysis<CheckedFactors>(key, make);
      if (factors_->has_refused()) factors_ = pattern.analysis<CheckedFactors>(key, make);  // The first is taken now.
    }
    if (!factors_) factors_ = make();
    factors_->factor(entries.values);
    entries_ = factors_->entries();
    operation.finish(0);
  });
  group_->agree_asleep();
  group_->broadcast(&entries_);
}

Prepare LedFactors::solver(bool transposed) {
  return [this, transposed](const Binding& binding) {
    binding.built_in.waits_for_device = true;
    return factors_->solver(transposed);
  };
}

void LedFactors::solve(Vec b, Vec x, bool transposed) {
  if (group_->size() == 1 && is_on_device(b) && is_on_device(x))
    return apply_once("MatSolve", solver(transposed), b, x);
  if (!vectors_) vectors_.emplace(group_, b->map->n);
  vectors_->apply("MatSolve", solver(transposed), b, x);
}

OwnedMat LedFactors::download() const {
  const Supply::Entries entries = matrix_.entries();
  const OwnedCsr pattern = entries.pattern.download();
  std::vector<PetscScalar> values(pattern.column.size());
  context().device->queue.copy(values.data(), entries.values, values.size() * sizeof(Scalar), Side::host,
                               "matrix values");
  OwnedMat whole;
  call(MatCreate(PETSC_COMM_SELF, whole.out()));
  call(MatSetSizes(whole, pattern.columns, pattern.columns, pattern.columns, pattern.columns));
  call(MatSetType(whole, MATSEQAIJ));
  call(MatSeqAIJSetPreallocationCSR(whole, pattern.row_start.data(), pattern.column.data(), values.data()));
  return whole;
}

}  // namespace cudamanaged
