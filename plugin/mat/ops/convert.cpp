// Conversions, and the factorisations that overwrite a matrix. All go through the parent type, whose converters are
// found by a type name that is not ours.
#include "exec/context.hpp"
#include "intrusions/composed_functions.hpp"
#include "intrusions/parent_names.hpp"
#include "mat/ops/type.hpp"
#include "petsc/handles.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

void convert_to_ours(Mat source, MatType type, MatReuse reuse, Mat* result) {
  // On one rank a matrix can be of the sequential type or of the parallel one, so the name is kept as it is given.
  const std::string_view asked = type;
  const std::string parent(asked.substr(0, asked.find(VECCUDAMANAGED)));
  if (reuse != MAT_REUSE_MATRIX) {
    call(MatConvert(source, parent.c_str(), reuse, result));
    return take_over(*result);
  }
  Mat from = is_ours(source) && !has_blocks(*result) ? expanded(source) : source;
  OwnedMat plain;
  const bool has_format = has_base_type(from, parent_type(parent_of(*result)));
  if (!has_format) call(MatConvert(from, parent.c_str(), MAT_INITIAL_MATRIX, plain.out()));
  call(MatCopy(has_format ? from : plain.get(), *result, DIFFERENT_NONZERO_PATTERN));
}

/// hypre takes its side from the matrix that it is made of, so it must see ours. Returns false if PETSc has no hypre.
bool convert_to_hypre(Mat source, MatReuse reuse, Mat* result) {
  const std::string name = function_name::conversion(parent_type(parent_of(source)), MATHYPRE);
  const auto convert = composed<PetscErrorCode (*)(Mat, MatType, MatReuse, Mat*)>(source, name.c_str());
  std::optional<ExactNames> as_device_type;  // Before 3.24 it goes by the name.
  if (context().device->queue.has_peer() && !bound_to_host(source)) as_device_type.emplace();
  if (convert) call(convert(source, MATHYPRE, reuse, result));
  return convert != nullptr;
}

void convert_from_ours(Mat source, MatType type, MatReuse reuse, Mat* result) {
  const HostWork work(source, "MatConvert");
  const bool in_place = reuse == MAT_INPLACE_MATRIX;
  if (std::string_view(type) == MATHYPRE && !in_place && convert_to_hypre(source, reuse, result)) return;
  OwnedMat copy;
  if (!in_place) call(MatDuplicate(source, MAT_COPY_VALUES, copy.out()));
  hand_back(in_place ? source : copy.get());
  call(MatConvert(in_place ? source : copy.get(), type, reuse, result));
  hide_coo_maps_from_other_types(*result);
}

/// A factor is never multiplied, so it has no use for our type.
template <auto Member, class... Args>
void factor_in_place(Mat mat, Args... args) {
  const HostWork work(mat, "in-place factorisation");
  hand_back(mat);
  call((*mat->ops.*Member)(mat, args...));
}

}  // namespace

void set_conversion_ops(_MatOps& ops) {
  ops.convertfrom = entry<convert_to_ours>;
  ops.convert = entry<convert_from_ours>;
  if (ops.lufactor) ops.lufactor = entry<factor_in_place<&_MatOps::lufactor, IS, IS, const MatFactorInfo*>>;
  if (ops.ilufactor) ops.ilufactor = entry<factor_in_place<&_MatOps::ilufactor, IS, IS, const MatFactorInfo*>>;
}

}  // namespace cudamanaged
