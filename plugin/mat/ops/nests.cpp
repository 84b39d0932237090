// A nest that is asked for a block that it lacks makes an empty one of type AIJ, and multiplies by that from then on.
#include "mat/ops/ops.hpp"
#include "mat/ops/type.hpp"

namespace cudamanaged {
namespace {

void create_submatrix(Mat mat, IS rows, IS columns, MatReuse reuse, Mat* result) {
  call(MatCreateSubMatrix(mat, rows, columns, reuse, result));
  if (!names_our_type(mat->defaultvectype) || !has_type(mat, MATNEST) || !is_plain_aij(*result)) return;
  MatInfo info;
  call(MatGetInfo(*result, MAT_GLOBAL_SUM, &info));
  if (info.nz_used == 0) take_over(*result);
}

}  // namespace

void redirect_nests(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(MatCreateSubMatrix, entry<create_submatrix>, Callers::all));
}

}  // namespace cudamanaged
