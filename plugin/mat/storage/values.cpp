#include "mat/storage/values.hpp"

#include <petsc/private/matimpl.h>

#include <algorithm>

#include "exec/context.hpp"
#include "intrusions/assembly_state.hpp"
#include "intrusions/free_hook.hpp"
#include "intrusions/seqaij_fields.hpp"
#include "mat/storage/identity.hpp"
#include "mat/storage/kept_values.hpp"
#include "petsc/logging.hpp"

namespace cudamanaged {
namespace {

void point_at(Mat mat, const std::shared_ptr<Buffer>& buffer) {
  give_to_petsc(buffer->address(Side::host), buffer);
  set_values_pointer(mat, reinterpret_cast<PetscScalar*>(buffer->address(Side::host)));
}

void move_values_anyway(Mat mat, OldValues old) {
  // The linear solver server keeps matrices in shared memory, and frees them by other means.
  if (!mat->preallocated || collects_entries(mat) || PCMPIServerActive) return;
  PetscScalar* values = values_of(mat);
  if (!values || buffer_given_as(values)) return;
  const HostRows pattern = pattern_of(mat);
  const std::size_t used = checked_bytes(values_in(pattern), sizeof(Scalar));
  if (used == 0) return;
  if (!petsc_owns_values(mat)) return inform(mat, "The values stay where they are, because the array is not PETSc's");
  if (kept_access(mat, values))
    return inform(mat, "The values stay where they are, because the program has a pointer to them");

  // MatResetPreallocation() counts on the unused room still being there.
  MatInfo info;
  call(MatGetInfo(mat, MAT_LOCAL, &info));
  const std::size_t room = std::max(used, checked_bytes(static_cast<std::size_t>(info.nz_allocated), sizeof(Scalar)));
  const DevicePtr& device = context().device;
  const std::shared_ptr<Buffer> buffer(
      new Buffer(device->one_address() ? Buffer::allocate(device, room) : Buffer::guard(device, used, room)));
  if (old == OldValues::keep) buffer->fill_from_host(values, used, "matrix values");
  point_at(mat, buffer);
  call(PetscFree(values));
}

}  // namespace

HostRows pattern_of(Mat mat) {
  const PetscInt block = has_blocks(mat) ? PetscAbsInt(mat->rmap->bs) : 1;
  HostRows pattern{{static_cast<std::int32_t>(mat->rmap->n / block), static_cast<std::int32_t>(mat->cmap->n / block),
                    nullptr, nullptr},
                   static_cast<std::int32_t>(block)};
  Csr& csr = pattern.blocks;
  if (has_blocks(mat)) {
    PetscInt rows = 0;
    PetscBool done = PETSC_TRUE;
    call(
        mat->ops->getrowij(mat, 0, PETSC_FALSE, PETSC_TRUE, &rows, &csr.row_start, &csr.column, &done));  // Not a copy.
  } else {
    call(MatSeqAIJGetCSRAndMemType(mat, &csr.row_start, &csr.column, nullptr, nullptr));
  }
  return pattern;
}

bool have_same_indices(const Csr& a, const Csr& b) {
  return a.entries() == b.entries() &&
         (a.entries() == 0 || (std::equal(a.row_start, a.row_start + a.rows, b.row_start) &&
                               std::equal(a.column, a.column + a.entries(), b.column)));
}

void move_values(Mat mat, OldValues old) {
  if (context().device->one_address() || GuardedPages::available()) move_values_anyway(mat, old);
}

void share_values(Mat mat, const char* reason) {
  if (!context().device->settings.mirror) return;
  move_values_anyway(mat, OldValues::keep);
  const std::shared_ptr<Buffer> buffer = buffer_given_as(values_of(mat));
  if (!buffer) return;
  buffer->keep_only_mirror(reason);
  take_from_petsc(values_of(mat));
  point_at(mat, buffer);
}

std::shared_ptr<Buffer> buffer_for_values(PetscScalar* values, std::size_t count) {
  std::shared_ptr<Buffer> moved = buffer_given_as(values);
  if (!moved)
    return std::shared_ptr<Buffer>(new Buffer(Buffer::track(context().device, values, count * sizeof(Scalar))));
  moved->resize(count * sizeof(Scalar));
  return moved;
}

}  // namespace cudamanaged
