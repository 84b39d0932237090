#include "mat/storage/entry_map.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "kernels/vector/elementwise.hpp"

namespace cudamanaged {
namespace {

constexpr const char* reason = "matrix indices";

/// The number of an entry in one of this rank's rows, counted through both parts, or -1.
std::int32_t find_entry(const Parts& matrix, PetscInt local_row, PetscInt global_column) {
  const bool is_own = global_column >= matrix.mat->cmap->rstart && global_column < matrix.mat->cmap->rend;
  if (!is_own && !matrix.halo) return -1;
  const std::size_t part = is_own ? 0 : 1;
  PetscInt column = global_column - matrix.mat->cmap->rstart;
  if (!is_own) {
    const PetscInt* const ghosts = matrix.halo->ghost_columns();
    const PetscInt count = matrix[1].host_rows().columns();
    column = static_cast<PetscInt>(std::lower_bound(ghosts, ghosts + count, global_column) - ghosts);
    if (column == count || ghosts[column] != global_column) return -1;
  }
  const std::int32_t found =
      matrix[part].host_rows().find(static_cast<std::int32_t>(local_row), static_cast<std::int32_t>(column));
  return found < 0 ? -1 : static_cast<std::int32_t>(found + part * matrix.diagonal().entries());
}

GatherFromParts gather(Operation& operation, const Parts& source, const Array<Scalar>& received,
                       const Array<std::int32_t>& indices, Scalar* out) {
  return {indices.size(),
          out,
          {{source[0].read(operation), source.halo ? source[1].read(operation) : nullptr, received.data()}},
          {{source[0].entries(), source.entries() - source[0].entries(), received.size()}},
          indices.data()};
}

}  // namespace

EntryMap::EntryMap(const Parts& source, const std::vector<Parts>& targets, const Locate& locate) {
  const PetscInt first_row = source.mat->rmap->rstart;
  const PetscInt end_row = source.mat->rmap->rend;
  std::vector<PetscInt> remote_rows;
  std::vector<PetscInt> remote_columns;
  for (std::size_t target = 0; target < targets.size(); ++target) {
    for (std::size_t part = 0; part < targets[target].size(); ++part) {
      const HostRows pattern = targets[target][part].host_rows();
      std::vector<std::int32_t> indices(targets[target][part].entries(), -1);
      for (std::int32_t row = 0; row < pattern.rows(); ++row) {
        for (std::uint32_t k = pattern.begin(row), end = pattern.end(row); k < end; k += pattern.block) {
          const Position position = locate(target, row, part, pattern.column_of(k));
          if (position.row >= first_row && position.row < end_row) {
            indices[k] = find_entry(source, position.row - first_row, position.column);
          } else if (position.row >= 0) {
            indices[k] = static_cast<std::int32_t>(source.entries() + remote_rows.size());
            remote_rows.push_back(position.row);
            remote_columns.push_back(position.column);
          }
        }
      }
      indices_.emplace_back(context().device, indices, reason);
    }
  }
  const bool is_countable = source.entries() + remote_rows.size() <= std::numeric_limits<std::int32_t>::max();
  require(on_all_ranks(comm_of(source.mat), is_countable), Failure::out_of_memory,
          "A rank's part of a matrix, with the entries that it fetches, has too many nonzeros. Use more ranks");
  if (source.halo) ask_owners(source, remote_rows, remote_columns);
}

void EntryMap::ask_owners(const Parts& source, const std::vector<PetscInt>& rows,
                          const std::vector<PetscInt>& columns) {
  const OwnedSF by_row = make_sf(source.mat->rmap, static_cast<PetscInt>(rows.size()), rows.data());
  const PetscInt* requests_by_row = nullptr;
  call(PetscSFComputeDegreeBegin(by_row, &requests_by_row));
  call(PetscSFComputeDegreeEnd(by_row, &requests_by_row));
  std::vector<PetscInt> requested(
      std::accumulate(requests_by_row, requests_by_row + source.mat->rmap->n, std::size_t{0}));
  call(PetscSFGatherBegin(by_row, MPIU_INT, columns.data(), requested.data()));
  call(PetscSFGatherEnd(by_row, MPIU_INT, columns.data(), requested.data()));
  std::vector<std::int32_t> indices;
  for (PetscInt row = 0; row < source.mat->rmap->n; ++row) {
    for (PetscInt k = 0; k < requests_by_row[row]; ++k)
      indices.push_back(find_entry(source, row, requested[indices.size()]));
  }
  PetscSF by_request = nullptr;
  call(PetscSFGetMultiSF(by_row, &by_request));
  call(PetscSFSetUp(by_request));
  exchange_ = std::make_unique<Exchange>(by_request);
  const DevicePtr& device = context().device;
  sent_indices_ = {device, indices, reason};
  sent_ = {device, MemoryKind::device, indices.size()};
  received_ = {device, MemoryKind::device, rows.size()};
}

void EntryMap::refill(const char* name, const Parts& source, const std::vector<Parts>& targets, Edit::Then then) {
  if (exchange_) {
    Operation operation(name, {}, Side::device);
    operation.for_each(gather(operation, source, {}, sent_indices_, sent_.data()));
    exchange_->run(operation, Exchange::Direction::to_copies, sent_.data(), received_.data(), Merge::insert);
    operation.finish(0);
  }
  auto indices = indices_.begin();
  for (const Parts& target : targets) {
    Edit edit(name, target, {}, Side::device);
    for (SeqMatrix* part : target)
      edit.for_each(gather(edit, source, received_, *indices++, part->write(edit, Access::write)));
    edit.finish(0, then);
  }
}

}  // namespace cudamanaged
