#include "petsc/type_names.hpp"

#include <petsc/private/petscimpl.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <string_view>

#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

/// These compare names to learn whether a type must change, or on behalf of a user.
const auto& exact_callers() {
  static const std::array callers{PetscCode("MatSetType"),       PetscCode("MatConvert"),
                                  PetscCode("MatSeqAIJSetType"), PetscCode("MatProductReplaceMats"),
                                  PetscCode("VecSetType"),       PetscCode("PetscObjectTypeCompareAny")};
  return callers;
}

bool is_parent_name(PetscObject object, const char* name, const void* caller) {
  if (!object || !object->type_name || !name || ExactNames::wanted()) return false;
  const std::string_view type = object->type_name;
  const std::string_view parent = name;
  if (type.size() <= parent.size() || type.substr(parent.size()) != VECCUDAMANAGED) return false;
  return type.substr(0, parent.size()) == parent &&
         std::none_of(exact_callers().begin(), exact_callers().end(),
                      [caller](const PetscCode& code) { return code.contains(caller); });
}

PetscErrorCode compare_for(const void* caller, PetscObject object, const char* name, PetscBool* same) {
  const PetscErrorCode code = PetscObjectTypeCompare(object, name, same);
  if (code == PETSC_SUCCESS && !*same && is_parent_name(object, name, caller)) *same = PETSC_TRUE;
  return code;
}

PetscErrorCode compare(PetscObject object, const char* name, PetscBool* same) {
  return compare_for(__builtin_return_address(0), object, name, same);
}

// NOLINTNEXTLINE(cert-dcl50-cpp): the function that it replaces is variadic
PetscErrorCode compare_any(PetscObject object, PetscBool* match, const char* name, ...) {
  std::va_list more;
  va_start(more, name);
  PetscErrorCode code = PETSC_SUCCESS;
  for (*match = PETSC_FALSE; object && name && *name && !*match && code == PETSC_SUCCESS;) {
    code = compare_for(__builtin_return_address(0), object, name, match);
    if (!*match) name = va_arg(more, const char*);
  }
  va_end(more);
  return code;
}

}  // namespace

void answer_to_parent_names(Redirections& redirections) {
  exact_callers();  // Fails here, where an error can be reported.
  redirections.push_back(CUDAMANAGED_REDIRECTION(PetscObjectTypeCompare, compare, Callers::petsc));
  redirections.push_back(CUDAMANAGED_REDIRECTION(PetscObjectTypeCompareAny, compare_any, Callers::petsc));
}

}  // namespace cudamanaged
