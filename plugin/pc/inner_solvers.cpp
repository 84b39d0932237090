#include "pc/inner_solvers.hpp"

#include <petsc/private/kspimpl.h>
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>

#include "kernels/krylov/chebyshev_steps.hpp"
#include "mat/ops/operators.hpp"
#include "memory/sided.hpp"
#include "pc/known_code.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

/// A preconditioner, and then the removal of a null space.
class Projected final : public Recordable {
 public:
  Projected(std::unique_ptr<Recordable> first, std::unique_ptr<Recordable> removal)
      : first_(std::move(first)), removal_(std::move(removal)) {}

  Uses uses() const override {
    Uses all = first_->uses();
    add_uses(all, removal_.get());
    return all;
  }
  void bind(Operation& operation, BuiltIn& built_in) override {
    first_->bind(operation, built_in);
    removal_->bind(operation, built_in);
  }
  void apply(Gate* gate, const Scalar* x, Scalar* y) const override {
    first_->apply(gate, x, y);
    removal_->apply(gate, y, y);
  }
  double flops() const override { return first_->flops() + removal_->flops(); }

 private:
  std::unique_ptr<Recordable> first_, removal_;
};

/// What KSP_PCApply() does.
std::unique_ptr<Recordable> preconditioning(KSP ksp, bool transposed, Vec in, Vec out) {
  std::unique_ptr<Recordable> plain = recordable_preconditioner({ksp->pc, transposed, in, out});
  MatNullSpace space = transposed ? ksp->pc->mat->transnullsp : ksp->pc->mat->nullsp;
  if (!plain || !space || ksp->pc_side != PC_LEFT) return plain;
  std::unique_ptr<Recordable> removal = null_space_removal(space, in->map->n);
  return removal ? std::make_unique<Projected>(std::move(plain), std::move(removal)) : nullptr;
}

/// A step moves the matrix and 7 words a row, besides what the preconditioner moves.
class Chebyshev final : public Recordable {
 public:
  Chebyshev(KSP ksp, const ChebyshevPolynomial& polynomial, MatrixOperator matrix,
            std::unique_ptr<Recordable> preconditioner)
      : ksp_(ksp),
        polynomial_(polynomial),
        matrix_(std::move(matrix)),
        preconditioner_(std::move(preconditioner)),
        size_(ksp->work[0]->map->n) {}

  Uses uses() const override {
    Uses all{writes(ksp_->work[0]), writes(ksp_->work[1]), writes(ksp_->work[2])};
    add_uses(all, preconditioner_.get());
    return all;
  }
  void bind(Operation& operation, BuiltIn& built_in) override {
    constexpr const char* kept_as = "cudamanaged_chebyshev_room";
    if (!attached<Scratch<Scalar>>(ksp_, kept_as)) attach(ksp_, kept_as, std::make_unique<Scratch<Scalar>>());
    correction_ = attached<Scratch<Scalar>>(ksp_, kept_as)->on(context().device, Side::device, size_);
    for (std::size_t k = 0; k < work_.size(); ++k) built_in.add(work_[k] = operation.array_of(ksp_->work[k]));
    built_in.add(correction_, polynomial_.scale, polynomial_.second_omega, ksp_->max_it);
    matrix_.bind(operation, built_in);
    preconditioner_->bind(operation, built_in);
  }
  void apply(Gate* gate, const Scalar* b, Scalar* x) const override {
    const Scalar* older = nullptr;
    const Scalar* current = ksp_->guess_zero ? nullptr : x;
    Real omega = 1;
    for (PetscInt k = 0; k < ksp_->max_it; ++k) {
      omega = polynomial_.omega_at(k, omega);
      if (current) matrix_.bound().multiply(current, AddToBase{{}, size_, b, work_[2], -1});
      preconditioner_->apply(gate, current ? work_[2] : b, correction_);
      Scalar* const next = k + 1 == ksp_->max_it ? x : work_[k % 2];
      launch_gated(gate,
                   chebyshev::Combine{{}, size_, next, older, current, correction_, omega, omega * polynomial_.scale});
      older = std::exchange(current, next);
    }
  }
  double flops() const override {
    return static_cast<double>(ksp_->max_it) *
           (matrix_.flops() + preconditioner_->flops() + 6 * static_cast<double>(size_));
  }

 private:
  KSP ksp_;
  ChebyshevPolynomial polynomial_;
  MatrixOperator matrix_;
  std::unique_ptr<Recordable> preconditioner_;
  std::size_t size_;
  std::array<Scalar*, 3> work_{};
  Scalar* correction_ = nullptr;
};

/// Whether KSPSolve() does more than run the method.
bool has_extras(KSP ksp) {
  return shows_more_than_outcome(ksp) || changes_system(ksp) || ksp->convergedreasonviewer || ksp->view ||
         !ksp->guess_zero;
}

}  // namespace

std::unique_ptr<Recordable> recordable_chebyshev(KSP ksp, const ChebyshevPolynomial& polynomial, bool transposed,
                                                 Vec in) {
  std::optional<MatrixOperator> matrix = MatrixOperator::of(ksp->pc->mat, transposed);
  std::unique_ptr<Recordable> preconditioner = matrix ? preconditioning(ksp, transposed, in, ksp->work[2]) : nullptr;
  if (!matrix || !preconditioner) return nullptr;
  return std::make_unique<Chebyshev>(ksp, polynomial, std::move(*matrix), std::move(preconditioner));
}

std::unique_ptr<Recordable> recordable_solver(KSP ksp, bool transposed, Vec in, Vec out) {
  const bool is_chebyshev = has_type(ksp, KSPCHEBYSHEV) || has_type(ksp, KSPFUSEDCHEBYSHEV);
  if (!(is_chebyshev || has_type(ksp, KSPPREONLY) || has_type(ksp, KSPNONE)) || has_extras(ksp)) return nullptr;
  call(KSPSetUp(ksp));
  set_up_preconditioner(ksp->pc);
  call(KSPSetUpOnBlocks(ksp));
  // KSPSolve() takes the transpose's null space out of the right-hand side.
  if (ksp->pc->failedreason || (transposed ? ksp->pc->mat->nullsp : ksp->pc->mat->transnullsp)) return nullptr;
  if (!is_chebyshev) return preconditioning(ksp, transposed, in, out);
  KSPChebyshevKind kind = KSP_CHEBYSHEV_FIRST;
  call(KSPChebyshevGetKind(ksp, &kind));
  const bool is_linear = ksp->normtype == KSP_NORM_NONE && ksp->max_it > 0;
  return kind == KSP_CHEBYSHEV_FIRST && is_linear ? recordable_chebyshev(ksp, polynomial_of_solver(ksp), transposed, in)
                                                  : nullptr;
}

std::unique_ptr<Recordable> offer_inner_solver(const Application& application) {
  if (size_of(comm_of(application.preconditioner)) > 1) return nullptr;
  KSP inner = nullptr;
  call(PCKSPGetKSP(application.preconditioner, &inner));
  return recordable_solver(inner, application.transposed, application.in, application.out);
}

}  // namespace cudamanaged
