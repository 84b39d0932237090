#pragma once

#include <petscvec.h>

#include <cstddef>

namespace cudamanaged {

/// A hash of the local indices. PETSc changes an index set without raising its state, so only this tells what is cached
/// for one from what it holds now. A strided set takes constant time.
std::size_t fingerprint(IS indices);

/// VecISCopy(), on the device where `full` is ours.
void copy_indexed(Vec full, IS indices, ScatterMode mode, Vec reduced);

}  // namespace cudamanaged
