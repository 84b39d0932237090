#include "fastest/replacing.hpp"
#include <petsc/private/matimpl.h>
#include "direct/taken_factor.hpp"
#include "exec/sharing.hpp"
#include "exec/solve_log.hpp"
#include "fastest/replacement.hpp"
#include "gather/host_matrix.hpp"
#include "intrusions/object_layout.hpp"
#include "mat/ops/ops.hpp"
#include "mat/storage/identity.hpp"
#include "pc/amg/type.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {

namespace {

/// A rank's host takes as long to set up so many entries as the GPU takes to start.
constexpr double entries_to_start = 3e5;

bool is_boomeramg([[maybe_unused]] PC pc) {
#if defined(PETSC_HAVE_HYPRE)
  const char* type = nullptr;
  PetscInt air = 0;
  if (!has_type(pc, PCHYPRE)) return false;
  call(PCHYPREGetType(pc, &type));
  call(PetscOptionsGetInt(object(pc)->options, object(pc)->prefix, "-pc_hypre_boomeramg_restriction_type", &air,
                          nullptr));
  return (!type || std::string_view(type) == "boomeramg") && air == 0;
#else
  return false;
#endif
}

bool is_forced() { return has_given_min_rows() || merge_request() == MergeRequest::always; }

/// Collective.
bool suits_fused_amg(Mat mat) {
  if (PetscDefined(USE_COMPLEX) || !mat->assembled || mat->rmap->N != mat->cmap->N || mat->rmap->N == 0) return false;
  if (is_ours(mat)) return !bound_to_host(mat) && !has_replaced_ops(mat);
  const int ranks = size_of(comm_of(mat));
  if (!HostMatrix::takes(mat) || has_programs_op(*mat->ops) || merges_ranks() != (ranks > 1)) return false;
  if (mat->rmap->N < switch_min_rows(1) && merge_request() != MergeRequest::always) return false;
  const std::shared_ptr<Group> group = Group::of(comm_of(mat));
  if (!group->works() || group->is_one_of_several()) return false;
  return is_forced() || group->start.is_done || count_entries(mat) >= entries_to_start * ranks;
}

bool start_gpu(Mat mat) {
  bool has_gpu = true;
  if (is_ours(mat) || rank_in(comm_of(mat)) == 0)
    has_gpu = context().device->platform.platform_class != Platform::Class::host;
  if (!is_ours(mat)) Group::of(comm_of(mat))->start.is_done = true;
  return on_all_ranks(comm_of(mat), has_gpu) || is_forced();
}

void consider(PC pc) {
  if (!(has_type(pc, PCGAMG) || has_type(pc, PCML) || is_boomeramg(pc)) || !switch_is_on()) return;
  if (Replacement::has_been_tried(pc) || !suits_fused_amg(pc->pmat)) return;
  if (!may_change_method()) {
    solve_log().advice.insert(concat(
        object(pc)->type_name, " sets up on the host: cudamanaged-run --fastest would replace it by " PCFUSEDAMG));
  } else if (start_gpu(pc->pmat)) {
    Replacement::install(pc);
  }
}

/// The set-up is outside the guard, so that an exception from a user's callback reaches the user.
PetscErrorCode set_up(PC pc) {
  const bool is_first = pc && !pc->setupcalled && pc->pmat && object(pc)->type_name;
  const PetscErrorCode code = is_first ? guard("PCSetUp", [&] { consider(pc); }) : PETSC_SUCCESS;
  return code == PETSC_SUCCESS ? onward<PCSetUp>(pc) : code;
}

void set_coordinates(PC pc, PetscInt dimensions, PetscInt points, PetscReal* coordinates) {
  call(onward<PCSetCoordinates>(pc, dimensions, points, coordinates));
  if (may_change_method()) Replacement::note_coordinates(pc, dimensions, points, coordinates);
}

/// A program may ask on one rank alone, so this gives the levels of `fusedamg`.
PetscErrorCode count_levels(PC pc, PetscInt* levels) {
  const bool is_programs = is_programs_call(__builtin_return_address(0));
  return guard("PCMGGetLevels", [&] {
    PC fused = is_programs && pc && pc->setupcalled ? Replacement::standing_in_for(pc) : nullptr;
    fused ? void(*levels = fused_amg_shape(fused).levels) : call(onward<PCMGGetLevels>(pc, levels));
  });
}

/// For a call that needs the named method's levels. A number that count_levels() has given may be too high for those.
template <auto Function, class Type = decltype(Function)>
struct NeedsLevels;
template <auto Function, class First, class... Rest>
struct NeedsLevels<Function, PetscErrorCode (*)(PC, First, Rest...)> {
  static void run(PC pc, First first, Rest... rest) {
    const bool was_replaced = pc && Replacement::has_been_tried(pc) && pc->setupcalled;
    if (was_replaced) Replacement::give_back(pc, "the program uses its levels");
    if constexpr (std::is_same_v<First, PetscInt>) {
      PetscInt levels = first + 1;
      if (was_replaced) call(PCMGGetLevels(pc, &levels));
      first = std::min(first, levels - 1);
    }
    call(onward<Function>(pc, first, rest...));
  }
};

}  // namespace

#define NEEDS_LEVELS(function) CUDAMANAGED_REDIRECTION(function, entry<NeedsLevels<function>::run>)

void replace_multigrids(Redirections& redirections) {
  redirections.insert(
      redirections.end(),
      {CUDAMANAGED_REDIRECTION(PCSetUp, set_up), CUDAMANAGED_REDIRECTION(PCSetCoordinates, entry<set_coordinates>),
       CUDAMANAGED_REDIRECTION(PCMGGetLevels, count_levels), NEEDS_LEVELS(PCMGGetCoarseSolve),
       NEEDS_LEVELS(PCMGGetSmoother), NEEDS_LEVELS(PCMGGetSmootherDown), NEEDS_LEVELS(PCMGGetSmootherUp),
       NEEDS_LEVELS(PCMGGetInterpolation), NEEDS_LEVELS(PCMGGetRestriction), NEEDS_LEVELS(PCMGGetGridComplexity),
       NEEDS_LEVELS(PCGetInterpolations), NEEDS_LEVELS(PCGetCoarseOperators)});
}

}  // namespace cudamanaged
