// The only code that reaches into Mat_SeqAIJ. That struct is not installed, so the few fields we need are found by
// watching a probe matrix, and the result is tested before it is trusted.
#include "mat/values.hpp"

#include <petsc/private/matimpl.h>

#include <cstring>
#include <unordered_map>

#include "petsc/allocation_watch.hpp"
#include "petsc/context.hpp"
#include "petsc/logging.hpp"

namespace cudamanaged {
namespace {

constexpr const char* unknown_layout =
    "This version of PETSc lays out AIJ matrices in a way that cudamanaged does not know";

/// Arrays of ours that PETSc believes it allocated. Never destroyed, so that leaked Mats call no CUDA at exit.
auto& moved_arrays() {
  static auto& map = *new std::unordered_map<const void*, std::shared_ptr<Buffer>>;
  return map;
}

decltype(PetscTrFree) petsc_free = nullptr;

PetscErrorCode free_either(void* array, int line, const char* function, const char* file) {
  const bool may_be_ours = array && reinterpret_cast<std::uintptr_t>(array) % allocation_alignment == 0;
  return may_be_ours && moved_arrays().erase(array) > 0 ? PETSC_SUCCESS : petsc_free(array, line, function, file);
}

void stop_intercepting_free() {
  if (!moved_arrays().empty() || PetscTrFree != free_either) return;
  PetscTrFree = std::exchange(petsc_free, nullptr);
}

void intercept_free() {
  if (PetscTrFree == free_either) return;
  petsc_free = std::exchange(PetscTrFree, free_either);
  call(PetscRegisterFinalize(entry<stop_intercepting_free>));
}

PetscScalar* values_of(Mat mat) {
  PetscScalar* values = nullptr;
  call(MatSeqAIJGetCSRAndMemType(mat, nullptr, nullptr, &values, nullptr));
  return values;
}

template <class T>
T read_at(const void* data, std::size_t offset) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(data) + offset, sizeof(T));
  return value;
}

template <class T>
void write_at(void* data, std::size_t offset, T value) {
  std::memcpy(static_cast<std::byte*>(data) + offset, &value, sizeof(T));
}

/// Byte offsets in Mat_SeqAIJ.
struct Fields {
  std::size_t values;
  std::vector<std::size_t> ownership_flags;  ///< For the values and for the indices, in either order.
  std::array<std::size_t, 3> getters{};  ///< Where subtypes put their MatSeqAIJGetArray(), ...Write() and ...Read().

  bool petsc_owns_arrays(Mat mat) const {
    bool owns = true;
    for (const std::size_t flag : ownership_flags) owns = owns && read_at<PetscBool>(mat->data, flag);
    return owns;
  }
};

using Getter = PetscErrorCode (*)(Mat, PetscScalar**);

/// Tries a getter in each empty word, until the accessor calls it.
std::size_t find_getter(Mat probe, std::size_t bytes, Getter accessor) {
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
  fail(Failure::unsupported, unknown_layout);
}

Fields find_fields() {
  intercept_free();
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

  std::vector<std::size_t> pointers;
  for (std::size_t offset = 0; offset + sizeof(void*) <= bytes; offset += sizeof(void*)) {
    if (read_at<void*>(start, offset) == values_of(probe)) pointers.push_back(offset);
  }
  // Skipping the allocation clears the two flags, and no other field goes from 1 to 0.
  call(MatSeqAIJSetPreallocation(probe, MAT_SKIP_ALLOCATION, nullptr));
  using Flag = std::conditional_t<sizeof(PetscBool) == 1, std::uint8_t, std::uint32_t>;
  std::vector<std::size_t> flags;
  for (std::size_t offset = 0; offset + sizeof(Flag) <= bytes; offset += sizeof(Flag)) {
    if (read_at<Flag>(owning.data(), offset) == 1 && read_at<Flag>(start, offset) == 0) flags.push_back(offset);
  }
  std::memcpy(probe->data, owning.data(), bytes);
  require(pointers.size() == 1 && flags.size() == 2, Failure::unsupported, unknown_layout);

  const Getter read = [](Mat mat, PetscScalar** array) {
    return MatSeqAIJGetArrayRead(mat, const_cast<const PetscScalar**>(array));
  };
  Fields fields{pointers.front(),
                flags,
                {find_getter(probe, bytes, MatSeqAIJGetArray), find_getter(probe, bytes, MatSeqAIJGetArrayWrite),
                 find_getter(probe, bytes, read)}};

  // The self-test: PETSc must read the pointer from that field, and free it through PetscTrFree.
  alignas(allocation_alignment) static PetscScalar stand_in[size * size];
  PetscScalar* original = values_of(probe);
  write_at<void*>(probe->data, fields.values, stand_in);
  if (values_of(probe) != stand_in) {
    write_at<void*>(probe->data, fields.values, original);
    fail(Failure::unsupported, unknown_layout);
  }
  moved_arrays()[stand_in] = nullptr;
  call(PetscFree(original));
  call(MatDestroy(probe.out()));
  require(moved_arrays().erase(stand_in) == 0, Failure::unsupported, unknown_layout);
  return fields;
}

const Fields& fields() {
  static const Fields found = find_fields();
  return found;
}

void (*before_access)(Mat, bool) = nullptr;

template <bool writes>
void get_array(Mat mat, PetscScalar** array) {
  before_access(mat, writes);
  *array = read_at<PetscScalar*>(mat->data, fields().values);
}

void give_to_petsc(Mat mat, const std::shared_ptr<Buffer>& buffer) {
  moved_arrays()[buffer->address(Side::host)] = buffer;
  write_at<void*>(mat->data, fields().values, buffer->address(Side::host));
}

void move_values_anyway(Mat mat, OldValues old) {
  // The linear solver server keeps matrices in shared memory, and frees them by other means.
  if (!mat->preallocated || mat->hash_active || PCMPIServerActive) return;
  PetscScalar* values = values_of(mat);
  if (!values || moved_arrays().count(values) > 0) return;
  intercept_free();
  const PetscInt* row_start = nullptr;
  call(MatSeqAIJGetCSRAndMemType(mat, &row_start, nullptr, nullptr, nullptr));
  const std::size_t used = checked_bytes(row_start[mat->rmap->n], sizeof(Scalar));
  if (used == 0) return;
  if (!petsc_owns_values(mat)) return inform(mat, "The values stay where they are, because the array is not PETSc's");

  // MatResetPreallocation() counts on the unused room still being there.
  MatInfo info;
  call(MatGetInfo(mat, MAT_LOCAL, &info));
  const std::size_t room = std::max(used, checked_bytes(static_cast<std::size_t>(info.nz_allocated), sizeof(Scalar)));
  const DevicePtr& device = context().device;
  const std::shared_ptr<Buffer> buffer(
      new Buffer(device->one_address() ? Buffer::allocate(device, room) : Buffer::guard(device, used, room)));
  if (old == OldValues::keep) buffer->fill_from_host(values, used, "matrix values");
  give_to_petsc(mat, buffer);
  call(PetscFree(values));
}

}  // namespace

bool petsc_owns_values(Mat mat) { return fields().petsc_owns_arrays(mat); }

void watch_array_access(Mat mat, void (*before)(Mat, bool writes)) {
  if (before) before_access = before;
  const std::array<Getter, 3> ours{entry<get_array<true>>, entry<get_array<true>>, entry<get_array<false>>};
  for (std::size_t k = 0; k < ours.size(); ++k)
    write_at<Getter>(mat->data, fields().getters[k], before ? ours[k] : nullptr);
}

void move_values(Mat mat, OldValues old) {
  if (context().device->one_address() || GuardedPages::available()) move_values_anyway(mat, old);
}

void share_values(Mat mat, const char* reason) {
  if (!context().device->settings.mirror) return;
  move_values_anyway(mat, OldValues::keep);
  const auto moved = moved_arrays().find(values_of(mat));
  if (moved == moved_arrays().end()) return;
  const std::shared_ptr<Buffer> buffer = moved->second;
  buffer->keep_only_mirror(reason);
  moved_arrays().erase(moved);
  give_to_petsc(mat, buffer);
}

std::shared_ptr<Buffer> buffer_for_values(PetscScalar* values, std::size_t count) {
  if (const auto moved = moved_arrays().find(values); moved != moved_arrays().end()) {
    moved->second->resize(count * sizeof(Scalar));
    return moved->second;
  }
  return std::shared_ptr<Buffer>(new Buffer(Buffer::track(context().device, values, count * sizeof(Scalar))));
}

}  // namespace cudamanaged
