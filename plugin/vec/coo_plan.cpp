#include "vec/coo_plan.hpp"

#include "kernels/sparse/blocks.hpp"

#include <algorithm>
#include <functional>
#include <limits>

namespace cudamanaged {
namespace {

constexpr const char* reason = "COO maps";
constexpr std::size_t most_inputs = std::numeric_limits<std::int32_t>::max();

void require_countable(MPI_Comm comm, std::size_t inputs) {
  require(on_all_ranks(comm, inputs <= most_inputs), Failure::out_of_range, "A rank can give and receive at most ",
          most_inputs, " COO entries, and no fewer than 0. Use more ranks");
}

void require_in_range(const Coordinates& given) {
  std::size_t k = 0;
  while (k < given.count &&
         (given.dropped(k) || (given.rows[k] < given.row_owners->N && given.column(k) < given.column_count)))
    ++k;
  const bool everywhere = on_all_ranks(given.row_owners->comm, k == given.count);
  if (k < given.count) {
    fail(Failure::out_of_range, "COO entry ", k, " is at row ", given.rows[k], " of ", given.row_owners->N,
         given.columns ? concat(", column ", given.column(k), " of ", given.column_count) : "",
         ", which is out of range");
  }
  require(everywhere, Failure::out_of_range, "A COO index is out of range on another rank");
}

}  // namespace

CooPlan::CooPlan(const Coordinates& given)
    : block_(given.block), stored_by_rows_(given.stored_by_rows), own_count_(given.count * block_ * block_) {
  if (block_ > 1) require_countable(given.row_owners->comm, own_count_);
  require_in_range(given);
  if (size_of(given.row_owners->comm) > 1 && !given.drop_other_ranks) route(given);
}

void CooPlan::route(const Coordinates& given) {
  MPI_Comm comm = given.row_owners->comm;
  std::vector<Arrival> departures;
  std::vector<PetscSFNode> owners;
  for (std::size_t k = 0; k < given.count; ++k) {
    if (given.dropped(k) || given.local(k)) continue;
    PetscMPIInt owner = 0;
    call(PetscLayoutFindOwner(given.row_owners, given.rows[k], &owner));
    owners.push_back({owner, 0});
    departures.push_back({rank_in(comm), static_cast<PetscInt>(k), given.rows[k], given.column(k)});
  }
  if (on_all_ranks(comm, departures.empty())) return;

  const OwnedSF to_owners = make_sf(comm, 1, owners);
  const PetscInt* count = nullptr;
  call(PetscSFComputeDegreeBegin(to_owners, &count));
  call(PetscSFComputeDegreeEnd(to_owners, &count));
  require_countable(comm, (given.count + *count) * block_ * block_);
  arrivals_.resize(*count);
  MPI_Datatype arrival = MPI_DATATYPE_NULL;
  call_mpi(MPI_Type_contiguous(sizeof(Arrival) / sizeof(PetscInt), MPIU_INT, &arrival));
  call_mpi(MPI_Type_commit(&arrival));
  call(PetscSFGatherBegin(to_owners, arrival, departures.data(), arrivals_.data()));
  call(PetscSFGatherEnd(to_owners, arrival, departures.data(), arrivals_.data()));
  call_mpi(MPI_Type_free(&arrival));

  // Sorting the arrivals fixes the order of the sums.
  std::sort(arrivals_.begin(), arrivals_.end(), [](const Arrival& a, const Arrival& b) {
    return std::tie(a.rank, a.position) < std::tie(b.rank, b.position);
  });
  std::vector<PetscSFNode> senders(arrivals_.size());
  std::transform(arrivals_.begin(), arrivals_.end(), senders.begin(),
                 [](const Arrival& a) { return PetscSFNode{a.rank, a.position}; });
  exchange_ = std::make_unique<Exchange>(make_sf(comm, static_cast<PetscInt>(given.count), senders), block_ * block_);
  received_ = {context().device, MemoryKind::device, senders.size() * block_ * block_};
}

KeyedEntries CooPlan::key_entries(const Coordinates& given, PetscInt first_column, PetscInt columns) const {
  const DevicePtr& device = context().device;
  const std::size_t size = given.count + arrivals_.size();
  const auto upload = [&](const PetscInt* own, PetscInt Arrival::* index) {
    std::vector<PetscInt> arrived(arrivals_.size());
    std::transform(arrivals_.begin(), arrivals_.end(), arrived.begin(), std::mem_fn(index));
    Array<Index> all(device, MemoryKind::device, size);
    device->queue.copy(all.data(), own, given.count * sizeof(Index), Side::device, reason);
    device->queue.copy(all.data() + given.count, arrived.data(), arrived.size() * sizeof(Index), Side::device, reason);
    return all;
  };
  const Array<Index> row = upload(given.rows, &Arrival::row);
  // A rank that gives a matrix nothing may pass no columns, and still receive some.
  const Array<Index> column =
      given.columns || given.count == 0 ? upload(given.columns, &Arrival::column) : Array<Index>();
  const IndexRanges ranges{given.row_owners->rstart, given.row_owners->n, first_column, columns};
  KeyedEntries entries{ranges.rows, columns, {device, MemoryKind::device, size}, {device, MemoryKind::device, size}};
  launch_for_each(
      device->queue,
      KeyCoordinates{
          {}, size, row.data(), column.data(), ranges, bits_for(columns), entries.keys.data(), entries.numbers.data()});
  return entries;
}

void CooPlan::assemble(Operation& operation, const Scalar* values, const std::vector<Scalar*>& arrays, bool add) {
  if (exchange_) exchange_->run(operation, Exchange::Direction::to_copies, values, received_.data(), Merge::insert);
  for (std::size_t k = 0; k < maps.size(); ++k) {
    const CooMap& map = maps[k];
    const Assemble sums{map.size * block_ * block_,
                        arrays[k],
                        add,
                        values,
                        own_count_,
                        received_.data(),
                        received_.size(),
                        map.first.data(),
                        map.source.data(),
                        map.sources};
    block_ == 1 ? operation.for_each(sums) : operation.for_each(AssembleBlocks{sums, block_, stored_by_rows_});
  }
}

std::size_t checked_coo_count(MPI_Comm comm, PetscCount count) {
  require_countable(comm, static_cast<std::size_t>(count));
  return static_cast<std::size_t>(count);
}

}  // namespace cudamanaged
