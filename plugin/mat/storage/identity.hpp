// What kind of matrix a Mat is.
#pragma once

#include <array>

#include "petsc/handles.hpp"

namespace cudamanaged {

enum class Distribution { sequential, parallel };

bool is_ours(Mat mat);
Distribution distribution_of(Mat mat);
const char* parent_type(Distribution distribution);
/// The diagonal and the off-diagonal part of a parallel matrix; null before it is preallocated.
std::array<Mat, 2> parts_of(Mat mat);
/// The same for a parallel matrix, and for a sequential one itself and null.
std::array<Mat, 2> sequential_parts_of(Mat mat);
/// Whether the type is exactly seqaij or mpiaij.
bool is_plain_aij(Mat mat);
bool is_maij(Mat mat);

}  // namespace cudamanaged
