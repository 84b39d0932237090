// PETSc's Jacobi looks for zeros on its diagonal in a loop on the host. With our Vecs it is told not to, and a kernel
// mends the diagonal afterwards.
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>

#include "exec/operation.hpp"
#include "intrusions/jacobi_diagonal.hpp"
#include "intrusions/type_lists.hpp"
#include "kernels/vector/elementwise.hpp"
#include "kernels/vector/formulas.hpp"
#include "pc/preconditioners.hpp"

namespace cudamanaged {
namespace {

Constructor<PC> construct_plain = nullptr;
_PCOps plain{};

/// Attached from the first application, at which PETSc makes its inverse diagonal, until the reset.
struct Applied {
  static constexpr const char* attached_as = "cudamanaged_jacobi";

  Vec inverse_diagonal = nullptr;  ///< Null if the Vecs are not ours.
  Vec factors = nullptr;           ///< The same for any Vecs, once jacobi_factors() has looked.
};

bool has_l1_rows(PC jacobi) {
  PCJacobiType type{};
  call(PCJacobiGetType(jacobi, &type));
  return type == PC_JACOBI_ROWL1;
}

/// Whether PETSc would run its loop, and mend() can do the same.
bool needs_mending(PC jacobi) {
  PetscBool fixes = PETSC_FALSE;
  call(PCJacobiGetFixDiagonal(jacobi, &fixes));
  if (!fixes || jacobi->pmat->spd == PETSC_BOOL3_TRUE) return false;
  PetscReal scale = 1;
  PetscBool takes_magnitudes = PETSC_FALSE;
  call(PCJacobiGetRowl1Scale(jacobi, &scale));
  call(PCJacobiGetUseAbs(jacobi, &takes_magnitudes));
  return !has_l1_rows(jacobi) || (scale == 1 && !takes_magnitudes);
}

/// Gives each row's sum of magnitudes the sign of the true diagonal, and puts 1 for each zero.
void mend(PC jacobi, Vec inverse) {
  OwnedVec diagonal;
  if (has_l1_rows(jacobi)) {
    call(VecDuplicate(inverse, diagonal.out()));
    call(MatGetDiagonal(jacobi->pmat, diagonal));
  }
  call(VecLockReadPop(inverse));
  Operation operation("PCSetUp", {updates(inverse), reads(diagonal)});
  const auto size = static_cast<std::size_t>(inverse->map->n);
  Scalar* const values = operation.array(0);
  if (diagonal) operation.for_each(Map<formula::FollowSign>{size, values, {{values, operation.array(1)}}, {}});
  operation.for_each(Map<formula::OneForZero>{size, values, {{values}}, {}});
  operation.finish(0);
  call(VecLockReadPush(inverse));
}

/// `compute` has PETSc work out the inverse diagonal, and returns that Vec.
template <class Compute>
void compute_and_mend(PC jacobi, const Compute& compute) {
  if (!needs_mending(jacobi)) return static_cast<void>(compute());
  call(PCJacobiSetFixDiagonal(jacobi, PETSC_FALSE));
  const auto restore = [](PC pc) { static_cast<void>(PCJacobiSetFixDiagonal(pc, PETSC_TRUE)); };
  const std::unique_ptr<_p_PC, decltype(restore)> on_exit(jacobi, restore);
  mend(jacobi, compute());
}

void set_up(PC jacobi) {
  const auto* const applied = attached<Applied>(jacobi, Applied::attached_as);
  if (!applied || !applied->inverse_diagonal) return call(plain.setup(jacobi));
  compute_and_mend(jacobi, [&] {
    call(plain.setup(jacobi));
    return applied->inverse_diagonal;
  });
}

void apply(PC jacobi, Vec x, Vec y) {
  if (!attached<Applied>(jacobi, Applied::attached_as)) {
    attach(jacobi, Applied::attached_as, std::make_unique<Applied>());
    if (names_our_type(jacobi->pmat->defaultvectype)) {
      Applied& applied = *attached<Applied>(jacobi, Applied::attached_as);
      compute_and_mend(jacobi, [&] { return applied.inverse_diagonal = inverse_diagonal_of(jacobi, x, y); });
    }
  }
  call(plain.apply(jacobi, x, y));
}

template <auto Member>
void forget(PC jacobi) {
  call(PetscObjectCompose(object(jacobi), Applied::attached_as, nullptr));
  call((plain.*Member)(jacobi));
}

void construct(PC jacobi) {
  call(construct_plain(jacobi));
  _PCOps& ops = *jacobi->ops;
  plain = ops;
  ops.setup = entry<set_up>;
  ops.apply = ops.applytranspose = entry<apply>;
  ops.reset = entry<forget<&_PCOps::reset>>;
  ops.destroy = entry<forget<&_PCOps::destroy>>;
}

}  // namespace

Vec jacobi_factors(PC jacobi) {
  if (jacobi->ops->apply != entry<apply>) return nullptr;  // It was made before the plugin was loaded.
  const auto* const applied = attached<Applied>(jacobi, Applied::attached_as);
  if (applied && applied->factors) return applied->factors;
  OwnedVec stand_in;
  call(MatCreateVecs(jacobi->pmat, stand_in.out(), nullptr));
  Vec factors = inverse_diagonal_of(jacobi, stand_in, stand_in);
  return attached<Applied>(jacobi, Applied::attached_as)->factors = factors;
}

void register_jacobi_set_up() {
  construct_plain = preconditioner_constructor(PCJACOBI);
  call(PCRegister(PCJACOBI, entry<construct>));
}

}  // namespace cudamanaged
