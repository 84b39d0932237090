// Whose machine code an address is in. All of this may be called from any thread.
#pragma once

#include <cstddef>

namespace cudamanaged {

/// An address in PETSc's library. Those of its functions and variables may be the program's stand-ins.
const void* inside_petsc();
/// The definition that PETSc's library has or depends on, or null.
void* petsc_symbol(const char* name);
/// PETSc's table of symbols is about to lead elsewhere for this function, whose name is a literal. The answers here
/// stay.
void note_moved_symbol(const char* name, const void* start, std::size_t bytes);
/// Null unless the program has SLEPc.
void* slepc_symbol(const char* name);

/// The machine code of one of PETSc's exported functions.
class PetscCode {
 public:
  explicit PetscCode(const char* function);
  bool contains(const void* address) const;

 private:
  const void* start_;
  std::size_t bytes_ = 0;
};

bool is_in_petsc(const void* address);
/// Whether any of the functions is neither null, PETSc's nor the plugin's.
bool any_is_programs(const void* const* functions, std::size_t count);

/// Whether a call that will return to this address comes from outside PETSc, or through PETSc's Fortran interface.
bool is_users_call(const void* return_address);
/// The same, where SLEPc counts as part of PETSc.
bool is_programs_call(const void* return_address);
/// Whether the array that this call gets can reach the program: it is the program's call, or that of an accessor such
/// as DMDAVecGetArray().
bool hands_array_to_program(const void* return_address);

/// Whether the function is one that PETSc exports, and so not the user's or a wrapper of theirs.
bool is_exported_by_petsc(const void* function);
/// Whether it is one of PETSc's public functions, such as MatMult(), and so no type's own.
bool is_petsc_interface(const void* function);

}  // namespace cudamanaged
