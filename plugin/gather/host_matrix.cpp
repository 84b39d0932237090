#include "gather/host_matrix.hpp"
#include <petsc/private/matimpl.h>
#include "intrusions/seqaij_fields.hpp"
#include "intrusions/worn_names.hpp"
#include "mat/storage/identity.hpp"
#include "mat/storage/values.hpp"
#include "memory/checksum.hpp"

namespace cudamanaged {

namespace {

bool is_symmetric_type(Mat mat) { return has_type(mat, MATSEQSBAIJ) || has_type(mat, MATMPISBAIJ); }

Mat inner_matrix(Mat mat) {
  if (is_maij(mat)) call(MatMAIJGetAIJ(mat, &mat));
  return mat;
}

/// SBAIJ's structs start as BAIJ's do.
std::array<Mat, 2> split(Mat mat, const PetscInt** ghosts) {
  std::optional<BorrowedName> as_baij;
  if (has_type(mat, MATMPISBAIJ)) as_baij.emplace(object(mat), MATMPIBAIJ);
  return distribution_of(mat) == Distribution::parallel ? parts_of(mat, ghosts) : std::array<Mat, 2>{mat};
}

}  // namespace

bool HostMatrix::takes(Mat mat) {
  mat = inner_matrix(mat);
  if (!is_symmetric_type(mat)) return is_plain(mat) && !mat->structure_only;
  return !PetscDefined(USE_COMPLEX) || mat->hermitian != PETSC_BOOL3_TRUE;
}

std::array<Mat, 2> HostMatrix::parts_of(Mat mat) { return split(inner_matrix(mat), nullptr); }

Mat HostMatrix::own_square_block(Mat mat) {
  const bool is_square = mat->rmap->rstart == mat->cmap->rstart && mat->rmap->n == mat->cmap->n;
  return is_square && !is_maij(mat) && size_of(comm_of(mat)) > 1 ? parts_of(mat)[0] : nullptr;
}

HostMatrix::Part HostMatrix::read_part(Mat part) {
  std::optional<BorrowedName> as_baij;
  if (is_symmetric_type(part)) as_baij.emplace(object(part), MATSEQBAIJ);
  return {pattern_of(part), reinterpret_cast<const Scalar*>(values_of(part))};
}

Hash HostMatrix::checksum(Mat part) {
  const Part read = read_part(part);
  return checksum_of(read.values, values_in(read.pattern));
}

HostMatrix::HostMatrix(Mat mat, bool numbers_ghosts)
    : has_global_columns_(size_of(comm_of(mat)) > 1 && !numbers_ghosts) {
  Mat inner = inner_matrix(mat);
  if (inner->rmap->N > 0) components_ = mat->rmap->N / inner->rmap->N;
  const std::array<Mat, 2> parts = split(inner, &ghosts_);
  own_ = read_part(parts[0]);
  if (parts[1]) others_ = read_part(parts[1]);
  first_column_ = has_global_columns_ ? inner->cmap->rstart : 0;
  columns_ = numbers_ghosts ? mat->cmap->n + others_.pattern.columns() * components_ : mat->cmap->N;
  local_ghosts_ = numbers_ghosts;
  is_upper_ = is_symmetric_type(inner);
}

std::size_t HostMatrix::entries() const { return (values_in(own_.pattern) + values_in(others_.pattern)) * components_; }

Hash HostMatrix::pattern_checksum() const {
  Hash sum = mix(checksum_of(ghosts_, others_.pattern.blocks.columns), own_.pattern.block, components_, columns_);
  for (const Csr& part : {own_.pattern.blocks, others_.pattern.blocks}) {
    if (part.row_start)
      sum = mix(sum, checksum_of(part.row_start, part.rows + std::size_t{1}), checksum_of(part.column, part.entries()));
  }
  return sum;
}

std::vector<PetscInt> HostMatrix::ghosts() const {
  const PetscInt run = others_.pattern.block * components_;
  std::vector<PetscInt> all(static_cast<std::size_t>(others_.pattern.blocks.columns) * run);
  for (PetscInt k = 0; k < static_cast<PetscInt>(all.size()); ++k) all[k] = ghosts_[k / run] * run + k % run;
  return all;
}

template <class Visit>
void HostMatrix::for_each_entry(const Visit& visit) const {
  const HostRows& own = own_.pattern;
  const HostRows& others = others_.pattern;
  const bool has_others = values_in(others) > 0;
  const auto ghost_column = [&](std::uint32_t place) {
    const std::int32_t column = others.column_of(place);
    if (local_ghosts_) return static_cast<PetscInt>(own.columns() + column);
    return own.block == 1 ? ghosts_[column] : ghosts_[column / own.block] * own.block + column % own.block;
  };
  for (std::int32_t row = 0; row < own.rows(); ++row) {
    for (PetscInt component = 0; component < components_; ++component) {
      const auto emit = [&](PetscInt column, const Scalar* value) { visit(column * components_ + component, value); };
      std::uint32_t other = has_others ? others.begin(row) : 0;
      const std::uint32_t others_end = has_others ? others.end(row) : 0;
      for (; other < others_end && ghost_column(other) < first_column_; other += own.block)
        emit(ghost_column(other), others_.values + other);
      for (std::uint32_t k = own.begin(row), end = own.end(row); k < end; k += own.block)
        emit(first_column_ + own.column_of(k), own_.values + k);
      for (; other < others_end; other += own.block) emit(ghost_column(other), others_.values + other);
    }
  }
}

void HostMatrix::send_row_ends(Outlet<std::int32_t>& outlet, std::size_t start) const {
  const std::int32_t block = own_.pattern.block;
  const bool has_others = values_in(others_.pattern) > 0;
  for (std::int32_t row = 0; row < own_.pattern.blocks.rows; ++row) {
    const std::int32_t length =
        (own_.pattern.blocks.length(row) + (has_others ? others_.pattern.blocks.length(row) : 0)) * block;
    for (PetscInt k = 0; k < block * components_; ++k) outlet.put(static_cast<std::int32_t>(start += length));
  }
}

void HostMatrix::send_columns(Outlet<std::int32_t>& outlet, std::size_t shift) const {
  for_each_entry([&](PetscInt column, const Scalar*) { outlet.put(static_cast<std::int32_t>(column + shift)); });
}

// Few rows have entries in other ranks' columns, and the values between those go in long runs.
void HostMatrix::send_values(Outlet<Scalar>& outlet) const {
  if (own_.pattern.block > 1 || components_ > 1)
    return for_each_entry([&](PetscInt, const Scalar* value) { outlet.put(*value); });
  const Csr& own = own_.pattern.blocks;
  const Csr& others = others_.pattern.blocks;
  std::size_t sent = 0;
  const auto send_own_up_to = [&](std::size_t end) {
    outlet.put(own_.values + sent, end - sent);
    sent = end;
  };
  for (std::int32_t row = 0; values_in(others_.pattern) > 0 && row < own.rows; ++row) {
    for (Index k = others.row_start[row]; k < others.row_start[row + 1]; ++k) {
      const bool comes_first = !local_ghosts_ && ghosts_[others.column[k]] < first_column_;
      send_own_up_to(own.row_start[comes_first ? row : row + 1]);
      outlet.put(others_.values[k]);
    }
  }
  send_own_up_to(values_in(own_.pattern));
}

}  // namespace cudamanaged
