// PETSc has no call that says where a VecNest's parts lie. Its private struct holds their index sets after the parts.
#pragma once

#include <petscvec.h>

#include <vector>

namespace cudamanaged {

struct NestPart {
  Vec vec;
  IS indices;
};

/// Leaves the nest's state as it is.
std::vector<NestPart> parts_of_nest(Vec nest);

}  // namespace cudamanaged
