#include "solvers/system.hpp"

#include <petsc/private/pcimpl.h>

#include <algorithm>

#include "mat/parts.hpp"
#include "mat/type.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

bool is_on_device(Vec vec) {
  const VecState* const state = vec ? VecState::find(vec) : nullptr;
  return !vec || (state && !state->wants_host());
}

/// PCJacobiGetDiagonal() makes a copy. Applying the preconditioner to a Vec that only looks at its operands shows
/// the original, which is always up to date.
Vec inverse_diagonal_of(PC jacobi, Vec in, Vec out) {
  static Vec seen = nullptr;
  seen = nullptr;
  const auto multiply = std::exchange(out->ops->pointwisemult, [](Vec, Vec, Vec diagonal) {
    seen = diagonal;
    return PETSC_SUCCESS;
  });
  const PetscErrorCode code = jacobi->ops->apply(jacobi, in, out);
  out->ops->pointwisemult = multiply;
  call(code);
  return seen;
}

}  // namespace

System::System(KSP solver, Vec spare)
    : ksp(solver), size(static_cast<std::size_t>(spare->map->n)), parallel_(size_of(comm_of(solver)) > 1) {
  call(PCGetOperators(ksp->pc, &matrix_, nullptr));
  call(PCSetUp(ksp->pc));  // KSPSetUp() leaves new values of the matrix to the first PCApply().
  if (!(ksp->transpose_solve ? matrix_->transnullsp : matrix_->nullsp)) {
    if (has_type(ksp->pc, PCJACOBI)) diagonal = inverse_diagonal_of(ksp->pc, ksp->vec_rhs, spare);
    folds_preconditioner_ = diagonal || has_type(ksp->pc, PCNONE);
  }

  const Mat local = has_type(matrix_, MATMPIAIJCUDAMANAGED) && !parallel_ ? blocks_of(matrix_)[0]
                                                                          : matrix_;  // NOLINT(misc-misplaced-const)
  if (!has_type(local, MATSEQAIJCUDAMANAGED) || bound_to_host(local) || !local->assembled || !is_on_device(spare))
    return;
  Block& block = Parts(matrix_).near();
  Pattern& pattern = *block.pattern();
  if ((ksp->transpose_solve ? pattern.transposed(block.csr()).plan : pattern.plan(block.csr())).takes_any_step())
    block_ = &block;
}

const char* System::obstacle(Vec spare) const {
  if (parallel_) return "there is more than one rank";
  if (!is_ours(matrix_)) return "the matrix is not " MATAIJCUDAMANAGED;
  const std::array<Vec, 4> vecs{ksp->vec_sol, ksp->vec_rhs, spare, diagonal};
  if (!std::all_of(vecs.begin(), vecs.end(), is_on_device)) return "a Vec is of another type, or on the host";
  if (!block_) return "the matrix is bound to the host, uses cuSPARSE, or has very long or mostly empty rows";
  if (matrix_->nullsp || matrix_->transnullsp) return "the matrix has a null space";
  return folds_preconditioner_ ? nullptr : "the preconditioner is not Jacobi or none";
}

bool System::fuses_product(Vec in, const Uses& uses) const {
  return held_ || (block_ && is_on_device(in) &&
                   std::all_of(uses.begin(), uses.end(), [](const Use& use) { return is_on_device(use.vec); }));
}

void System::hold(const Uses& uses, const std::function<void()>& steps) {
  Operation operation("KSPSolve", uses.data(), uses.size(), Side::device);
  held_.emplace(Held{operation, uses, block_->multiplier(operation, ksp->transpose_solve)});
  steps();
  held_.reset();
  operation.finish(std::exchange(flops_, 0));
}

Arrays System::held_arrays(const Uses& uses) const {
  Arrays arrays;
  for (const Use& use : uses) {
    const auto found =
        std::find_if(held_->uses.begin(), held_->uses.end(), [&](const Use& held) { return held.vec == use.vec; });
    const bool left_out = !use.vec || (held_->device_state && use.vec == ksp->vec_sol);
    arrays.push_back(left_out ? nullptr : held_->operation.array(found - held_->uses.begin()));
  }
  return arrays;
}

}  // namespace cudamanaged
