#include "kernels/core/sort.hpp"

#include <algorithm>

namespace cudamanaged {

std::size_t sort_and_count(Device& device, SortKeys sort, const char* reason) {
  if (sort.size == 0) return 0;
  const Arena::Scope room(device.arena);
  sort.distinct = room.take<std::int32_t>(1);
  sort.workspace = room.take<std::byte>(sort.workspace_bytes());
  launch(device.queue, sort);
  return static_cast<std::size_t>(read_back(device.queue, sort.distinct, reason));
}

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
  std::int32_t distinct = 0;
  for (std::size_t k = 0; k < kernel.size; ++k) {
    if (k > 0 && keys[k] == keys[k - 1]) continue;
    if (kernel.payload) kernel.spare_payload[distinct] = static_cast<std::int32_t>(k);
    kernel.spare_keys[distinct++] = keys[k];
  }
  *kernel.distinct = distinct;
}

}  // namespace cudamanaged
