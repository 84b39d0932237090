// A standard Vec's array stays where it is, so code can keep a pointer to it after the restore. The program's pointers
// stay right for good, and those of the few parts of PETSc that have this habit for as long as those run.
#pragma once

#include <map>

#include "exec/vec_state.hpp"
#include "intrusions/linker_tables.hpp"

namespace cudamanaged {

/// Keeps host pointers to an array right: operations on it wait before they return, and run on the host if it has two
/// copies. The host must have the array when the hold begins.
class HostHold {
 public:
  explicit HostHold(std::shared_ptr<Storage> storage);
  ~HostHold();
  HostHold(const HostHold&) = delete;
  HostHold& operator=(const HostHold&) = delete;

 private:
  std::shared_ptr<Storage> storage_;
};

/// While it lives, every pointer from VecGetArray() and its kin has a HostHold.
class KeptPointers {
 public:
  KeptPointers() { innermost_ = this; }
  ~KeptPointers() { innermost_ = outer_; }
  KeptPointers(const KeptPointers&) = delete;
  KeptPointers& operator=(const KeptPointers&) = delete;

  /// Records that PETSc has got an array.
  static void note_pointer_to(const std::shared_ptr<Storage>& storage);

 private:
  static inline KeptPointers* innermost_ = nullptr;
  KeptPointers* outer_ = innermost_;
  std::map<const Storage*, HostHold> holds_;
};

/// DMComposite and BDDC get an array, place a Vec on it, and restore it. The hold then lasts until VecResetArray().
void hold_arrays_under_placed_vectors(Redirections& redirections);
void watch_vec_accessors(Redirections& redirections);

}  // namespace cudamanaged
