#include "intrusions/seqaij_fields.hpp"

#include <petsc/private/matimpl.h>

#include <array>
#include <optional>

#include "intrusions/allocation_watch.hpp"
#include "intrusions/self_test.hpp"
#include "intrusions/struct_bytes.hpp"

namespace cudamanaged {
namespace {

/// Byte offsets in Mat_SeqAIJ, which the self-test finds.
struct Fields {
  std::size_t values = 0;
  std::array<std::size_t, 2> ownership_flags{};  ///< For the values and for the indices, in either order.
  std::array<std::size_t, 3> getters{};  ///< Where subtypes put their MatSeqAIJGetArray(), ...Write() and ...Read().
} fields;

using Getter = PetscErrorCode (*)(Mat, PetscScalar**);

/// Tries a getter in each empty word, until the accessor calls it.
std::optional<std::size_t> find_getter(Mat probe, std::size_t bytes, Getter accessor) {
  static PetscScalar answer;
  const Getter marker = [](Mat, PetscScalar** array) {
    *array = &answer;
    return PETSC_SUCCESS;
  };
  for (std::size_t offset = 0; offset + sizeof(Getter) <= bytes; offset += sizeof(Getter)) {
    if (read_at<void*>(probe->data, offset)) continue;
    PetscScalar* array = nullptr;
    write_at(probe->data, offset, marker);
    const PetscErrorCode code = accessor(probe, &array);
    write_at<void*>(probe->data, offset, nullptr);
    call(code);
    if (array == &answer) return offset;
  }
  return std::nullopt;
}

bool find_getters(Mat probe, std::size_t bytes) {
  const Getter read = [](Mat mat, PetscScalar** array) {
    return MatSeqAIJGetArrayRead(mat, const_cast<const PetscScalar**>(array));
  };
  const std::array<Getter, 3> accessors{MatSeqAIJGetArray, MatSeqAIJGetArrayWrite, read};
  for (std::size_t k = 0; k < accessors.size(); ++k) {
    const std::optional<std::size_t> offset = find_getter(probe, bytes, accessors[k]);
    if (!offset) return false;
    fields.getters[k] = *offset;
  }
  return true;
}

void (*before_access)(Mat, bool) = nullptr;

template <bool writes>
void get_array(Mat mat, PetscScalar** array) {
  before_access(mat, writes);
  *array = read_at<PetscScalar*>(mat->data, fields.values);
}

bool is_alike_in_baij() {
  const OwnedMat probe = probe_matrix(MATSEQBAIJ, 1);
  PetscScalar* values = nullptr;
  call(MatSeqBAIJGetArray(probe, &values));
  OwnedMat sharing;
  call(MatDuplicate(probe, MAT_SHARE_NONZERO_PATTERN, sharing.out()));
  return values_of(probe) == values && petsc_owns_values(probe) && !petsc_owns_values(sharing);
}

bool holds() {
  constexpr PetscInt size = 3;  // No count in the struct may be 1, which would look like a flag.
  OwnedMat probe;
  call(MatCreate(PETSC_COMM_SELF, probe.out()));
  call(MatSetSizes(probe, size, size, size, size));
  const std::size_t bytes = size_allocated_for([&] {
    call(MatSetType(probe, MATSEQAIJ));
    return probe->data;
  });
  call(MatSeqAIJSetPreallocation(probe, size, nullptr));
  const auto* const start = static_cast<const std::byte*>(probe->data);
  const std::vector<std::byte> owning(start, start + bytes);
  PetscScalar* const original = values_of(probe);

  const std::vector<std::size_t> pointers = find_pointer(start, bytes, original);
  // Skipping the allocation clears the two flags, and no other field goes from 1 to 0.
  call(MatSeqAIJSetPreallocation(probe, MAT_SKIP_ALLOCATION, nullptr));
  const std::vector<std::size_t> flags = find_flags(owning.data(), start, bytes);
  std::memcpy(probe->data, owning.data(), bytes);
  if (pointers.size() != 1 || flags.size() != 2 || !find_getters(probe, bytes)) return false;
  fields.values = pointers.front();
  fields.ownership_flags = {flags[0], flags[1]};

  PetscScalar stand_in = 0;
  set_values_pointer(probe, &stand_in);
  const bool follows = values_of(probe) == &stand_in;
  set_values_pointer(probe, original);
  return follows && is_alike_in_baij();
}

SelfTest self_test(
    "an AIJ matrix has one pointer to its values, two flags for their ownership, and three hooks, and BAIJ has the "
    "first three in the same places",
    holds);

}  // namespace

PetscScalar* values_of(Mat mat) {
  if (has_base_type(mat, MATSEQBAIJ)) {
    self_test.require();
    return read_at<PetscScalar*>(mat->data, fields.values);
  }
  PetscScalar* values = nullptr;
  call(MatSeqAIJGetCSRAndMemType(mat, nullptr, nullptr, &values, nullptr));
  return values;
}

void set_values_pointer(Mat mat, PetscScalar* values) {
  self_test.require();
  write_at<void*>(mat->data, fields.values, values);
}

bool petsc_owns_values(Mat mat) {
  self_test.require();
  return read_at<PetscBool>(mat->data, fields.ownership_flags[0]) &&
         read_at<PetscBool>(mat->data, fields.ownership_flags[1]);
}

void watch_array_access(Mat mat, void (*before)(Mat, bool writes)) {
  self_test.require();
  if (before) before_access = before;
  const std::array<Getter, 3> ours{entry<get_array<true>>, entry<get_array<true>>, entry<get_array<false>>};
  for (std::size_t k = 0; k < ours.size(); ++k)
    write_at<Getter>(mat->data, fields.getters[k], before ? ours[k] : nullptr);
}

}  // namespace cudamanaged
