#include "mat/storage/identity.hpp"

#include <petsc/private/matimpl.h>

#include <string_view>

#include <petscksp.h>
#include "intrusions/object_layout.hpp"
#include "intrusions/worn_names.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

std::string_view type_of(Mat mat) { return object(mat)->type_name ? object(mat)->type_name : ""; }

/// Every MatGetRow() asks for the type several times, so it is compared with constants.
bool starts_with(std::string_view type, std::string_view start) { return type.substr(0, start.size()) == start; }

}  // namespace

const TypeNames& names_of(Parent parent) {
  static constexpr TypeNames names[] = {{MATSEQAIJ, MATSEQAIJCUDAMANAGED, MATAIJ, MATAIJCUDAMANAGED},
                                        {MATMPIAIJ, MATMPIAIJCUDAMANAGED, MATAIJ, MATAIJCUDAMANAGED},
                                        {MATSEQBAIJ, MATSEQBAIJCUDAMANAGED, MATBAIJ, MATBAIJCUDAMANAGED},
                                        {MATMPIBAIJ, MATMPIBAIJCUDAMANAGED, MATBAIJ, MATBAIJCUDAMANAGED}};
  return names[static_cast<int>(parent)];
}

Parent parent_of(Mat mat) {
  const std::string_view type = type_of(mat);
  if (starts_with(type, MATMPIAIJ)) return Parent::mpiaij;
  if (starts_with(type, MATSEQBAIJ)) return Parent::seqbaij;
  return starts_with(type, MATMPIBAIJ) ? Parent::mpibaij : Parent::seqaij;
}

Distribution distribution_of(Mat mat) {
  return is_parallel(parent_of(mat)) ? Distribution::parallel : Distribution::sequential;
}

bool is_ours(Mat mat) {
  const std::string_view type = type_of(mat);
  return type == MATSEQAIJCUDAMANAGED || type == MATMPIAIJCUDAMANAGED || type == MATSEQBAIJCUDAMANAGED ||
         type == MATMPIBAIJCUDAMANAGED;
}

bool is_plain(Mat mat) { return type_of(mat) == parent_type(parent_of(mat)); }

bool is_maij(Mat mat) { return has_type(mat, MATSEQMAIJ) || has_type(mat, MATMPIMAIJ); }

std::array<Mat, 2> parts_of(Mat mat, const PetscInt** ghosts) {
  std::array<Mat, 2> parts{};
  if (has_blocks(mat)) {
    const BorrowedName as_parent(object(mat), MATMPIBAIJ);
    call(MatMPIBAIJGetSeqBAIJ(mat, &parts[0], &parts[1], ghosts));
  } else {
    call(MatMPIAIJGetSeqAIJ(mat, &parts[0], &parts[1], ghosts));
  }
  return parts;
}

std::array<Mat, 2> sequential_parts_of(Mat mat) {
  return is_parallel(parent_of(mat)) ? parts_of(mat) : std::array<Mat, 2>{mat};
}

std::vector<Mat> leaves_of(Mat mat) {
  if (!mat) return {};
  if (is_ours(mat) || has_programs_op(*mat->ops)) return {mat};
  std::vector<Mat> blocks;
  if (has_type(mat, MATNEST)) {
    PetscInt rows = 0;
    PetscInt columns = 0;
    Mat** all = nullptr;
    call(MatNestGetSubMats(mat, &rows, &columns, &all));
    for (PetscInt row = 0; row < rows; ++row) blocks.insert(blocks.end(), all[row], all[row] + columns);
  } else if (has_type(mat, MATSCHURCOMPLEMENT) && mat->assembled) {
    blocks.resize(4);
    call(MatSchurComplementGetSubMatrices(mat, blocks.data(), nullptr, &blocks[1], &blocks[2], &blocks[3]));
  } else {
    return {mat};
  }
  std::vector<Mat> leaves;
  for (Mat block : blocks) {
    const std::vector<Mat> more = leaves_of(block);
    leaves.insert(leaves.end(), more.begin(), more.end());
  }
  return leaves;
}

}  // namespace cudamanaged
