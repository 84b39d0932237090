#include "pc/known_code.hpp"

#include <petsc/private/kspimpl.h>
#include <petsc/private/matimpl.h>
#include <petsc/private/pcmgimpl.h>

#include <algorithm>

#include "exec/vec_state.hpp"
#include "intrusions/linker_tables.hpp"
#include "intrusions/object_layout.hpp"
#include "mat/ops/ops.hpp"
#include "petsc/versions.hpp"
#include "petsccudamanaged.h"
#include "vec/type.hpp"

namespace cudamanaged {
namespace {

template <class Function>
bool is_users(Function function) {
  return function && !is_exported_by_petsc(reinterpret_cast<const void*>(function));
}

template <class Handle>
bool has_one_of(Handle handle, std::initializer_list<std::string_view> types) {
  const char* const type = object(handle)->type_name;
  return type && std::find(types.begin(), types.end(), type) != types.end();
}

bool is_known_block(Mat mat) {
  if (is_maij(mat) && !has_programs_op(*mat->ops)) call(MatMAIJGetAIJ(mat, &mat));
  return is_ours(mat) && !has_replaced_ops(mat) && !has_replaced_part(mat);
}

bool is_known(Mat mat) {
  if (!mat) return true;
  if ((mat->nullsp && mat->nullsp->remove) || (mat->transnullsp && mat->transnullsp->remove)) return false;
  if (is_ours(mat)) return is_known_block(mat);
  const std::vector<Mat> blocks = leaves_of(mat);
  return std::all_of(blocks.begin(), blocks.end(), is_known_block);
}

bool is_known(Vec vec) {
  const std::vector<Vec> parts = leaves_of(vec);
  return vec && std::all_of(parts.begin(), parts.end(),
                            [](Vec part) { return VecState::find(part) && !has_replaced_ops(part); });
}

bool has_known_levels(PC pc) {
  const auto& multigrid = *static_cast<const PC_MG*>(pc->data);
  return multigrid.levels &&
         std::all_of(multigrid.levels, multigrid.levels + multigrid.levels[0]->levels, [](const PC_MG_Levels* level) {
           return is_known(level->A) && is_known(level->interpolate) && is_known(level->restrct) &&
                  !is_users(level->residual) && !is_users(level->residualtranspose);
         });
}

bool is_known(PC pc) {
  if (!pc || !pc->setupcalled || !is_known(pc->mat) || !is_known(pc->pmat)) return false;
  if (has_one_of(pc, {PCGAMG, PCHYPRE, PCML}) && !is_in_petsc(reinterpret_cast<const void*>(pc->ops->setup)))
    return true;  // fusedamg stands in.
  if (has_one_of(pc, {PCMG, PCGAMG})) return has_known_levels(pc);
  return has_one_of(pc, {PCJACOBI, PCPBJACOBI, PCVPBJACOBI, PCFUSEDAMG, PCSOR, PCILU, PCICC, PCLU, PCCHOLESKY,
                         PCFIELDSPLIT, PCBJACOBI, PCASM, PCKSP, PCNONE});
}

}  // namespace

bool has_users_observer(KSP ksp) {
  const bool usual_test = ksp->converged == KSPConvergedDefault || ksp->converged == KSPConvergedSkip;
  return (!usual_test && is_users(ksp->converged)) || ksp->numberreasonviews > 0 ||
         std::any_of(ksp->monitor, ksp->monitor + ksp->numbermonitors, [](auto monitor) { return is_users(monitor); });
}

bool shows_more_than_outcome(KSP ksp) {
  return ksp->numbermonitors > 0 || ksp->numberreasonviews > 0 || ksp->viewPre || ksp->viewRate || ksp->viewRhs ||
         ksp->viewSol || ksp->viewFinalRes || ksp->viewMat || ksp->viewPMat || ksp->viewMatExp || ksp->viewPOpExp;
}

bool changes_system(KSP ksp) {
  return ksp->presolve || ksp->postsolve || ksp->guess || petsc_version::computes_right_side(ksp) || ksp->guess_knoll ||
         petsc_version::scales_diagonally(ksp) || ksp->transpose.use_explicittranspose;
}

bool may_call_program(KSP ksp) {
  if (ksp->presolve || ksp->postsolve || has_users_observer(ksp)) return true;
  const auto is_programs = [](Mat mat) {
    return mat && (has_one_of(mat, {MATSHELL, MATMFFD, MATPYTHON}) || has_programs_op(*mat->ops));
  };
  PC pc = ksp->pc;
  return pc && (has_one_of(pc, {PCSHELL, PCPYTHON}) || is_programs(pc->mat) || is_programs(pc->pmat));
}

bool runs_only_known_code(KSP ksp, Vec b, Vec x) {
  return !ksp->presolve && !ksp->postsolve && !ksp->dmActive && iterates_by_known_code(ksp, b, x);
}

bool iterates_by_known_code(KSP ksp, Vec b, Vec x) {
  if (!redirections_reach_petsc() || !is_known(b) || !is_known(x)) return false;
  if (ksp->pc_side == PC_SYMMETRIC) return false;  // Reaches inner preconditioners with no inner solve.
  if (has_users_observer(ksp) || !is_known(ksp->pc)) return false;
  return has_one_of(ksp, {KSPPREONLY, KSPCHEBYSHEV, KSPRICHARDSON, KSPCG,          KSPBCGS,        KSPGMRES,
                          KSPFGMRES,  KSPMINRES,    KSPBICG,       KSPBCGSL,       KSPCGS,         KSPTFQMR,
                          KSPCR,      KSPLGMRES,    KSPSYMMLQ,     KSPFUSEDFGMRES, KSPFUSEDMINRES, KSPFUSEDCHEBYSHEV,
                          KSPFUSEDCG, KSPFUSEDBCGS, KSPFUSEDGMRES});
}

}  // namespace cudamanaged
