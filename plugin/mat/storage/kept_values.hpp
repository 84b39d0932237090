// A matrix's values that the program has had a pointer to. They stay where they are, open, and always up to date.
#pragma once

#include <optional>

#include "intrusions/linker_tables.hpp"
#include "memory/buffer.hpp"
#include "petsc/handles.hpp"

namespace cudamanaged {

/// The program is about to get the values of this sequential AIJ or BAIJ matrix, which may become ours later.
void keep_values(Mat mat, Access access);
/// What the program may do to the array that a sequential matrix has now, if it has had a pointer to that.
std::optional<Access> kept_access(Mat mat, const PetscScalar* array);

void watch_mat_accessors(Redirections& redirections);

}  // namespace cudamanaged
