// A matrix's `spptr` is free for a subtype's use, by custom. The plugin keeps its state of a matrix there.
#pragma once

#include <petsc/private/matimpl.h>

namespace cudamanaged {

/// An error unless the parent types leave the field alone. Call it before a matrix becomes ours.
void require_spare_pointer();

inline void*& spare_pointer(Mat mat) { return mat->spptr; }

}  // namespace cudamanaged
