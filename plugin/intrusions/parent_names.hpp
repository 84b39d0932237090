// PETSc chooses many paths by asking whether an object's type is named exactly "seqaij", "mpiaij", "seq" or "mpi".
// Ours are those types underneath, so inside PETSc they answer to those names. To users they keep their own,
// except under -cudamanaged, where a program has no reason to expect ours.
#pragma once

#include "intrusions/linker_tables.hpp"

namespace cudamanaged {

void answer_to_parent_names(Redirections& redirections);
/// An error unless the redirections have that effect.
void require_working_parent_names();

/// While it lives, our types answer to their own names alone.
class ExactNames {
 public:
  ExactNames() { ++depth_; }
  ~ExactNames() { --depth_; }
  ExactNames(const ExactNames&) = delete;
  ExactNames& operator=(const ExactNames&) = delete;
  static bool wanted() { return depth_ > 0; }

 private:
  static inline int depth_ = 0;
};

}  // namespace cudamanaged
