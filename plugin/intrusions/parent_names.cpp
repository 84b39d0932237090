// PETSc 3.23.7 compares with the names of AIJ and of Vecs in these places.
//
// Ours count as AIJ for ILU's shift; the preconditioners cp, tfs, hpddm and classical gamg; KAIJ; MatSeqAIJKron();
// nests; composites; MatAIJGetLocalMat() and its condensed form; R A R^T; MatGetOrdering(); the colourings jp and
// greedy; MUMPS; and CPardiso. They count as standard Vecs for the VecGhost calls, and the viewers of DMPlex, DMSwarm
// and DMNetwork.
//
// The comparison stays exact where it asks whether a type must change: MatSetType(), MatConvert(), MatSeqAIJSetType(),
// MatProductReplaceMats() and VecSetType(). So it does in a CUDA build's conversion to hypre, which then takes ours for
// a device matrix.
//
// Strings are compared by MatCreateDenseFromVecType(), which is redirected, and for the columns of a plain dense
// matrix, which stay standard. Conversions from a nest or from hypre reach our types by way of AIJ.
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

struct Names {
  const char *ours, *plain, *stock;
};

constexpr Names all_names[] = {{VECCUDAMANAGED, VECSTANDARD, VECCUDA},
                               {VECSEQCUDAMANAGED, VECSEQ, VECSEQCUDA},
                               {VECMPICUDAMANAGED, VECMPI, VECMPICUDA},
                               {MATAIJCUDAMANAGED, MATAIJ, MATAIJCUSPARSE},
                               {MATSEQAIJCUDAMANAGED, MATSEQAIJ, MATSEQAIJCUSPARSE},
                               {MATMPIAIJCUDAMANAGED, MATMPIAIJ, MATMPIAIJCUSPARSE},
                               {MATBAIJCUDAMANAGED, MATBAIJ, MATBAIJ},
                               {MATSEQBAIJCUDAMANAGED, MATSEQBAIJ, MATSEQBAIJ},
                               {MATMPIBAIJCUDAMANAGED, MATMPIBAIJ, MATMPIBAIJ},
                               {MATDENSECUDAMANAGED, MATDENSE, MATDENSE},
                               {MATSEQDENSECUDAMANAGED, MATSEQDENSE, MATSEQDENSE},
                               {MATMPIDENSECUDAMANAGED, MATMPIDENSE, MATMPIDENSE}};

/// Null if the column does not have the type.
const Names* names_with(const char* Names::* column, std::string_view type) {
  const auto is_it = [&](const Names& names) { return type == names.*column; };
  const Names* const found = std::find_if(std::begin(all_names), std::end(all_names), is_it);
  return found != std::end(all_names) ? found : nullptr;
}

/// Attached to an object unless the program has asked for a plain type, or for none.
struct Asked {
  static constexpr const char* attached_as = "cudamanaged_asked_type";

  const char* Names::* column;
  const char* name = nullptr;  ///< For a type that has no parent.
};

bool has_option_for_ours(PetscObject object) {
  const auto names_ours = [object](const char* option) {
    const char* type = nullptr;
    call(PetscOptionsFindPair(object->options, object->prefix, option, &type, nullptr));
    return names_our_type(type);
  };
  return (object->classid != MAT_CLASSID && (names_ours("-vec_type") || names_ours("-dm_vec_type"))) ||
         (object->classid != VEC_CLASSID && (names_ours("-mat_type") || names_ours("-dm_mat_type")));
}

bool is_programs_name(PetscObject object, std::string_view name, const Names& names) {
  if (name != names.plain && name != names.stock) return false;
  bool is_it = false;
  const auto judge = [&] {
    is_it = name == names.plain ? switch_is_on() : name == name_for_program(object, names.ours);
  };
  return guard(nullptr, judge) == PETSC_SUCCESS && is_it;
}

bool is_parent_name(PetscObject object, const char* name, const void* caller) {
  if (!object || !object->type_name || !name || ExactNames::active()) return false;
  const Names* const names = names_our_type(object->type_name) ? names_with(&Names::ours, object->type_name) : nullptr;
  if (!names || std::string_view(names->ours) == MATSOLVERCUDAMANAGED) return false;  // That one is a factor.
  if (is_users_call(caller)) return is_programs_name(object, name, *names);
  if (std::string_view(name) != names->plain) return false;
  return std::none_of(exact_callers().begin(), exact_callers().end(),
                      [caller](const PetscCode& code) { return code.contains(caller); });
}

PetscErrorCode compare(PetscObject object, const char* name, PetscBool* same) {
  const PetscErrorCode code = onward<PetscObjectTypeCompare>(object, name, same);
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

void note_asked_type(PetscObject object, const char* type) {
  if (!object || !type) return;
  const auto column = names_with(&Names::ours, type)    ? &Names::ours
                      : names_with(&Names::plain, type) ? nullptr
                      : names_with(&Names::stock, type) ? &Names::stock
                                                        : nullptr;
  if (column) return attach(object, Asked::attached_as, std::make_unique<Asked>(Asked{column}));
  call(PetscObjectCompose(object, Asked::attached_as, nullptr));
}

void note_replaced_type(PetscObject object, const char* type) {
  attach(object, Asked::attached_as, std::make_unique<Asked>(Asked{&Names::plain, type}));
}

void pass_on_asked_type(PetscObject from, PetscObject to) {
  PetscObject asked = nullptr;
  call(PetscObjectQuery(from, Asked::attached_as, &asked));
  if (asked && to) call(PetscObjectCompose(to, Asked::attached_as, asked));
}

const char* name_for_program(PetscObject object, const char* type) {
  const Names* const names = type ? names_with(&Names::ours, type) : nullptr;
  if (!names || !switch_is_on() || has_option_for_ours(object)) return type;
  const auto* const asked = attached<Asked>(object, Asked::attached_as);
  if (asked && asked->name && type == object->type_name) return asked->name;
  return names->*(asked ? asked->column : &Names::plain);
}

void require_working_parent_names() { self_test.require(); }

void answer_to_parent_names(Redirections& redirections) {
  exact_callers();  // Fails here, where an error can be reported.
  redirections.push_back(CUDAMANAGED_REDIRECTION(PetscObjectTypeCompare, compare));
  redirections.push_back(CUDAMANAGED_REDIRECTION(PetscObjectTypeCompareAny, compare_any));
  redirections.push_back(CUDAMANAGED_REDIRECTION(PetscStrcmpAny, compare_strings));
}

}  // namespace cudamanaged
