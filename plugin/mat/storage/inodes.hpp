// The runs of rows with the same columns that `aij` treats as blocks.
#pragma once

#include "kernels/sweep/triangle.hpp"
#include "petsc/handles.hpp"

namespace cudamanaged {

/// The first row of each inode, and the end of the last. Null if `aij` would not use inodes for this sequential matrix.
inline const PetscInt* inode_starts(Mat mat, PetscInt* count = nullptr) {
  PetscInt* starts = nullptr;
  call(MatInodeGetInodeSizes(mat, count, &starts, nullptr));
  return starts;
}

/// Each row's place in its inode. Empty if there are none.
inline std::vector<InNode> inodes_of(Mat mat) {
  PetscInt count = 0;
  const PetscInt* const starts = inode_starts(mat, &count);
  std::vector<InNode> nodes(starts ? starts[count] : 0);
  for (PetscInt k = 0; starts && k < count; ++k) {
    require(starts[k + 1] - starts[k] <= InNode::max_rows, Failure::unsupported, "An inode can have at most ",
            InNode::max_rows, " rows. Use -mat_no_inode");
    for (PetscInt row = starts[k]; row < starts[k + 1]; ++row)
      nodes[row] = {static_cast<std::uint8_t>(row - starts[k]), static_cast<std::uint8_t>(starts[k + 1] - 1 - row)};
  }
  return nodes;
}

}  // namespace cudamanaged
