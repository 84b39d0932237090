// A nest that is asked for a block that it lacks makes an empty one of type AIJ, and multiplies by that from then on.
#include "mat/ops/ops.hpp"
#include "mat/ops/type.hpp"
#include "mat/storage/state.hpp"

namespace cudamanaged {
namespace {

/// From PETSc 3.26, a nest raises the state of a block once when it hands that out again, with no change of its values.
void reuse_block(Mat nest, IS rows, IS columns, Mat* result) {
  Mat block = *result;
  const bool was_known = MatState::find(block) && MatState::find(block)->watch.is_expected(block);
  const PetscObjectState before = state_number(block);
  call(onward<MatCreateSubMatrix>(nest, rows, columns, MAT_REUSE_MATRIX, result));
  if (was_known && *result == block && is_ours(block) && state_number(block) == before + 1)
    MatState::find(block)->watch.expect(block, 0);
}

void create_submatrix(Mat mat, IS rows, IS columns, MatReuse reuse, Mat* result) {
  const bool is_our_nest = mat && names_our_type(mat->defaultvectype) && has_type(mat, MATNEST);
  if (is_our_nest && reuse == MAT_REUSE_MATRIX && result && *result && is_ours(*result))
    return reuse_block(mat, rows, columns, result);
  call(onward<MatCreateSubMatrix>(mat, rows, columns, reuse, result));
  if (!is_our_nest || !is_plain_aij(*result)) return;
  MatInfo info;
  call(MatGetInfo(*result, MAT_GLOBAL_SUM, &info));
  if (info.nz_used == 0) take_over(*result);
}

}  // namespace

void redirect_nests(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(MatCreateSubMatrix, entry<create_submatrix>));
}

}  // namespace cudamanaged
