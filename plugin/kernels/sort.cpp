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
  Key* const spare = kernel.spare_keys;
  if (kernel.distinct)
    *kernel.distinct = static_cast<std::int32_t>(std::unique_copy(keys, keys + kernel.size, spare) - spare);
}

void sort_by_key(const DevicePtr& device, std::vector<Key>& keys, std::int32_t* payload, int bits) {
  constexpr const char* reason = "sorting indices";
  const Array<Key> device_keys(device, keys, reason);
  const Array<Key> spare_keys(device, MemoryKind::device, keys.size());
  const Array<std::int32_t> spare_payload(device, MemoryKind::device, keys.size());
  SortKeys sort{keys.size(), bits,   device_keys.data(), spare_keys.data(), payload, spare_payload.data(),
                nullptr,     nullptr};
  const Array<std::byte> workspace(device, MemoryKind::device, sort.workspace_bytes());
  sort.workspace = workspace.data();
  launch(device->queue, sort);
  device_keys.download(keys.data(), keys.size(), reason);
}

}  // namespace cudamanaged
