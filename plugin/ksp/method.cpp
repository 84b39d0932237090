#include "ksp/method.hpp"

#include <utility>

#include "exec/operation.hpp"
#include "exec/solve_log.hpp"
#include "exec/vec_state.hpp"
#include "pc/known_code.hpp"
#include "petsc/logging.hpp"
#include "petsc/versions.hpp"
#include "vec/type.hpp"

namespace cudamanaged {

struct Method::Ops {
  static void set_up_parent(KSP ksp) {
    Method& method = of(ksp);
    method.settings->run(ksp, method.parent.setup);
    method.parent_is_set_up_ = true;
  }

  static void set_up(KSP ksp) {
    of(ksp).parent_is_set_up_ = false;
    if (of(ksp).needs_parent_set_up() || ksp->calc_sings) set_up_parent(ksp);
    // Some of the parent's options choose among several solves.
    if (ksp->ops->solve != entry<solve>) of(ksp).parent.solve = std::exchange(ksp->ops->solve, entry<solve>);
  }

  static const char* unsupported(KSP ksp, bool leaves_eigenvalues = false) {
    if (petsc_version::scales_diagonally(ksp->pc)) return "the preconditioner scales diagonally";
    if ((ksp->calc_sings && !leaves_eigenvalues) || ksp->calc_ritz || ksp->err_hist)
      return "eigenvalues or an error history are wanted";
    if (ksp->chknorm >= 0) return "the first norms are skipped";
    if (ksp->max_it == 0) return "there is nothing to iterate";
    if (has_replaced_ops(ksp->vec_rhs) || has_replaced_ops(ksp->vec_sol) || (ksp->work && has_replaced_ops(*ksp->work)))
      return "the program has replaced an operation of a Vec";
    // A block of the preconditioner may have failed on one rank alone, and all must take the same way.
    return on_all_ranks(comm_of(ksp), !ksp->reason) ? of(ksp).unsupported(ksp) : "the set-up has failed";
  }

  static void solve_as_parent(KSP ksp) {
    Method& method = of(ksp);
    method.parent_solves_ = true;
    if (!method.parent_is_set_up_) set_up_parent(ksp);
    method.settings->run(ksp, method.parent.solve);
  }

  static void solve(KSP ksp) {
    Method& method = of(ksp);
    const HostPreference none(false);  // A fused product has no form for the host.
    method.has_merged_ = false;
    const bool has_our_vecs = VecState::find(ksp->vec_sol) != nullptr;
    method.has_met_our_vecs_ = method.has_met_our_vecs_ || has_our_vecs;
    if (method.by_switch_ && !method.has_met_our_vecs_) return solve_as_parent(ksp);
    const char* const why = method.by_switch_ && !has_our_vecs ? "the Vecs are of another type" : unsupported(ksp);
    method.parent_solves_ = false;
    const std::string previous_path = PetscLogPrintInfo ? method.path : "";
    // KSPSolve() could not know that, if it had the set-up or the program's hooks still to run.
    const PutOffWaits waits(PutOffWaits::active() || iterates_by_known_code(ksp, ksp->vec_rhs, ksp->vec_sol));
    if (why) {
      method.path = concat("PETSc's own solver, because ", why);
      method.release();
      solve_as_parent(ksp);
    } else {
      method.solve(ksp);
    }
    waits.end();
    note_fused_solve(method.path);
    if (method.path != previous_path) inform(ksp, "The fused solver's path: ", method.path);
  }

  static void build_solution(KSP ksp, Vec into, Vec* result) {
    Method& method = of(ksp);
    method.parent_solves_ ? call(method.parent.buildsolution(ksp, into, result))
                          : method.build_solution(ksp, into, result);
  }

  static void view(KSP ksp, PetscViewer viewer) {
    const Method& method = of(ksp);
    if (method.parent.view) call(method.parent.view(ksp, viewer));
    if (method.by_switch_ && !method.has_met_our_vecs_ && !method.has_merged_) return;
    if (has_type(viewer, PETSCVIEWERASCII)) call(PetscViewerASCIIPrintf(viewer, "  fused: %s\n", method.path.c_str()));
  }

  static void reset(KSP ksp) {
    Method& method = of(ksp);
    method.release();
    if (method.parent.reset) method.settings->run(ksp, method.parent.reset);
  }

  static void destroy(KSP ksp) {
    const auto destroy_parent = of(ksp).parent.destroy;
    ksp->ops->reset = of(ksp).parent.reset;
    call(PetscObjectCompose(object(ksp), attached_as, nullptr));
    call(destroy_parent(ksp));
  }
};

void Method::install(KSP ksp, const char* parent_type, std::unique_ptr<Method> method) {
  {
    const auto end = [](bool* flag) { *flag = false; };
    const std::unique_ptr<bool, decltype(end)> on_exit(&(installing_ = true), end);
    method->settings.emplace(ksp, krylov_constructor(parent_type));
  }
  _KSPOps& ops = *ksp->ops;
  method->parent = ops;
  attach(ksp, attached_as, std::move(method));
  ops.setup = entry<Ops::set_up>;
  ops.solve = entry<Ops::solve>;
  ops.buildsolution = entry<Ops::build_solution>;
  ops.view = entry<Ops::view>;
  ops.reset = entry<Ops::reset>;
  ops.destroy = entry<Ops::destroy>;
}

void Method::uninstall(KSP ksp) {
  const Method* const method = attached<Method>(ksp, attached_as);
  if (!method || method->by_switch_) return;
  *ksp->ops = method->parent;
  call(PetscObjectCompose(object(ksp), attached_as, nullptr));
}

const char* Method::why_not_copied(KSP ksp) { return Ops::unsupported(ksp, true); }

void Method::note_merged_solve(std::string how) {
  path = std::move(how);
  has_merged_ = true;
  parent_solves_ = false;
}

bool Method::may_fuse(KSP ksp) {
  has_met_our_vecs_ = true;
  parent_solves_ = false;
  return !Ops::unsupported(ksp);
}

void Method::build_solution(KSP ksp, Vec into, Vec* result) {
  if (into) call(VecCopy(ksp->vec_sol, into));
  if (result) *result = into ? into : ksp->vec_sol;
}

}  // namespace cudamanaged
