#include "pc/factor_pattern.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/sweep/dense_lu.hpp"
#include "kernels/sweep/fill.hpp"

namespace cudamanaged {
namespace {

constexpr const char* reason = "matrix indices";

bool says_identity(IS order) {
  PetscBool is_identity = PETSC_TRUE;
  if (order) call(ISIdentity(order, &is_identity));
  return is_identity == PETSC_TRUE;
}

/// MatReorderForNonzeroDiagonal() changes the indices of an ordering that still says that it is the identity. `aij`
/// then believes that in some steps, and only its own code gives its result.
bool is_false_identity(IS order) {
  if (!order || has_type(order, ISSTRIDE) || !says_identity(order)) return false;
  PetscInt length = 0;
  call(ISGetLocalSize(order, &length));
  const IndexList indices(order);
  return !std::is_sorted(indices.data(), indices.data() + length);
}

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

/// The pattern with its fill, which the host finds. With no `levels`, every entry is there.
SquarePattern with_fill(const SquarePattern& pattern, std::optional<std::int32_t> levels) {
  const DevicePtr& device = context().device;
  RearrangedCsr plain{pattern.indices().download()};
  plain.value_index.resize(plain.column.size());
  std::iota(plain.value_index.begin(), plain.value_index.end(), 0);
  pattern.value_index().download(plain.value_index.data(), pattern.value_index().size(), reason);
  const RearrangedCsr filled = levels ? add_fill(plain, *levels) : fill_completely(plain);
  return SquarePattern::of(device, {device, filled.view()}, {device, filled.value_index, reason}).value();
}

}  // namespace

std::optional<FactorPattern> FactorPattern::of(SeqMatrix& matrix, MatFactorType type, IS rows, IS columns,
                                               PetscInt levels) {
  const std::int32_t size = matrix.csr().rows;
  if (size != matrix.csr().columns || matrix.entries() == 0 || is_false_identity(rows) || is_false_identity(columns))
    return std::nullopt;
  Order row_order = upload_order(rows, size);
  Order column_order = upload_order(columns, size);
  std::optional<SquarePattern> pattern = SquarePattern::permuted(context().device, matrix.device_indices(), row_order,
                                                                 column_order, type == MAT_FACTOR_ICC);
  if (!pattern) return std::nullopt;
  if (type == MAT_FACTOR_LU) {
    const bool is_full = size <= FactorDense::max_rows && matrix.block() == 1;
    pattern = with_fill(*pattern, is_full ? std::nullopt : std::optional(size));
  } else if (levels > 0) {
    pattern = with_fill(*pattern, static_cast<std::int32_t>(std::min<PetscInt>(levels, size)));
  }
  return FactorPattern{std::move(*pattern), std::move(row_order), std::move(column_order)};
}

}  // namespace cudamanaged
