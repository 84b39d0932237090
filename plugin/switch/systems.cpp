// The threshold judges a solver as a whole: what was left to PETSc for its size follows the system that it is part of.
#include <petsc/private/kspimpl.h>
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>

#include "mat/storage/identity.hpp"
#include "switch/hooks.hpp"
#include "switch/switch.hpp"
#include "vec/type.hpp"

namespace cudamanaged {
namespace {

/// Returns whether any block is ours. Collective.
bool adopt_blocks(PC pc, bool has_our_vecs) {
  std::vector<Mat> blocks = leaves_of(pc->mat);
  const std::vector<Mat> more = pc->pmat == pc->mat ? std::vector<Mat>() : leaves_of(pc->pmat);
  blocks.insert(blocks.end(), more.begin(), more.end());
  const auto has_ours = [&] { return std::any_of(blocks.begin(), blocks.end(), is_ours); };
  if (!has_our_vecs && !has_ours() && !takes_size(comm_of(pc), pc->mat->rmap->N)) return false;
  for (Mat block : blocks) {
    if (!is_ours(block) && block->assembled && is_watched(block)) adopt_mat(block);
  }
  if (!has_ours()) return false;
  for (Mat mat : {pc->mat, pc->pmat}) {
    const bool makes_host_vecs = mat && has_type(mat, MATNEST) && std::string_view(mat->defaultvectype) == VECSTANDARD;
    if (makes_host_vecs && !has_named_type(mat, "-vec_type")) call(MatSetVecType(mat, VECCUDAMANAGED));
  }
  return true;
}

void adopt_system(KSP ksp, Vec b, Vec x) {
  if (!ksp || !ksp->pc || !ksp->pc->mat || !switch_is_on() || merges_ranks()) return;
  const auto is_our_vec = [](Vec vec) { return vec && VecState::find(vec); };
  if (is_ours(ksp->pc->mat) && ksp->pc->pmat == ksp->pc->mat && is_our_vec(b) && is_our_vec(x)) return;
  if (!adopt_blocks(ksp->pc, is_our_vec(b) && is_our_vec(x))) return;
  for (Vec whole : {b, x}) {
    if (!whole || !has_type(whole, VECNEST)) continue;
    for (Vec part : leaves_of(whole)) adopt_vec_in_use(part);
  }
}

/// The call is outside the guard, so that an exception from a user's callback reaches the user.
template <auto Function, class... Vecs>
PetscErrorCode with_whole_system(KSP ksp, Vecs... vecs) {
  const std::array<Vec, 2> given{vecs...};
  const PetscErrorCode code = guard("KSPSolve", [&] { adopt_system(ksp, given[0], given[1]); });
  return code == PETSC_SUCCESS ? onward<Function>(ksp, vecs...) : code;
}

}  // namespace

void switch_systems(Redirections& redirections) {
  redirections.insert(redirections.end(),
                      {CUDAMANAGED_REDIRECTION(KSPSetUp, with_whole_system<KSPSetUp>),
                       CUDAMANAGED_REDIRECTION(KSPSolve, (with_whole_system<KSPSolve, Vec, Vec>)),
                       CUDAMANAGED_REDIRECTION(KSPSolveTranspose, (with_whole_system<KSPSolveTranspose, Vec, Vec>))});
}

}  // namespace cudamanaged
