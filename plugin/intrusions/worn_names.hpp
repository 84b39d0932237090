// PETSc casts an object's private data by the start of its type's name. So our objects are made as their parent type,
// and then wear a name that starts with the parent's, or in two cases the parent's own: a ghosted Vec before
// PETSc 3.25, and a fused Chebyshev solver.
#pragma once

#include <petscsys.h>

#include <petsc/private/petscimpl.h>
#include <utility>

namespace cudamanaged {

/// Renames the object's type, and changes nothing else. Null leaves it with no type.
void wear_type_name(PetscObject object, const char* name);

/// Another name for the length of a scope, for a call that asks for an exact type and only reads the object.
class BorrowedName {
 public:
  BorrowedName(PetscObject object, const char* name)
      : object_(object), own_(std::exchange(object->type_name, const_cast<char*>(name))) {}
  ~BorrowedName() { object_->type_name = own_; }
  BorrowedName(const BorrowedName&) = delete;
  BorrowedName& operator=(const BorrowedName&) = delete;

 private:
  PetscObject object_;
  char* own_;
};

}  // namespace cudamanaged
