#include "mat/storage/identity.hpp"

#include <petsc/private/matimpl.h>

#include <string_view>

#include "petsccudamanaged.h"

namespace cudamanaged {

const char* parent_type(Distribution distribution) {
  return distribution == Distribution::parallel ? MATMPIAIJ : MATSEQAIJ;
}

std::array<Mat, 2> parts_of(Mat mat) {
  std::array<Mat, 2> parts{};
  call(MatMPIAIJGetSeqAIJ(mat, &parts[0], &parts[1], nullptr));
  return parts;
}

std::array<Mat, 2> sequential_parts_of(Mat mat) {
  return distribution_of(mat) == Distribution::parallel ? parts_of(mat) : std::array<Mat, 2>{mat};
}

bool is_plain_aij(Mat mat) { return has_type(mat, MATSEQAIJ) || has_type(mat, MATMPIAIJ); }

bool is_maij(Mat mat) { return has_type(mat, MATSEQMAIJ) || has_type(mat, MATMPIMAIJ); }

bool is_ours(Mat mat) {
  const std::string_view type = object(mat)->type_name ? object(mat)->type_name : "";
  return type == MATSEQAIJCUDAMANAGED || type == MATMPIAIJCUDAMANAGED;
}

Distribution distribution_of(Mat mat) {
  return has_base_type(mat, MATMPIAIJ) ? Distribution::parallel : Distribution::sequential;
}

}  // namespace cudamanaged
