#include "intrusions/coo_keys.hpp"

#include <array>

#include "intrusions/self_test.hpp"

namespace cudamanaged {
namespace {

constexpr const char* device_key = "__PETSc_MatCOOStruct_Device";
constexpr const char* host_key = "__PETSc_MatCOOStruct_Host";

bool holds() {
  const OwnedMat mat = probe_matrix(MATSEQAIJ);
  call(MatSetSizes(mat, 1, 1, 1, 1));
  std::array<PetscInt, 2> indices{};
  call(MatSetPreallocationCOO(mat, 1, indices.data(), &indices[1]));
  attach(mat.get(), device_key, std::make_unique<int>());
  OwnedMat copy;
  call(MatDuplicate(mat, MAT_DO_NOT_COPY_VALUES, copy.out()));
  return has_host_coo_maps(mat) && attached<int>(copy.get(), device_key) == attached<int>(mat.get(), device_key);
}

SelfTest self_test("COO maps are attached to a matrix under two known names, which MatDuplicate() shares", holds);

}  // namespace

const char* device_coo_key() {
  self_test.require();
  return device_key;
}

bool has_host_coo_maps(Mat mat) {
  self_test.require();
  return attached<void>(mat, host_key) != nullptr;
}

void drop_host_coo_maps(Mat mat) { call(PetscObjectCompose(object(mat), host_key, nullptr)); }

}  // namespace cudamanaged
