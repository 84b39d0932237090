#pragma once

#include "gather/joined.hpp"

namespace cudamanaged {

/// A right-hand side and a solution on the leader, for Vecs of one layout.
class LedVectors {
 public:
  /// Collective on the communicator. The leaders' Vecs are parallel ones if there are several groups.
  LedVectors(std::shared_ptr<Group> group, PetscInt own_rows);

  /// Those of the group.
  std::size_t rows() const { return rows_; }
  void send(Vec part, Vec joined) const { gather_vecs(*group_, counts_, {part}, joined, "merged vectors"); }
  void receive(Vec joined, Vec part) const { scatter_vec(*group_, counts_, joined, part, "merged vectors"); }
  /// out = M in, where the leader has M. `uses` are the Vecs that it reads.
  void apply(const char* name, const Prepare& prepare, Vec in, Vec out, const Uses& uses = {}) const;

  OwnedVec b, x;

 private:
  std::shared_ptr<Group> group_;
  std::vector<std::size_t> counts_;
  std::size_t rows_;
};

}  // namespace cudamanaged
