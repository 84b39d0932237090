#include "ksp/system.hpp"

#include <petsc/private/matimpl.h>

#include <petsc/private/pcimpl.h>
#include <algorithm>

#include "mat/ops/ops.hpp"
#include "pc/preconditioners.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

bool is_on_device(Vec vec) {
  const VecState* const state = vec ? VecState::find(vec) : nullptr;
  return !vec || (state && !state->wants_host());
}

bool all_on_device(const Uses& uses) {
  return std::all_of(uses.begin(), uses.end(), [](const Use& use) { return is_on_device(use.vec); });
}

}  // namespace

System::System(KSP solver, Vec spare)
    : ksp(solver), size(static_cast<std::size_t>(spare->map->n)), parallel_(size_of(comm_of(solver)) > 1) {
  call(PCGetOperators(ksp->pc, &matrix_, nullptr));
  set_up_preconditioner(ksp->pc);  // KSPSetUp() leaves new values of the matrix to the first PCApply().
  const bool transposed = ksp->transpose_solve;
  if (!ksp->pc->failedreason) preconditioner_ = recordable_preconditioner({ksp->pc, transposed, ksp->vec_rhs, spare});
  // PETSc removes the null space from a preconditioner's result, and only from one on the left.
  if (ksp->pc_side == PC_LEFT) null_space_ = transposed ? matrix_->transnullsp : matrix_->nullsp;
  if (null_space_) removal_ = null_space_removal(null_space_, size);
  const std::optional<Vec> factors = preconditioner_ && !null_space_ ? preconditioner_->diagonal() : std::nullopt;
  folds_preconditioner_ = factors.has_value();
  diagonal = factors.value_or(nullptr);
  if (is_on_device(spare)) matrix_operator_ = MatrixOperator::of(matrix_, transposed);
}

std::array<Recordable*, 2> System::unfolded() const {
  return {folds_preconditioner_ ? nullptr : preconditioner_.get(), removal_.get()};
}

Uses System::with_operators(Uses uses) const {
  for (const Recordable* each : unfolded()) add_uses(uses, each);
  return uses;
}

const char* System::obstacle(Vec spare) const {
  if (parallel_) return "there is more than one rank";
  if (!is_ours(matrix_)) return "the matrix is not " MATAIJCUDAMANAGED " or " MATBAIJCUDAMANAGED;
  if (!all_on_device(with_operators({reads(ksp->vec_sol), reads(ksp->vec_rhs), reads(spare), reads(diagonal)})))
    return "a Vec is of another type, or on the host";
  if (!matrix_operator_ && (has_replaced_ops(matrix_) || has_replaced_part(matrix_)))
    return "the program has replaced an operation of the matrix";
  if (!matrix_operator_) return "the matrix is bound to the host, uses cuSPARSE, or has very long or mostly empty rows";
  if (null_space_ && !removal_) return "the null space has a function of its own, or very many vectors";
  return preconditioner_ ? nullptr : "the preconditioner cannot be recorded";
}

bool System::fuses_product(Vec in, const Uses& uses) const {
  if (held_ && held_->matrix) return true;
  return matrix_operator_ && matrix_operator_->takes_any_step() && (held_ || (is_on_device(in) && all_on_device(uses)));
}

void System::apply(const Recordable& recordable, Vec in, Vec out) {
  const Operation& operation = held_->operation;
  auto* const gate = static_cast<Gate*>(held_->device_state);
  const StepColumns& columns = held_->columns;
  if (held_->matrix) {
    recordable.apply_to_columns({columns.count, operation.array_of(in), columns.stride, operation.array_of(out),
                                 columns.stride, gate, state_bytes_});
  } else {
    recordable.apply(gate, operation.array_of(in), operation.array_of(out));
  }
  flops_ += recordable.flops();
}

void System::multiply(Vec in, Vec out) {
  if (!held_) return call(KSP_MatMult(ksp, matrix_, in, out));
  if (!held_->matrix) return apply(*matrix_operator_, in, out);
  Operation& operation = held_->operation;
  ColumnsProduct<AddToBase> product{
      {{{}, size, nullptr, operation.array_of(out)}}, *held_->matrix, operation.array_of(in), held_->columns.stride};
  product.columns = held_->columns;
  operation.run(product);
  flops_ += matrix_operator_->flops();
}

void System::precondition(Vec in, Vec out) {
  if (!held_) return call(KSP_PCApply(ksp, in, out));
  apply(*preconditioner_, in, out);
  if (removal_) apply(*removal_, out, out);
}

void System::hold(const Uses& uses, const std::function<void()>& steps) {
  const Uses all = with_operators(uses);
  Operation operation("KSPSolve", all.data(), all.size(), Side::device);
  Held& held = held_.emplace(Held{operation});
  matrix_operator_->bind(operation, held.built_in);
  for (Recordable* each : unfolded()) {
    if (each) each->bind(operation, held.built_in);
  }
  if (columns_) {
    held.columns = {columns_->count, columns_->stride, operation.array_of(diagonal)};
    held.matrix = matrix_operator_->for_columns(operation);
    for (Recordable* each : unfolded()) {
      if (each) each->make_room(columns_->count, held.built_in);
    }
  }
  steps();
  held_.reset();
  operation.finish(std::exchange(flops_, 0));
}

Arrays System::held_arrays(const Uses& uses) const {
  Arrays arrays(uses.size());
  std::transform(uses.begin(), uses.end(), arrays.begin(), [this](const Use& use) {
    // A graph finds the solution through its State, so that it serves other solutions too.
    return held_->device_state && use.vec == ksp->vec_sol ? nullptr : held_->operation.array_of(use.vec);
  });
  return arrays;
}

}  // namespace cudamanaged
