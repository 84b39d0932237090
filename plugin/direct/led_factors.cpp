#include "direct/led_factors.hpp"
#include <petsc/private/matimpl.h>
#include <petsc/private/vecimpl.h>

namespace cudamanaged {

void LedFactors::factor(Mat mat) {
  matrix_.fill(*group_, {mat}, !std::exchange(has_pattern_, true));
  group_->on_leader([&] {
    Operation operation("MatLUFactorNumeric", {}, Side::device);
    const Supply::Entries entries = matrix_.entries();
    if (!factors_) factors_.emplace(engine(), entries.pattern, kind_);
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
    return factors_.value().solver(transposed);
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
