#include "kernels/matrix_product.hpp"

#include <algorithm>
#include <limits>

#include "kernels/elementwise.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

constexpr const char* reason = "matrix product pattern";
constexpr std::int64_t most_entries = std::numeric_limits<std::int32_t>::max();

void require_countable(std::int64_t entries) {
  require(entries <= most_entries, Failure::out_of_memory, "A rank's part of a matrix product can have at most ",
          most_entries, " nonzeros, and as many terms in a row. Use more ranks");
}

/// For some rows: where each starts among their distinct entries, and those entries' columns.
void find_entries(const DevicePtr& device, ListProductTerms list, const std::vector<std::int32_t>& first_term,
                  std::size_t room, std::vector<std::int32_t>& row_start, std::vector<Array<Index>>& columns) {
  const Array<std::int32_t> offsets(device, first_term, reason);
  const Array<Key> terms(device, MemoryKind::device, room);
  const Array<Key> entries(device, MemoryKind::device, room);
  const Array<std::int32_t> distinct(device, MemoryKind::device, 1);
  SortKeys sort{
      room,   list.column_bits + bits_for(list.size), terms.data(), entries.data(), nullptr, nullptr, distinct.data(),
      nullptr};
  const Array<std::byte> workspace(device, MemoryKind::device, sort.workspace_bytes());
  sort.size = list.terms;
  sort.workspace = workspace.data();
  list.first_term = offsets.data();
  list.keys = terms.data();
  launch(device->queue, ForEach<ListProductTerms>{list});
  launch(device->queue, sort);

  std::int32_t count = 0;
  distinct.download(&count, 1, reason);
  const auto size = static_cast<std::size_t>(count);
  Index* const found = columns.emplace_back(device, MemoryKind::device, size).data();
  launch(
      device->queue,
      ForEach<SplitKeys>{
          {{}, std::max(size, list.size), entries.data(), size, list.column_bits, list.size, offsets.data(), found}});
  row_start.resize(list.size);
  offsets.download(row_start.data(), list.size, reason);
}

}  // namespace

OwnedCsr product_pattern(const DevicePtr& device, const SharedPattern& a, const SharedPattern& b) {
  const auto batch = static_cast<std::int64_t>(std::min(std::size_t{1} << 24, device->platform.memory_bytes / 256));
  const int column_bits = bits_for(b.host.columns);
  OwnedCsr c{b.host.columns, std::vector<Index>(a.host.rows + std::size_t{1})};
  std::vector<std::int32_t> first_term;
  std::vector<std::int32_t> row_start;
  std::vector<Array<Index>> columns;
  std::int64_t entries = 0;
  for (std::int32_t first = 0, end = 0; first < a.host.rows; first = end) {
    first_term.clear();
    std::int64_t terms = 0;
    for (; end < a.host.rows; ++end) {
      std::int64_t in_row = 0;
      for (Index k = a.host.row_start[end]; k < a.host.row_start[end + 1]; ++k) {
        in_row += b.host.length(static_cast<std::int32_t>(a.host.column[k]));
      }
      if (terms > 0 && in_row > 0 && terms + in_row > batch) break;
      first_term.push_back(static_cast<std::int32_t>(terms));
      terms += in_row;
    }
    if (terms == 0) break;  // No row has any.
    require_countable(terms);
    // Batches ask for the same room, so that each gets the memory of the one before.
    const bool only_batch = first == 0 && end == a.host.rows;
    const auto size = static_cast<std::size_t>(terms);
    find_entries(device, {{}, first_term.size(), first, a.device, b.device, nullptr, size, column_bits, nullptr},
                 first_term, only_batch ? size : std::max(terms, batch), row_start, columns);
    require_countable(entries + static_cast<std::int64_t>(columns.back().size()));
    for (std::int32_t row = first; row < end; ++row)
      c.row_start[row] = static_cast<Index>(entries + row_start[row - first]);
    entries += static_cast<std::int64_t>(columns.back().size());
  }
  c.row_start.back() = static_cast<Index>(entries);
  c.column.resize(entries);
  Index* next = c.column.data();
  for (const Array<Index>& part : columns) {
    part.download(next, part.size(), reason);
    next += part.size();
  }
  return c;
}

void run_serial(const MultiplyMatrices& kernel) {
  for (std::int32_t row = 0; row < kernel.c.rows; ++row) kernel.multiply_row(row, 0, 1, [] {});
}

}  // namespace cudamanaged
