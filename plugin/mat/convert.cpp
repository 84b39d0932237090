// Conversions, and the factorisations that overwrite a matrix. All go through plain AIJ, whose converters are
// found by a type name that is not ours.
#include "mat/type.hpp"
#include "petsc/handles.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

void convert_to_ours(Mat source, MatType type, MatReuse reuse, Mat* result) {
  if (reuse == MAT_REUSE_MATRIX) {
    OwnedMat plain;
    const bool is_aij = has_base_type(source, MATSEQAIJ) || has_base_type(source, MATMPIAIJ);
    if (!is_aij) call(MatConvert(source, MATAIJ, MAT_INITIAL_MATRIX, plain.out()));
    call(MatCopy(is_aij ? source : plain.get(), *result, DIFFERENT_NONZERO_PATTERN));
    return;
  }
  // One rank can have either kind.
  const std::string_view asked = type;
  const char* const parent = asked == MATSEQAIJCUDAMANAGED   ? MATSEQAIJ
                             : asked == MATMPIAIJCUDAMANAGED ? MATMPIAIJ
                                                             : MATAIJ;
  call(MatConvert(source, parent, reuse, result));
  take_over(*result);
}

void convert_from_ours(Mat source, MatType type, MatReuse reuse, Mat* result) {
  const HostWork work(source, "MatConvert");
  if (reuse == MAT_INPLACE_MATRIX) {
    hand_back(source);
    call(MatConvert(source, type, reuse, result));
    return;
  }
  OwnedMat plain;
  call(MatDuplicate(source, MAT_COPY_VALUES, plain.out()));
  hand_back(plain);
  call(MatConvert(plain, type, reuse, result));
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
