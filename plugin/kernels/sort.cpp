#include "kernels/sort.hpp"

#include <algorithm>

namespace cudamanaged {

void run_serial(const SortKeys& kernel) {
  Key* const keys = kernel.keys;
  if (kernel.payload) {
    std::vector<std::pair<Key, std::int32_t>> pairs(kernel.size);
    for (std::size_t k = 0; k < kernel.size; ++k) pairs[k] = {keys[k], kernel.payload[k]};
    std::stable_sort(pairs.begin(), pairs.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    for (std::size_t k = 0; k < kernel.size; ++k) std::tie(keys[k], kernel.payload[k]) = pairs[k];
  } else {
    std::sort(keys, keys + kernel.size);
  }
  Key* const spare = keys + kernel.size;
  if (kernel.distinct) *kernel.distinct = static_cast<std::int32_t>(std::unique_copy(keys, spare, spare) - spare);
}

void sort_by_key(const DevicePtr& device, std::vector<Key>& keys, std::vector<std::int32_t>& payload, int bits) {
  constexpr const char* reason = "sorting indices";
  if (std::is_sorted(keys.begin(), keys.end())) return;
  const std::size_t size = keys.size();
  const Array<Key> device_keys(device, MemoryKind::device, 2 * size);
  const Array<std::int32_t> device_payload(device, MemoryKind::device, 2 * size);
  SortKeys sort{size, bits, device_keys.data(), device_payload.data(), nullptr, nullptr};
  const Array<std::byte> workspace(device, MemoryKind::device, sort.workspace_bytes());
  sort.workspace = workspace.data();
  device->queue.copy(sort.keys, keys.data(), size * sizeof(Key), Side::device, reason);
  device->queue.copy(sort.payload, payload.data(), size * sizeof(std::int32_t), Side::device, reason);
  launch(device->queue, sort);
  device_keys.download(keys.data(), size, reason);
  device_payload.download(payload.data(), size, reason);
}

}  // namespace cudamanaged
