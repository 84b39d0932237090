#pragma once

#include <string>

namespace cudamanaged {

/// What the plugin and the PETSc that loads it must agree on.
struct PetscBuild {
  int major;
  int minor;
  int index_bits;
  int real_bits;
  bool is_complex;

  static PetscBuild compiled_for();
  static PetscBuild running();
  std::string describe() const;
};

/// Safe to call before PetscInitialize() has finished.
void require_same_build(const PetscBuild& compiled_for, const PetscBuild& running);

}  // namespace cudamanaged
