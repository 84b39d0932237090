#include "petsc/build_check.hpp"

#include "petsc/handles.hpp"

namespace cudamanaged {
namespace {

constexpr const char* remedy = ". Rebuild the plugin against the PETSc that the program uses";

/// The outputs are 64 bits wide and zero, so that they serve whichever index size the library has.
union AnyIndex {
  PetscInt64 wide = 0;
  PetscInt ours;
};

PetscDataType data_type_named(const char* name) {
  PetscDataType type = PETSC_DATATYPE_UNKNOWN;
  union {
    int wide = 0;
    PetscBool ours;
  } found;
  call(PetscDataTypeFromString(name, &type, &found.ours));
  return type;
}

int bits_of(PetscDataType type) {
  std::size_t bytes = 0;
  call(PetscDataTypeGetSize(type, &bytes));
  return static_cast<int>(8 * bytes);
}

}  // namespace

PetscBuild PetscBuild::compiled_for() {
  return {PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR, 8 * sizeof(PetscInt), 8 * sizeof(PetscReal),
          sizeof(PetscScalar) != sizeof(PetscReal)};
}

PetscBuild PetscBuild::running() {
  AnyIndex major;
  AnyIndex minor;
  call(PetscGetVersionNumber(&major.ours, &minor.ours, nullptr, nullptr));
  return {static_cast<int>(major.ours), static_cast<int>(minor.ours), bits_of(PETSC_INT),
          bits_of(data_type_named("real")), data_type_named("scalar") == PETSC_COMPLEX};
}

std::string PetscBuild::describe() const {
  return concat("PETSc ", major, ".", minor, " with ", real_bits, "-bit ", is_complex ? "complex" : "real",
                " scalars and ", index_bits, "-bit indices");
}

void require_same_build(const PetscBuild& compiled_for, const PetscBuild& running) {
  require(compiled_for.describe() == running.describe(), Failure::unsupported, "libpetsccudamanaged was built for ",
          compiled_for.describe(), ", but this is ", running.describe(), remedy);
}

}  // namespace cudamanaged
