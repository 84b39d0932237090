#include "intrusions/matrix_spptr.hpp"

#include <algorithm>
#include "intrusions/self_test.hpp"

#include <array>

namespace cudamanaged {
namespace {

bool leaves_pointer_alone(MatType type) {
  const OwnedMat mat = probe_matrix(type, 1);
  OwnedMat copy;
  call(MatDuplicate(mat, MAT_COPY_VALUES, copy.out()));
  if (spare_pointer(mat) || spare_pointer(copy)) return false;
  int marker = 0;
  spare_pointer(copy) = &marker;
  call(MatHeaderReplace(mat, copy.out()));
  return std::exchange(spare_pointer(mat), nullptr) == &marker;
}

bool holds() {
  const std::array types{MATSEQAIJ, MATMPIAIJ, MATSEQBAIJ, MATMPIBAIJ, MATSEQDENSE, MATMPIDENSE};
  return std::all_of(types.begin(), types.end(), leaves_pointer_alone);
}

SelfTest self_test("AIJ, BAIJ and dense leave a matrix's spptr unused, and MatHeaderReplace() moves it", holds);

}  // namespace

void require_spare_pointer() { self_test.require(); }

}  // namespace cudamanaged
