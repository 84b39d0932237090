#pragma once

#include <petsc/private/kspimpl.h>

#include <optional>
#include <string>

#include "intrusions/solver_settings.hpp"
#include "petsc/handles.hpp"

namespace cudamanaged {

/// A fused KSP is one of PETSc's with its solve replaced, so it has all of that one's options and functions. The
/// rare ones that need the method's private data are left to the parent's solve.
class Method {
 public:
  /// Makes the KSP one of the parent type, and then ours.
  static void install(KSP ksp, const char* parent_type, std::unique_ptr<Method> method);
  /// Leaves a plain KSP of the parent type, with its settings. Does nothing to one that is not fused.
  static void uninstall(KSP ksp);
  template <class Kind = Method>
  static Kind& of(KSP ksp) {
    return static_cast<Kind&>(*attached<Method>(ksp, attached_as));
  }
  virtual ~Method() = default;

 protected:
  /// Null, or why the parent must solve.
  virtual const char* unsupported(KSP ksp) = 0;
  /// Sets `path`.
  virtual void solve(KSP ksp) = 0;
  /// Drops vectors and graphs.
  virtual void release() = 0;
  /// Whether solve() uses the parent's work vectors. If not, the parent is set up only if it must solve.
  virtual bool needs_parent_set_up() const { return true; }
  /// Gives monitors the current iterate, in the middle of solve().
  virtual void build_solution(KSP ksp, Vec into, Vec* result);

  _KSPOps parent{};
  std::optional<SolverSettings> settings;  ///< The parent's.
  std::string path = "not solved yet";

 private:
  struct Ops;
  static constexpr const char* attached_as = "cudamanaged_method";

  bool parent_is_set_up_ = false;
  bool parent_solves_ = false;
};

}  // namespace cudamanaged
