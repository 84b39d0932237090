#pragma once

#include <petsc/private/kspimpl.h>

#include <optional>
#include <string>

#include "intrusions/solver_settings.hpp"
#include "petsc/handles.hpp"
#include "petsc/options.hpp"

namespace cudamanaged {

/// A fused KSP is one of PETSc's with its solve replaced, so it has all of that one's options and functions. The
/// rare ones that need the method's private data are left to the parent's solve.
class Method {
 public:
  /// Registers a fused type. Under -cudamanaged the parent's type is fused too, and keeps its name.
  template <void (*Construct)(KSP)>
  static void register_type(KSPType type, KSPType parent_type) {
    static Constructor<KSP> construct_plain = nullptr;
    construct_plain = krylov_constructor(parent_type);
    const Constructor<KSP> construct_either = [](KSP ksp) {
      return guard("KSPSetType", [ksp] {
        if (installing_ || !switch_is_on()) return call(construct_plain(ksp));
        Construct(ksp);
        of(ksp).by_switch_ = true;
      });
    };
    call(KSPRegister(type, entry<Construct>));
    call(KSPRegister(parent_type, construct_either));
  }
  /// Makes the KSP one of the parent type, and then ours.
  static void install(KSP ksp, const char* parent_type, std::unique_ptr<Method> method);
  /// Leaves a plain KSP of the parent type, with its settings. Does nothing to one that is not fused, or that
  /// -cudamanaged has fused.
  static void uninstall(KSP ksp);
  static bool is_fused(KSP ksp) { return attached<Method>(ksp, attached_as) != nullptr; }
  template <class Kind = Method>
  static Kind& of(KSP ksp) {
    return static_cast<Kind&>(*attached<Method>(ksp, attached_as));
  }
  /// Null if a new KSP of the fused type, given copy_settings(), would solve as this one does. Otherwise why not.
  /// Collective.
  static const char* why_not_copied(KSP ksp);
  /// The method's own settings.
  virtual void copy_settings(KSP /*from*/, KSP /*to*/) const {}
  /// The latest solve ran elsewhere, in this way.
  void note_merged_solve(std::string how);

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

  /// Whether a solve on our Vecs, from outside KSPSolve(), can be fused.
  bool may_fuse(KSP ksp);
  bool parent_has_solved() const { return parent_solves_; }

  _KSPOps parent{};
  std::optional<SolverSettings> settings;  ///< The parent's.
  std::string path = "not solved yet";

 private:
  struct Ops;
  static constexpr const char* attached_as = "cudamanaged_method";

  static inline bool installing_ = false;

  bool by_switch_ = false;
  bool has_met_our_vecs_ = false;
  bool has_merged_ = false;
  bool parent_is_set_up_ = false;
  bool parent_solves_ = false;
};

}  // namespace cudamanaged
