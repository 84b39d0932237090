#include "kernels/amg/coarsening.hpp"

#include "kernels/amg/aggregation_steps.hpp"
#include "kernels/core/prefix_sums.hpp"
#include "kernels/sweep/ordering_steps.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

constexpr const char* reason = "multigrid's counts";

void find_roots(const DevicePtr& device, const OverNodes& nodes, std::uint32_t* keys) {
  constexpr int rounds_before_looking = 8;  // Next to no level needs fewer.
  Queue& queue = device->queue;
  const Arena::Scope room(device->arena);
  auto* const nearby = room.take<std::uint32_t>(nodes.size);
  auto* const undecided = room.take<std::int32_t>(1);
  for (int round = 1;; ++round) {
    const bool looks = round >= rounds_before_looking && round % 2 == 0;
    if (looks) launch_for_each(queue, CopyIndices{{}, 1, nullptr, 0, 0, undecided});
    launch_for_rows(queue, SpreadKeys{nodes, keys, nearby, false, round == 1, nullptr});
    launch_for_rows(queue, SpreadKeys{nodes, keys, nearby, true, false, looks ? undecided : nullptr});
    if (looks && read_back(queue, undecided, reason) == 0) return;
  }
}

/// Returns their number. They are numbered in the order of their roots, which keeps neighbours close.
std::int32_t find_aggregates(const DevicePtr& device, const SparseValues& matrix, int block_size,
                             const std::uint8_t* strong, const Real* cuts, std::int32_t* aggregates) {
  Queue& queue = device->queue;
  const std::int32_t rows = matrix.pattern.rows;
  const Arena::Scope room(device->arena);
  ListLinks list{OverRows(SplitRows{matrix}), block_size, strong, room.take<std::int32_t>(rows + std::size_t{1})};
  launch(queue, SelectInRows<ListLinks>{list});
  launch_prefix_sums(*device, list.row_start, list.size + 1);
  const std::int32_t links = read_back(queue, list.row_start + rows, reason);
  list.links = links;
  list.neighbours = room.take<std::int32_t>(links);
  list.strongest_entries = room.take<std::int32_t>(links);
  if (links > 0) launch(queue, SelectInRows<ListLinks>{list});
  const OverNodes nodes{static_cast<std::size_t>(rows / block_size),
                        {rows, rows / block_size, links, list.row_start, list.neighbours},
                        block_size};
  auto* const keys = room.take<std::uint32_t>(nodes.size);
  auto* const roots_before = room.take<std::int32_t>(nodes.size + 1);
  auto* const next_to_roots = room.take<std::int32_t>(nodes.size);
  launch_for_each(queue, DealKeys{{}, nodes.size, nodes.block_size, cuts, keys});
  find_roots(device, nodes, keys);
  launch_for_each(queue, CountRoots{{}, nodes.size + 1, keys, roots_before});
  launch_prefix_sums(*device, roots_before, nodes.size + 1);
  launch_for_rows(queue, JoinAggregates{nodes, matrix, list.strongest_entries, roots_before, nullptr, next_to_roots});
  launch_for_rows(queue,
                  JoinAggregates{nodes, matrix, list.strongest_entries, roots_before, next_to_roots, aggregates});
  return read_back(queue, roots_before + nodes.size, reason);
}

}  // namespace

Array<RowFindings> no_findings(const DevicePtr& device) {
  Array<RowFindings> findings(device, MemoryKind::device, 1);
  launch_for_each(device->queue, CopyIndices{{},
                                             sizeof(RowFindings) / sizeof(std::int32_t),
                                             nullptr,
                                             0,
                                             0,
                                             reinterpret_cast<std::int32_t*>(findings.data())});
  return findings;
}

Coarsening::Coarsening(const DevicePtr& device, const SplitRows& matrix, const Real* scales, const Array<Real>& cuts,
                       const NearNullSpace& space)
    : strong(device, MemoryKind::device, matrix.entries()),
      drops_weak_entries(space.is_one_constant()),
      coarse_space{space.modes, space.modes, {}, space.is_given} {
  const auto rows = static_cast<std::size_t>(matrix.own.pattern.rows);
  if (rows == 0) return;
  Queue& queue = device->queue;
  launch_for_rows(queue, MarkStrong{OverEachEntry(matrix), scales, cuts.data(), space.block_size > 1, strong.data()});
  aggregates = {device, MemoryKind::device, rows / space.block_size};
  const std::int32_t count =
      find_aggregates(device, matrix.own, space.block_size, strong.data(), cuts.data(), aggregates.data());
  if (count == 0) return;
  require(rows * space.modes <= std::numeric_limits<std::int32_t>::max(), Failure::unsupported,
          "fusedamg takes at most 2^31 entries of near null vectors on a rank. Use more ranks");

  Array<std::int32_t> row_start(device, MemoryKind::device, rows + 1);
  ListTentative list{
      {}, rows + 1, space.block_size, space.modes, aggregates.data(), space.values.data(), row_start.data()};
  launch_for_each(queue, list);
  launch_prefix_sums(*device, row_start.data(), row_start.size());
  Array<std::int32_t> column(device, MemoryKind::device, read_back(queue, row_start.data() + rows, reason));
  tentative_values = {device, MemoryKind::device, column.size()};
  list.entries = column.size();
  list.column = column.data();
  list.values = tentative_values.data();
  launch_for_each(queue, list);
  tentative.emplace(count * space.modes, std::move(row_start), std::move(column));
  if (!space.is_given) return;

  const RearrangedPattern members = transpose(device, tentative->view());
  coarse_space.values = {device, MemoryKind::device, static_cast<std::size_t>(count) * space.modes * space.modes};
  launch(queue, OrthonormaliseAggregates{static_cast<std::size_t>(count), space.modes, members.pattern.view(),
                                         members.value_index.data(), tentative_values.data(),
                                         std::sqrt(std::numeric_limits<Real>::epsilon()), coarse_space.values.data()});
}

Array<Real> Coarsening::gather_masses(const DevicePtr& device, const Real* masses, const Real* scales,
                                      const SparseValues* smoothed) const {
  Array<Real> coarse(device, MemoryKind::device, coarse_rows());
  if (!tentative) return coarse;
  const bool lumps = smoothed && drops_weak_entries;
  const SparseValues basis = lumps ? *smoothed : SparseValues{tentative->view(), tentative_values.data()};
  launch_for_each(device->queue, SetWords::over(coarse.data(), coarse.size(), 0));
  launch_for_each(
      device->queue,
      GatherMasses{{}, static_cast<std::size_t>(basis.pattern.rows), basis, lumps, masses, scales, coarse.data()});
  return coarse;
}

FilteredStep Coarsening::weigh_step(Queue& queue, const Arena::Scope& room, const SplitRows& matrix, const Real* scales,
                                    Real largest_eigenvalue) const {
  const OverRows rows(matrix);
  auto* const diagonals = room.take<Real>(rows.size);
  auto* const steps = room.take<Real>(rows.size);
  launch_for_rows(queue, WeighFiltered{rows, scales, kept_by_smoother(), damping / largest_eigenvalue, damping / 2,
                                       diagonals, steps});
  return {kept_by_smoother(), diagonals, steps};
}

Array<Scalar> Coarsening::smoother(const DevicePtr& device, const SplitRows& matrix, const Real* scales,
                                   Real largest_eigenvalue) const {
  Array<Scalar> values(device, MemoryKind::device, matrix.entries());
  const Arena::Scope room(device->arena);
  const FilteredStep step = weigh_step(device->queue, room, matrix, scales, largest_eigenvalue);
  launch_for_rows(device->queue, FormSmoother{OverEachEntry(matrix), step, values.data()});
  return values;
}

void Coarsening::smooth(const DevicePtr& device, const SparseValues& matrix, const Real* scales,
                        Real largest_eigenvalue, const DeviceRows& interpolation, Scalar* values) const {
  const DeviceRows& basis = tentative.value().view();
  if (!drops_weak_entries) {
    const Array<Scalar> step = smoother(device, {matrix}, scales, largest_eigenvalue);
    return launch(
        device->queue,
        MultiplyMatrices{{matrix.pattern, step.data()}, {basis, tentative_values.data()}, interpolation, values});
  }
  const Arena::Scope room(device->arena);
  const FilteredStep step = weigh_step(device->queue, room, {matrix}, scales, largest_eigenvalue);
  launch_for_rows(device->queue, SmoothOnes{OverEachEntry(SplitRows{{interpolation, nullptr}}), matrix, step,
                                            aggregates.data(), values});
}

}  // namespace cudamanaged
