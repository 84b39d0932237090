#pragma once

#include <petsc/private/pcimpl.h>
#include <memory>
#include <string>
#include <vector>
#include "petsc/handles.hpp"

namespace cudamanaged {

/// Has a `fusedamg` do the work of an algebraic multigrid that the program has named.
///
/// The PC keeps its type and its settings, and only its table of operations is exchanged. So the named method can take
/// over at any time.
class Replacement {
 public:
  /// The replacements that a solve sets up or applies while it lives. Only the outermost counts.
  class Watch {
   public:
    Watch();
    ~Watch();
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;

    /// Counts only those that are still replaced.
    bool has_seen_any() const;
    /// Has the named method take over in each. Collective.
    void give_all_back(const std::string& reason);

   private:
    friend class Replacement;
    static inline thread_local Watch* active_ = nullptr;
    std::vector<Owned<PC, PCDestroy>> seen_;
  };

  /// The `fusedamg` that stands in for the PC, or null.
  static PC standing_in_for(PC pc);
  /// Whether the PC has one, or has had.
  static bool has_been_tried(PC pc);
  /// For a PC that has not been set up.
  static void install(PC pc);
  /// Restores the named method for good, and sets that up. Does nothing to a PC that is not replaced. Collective.
  static void give_back(PC pc, const std::string& reason);
  /// Keeps a copy for a `fusedamg` to come.
  static void note_coordinates(PC pc, PetscInt dimensions, PetscInt points, const PetscReal* coordinates);

  explicit Replacement(const _PCOps& named) : named_(named) {}

 private:
  struct Ops;

  _PCOps named_;
  Owned<PC, PCDestroy> fused_;
};

}  // namespace cudamanaged
