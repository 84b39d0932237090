#include "kernels/sparse/matrix_product.hpp"

#include <algorithm>
#include <limits>
#include <optional>

#include "kernels/core/for_each.hpp"
#include "kernels/core/prefix_sums.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

constexpr const char* reason = "matrix product pattern";
constexpr std::int64_t most_entries = std::numeric_limits<std::int32_t>::max();

void require_countable(std::int64_t entries) {
  require(entries >= 0 && entries <= most_entries, Failure::out_of_memory,
          "A rank's part of a matrix product can have at most ", most_entries,
          " nonzeros, and as many terms in a row. Use more ranks");
}

std::vector<std::int32_t> count_terms(const DevicePtr& device, const DeviceRows& a, const DeviceRows& b) {
  std::vector<std::int32_t> terms(a.rows);
  const Arena::Scope room(device->arena);
  auto* const counts = room.take<std::int32_t>(terms.size());
  launch_for_each(device->queue, CountProductTerms{{}, terms.size(), a, b, counts});
  device->queue.copy(terms.data(), counts, terms.size() * sizeof(std::int32_t), Side::host, reason);
  return terms;
}

/// Returns the columns of the rows in `list`, and sets their starts and their end, counted from `before`.
Array<std::int32_t> find_entries(const DevicePtr& device, ListProductTerms list, const std::int32_t* first_term,
                                 std::size_t most_terms, std::int32_t before, std::int32_t* row_start) {
  const Arena::Scope room(device->arena);
  const std::size_t rows = list.size / ListProductTerms::team;
  auto* const offsets = room.take<std::int32_t>(rows);
  device->queue.copy(offsets, first_term, rows * sizeof(std::int32_t), Side::device, reason);
  list.first_term = offsets;
  list.keys = room.take<Key>(most_terms);
  Key* const entries = room.take<Key>(most_terms);
  if (list.terms > 0) launch_for_each(device->queue, list);
  const auto count = static_cast<std::int32_t>(sort_and_count(
      *device, {list.terms, list.column_bits + bits_for(rows), list.keys, entries, nullptr, nullptr}, reason));
  require_countable(std::int64_t{before} + count);

  Array<std::int32_t> columns(device, MemoryKind::device, count);
  launch_for_each(device->queue,
                  FindRowStarts{{}, rows + 1, entries, columns.size(), list.column_bits, before, row_start});
  launch_for_each(device->queue, TakeColumns{{}, columns.size(), entries, list.column_bits, columns.data()});
  return columns;
}

Array<std::int32_t> concatenate(const DevicePtr& device, std::vector<Array<std::int32_t>> parts, std::size_t size) {
  if (parts.size() == 1) return std::move(parts.front());
  Array<std::int32_t> whole(device, MemoryKind::device, size);
  std::int32_t* next = whole.data();
  for (const Array<std::int32_t>& part : parts) {
    launch_for_each(device->queue, CopyIndices{{}, part.size(), part.data(), part.size(), 0, next});
    next += part.size();
  }
  return whole;
}

/// A term takes 24 bytes while it is sorted. A batch takes about as much memory as one factor, unless that would leave
/// the GPU idle.
std::size_t terms_in_batch(const Platform& platform, const DeviceRows& a, const DeviceRows& b) {
  const std::size_t share = (static_cast<std::size_t>(a.entries) + b.entries) / 4;
  return std::min(std::clamp(share, std::size_t{1} << 18, std::size_t{1} << 24), platform.memory_bytes / 256);
}

void clear_totals(Queue& queue, const CollectColumns& collect) {
  constexpr std::size_t words = sizeof(CollectColumns::Totals) / sizeof(std::int32_t);
  launch_for_each(queue, CopyIndices{{}, words, nullptr, 0, 0, reinterpret_cast<std::int32_t*>(collect.totals)});
}

CollectColumns::Totals run(Queue& queue, const CollectColumns& collect) {
  launch(queue, collect);
  return read_back(queue, collect.totals, reason);
}

struct Forecast {
  int row_threads;
  std::int64_t entries;
};

/// From a sample of the rows: the threads that are enough for nearly all, and room that is likely to be.
Forecast forecast(const DevicePtr& device, CollectColumns sample) {
  const DeviceRows& a = sample.a;
  if (device->platform.platform_class == Platform::Class::host) return {0, std::int64_t{a.entries} * 3 / 2};
  constexpr std::int32_t most_sampled = 251;
  constexpr std::int64_t small_room = 1 << 18;
  if (const std::int64_t full = std::int64_t{a.rows} * sample.b.columns; a.rows <= most_sampled && full <= small_room)
    return {CollectColumns::most_threads, full};
  sample.size = std::min(a.rows, most_sampled);
  sample.row_threads = CollectColumns::most_threads;
  clear_totals(device->queue, sample);
  const CollectColumns::Totals totals = run(device->queue, sample);
  int threads = std::max({4, team_for(a) / 2, team_for(sample.b)});
  for (int k = 0; k < CollectColumns::classes; ++k) {
    if (50 * totals.longer[k] > static_cast<std::int32_t>(sample.size))
      threads = std::max(threads, (64 << k) / CollectColumns::columns_a_thread);
  }
  // Long rows are marked sooner than they are hashed and sorted, unless the bitmap is large.
  if (a.entries / a.rows >= 128 || (threads >= 32 && sample.b.columns <= 1 << 15) || threads > 32)
    threads = CollectColumns::most_threads;
  const auto likely = static_cast<std::int64_t>(totals.entries / sample.size + 1) * a.rows;
  return {threads, likely + likely / 3};
}

/// Nothing if a row is too long for shared memory.
std::optional<DeviceCsr> pattern_by_hashing(const DevicePtr& device, const DeviceRows& a, const DeviceRows& b,
                                            const std::uint8_t* mask) {
  Queue& queue = device->queue;
  Array<std::int32_t> row_start(device, MemoryKind::device, a.rows + std::size_t{1});
  const Arena::Scope room(device->arena);
  CollectColumns collect{
      a, b, mask, 0, row_start.data(), room.take<CollectColumns::Totals>(1), room.take<std::int32_t>(a.rows)};
  const Forecast likely = forecast(device, collect);
  collect.row_threads = likely.row_threads;
  collect.size = a.rows;
  collect.overflowed_rows = room.take<std::int32_t>(a.rows);
  Array<std::int32_t> listed;
  CollectColumns::Totals totals{};
  do {  // A second time if the room was too small.
    require_countable(static_cast<std::int64_t>(totals.entries));
    listed = {};
    listed = {device, MemoryKind::device,
              totals.entries > 0 ? totals.entries : static_cast<std::size_t>(std::min(likely.entries, most_entries))};
    collect.listed = listed.data();
    collect.room = listed.size();
    clear_totals(queue, collect);
    totals = run(queue, collect);
    if (totals.overflowed == 0) continue;
    if (collect.row_threads == CollectColumns::most_threads) return std::nullopt;
    // The rows that have overflowed get a block each.
    CollectColumns again = collect;
    again.row_threads = CollectColumns::most_threads;
    again.size = totals.overflowed;
    again.chosen = collect.overflowed_rows;
    again.overflowed_rows = room.take<std::int32_t>(again.size);
    launch_for_each(queue, CopyIndices{{}, 1, nullptr, 0, 0, &collect.totals->overflowed});
    totals = run(queue, again);
    if (totals.overflowed != 0) return std::nullopt;
  } while (totals.entries > listed.size());

  launch_prefix_sums(*device, row_start.data(), row_start.size());
  Array<std::int32_t> column(device, MemoryKind::device, totals.entries);
  launch_for_each(queue, PlaceColumns{{},
                                      std::size_t{PlaceColumns::team} * a.rows,
                                      row_start.data(),
                                      collect.places,
                                      listed.data(),
                                      column.size(),
                                      column.data()});
  return DeviceCsr(b.columns, std::move(row_start), std::move(column));
}

/// Sorts the terms in batches, which bounds the memory.
DeviceCsr pattern_by_sorting(const DevicePtr& device, const DeviceRows& a, const DeviceRows& b) {
  std::vector<std::int32_t> first_term = count_terms(device, a, b);  // Each batch turns its counts into offsets.
  for (const std::int32_t terms : first_term) require_countable(terms);
  const std::size_t batch = terms_in_batch(device->platform, a, b);
  Array<std::int32_t> row_start(device, MemoryKind::device, a.rows + std::size_t{1});
  std::vector<Array<std::int32_t>> columns;
  std::int32_t entries = 0;
  for (std::int32_t first = 0, end = 0; first < a.rows || columns.empty(); first = end) {
    std::size_t terms = 0;
    for (; end < a.rows; ++end) {
      const std::int32_t in_row = first_term[end];
      if (terms > 0 && in_row > 0 && terms + in_row > batch) break;
      first_term[end] = static_cast<std::int32_t>(std::exchange(terms, terms + in_row));
    }
    // Batches ask for the same room, so that each gets the memory of the one before.
    const std::size_t room = first == 0 && end == a.rows ? terms : std::max(terms, batch);
    const ListProductTerms list{{},     static_cast<std::size_t>(end - first) * ListProductTerms::team,
                                first,  a,
                                b,      nullptr,
                                terms,  bits_for(b.columns),
                                nullptr};
    columns.push_back(find_entries(device, list, first_term.data() + first, room, entries, row_start.data() + first));
    entries += static_cast<std::int32_t>(columns.back().size());
  }
  return {b.columns, std::move(row_start), concatenate(device, std::move(columns), entries)};
}

}  // namespace

DeviceCsr product_pattern(const DevicePtr& device, const DeviceRows& a, const DeviceRows& b, const std::uint8_t* mask) {
  std::optional<DeviceCsr> hashed = a.rows > 0 ? pattern_by_hashing(device, a, b, mask) : std::nullopt;
  return hashed ? std::move(*hashed) : pattern_by_sorting(device, a, b);
}

void run_serial(const CollectColumns& kernel) {
  const DeviceRows& a = kernel.a;
  const DeviceRows& b = kernel.b;
  std::vector<std::int32_t> met_in_row(b.columns, -1);
  std::vector<std::int32_t> met;
  for (std::size_t i = 0; i < kernel.size; ++i) {
    const std::int32_t row = kernel.row_at(i);
    met.clear();
    for (std::int32_t k = a.row_start[row]; k < a.row_start[row + 1]; ++k) {
      if (kernel.mask && kernel.mask[k] % 2 == 0) continue;
      for (std::int32_t l = b.row_start[a.column[k]]; l < b.row_start[a.column[k] + 1]; ++l) {
        if (std::exchange(met_in_row[b.column[l]], row) != row) met.push_back(b.column[l]);
      }
    }
    const auto count = static_cast<std::int32_t>(met.size());
    const bool overflows = kernel.row_threads > 0 && !kernel.marks() &&
                           (count > kernel.row_threads * CollectColumns::columns_a_thread || kernel.is_too_long(row));
    kernel.note_row(row, count, overflows);
    if (overflows && kernel.overflowed_rows) continue;
    if (kernel.totals->entries + count <= kernel.room) {
      kernel.places[row] = static_cast<std::int32_t>(kernel.totals->entries);
      std::sort(met.begin(), met.end());
      std::copy(met.begin(), met.end(), kernel.listed + kernel.places[row]);
    }
    kernel.totals->entries += count;
  }
}

void run_serial(const MultiplyMatrices& kernel) {
  const DeviceRows& a = kernel.a.pattern;
  const DeviceRows& b = kernel.b.pattern;
  const DeviceRows& c = kernel.c;
  std::vector<Scalar> sums(c.columns);  // Spares the GPU's search.
  for (std::int32_t row = 0; row < c.rows; ++row) {
    if (c.row_start[row] == c.row_start[row + 1]) continue;
    for (std::int32_t k = a.row_start[row]; k < a.row_start[row + 1]; ++k) {
      const Scalar factor = kernel.a.values[k];
      for (std::int32_t l = b.row_start[a.column[k]]; l < b.row_start[a.column[k] + 1]; ++l) {
        if (kernel.takes(b.column[l])) sums[b.column[l]] += factor * kernel.b.values[l];
      }
    }
    for (std::int32_t k = c.row_start[row]; k < c.row_start[row + 1]; ++k)
      kernel.c_values[k] = std::exchange(sums[c.column[k]], 0);
  }
}

}  // namespace cudamanaged
