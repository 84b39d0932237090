// MatStoreValues() and MatRetrieveValues() of a sequential matrix. A parallel one calls them on its parts.
#include "intrusions/seqaij_fields.hpp"
#include "kernels/vector/elementwise.hpp"
#include "kernels/vector/formulas.hpp"
#include "mat/ops/ops.hpp"
#include "mat/storage/parts.hpp"
#include "petsc/versions.hpp"

namespace cudamanaged {
namespace {

using MatFunction = PetscErrorCode (*)(Mat);

MatFunction parents_store(Mat mat) {
  return parents_function<MatFunction>(parent_of(mat), function_name::store_values);
}

MatFunction parents_retrieve(Mat mat) {
  return parents_function<MatFunction>(parent_of(mat), function_name::retrieve_values);
}

void store(Mat mat) {
  constexpr const char* name = "MatStoreValues";
  std::optional<Array<Scalar>>& stored = SeqMatrix::of(mat).stored_values;
  if (!stored) {  // Only PETSc's own can tell whether the user has fixed the pattern, as they must.
    const HostWork work(mat, name);
    call(parents_store(mat)(mat));
  }
  SeqMatrix& part = SeqMatrix::of(mat).catch_up();
  if (!stored || stored->size() != part.entries()) stored.emplace(context().device, MemoryKind::device, part.entries());
  Operation operation(name, {}, Side::device);
  operation.for_each(Map<formula::Identity>{part.entries(), stored->data(), {{part.read(operation)}}, {}});
  operation.finish(0);
}

void retrieve(Mat mat) {
  constexpr const char* name = "MatRetrieveValues";
  const std::optional<Array<Scalar>>& stored = SeqMatrix::of(mat).stored_values;
  if (!stored) {
    const HostWork work(mat, name);
    expect_refill(mat);
    call(parents_retrieve(mat)(mat));
    return call(PetscObjectStateIncrease(object(mat)));
  }
  const Parts parts(mat);
  require(stored->size() == parts.entries(), Failure::wrong_state,
          "The matrix's nonzero pattern has changed since MatStoreValues()");
  Edit edit(name, parts, {}, Side::device);
  edit.for_each(Map<formula::Identity>{stored->size(), parts[0].write(edit, Access::write), {{stored->data()}}, {}});
  edit.finish(0, petsc_version::retrieving_raises_state ? Edit::Then::raises_state : Edit::Then::nothing);
}

}  // namespace

void compose_storing_functions(Mat mat) {
  call(PetscObjectComposeFunction(object(mat), function_name::store_values, entry<store>));
  call(PetscObjectComposeFunction(object(mat), function_name::retrieve_values, entry<retrieve>));
}

void uncompose_storing_functions(Mat mat) {
  call(PetscObjectComposeFunction(object(mat), function_name::store_values, parents_store(mat)));
  call(PetscObjectComposeFunction(object(mat), function_name::retrieve_values, parents_retrieve(mat)));
  SeqMatrix& part = SeqMatrix::of(mat);
  if (!part.stored_values || !mat->assembled || part.stored_values->size() != part.catch_up().entries()) return;
  std::vector<Scalar> stored(part.entries());
  part.stored_values->download(stored.data(), stored.size(), "MatStoreValues");
  PetscScalar* const values = values_of(mat);
  set_values_pointer(mat, reinterpret_cast<PetscScalar*>(stored.data()));
  const PetscErrorCode code = parents_store(mat)(mat);
  set_values_pointer(mat, values);
  call(code);
}

}  // namespace cudamanaged
