#include "intrusions/dense_fields.hpp"

#include <petsc/private/matimpl.h>

#include <array>

#include "intrusions/allocation_watch.hpp"
#include "intrusions/self_test.hpp"
#include "intrusions/struct_bytes.hpp"

namespace cudamanaged {
namespace {

// Byte offsets in Mat_SeqDense, which the self-test finds.
std::size_t array_offset = 0;
std::size_t users_flag_offset = 0;

bool holds() {
  constexpr PetscInt size = 3;
  static std::array<PetscScalar, std::size_t{size} * size> array;
  OwnedMat probe;
  call(MatCreate(PETSC_COMM_SELF, probe.out()));
  call(MatSetSizes(probe, size, size, size, size));
  const std::size_t bytes = size_allocated_for([&] {
    call(MatSetType(probe, MATSEQDENSE));
    return probe->data;
  });
  const auto* const start = static_cast<const std::byte*>(probe->data);
  const std::vector<std::byte> owning(start, start + bytes);
  call(MatSeqDenseSetPreallocation(probe, array.data()));
  const std::vector<std::size_t> pointers = find_pointer(start, bytes, array.data());
  if (pointers.size() != 1) return false;
  write_at<void*>(probe->data, pointers.front(), nullptr);
  const std::vector<std::size_t> flags = find_flags(start, owning.data(), bytes);
  if (flags.size() != 1) return false;
  array_offset = pointers.front();
  users_flag_offset = flags.front();
  PetscScalar* seen = array.data();
  call(MatDenseGetArray(probe, &seen));
  return seen == nullptr;
}

SelfTest self_test("a dense matrix has one pointer to its array, and one flag for its ownership", holds);

}  // namespace

PetscScalar* dense_array_of(Mat mat) {
  self_test.require();
  return read_at<PetscScalar*>(mat->data, array_offset);
}

bool petsc_owns_dense_array(Mat mat) {
  self_test.require();
  return !read_at<PetscBool>(mat->data, users_flag_offset);
}

void set_dense_array(Mat mat, PetscScalar* array, bool petsc_owns) {
  self_test.require();
  write_at(mat->data, array_offset, array);
  write_at(mat->data, users_flag_offset, petsc_owns ? PETSC_FALSE : PETSC_TRUE);
}

}  // namespace cudamanaged
