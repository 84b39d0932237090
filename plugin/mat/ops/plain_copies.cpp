// MatCopy() between a matrix of ours and a plain AIJ one with the same pattern.
#include <algorithm>

#include "exec/array_requests.hpp"
#include "kernels/sparse/csr.hpp"
#include "mat/dense/type.hpp"
#include "mat/ops/ops.hpp"
#include "mat/ops/type.hpp"
#include "mat/storage/values.hpp"

namespace cudamanaged {
namespace {

bool have_same_pattern(Mat a, Mat b, MatStructure structure) {
  const Csr x = pattern_of(a).blocks;
  const Csr y = pattern_of(b).blocks;
  if (x.rows != y.rows || x.entries() != y.entries() || x.columns != y.columns) return false;
  return structure == SAME_NONZERO_PATTERN || have_same_indices(x, y);
}

/// Whether one matrix is ours and the other plain AIJ, with one pattern. PETSc would copy them row by row. Collective.
bool are_twins(Mat from, Mat to, MatStructure structure) {
  if (!(is_our_aij(from) ? is_plain_aij(to) : is_plain_aij(from) && is_our_aij(to))) return false;
  if (distribution_of(from) != distribution_of(to) || from->factortype || to->factortype) return false;
  bool same = from->assembled && to->assembled && from->cmap->rstart == to->cmap->rstart;
  const std::array<Mat, 2> sources = sequential_parts_of(from);
  const std::array<Mat, 2> targets = sequential_parts_of(to);
  for (std::size_t k = 0; k < 2 && sources[k] && same; ++k) same = have_same_pattern(sources[k], targets[k], structure);
  if (same && sources[1]) {
    std::array<const PetscInt*, 2> ghosts{};
    call(MatMPIAIJGetSeqAIJ(from, nullptr, nullptr, ghosts.data()));
    call(MatMPIAIJGetSeqAIJ(to, nullptr, nullptr, &ghosts[1]));
    same = std::equal(ghosts[0], ghosts[0] + sources[1]->cmap->n, ghosts[1]);
  }
  return on_all_ranks(comm_of(from), same);
}

/// From one twin to the other, on the host, where the plain one is.
void copy_values(Mat from, Mat to, MatStructure) {
  const HostWork work(is_ours(from) ? from : to, "MatCopy", is_ours(from) ? Touch::all : Touch::overwrites);
  const OwnRequest own;
  const std::array<Mat, 2> sources = sequential_parts_of(from);
  const std::array<Mat, 2> targets = sequential_parts_of(to);
  for (std::size_t k = 0; k < 2 && sources[k]; ++k) {
    const PetscInt* row_start = nullptr;
    const PetscScalar* in = nullptr;
    PetscScalar* out = nullptr;
    call(MatSeqAIJGetCSRAndMemType(sources[k], &row_start, nullptr, nullptr, nullptr));
    call(MatSeqAIJGetArrayRead(sources[k], &in));
    call(MatSeqAIJGetArray(targets[k], &out));
    std::copy_n(in, sources[k]->rmap->n > 0 ? row_start[sources[k]->rmap->n] : 0, out);
    call(MatSeqAIJRestoreArray(targets[k], &out));
    call(MatSeqAIJRestoreArrayRead(sources[k], &in));
  }
}

/// MatCopy() asks only the source's type.
void copy_from_any(Mat from, Mat to, MatStructure structure) {
  const bool is_to_our_dense = from && to && is_our_dense(to) && is_dense(from);
  if (!is_to_our_dense && (!from || !to || !is_ours(to) || !are_twins(from, to, structure)))
    return call(onward<MatCopy>(from, to, structure));
  const auto parents = std::exchange(from->ops->copy, is_to_our_dense ? entry<copy_dense> : entry<copy_values>);
  const PetscErrorCode code = onward<MatCopy>(from, to, structure);
  from->ops->copy = parents;
  call(code);
}

}  // namespace

bool copy_to_plain_twin(Mat from, Mat to, MatStructure structure) {
  if (!are_twins(from, to, structure)) return false;
  copy_values(from, to, structure);
  return true;
}

void redirect_copies(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(MatCopy, entry<copy_from_any>));
}

}  // namespace cudamanaged
