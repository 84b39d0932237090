#include "kernels/sparse/keyed_entries.hpp"

namespace cudamanaged {
namespace {

constexpr const char* reason = "sorting indices";

std::size_t index_at(const DevicePtr& device, const std::int32_t* place) {
  return static_cast<std::size_t>(read_back(device->queue, place, reason));
}

/// Sorts the entries where they are, and keeps what that finds out.
class Sorted {
 public:
  Sorted(const DevicePtr& device, const KeyedEntries& entries)
      : device_(device),
        entries_(entries),
        column_bits_(bits_for(entries.columns)),
        room_(device->arena),
        distinct_keys_(room_.take<Key>(size())),
        first_with_key_(room_.take<std::int32_t>(size())),
        distinct_(sort_and_count(*device,
                                 {size(), column_bits_ + bits_for(entries.rows + Key{1}), entries.keys.data(),
                                  distinct_keys_, entries.numbers.data(), first_with_key_},
                                 reason)) {}

  Array<std::int32_t> row_starts(bool with_duplicates) const {
    Array<std::int32_t> starts(device_, MemoryKind::device, entries_.rows + std::size_t{1});
    const Key* const keys = with_duplicates ? entries_.keys.data() : distinct_keys_;
    launch_for_each(
        device_->queue,
        FindRowStarts{{}, starts.size(), keys, with_duplicates ? size() : distinct_, column_bits_, 0, starts.data()});
    return starts;
  }

  DeviceCsr pattern() const {
    Array<std::int32_t> starts = row_starts(false);
    Array<std::int32_t> columns(device_, MemoryKind::device, index_at(device_, starts.data() + entries_.rows));
    launch_for_each(device_->queue, TakeColumns{{}, columns.size(), distinct_keys_, column_bits_, columns.data()});
    return {static_cast<std::int32_t>(entries_.columns), std::move(starts), std::move(columns)};
  }

  /// Where the entries with each of the first `keys` distinct keys start, and where they end.
  Array<std::int32_t> key_starts(std::size_t keys) const {
    Array<std::int32_t> starts(device_, MemoryKind::device, keys + 1);
    launch_for_each(
        device_->queue,
        CopyIndices{{}, starts.size(), first_with_key_, distinct_, static_cast<std::int32_t>(size()), starts.data()});
    return starts;
  }

  /// Leaves out whichever of its two arrays would say nothing.
  CooMap map(Array<std::int32_t> first) const {
    CooMap map{first.size() - 1, index_at(device_, first.data() + first.size() - 1), {}, {}};
    const std::size_t keys_kept = distinct_ - (map.sources < size() ? 1 : 0);
    if (map.sources != map.size || keys_kept != map.size) map.first = std::move(first);

    Array<std::int32_t> source(device_, MemoryKind::device, map.sources);
    auto* const out_of_place = room_.take<std::int32_t>(1);
    launch_for_each(device_->queue, CopyIndices{{}, 1, nullptr, 0, 0, out_of_place});
    launch_for_each(device_->queue,
                    CopyIndices{{}, map.sources, entries_.numbers.data(), map.sources, 0, source.data(), out_of_place});
    if (index_at(device_, out_of_place) > 0) map.source = std::move(source);
    return map;
  }

 private:
  std::size_t size() const { return entries_.numbers.size(); }

  const DevicePtr& device_;
  const KeyedEntries& entries_;
  int column_bits_;
  Arena::Scope room_;
  Key* distinct_keys_;
  std::int32_t* first_with_key_;
  std::size_t distinct_;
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

RearrangedPattern transpose(const DevicePtr& device, const DeviceRows& pattern) {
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
