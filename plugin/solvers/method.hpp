#pragma once

#include <petsc/private/kspimpl.h>

#include <string>
#include <vector>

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
  /// For monitors, in the middle of solve().
  virtual void build_solution(KSP ksp, Vec into, Vec* result);

  /// The bytes of the parent's private struct, which hold the settings that it has no getters for.
  std::vector<std::byte> parent_settings(KSP ksp) const;
  /// Whether those bytes are as the constructor left them, apart from the parent's own work space and results.
  bool has_default_settings(KSP ksp) const { return parent_settings(ksp) == default_settings_; }

  _KSPOps parent{};
  std::string path = "not solved yet";

 private:
  struct Ops;
  static constexpr const char* attached_as = "cudamanaged_method";

  /// Calls one of the parent's operations, and takes what that changes in its struct for work space.
  void run_parent(KSP ksp, PetscErrorCode (*operation)(KSP));

  std::size_t settings_bytes_ = 0;
  std::vector<std::byte> default_settings_;
  bool parent_is_set_up_ = false;
  bool parent_solves_ = false;
};

using KspConstructor = PetscErrorCode (*)(KSP);
KspConstructor constructor_of(const char* type);

}  // namespace cudamanaged
