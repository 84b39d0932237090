#include "mat/storage/joined_rows.hpp"

#include <limits>
#include <unordered_map>

namespace cudamanaged {
namespace {

std::vector<PetscInt> broadcast(PetscSF sf, const PetscInt* owned, std::size_t copies) {
  std::vector<PetscInt> received(copies);
  call(PetscSFBcastBegin(sf, MPIU_INT, owned, received.data(), MPI_REPLACE));
  call(PetscSFBcastEnd(sf, MPIU_INT, owned, received.data(), MPI_REPLACE));
  return received;
}

}  // namespace

JoinedRows::JoinedRows(const Parts& matrix, const Parts* multiplied_by)
    : diagonal_entries_(matrix.diagonal().entries()), own_entries_(matrix.entries()) {
  if (!matrix.halo) return;
  const PetscInt own_columns = matrix.mat->cmap->n;
  OwnedCsr joined;
  std::vector<std::int32_t> source;
  for (std::int32_t row = 0; row < matrix.diagonal().csr().rows; ++row) {
    for (const std::size_t part : {0, 1}) {
      const Csr& csr = matrix[part].csr();
      for (Index k = csr.row_start[row]; k < csr.row_start[row + 1]; ++k) {
        joined.column.push_back(csr.column[k] + (part == 0 ? 0 : own_columns));
        source.push_back(static_cast<std::int32_t>(k + part * diagonal_entries_));
      }
    }
    joined.end_row();
  }
  other_columns_.assign(matrix.halo->ghost_columns(), matrix.halo->ghost_columns() + matrix[1].csr().columns);
  if (multiplied_by) fetch_rows(matrix, *multiplied_by, joined);
  require(joined.column.size() <= std::numeric_limits<std::int32_t>::max(), Failure::out_of_memory,
          "A factor of the product has too many nonzeros for one rank. Use more ranks");

  const DevicePtr& device = context().device;
  joined.columns = static_cast<std::int32_t>(own_columns + other_columns_.size());
  device_.emplace(device, joined.view());
  source_ = {device, source, "matrix indices"};
  values_ = {device, MemoryKind::device, joined.column.size()};
}

void JoinedRows::fetch_rows(const Parts& matrix, const Parts& multiplied_by, OwnedCsr& joined) {
  const PetscLayout rows = matrix.mat->rmap;     // NOLINT(misc-misplaced-const)
  const PetscLayout columns = matrix.mat->cmap;  // NOLINT(misc-misplaced-const)
  const std::int32_t count = multiplied_by[1].csr().columns;
  const PetscInt* const wanted = multiplied_by.halo->ghost_columns();
  const OwnedSF by_row = make_sf(rows, count, wanted);
  const std::vector<PetscInt> begins = broadcast(by_row, joined.row_start.data(), count);
  const std::vector<PetscInt> ends = broadcast(by_row, joined.row_start.data() + 1, count);

  std::vector<PetscSFNode> entries;
  for (std::int32_t row = 0; row < count; ++row) {
    PetscMPIInt owner = 0;
    call(PetscLayoutFindOwner(rows, wanted[row], &owner));
    for (PetscInt k = begins[row]; k < ends[row]; ++k) entries.push_back({owner, k});
    joined.row_start.push_back(static_cast<Index>(own_entries_ + entries.size()));
  }
  const OwnedSF by_entry = make_sf(rows->comm, static_cast<PetscInt>(own_entries_), entries);
  other_rows_ = std::make_unique<Exchange>(by_entry);

  std::vector<PetscInt> global(own_entries_);
  for (std::size_t k = 0; k < own_entries_; ++k) global[k] = global_column(matrix, joined.column[k]);
  std::unordered_map<PetscInt, PetscInt> place;
  for (const PetscInt column : other_columns_) place.emplace(column, place.size());
  for (const PetscInt column : broadcast(by_entry, global.data(), entries.size())) {
    if (column >= columns->rstart && column < columns->rend) {
      joined.column.push_back(column - columns->rstart);
      continue;
    }
    const auto [known, is_new] = place.try_emplace(column, place.size());
    if (is_new) other_columns_.push_back(column);
    joined.column.push_back(columns->n + known->second);
  }
}

DeviceRows JoinedRows::pattern(const Parts& matrix) const {
  return device_ ? device_->view() : matrix.diagonal().rows(Side::device);
}

SparseValues JoinedRows::values(Operation& operation, const Parts& matrix) {
  if (!device_) return {matrix.diagonal().rows(Side::device), matrix.diagonal().read(operation)};
  operation.for_each(Assemble{own_entries_, values_.data(), false, matrix[0].read(operation), diagonal_entries_,
                              matrix[1].read(operation), matrix[1].entries(), nullptr, source_.data(), own_entries_});
  if (other_rows_) {
    other_rows_->run(operation, Exchange::Direction::to_copies, values_.data(), values_.data() + own_entries_,
                     Merge::insert);
  }
  return {device_->view(), values_.data()};
}

}  // namespace cudamanaged
