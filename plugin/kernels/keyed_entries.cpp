#include "kernels/keyed_entries.hpp"

namespace cudamanaged {
namespace {

constexpr const char* reason = "sorting indices";

std::size_t index_at(const DevicePtr& device, const std::int32_t* place) {
  std::int32_t index = 0;
  device->queue.copy(&index, place, sizeof(index), Side::host, reason);
  return static_cast<std::size_t>(index);
}

/// Sorts the entries where they are, and keeps what that finds out.
class Sorted {
 public:
  Sorted(const DevicePtr& device, const KeyedEntries& entries)
      : device_(device),
        entries_(entries),
        column_bits_(bits_for(entries.columns)),
        distinct_keys_(device, MemoryKind::device, size()),
        first_with_key_(device, MemoryKind::device, size()) {
    if (size() == 0) return;
    const Array<std::int32_t> count(device, MemoryKind::device, 1);
    SortKeys sort{size(),
                  column_bits_ + bits_for(entries.rows + Key{1}),
                  entries.keys.data(),
                  distinct_keys_.data(),
                  entries.numbers.data(),
                  first_with_key_.data(),
                  count.data(),
                  nullptr};
    const Array<std::byte> workspace(device, MemoryKind::device, sort.workspace_bytes());
    sort.workspace = workspace.data();
    launch(device->queue, sort);
    distinct_ = index_at(device, count.data());
  }

  Array<std::int32_t> row_starts(bool with_duplicates) const {
    Array<std::int32_t> starts(device_, MemoryKind::device, entries_.rows + std::size_t{1});
    const Key* const keys = (with_duplicates ? entries_.keys : distinct_keys_).data();
    launch_for_each(
        device_->queue,
        FindRowStarts{{}, starts.size(), keys, with_duplicates ? size() : distinct_, column_bits_, 0, starts.data()});
    return starts;
  }

  DeviceCsr pattern() const {
    Array<std::int32_t> starts = row_starts(false);
    Array<std::int32_t> columns(device_, MemoryKind::device, index_at(device_, starts.data() + entries_.rows));
    launch_for_each(device_->queue,
                    TakeColumns{{}, columns.size(), distinct_keys_.data(), column_bits_, columns.data()});
    return {static_cast<std::int32_t>(entries_.columns), std::move(starts), std::move(columns)};
  }

  /// Where the entries with each of the first `keys` distinct keys start, and where they end.
  Array<std::int32_t> key_starts(std::size_t keys) const {
    Array<std::int32_t> starts(device_, MemoryKind::device, keys + 1);
    launch_for_each(
        device_->queue,
        CopyIndices{
            {}, starts.size(), first_with_key_.data(), distinct_, static_cast<std::int32_t>(size()), starts.data()});
    return starts;
  }

  /// Leaves out whichever of its two arrays would say nothing.
  CooMap map(Array<std::int32_t> first) const {
    CooMap map{first.size() - 1, index_at(device_, first.data() + first.size() - 1), {}, {}};
    const std::size_t keys_kept = distinct_ - (map.sources < size() ? 1 : 0);
    if (map.sources != map.size || keys_kept != map.size) map.first = std::move(first);

    Array<std::int32_t> source(device_, MemoryKind::device, map.sources);
    const Array<std::int32_t> out_of_place(device_, std::vector<std::int32_t>{0}, reason);
    launch_for_each(
        device_->queue,
        CopyIndices{{}, map.sources, entries_.numbers.data(), map.sources, 0, source.data(), out_of_place.data()});
    if (index_at(device_, out_of_place.data()) > 0) map.source = std::move(source);
    return map;
  }

 private:
  std::size_t size() const { return entries_.numbers.size(); }

  const DevicePtr& device_;
  const KeyedEntries& entries_;
  int column_bits_;
  Array<Key> distinct_keys_;
  Array<std::int32_t> first_with_key_;
  std::size_t distinct_ = 0;
};

}  // namespace

MappedPattern sort_into_pattern(const DevicePtr& device, KeyedEntries entries) {
  const Sorted sorted(device, entries);
  entries.keys = {};  // Only the distinct ones are needed now, and the results need room.
  DeviceCsr pattern = sorted.pattern();
  CooMap map = sorted.map(sorted.key_starts(pattern.view().entries));
  return {std::move(pattern), std::move(map)};
}

CooMap sort_into_rows(const DevicePtr& device, KeyedEntries entries) {
  const Sorted sorted(device, entries);
  return sorted.map(sorted.row_starts(true));
}

TransposedPattern transpose(const DevicePtr& device, const DeviceRows& pattern) {
  const auto size = static_cast<std::size_t>(pattern.entries);
  KeyedEntries entries{
      pattern.columns, pattern.rows, {device, MemoryKind::device, size}, {device, MemoryKind::device, size}};
  launch_for_each(
      device->queue,
      KeyTransposed{{}, size, pattern, bits_for(pattern.rows), entries.keys.data(), entries.numbers.data()});
  DeviceCsr transposed = Sorted(device, entries).pattern();
  return {std::move(transposed), std::move(entries.numbers)};
}

}  // namespace cudamanaged
