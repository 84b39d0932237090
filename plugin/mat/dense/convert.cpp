// Conversions to and from our dense type. They go through the parent type, whose converters are found by its name.
#include <string_view>

#include "mat/dense/ops.hpp"
#include "mat/dense/type.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

void convert_to_ours(Mat source, MatType type, MatReuse reuse, Mat* result) {
  if (reuse == MAT_INPLACE_MATRIX && is_plain_dense(source)) return take_over_dense(source);
  const std::string_view asked = type;
  OwnedMat plain;
  if (!is_dense(source))
    call(MatConvert(source, std::string(asked.substr(0, asked.find(VECCUDAMANAGED))).c_str(), MAT_INITIAL_MATRIX,
                    plain.out()));
  Mat from = plain ? plain.get() : source;
  OwnedMat made = reuse == MAT_REUSE_MATRIX ? OwnedMat::share(*result) : create_dense_like(from);
  copy_dense(from, made, SAME_NONZERO_PATTERN);
  if (reuse == MAT_INPLACE_MATRIX) call(MatHeaderReplace(source, made.out()));
  if (reuse == MAT_INITIAL_MATRIX) *result = made.release();
}

void convert_from_ours(Mat source, MatType type, MatReuse reuse, Mat* result) {
  OwnedMat copy;
  if (reuse != MAT_INPLACE_MATRIX) call(MatDuplicate(source, MAT_COPY_VALUES, copy.out()));
  Mat plain = copy ? copy.get() : source;
  hand_back_dense(plain);
  call(MatConvert(plain, type, reuse, result));
}

}  // namespace

void set_dense_conversion_ops(DenseTable& table) {
  table.ops.convertfrom = entry<convert_to_ours>;
  table.ops.convert = entry<convert_from_ours>;
}

}  // namespace cudamanaged
