#pragma once

#include "vec/state.hpp"

namespace cudamanaged {

/// Optimised builds of PETSc check no pointers, so the public calls do.
inline void require_given(const void* pointer, const char* what) {
  require(pointer != nullptr, Failure::bad_argument, what, " must not be NULL");
}

inline VecState& our_vec(Vec vec) {
  require_given(vec, "The Vec");
  return VecState::of(vec);
}

}  // namespace cudamanaged
