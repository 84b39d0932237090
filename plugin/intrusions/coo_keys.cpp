#include "intrusions/coo_keys.hpp"

#include <array>

#include "intrusions/self_test.hpp"

namespace cudamanaged {
namespace {

constexpr const char* device_key = "__PETSc_MatCOOStruct_Device";
constexpr const char* host_key = "__PETSc_MatCOOStruct_Host";
/// Types with no COO functions, such as BAIJ, keep the indices themselves.
constexpr std::array index_keys{"__PETSc_coo_i", "__PETSc_coo_j"};

bool holds() {
  const OwnedMat mat = probe_matrix(MATSEQAIJ);
  call(MatSetSizes(mat, 1, 1, 1, 1));
  std::array<PetscInt, 2> indices{};
  call(MatSetPreallocationCOO(mat, 1, indices.data(), &indices[1]));
  attach(mat.get(), device_key, std::make_unique<int>());
  OwnedMat copy;
  call(MatDuplicate(mat, MAT_DO_NOT_COPY_VALUES, copy.out()));
  const OwnedMat baij = probe_matrix(MATSEQBAIJ);
  call(MatSetSizes(baij, 1, 1, 1, 1));
  call(MatSetPreallocationCOO(baij, 1, indices.data(), &indices[1]));
  return has_host_coo_maps(mat) && has_host_coo_maps(baij) &&
         attached<int>(copy.get(), device_key) == attached<int>(mat.get(), device_key);
}

SelfTest self_test("COO maps are attached to a matrix under known names, two of which MatDuplicate() shares", holds);

}  // namespace

const char* device_coo_key() {
  self_test.require();
  return device_key;
}

bool has_host_coo_maps(Mat mat) {
  self_test.require();
  PetscObject indices = nullptr;
  call(PetscObjectQuery(object(mat), index_keys[0], &indices));
  return indices || attached<void>(mat, host_key) != nullptr;
}

void drop_host_coo_maps(Mat mat) {
  for (const char* key : {host_key, index_keys[0], index_keys[1]}) call(PetscObjectCompose(object(mat), key, nullptr));
}

}  // namespace cudamanaged
