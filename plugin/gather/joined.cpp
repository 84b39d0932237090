#include "gather/joined.hpp"
#include <numeric>
#include "exec/array_requests.hpp"
#include "gather/host_matrix.hpp"
#include "kernels/sparse/rearranging.hpp"
#include "kernels/sweep/square_pattern.hpp"
#include "kernels/vector/elementwise.hpp"
#include "kernels/vector/formulas.hpp"
#include "mat/ops/ops.hpp"
#include "mat/storage/parts.hpp"
#include "vec/type.hpp"

namespace cudamanaged {

namespace {

/// What a rank's pieces add up to.
struct Share {
  std::size_t count = 0, entries = 0;
  std::size_t extent = 0;         ///< Of the pieces that count from their own start.
  std::size_t global_extent = 0;  ///< Of those that count from the start of the whole.
  std::size_t blocks = 0, upper_blocks = 0;

  void add_extent(std::size_t more, bool is_global) { is_global ? global_extent = more : extent += more; }
  std::size_t whole_extent() const { return std::max(extent, global_extent); }
};

Share sum_of(const std::vector<Share>& shares, std::size_t ranks) {
  return std::accumulate(shares.begin(), shares.begin() + static_cast<std::ptrdiff_t>(ranks), Share{},
                         [](const Share& sum, const Share& more) {
                           return Share{sum.count + more.count,   sum.entries + more.entries,
                                        sum.extent + more.extent, std::max(sum.global_extent, more.global_extent),
                                        sum.blocks + more.blocks, sum.upper_blocks + more.upper_blocks};
                         });
}

/// False, with a refusal on the leader, if the kernels could not take the sum.
bool can_join(Group& group, const Share& total) {
  const std::size_t most =
      std::max({total.count, (total.upper_blocks > 0 ? 2 : 1) * total.entries, total.whole_extent()});
  const char* const why_not =
      most >= std::numeric_limits<std::int32_t>::max() ? "a joined matrix would have over 2^31 rows or nonzeros"
      : total.upper_blocks > 0 && total.upper_blocks < total.blocks ? "the blocks' matrices have different types"
                                                                    : nullptr;
  if (why_not) group.on_leader([=] { throw Refusal{why_not}; });
  return !why_not;
}

std::vector<std::size_t> by_rank(const std::vector<Share>& shares, std::size_t Share::* member) {
  std::vector<std::size_t> all(shares.size());
  std::transform(shares.begin(), shares.end(), all.begin(), std::mem_fn(member));
  return all;
}

Array<std::int32_t> new_indices(std::size_t count) { return {context().device, MemoryKind::device, count}; }

template <class Visit>
void for_each_present(const Group& group, const Pieces<Mat>& pieces, const Visit& visit) {
  for (Mat mat : pieces) {
    if (mat) visit(HostMatrix(mat, group.is_one_of_several()));
  }
}

}  // namespace

bool is_on_device(Vec vec) {
  const VecState* const state = vec ? VecState::find(vec) : nullptr;
  return !vec || (state && !state->wants_host());
}

Supply::Entries entries_of(Mat ours, Operation& operation) {
  SeqMatrix& matrix = Parts(expanded(ours)).diagonal();
  return {matrix.device_indices(), matrix.read(operation)};
}

void JoinedMatrix::start(DeviceCsr pattern) {
  stored_.emplace(std::make_shared<DevicePattern>(context().device, std::move(pattern), SpmvRequest::automatic));
  stored_->pattern()->indices();
}

void JoinedMatrix::join_ours(const Pieces<Mat>& pieces, bool has_new_pattern) {
  Operation operation("KSPSolve", {}, Side::device);
  std::vector<DeviceCsr> patterns;
  std::vector<const Scalar*> values;
  Share total;
  for (Mat mat : pieces) {
    if (!is_ours(mat)) throw Refusal{"the blocks' matrices have different types"};
    const Supply::Entries piece = entries_of(mat, operation);
    patterns.push_back(piece.pattern);
    values.push_back(piece.values);
    total.entries += piece.pattern.view().entries;
  }
  if (total.entries >= std::numeric_limits<std::int32_t>::max())
    throw Refusal{"the blocks have over 2^31 nonzeros together"};
  if (has_new_pattern) start(along_diagonal(context().device, patterns));
  Scalar* to = stored_.value().values_to_write();
  for (std::size_t k = 0; k < pieces.size(); ++k) {
    const auto count = static_cast<std::size_t>(patterns[k].view().entries);
    operation.for_each(Map<formula::Identity>{count, std::exchange(to, to + count), {{values[k]}}, {}});
  }
  blocks_ = pieces.size();
  operation.finish(0);
}

void JoinedMatrix::gather_pattern(Group& group, const Pieces<Mat>& pieces) {
  constexpr const char* reason = "matrix indices";
  Share own;
  for_each_present(group, pieces, [&](const HostMatrix& matrix) {
    own.count += matrix.rows();
    own.entries += matrix.entries();
    own.add_extent(matrix.columns(), matrix.has_global_columns());
    own.blocks += matrix.rows() > 0 ? 1 : 0;
    own.upper_blocks += matrix.rows() > 0 && matrix.is_upper() ? 1 : 0;
  });
  const std::vector<Share> shares = group.all_gather(own);
  const Share total = sum_of(shares, shares.size());
  can_be_joined_ = can_join(group, total);
  if (!can_be_joined_) return;
  blocks_ = total.blocks;
  entries_by_rank_ = by_rank(shares, &Share::entries);

  Array<std::int32_t> row_start;
  Array<std::int32_t> column;
  group.on_leader([&] {
    row_start = new_indices(total.count + 1);
    column = new_indices(total.entries);
  });
  Share before = sum_of(shares, group.rank());
  std::vector<std::size_t> starts_by_rank = by_rank(shares, &Share::count);
  ++starts_by_rank.front();
  const auto send_row_starts = [&](Outlet<std::int32_t>& outlet) {
    if (group.leads()) outlet.put(0);
    for_each_present(group, pieces, [&](const HostMatrix& matrix) {
      matrix.send_row_ends(outlet, before.entries);
      before.entries += matrix.entries();
    });
  };
  const auto send_columns = [&](Outlet<std::int32_t>& outlet) {
    for_each_present(group, pieces, [&](const HostMatrix& matrix) {
      matrix.send_columns(outlet, before.extent);
      before.add_extent(matrix.columns(), matrix.has_global_columns());
    });
  };
  group.gather(starts_by_rank, send_row_starts, row_start.data(), reason);
  group.gather(entries_by_rank_, send_columns, column.data(), reason);
  group.on_leader([&] {
    const DevicePtr& device = context().device;
    start({static_cast<std::int32_t>(total.whole_extent()), std::move(row_start), std::move(column)});
    if (total.upper_blocks == 0 || total.entries == 0) return;
    mirrored_.emplace(device, permute(device, stored_.value().pattern()->indices(), {}, {}, true));
    mirrored_->matrix().pattern()->indices();  // Or planning a product would drop them.
  });
}

void JoinedMatrix::take_values(const DeviceMatrix<Scalar>& whole) {
  Queue& queue = context().device->queue;
  DevicePattern& own = *stored_.value().pattern();
  if (whole_pattern_.lock() != whole.pattern()) {
    places_in_whole_ = new_indices(own.entries());
    launch_for_each(
        queue,
        FindEntries{
            {}, own.entries(), own.indices().view(), whole.pattern()->indices().view(), places_in_whole_.data()});
    whole_pattern_ = whole.pattern();
  }
  launch_for_each(queue, LoadEntries{own.entries(),
                                     {whole.values(), whole.pattern()->entries(), places_in_whole_.data()},
                                     stored_.value().values_to_write()});
}

void JoinedMatrix::fill(Group& group, const Pieces<Mat>& pieces, bool has_new_pattern, const JoinedMatrix* whole) {
  if (has_new_pattern) *this = {};
  ++fills_;
  if (std::any_of(pieces.begin(), pieces.end(), [](Mat mat) { return mat && is_ours(mat); }))
    return group.on_leader([&] { join_ours(pieces, has_new_pattern); });
  if (has_new_pattern) gather_pattern(group, pieces);
  if (!can_be_joined_) return;
  const auto send = [&](Outlet<Scalar>& outlet) {
    for_each_present(group, pieces, [&](const HostMatrix& matrix) { matrix.send_values(outlet); });
  };
  if (!whole) group.gather(entries_by_rank_, send, stored_ ? stored_->values_to_write() : nullptr, "matrix values");
  group.on_leader([&] {
    if (whole) take_values(whole->stored_.value());
    if (mirrored_) mirrored_->fill(stored_.value().values(), stored_.value().pattern()->entries(), fills_);
  });
}

DeviceMatrix<Scalar> JoinedMatrix::multiplier(bool transposed) {
  if (!transposed || mirrored_) return whole();
  const DevicePtr& device = context().device;
  if (!transposed_) transposed_.emplace(device, transpose(device, whole().pattern()->rows()));
  if (transposed_->version() != fills_) transposed_->fill(whole().values(), whole().pattern()->entries(), fills_);
  return transposed_->matrix();
}

OwnedVec create_joined_vec(std::size_t size) {
  const auto length = static_cast<PetscInt>(size);
  return create_vec(PETSC_COMM_SELF, 1, length, length,
                    [](std::size_t count) { return View{std::make_shared<Storage>(count)}; });
}

void gather_vecs(Group& group, const std::vector<std::size_t>& counts, const Pieces<Vec>& parts, Vec joined,
                 const char* reason) {
  std::optional<Operation> operation;
  Scalar* to = nullptr;
  group.on_leader(
      [&] { to = operation.emplace(reason, std::initializer_list<Use>{writes(joined)}, Side::device).array(0); });
  const auto send = [&](Outlet<Scalar>& outlet) {
    const OwnRequest own;
    for (Vec part : parts) {
      const PetscScalar* entries = nullptr;
      if (!part) continue;
      call(VecGetArrayRead(part, &entries));
      outlet.put(reinterpret_cast<const Scalar*>(entries), part->map->n);
      call(VecRestoreArrayRead(part, &entries));
    }
  };
  group.gather(counts, send, to, reason);
  group.on_leader([&] { operation.value().finish(0); });
}

void scatter_vec(Group& group, const std::vector<std::size_t>& counts, Vec joined, Vec part, const char* reason) {
  std::optional<Operation> operation;
  const Scalar* from = nullptr;
  group.on_leader(
      [&] { from = operation.emplace(reason, std::initializer_list<Use>{reads(joined)}, Side::device).array(0); });
  const OwnRequest own;
  PetscScalar* entries = nullptr;
  call(VecGetArrayWrite(part, &entries));
  group.scatter(counts, from, reinterpret_cast<Scalar*>(entries), reason);
  call(VecRestoreArrayWrite(part, &entries));
  group.on_leader([&] { operation.value().finish(0); });
}

void JoinedValues::fill(Group& group, const Pieces<Vec>& pieces) {
  constexpr const char* name = "KSPSolve";
  Share own;
  for (Vec piece : pieces) own.count += piece ? piece->map->n : 0;
  const std::vector<Share> shares = group.all_gather(own);
  const std::size_t size = sum_of(shares, shares.size()).count;
  group.on_leader([&] {
    if (!vec || static_cast<std::size_t>(vec->map->n) != size) vec = create_joined_vec(size);
  });
  if (group.size() > 1 || !std::all_of(pieces.begin(), pieces.end(), is_on_device))
    return gather_vecs(group, by_rank(shares, &Share::count), pieces, vec, name);
  group.on_leader([&] {
    Uses uses{writes(vec)};
    for (Vec piece : pieces) uses.push_back(reads(piece));
    Operation operation(name, uses.data(), uses.size(), Side::device);
    Scalar* to = operation.array(0);
    for (std::size_t k = 0; k < pieces.size(); ++k) {
      const auto count = static_cast<std::size_t>(pieces[k]->map->n);
      operation.for_each(Map<formula::Identity>{count, std::exchange(to, to + count), {{operation.array(k + 1)}}, {}});
    }
    operation.finish(0);
  });
}

void JoinedIndices::fill(Group& group, const Pieces<IndexSource>& pieces) {
  Share own;
  for (const IndexSource& piece : pieces) {
    own.count += piece.count;
    own.add_extent(piece.extent, piece.is_global);
  }
  const std::vector<Share> shares = group.all_gather(own);
  const Share total = sum_of(shares, shares.size());
  if (!can_join(group, total)) return;
  extent = total.whole_extent();
  group.on_leader([&] { list = new_indices(total.count); });
  Share before = sum_of(shares, group.rank());
  const auto send = [&](Outlet<std::int32_t>& outlet) {
    for (const IndexSource& piece : pieces) {
      if (piece.list)
        piece.list(
            [&](PetscInt index) { outlet.put(index < 0 ? -1 : static_cast<std::int32_t>(index + before.extent)); });
      before.add_extent(piece.extent, piece.is_global);
    }
  };
  group.gather(by_rank(shares, &Share::count), send, list.data(), "matrix indices");
}

}  // namespace cudamanaged
