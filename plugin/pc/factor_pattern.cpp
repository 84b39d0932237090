#include "pc/factor_pattern.hpp"

#include <algorithm>

namespace cudamanaged {
namespace {

/// Empty for the identity.
Order upload_order(IS order, std::int32_t size) {
  if (!order) return {};
  PetscInt length = 0;
  call(ISGetLocalSize(order, &length));
  if (says_identity(order) && length >= size) return {};  // One for single rows will do for blocks.
  const IndexList indices(order);
  require(length == size, Failure::wrong_size, "The ordering has ", length, " entries, not ", size);
  std::vector<bool> seen(size);
  std::for_each(indices.data(), indices.data() + size, [&](PetscInt index) {
    require(index >= 0 && index < size && !seen[index], Failure::bad_argument,
            "The ordering is no permutation: it has ", index, " twice, or out of range");
    seen[index] = true;
  });
  return upload_indices(context().device, indices.data(), size);
}

}  // namespace

FactorKind kind_of(MatFactorType type) {
  return type == MAT_FACTOR_ILU   ? FactorKind::ilu
         : type == MAT_FACTOR_ICC ? FactorKind::icc
         : type == MAT_FACTOR_LU  ? FactorKind::lu
                                  : FactorKind::cholesky;
}

Pivoting pivoting_of(const MatFactorInfo& info) {
  using Shift = Pivoting::Shift;
  const auto type = static_cast<MatFactorShiftType>(info.shifttype);
  const Shift shift = type == MAT_SHIFT_NONZERO             ? Shift::nonzero
                      : type == MAT_SHIFT_POSITIVE_DEFINITE ? Shift::positive_definite
                      : type == MAT_SHIFT_INBLOCKS          ? Shift::in_blocks
                                                            : Shift::none;
  return {shift, info.shiftamount, info.zeropivot};
}

bool says_identity(IS order) {
  PetscBool is_identity = PETSC_TRUE;
  if (order) call(ISIdentity(order, &is_identity));
  return is_identity == PETSC_TRUE;
}

bool is_false_identity(IS order) {
  if (!order || has_type(order, ISSTRIDE) || !says_identity(order)) return false;
  const IndexList indices(order);
  return !std::is_sorted(indices.data(), indices.data() + indices.size());
}

std::optional<FactorPattern> factor_pattern_of(SeqMatrix& matrix, MatFactorType type, IS rows, IS columns,
                                               PetscInt levels) {
  const std::int32_t size = matrix.csr().rows;
  if (size != matrix.csr().columns || matrix.entries() == 0 || is_false_identity(rows) || is_false_identity(columns))
    return std::nullopt;
  Order row_order = upload_order(rows, size);
  return FactorPattern::of(context().device, matrix.device_indices(), matrix.block() > 1, kind_of(type), levels,
                           std::move(row_order), upload_order(columns, size));
}

}  // namespace cudamanaged
