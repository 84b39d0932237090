// Chebyshev estimates its eigenvalues by a solve on noise, which PETSc writes on the host. With our Vecs it is told to
// take the right-hand side instead, and is given the same noise for that.
#include <petsc/private/kspimpl.h>
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>

#include "exec/operation.hpp"
#include "intrusions/chebyshev_data.hpp"
#include "intrusions/type_lists.hpp"
#include "kernels/vector/elementwise.hpp"
#include "ksp/register.hpp"

namespace cudamanaged {
namespace {

Constructor<KSP> set_up_plain = nullptr;

/// Null unless the solver's Vecs are ours.
OwnedVec make_noise(KSP ksp, Mat matrix) {
  Vec* made = nullptr;
  call(KSPCreateVecs(ksp, 1, &made, 0, nullptr));
  OwnedVec noise = OwnedVec::share(made[0]);
  call(VecDestroyVecs(1, &made));
  if (!VecState::find(noise)) return {};
  Operation operation("KSPSetUp", {writes(noise)});
  operation.for_each(Noise{
      {}, static_cast<std::size_t>(noise->map->n), operation.array(0), static_cast<std::size_t>(noise->map->rstart)});
  operation.finish(0);
  if (matrix->nullsp) call(MatNullSpaceRemove(matrix->nullsp, noise));
  return noise;
}

void set_up(KSP ksp) {
  Mat matrix = ksp->pc ? ksp->pc->mat : nullptr;
  const bool wants_noise = matrix && names_our_type(matrix->defaultvectype) && estimates_with_noise(ksp);
  const OwnedVec noise = wants_noise ? make_noise(ksp, matrix) : OwnedVec();
  if (!noise) return call(set_up_plain(ksp));
  call(KSPChebyshevEstEigSetUseNoisy(ksp, PETSC_FALSE));
  Vec right_side = std::exchange(ksp->vec_rhs, noise.get());
  const PetscErrorCode code = set_up_plain(ksp);
  ksp->vec_rhs = right_side;
  call(KSPChebyshevEstEigSetUseNoisy(ksp, PETSC_TRUE));
  call(code);
}

}  // namespace

void estimate_on_device(KSP chebyshev) { set_up_plain = std::exchange(chebyshev->ops->setup, entry<set_up>); }

}  // namespace cudamanaged
