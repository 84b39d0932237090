#include "intrusions/parent_names.hpp"

#include <petsc/private/petscimpl.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <string_view>

#include "intrusions/self_test.hpp"
#include "petsc/options.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

/// The functions that get exact answers, because they ask whether a type must change, or ask for a user.
const auto& exact_callers() {
  static const std::array callers{PetscCode("MatSetType"),       PetscCode("MatConvert"),
                                  PetscCode("MatSeqAIJSetType"), PetscCode("MatProductReplaceMats"),
                                  PetscCode("VecSetType"),       PetscCode("PetscObjectTypeCompareAny")};
  return callers;
}

bool is_parent_name(PetscObject object, const char* name, const void* caller) {
  if (!object || !object->type_name || !name || ExactNames::active()) return false;
  const std::string_view type = object->type_name;
  const std::string_view parent = name;
  if (type.size() <= parent.size() || type.substr(parent.size()) != VECCUDAMANAGED) return false;
  if (type.substr(0, parent.size()) != parent) return false;
  if (is_users_call(caller)) {
    bool is_on = false;
    return guard(nullptr, [&] { is_on = switch_is_on(); }) == PETSC_SUCCESS && is_on;
  }
  return std::none_of(exact_callers().begin(), exact_callers().end(),
                      [caller](const PetscCode& code) { return code.contains(caller); });
}

PetscErrorCode compare(PetscObject object, const char* name, PetscBool* same) {
  const PetscErrorCode code = PetscObjectTypeCompare(object, name, same);
  if (code == PETSC_SUCCESS && !*same && is_parent_name(object, name, __builtin_return_address(0))) *same = PETSC_TRUE;
  return code;
}

/// Takes the names that follow `first` from the list, up to an empty one, until `matches` accepts one.
template <class Matches>
PetscBool any_name(const char* first, std::va_list more, const Matches& matches) {
  for (const char* name = first; name && *name; name = va_arg(more, const char*)) {
    if (matches(name)) return PETSC_TRUE;
  }
  return PETSC_FALSE;
}

PetscErrorCode compare_any(PetscObject object, PetscBool* match, const char* first, ...) {
  const void* const caller = __builtin_return_address(0);
  std::va_list more;
  va_start(more, first);
  *match = any_name(first, more, [&](const char* name) {
    return object && object->type_name &&
           (std::string_view(object->type_name) == name || is_parent_name(object, name, caller));
  });
  va_end(more);
  return PETSC_SUCCESS;
}

/// A dense matrix chooses the type of its columns by this, from that of its other Vecs.
PetscErrorCode compare_strings(const char* text, PetscBool* match, const char* first, ...) {
  const std::string_view given = text ? text : "";
  const bool is_ours = given == VECCUDAMANAGED || given == VECSEQCUDAMANAGED || given == VECMPICUDAMANAGED;
  std::va_list more;
  va_start(more, first);
  *match =
      any_name(first, more, [&](std::string_view name) { return name == given || (is_ours && name == VECSTANDARD); });
  va_end(more);
  return PETSC_SUCCESS;
}

bool holds() {
  if (!redirections_reach_petsc()) return true;
  const OwnedVec vec = probe_vector();
  call(PetscObjectChangeTypeName(object(vec.get()), VECSEQCUDAMANAGED));
  Vec local = nullptr;
  call(VecGhostGetLocalForm(vec, &local));  // A Vec of type seq is its own local form.
  const bool answers_to_parent = local == vec.get();
  call(VecGhostRestoreLocalForm(vec, &local));

  const OwnedMat mat = probe_matrix(MATSEQAIJ);
  call(PetscObjectChangeTypeName(object(mat.get()), MATSEQAIJCUDAMANAGED));
  call(MatSetType(mat, MATSEQAIJ));
  return answers_to_parent && has_type(mat.get(), MATSEQAIJ);
}

SelfTest self_test("it compares type names through PetscObjectTypeCompare(), in the functions that the plugin knows",
                   holds);

}  // namespace

void require_working_parent_names() { self_test.require(); }

void answer_to_parent_names(Redirections& redirections) {
  exact_callers();  // Fails here, where an error can be reported.
  redirections.push_back(CUDAMANAGED_REDIRECTION(PetscObjectTypeCompare, compare, Callers::all));
  redirections.push_back(CUDAMANAGED_REDIRECTION(PetscObjectTypeCompareAny, compare_any, Callers::all));
  redirections.push_back(CUDAMANAGED_REDIRECTION(PetscStrcmpAny, compare_strings, Callers::petsc));
}

}  // namespace cudamanaged
