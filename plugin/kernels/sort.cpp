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
  std::int32_t distinct = 0;
  for (std::size_t k = 0; k < kernel.size; ++k) {
    if (k > 0 && keys[k] == keys[k - 1]) continue;
    if (kernel.payload) kernel.spare_payload[distinct] = static_cast<std::int32_t>(k);
    kernel.spare_keys[distinct++] = keys[k];
  }
  *kernel.distinct = distinct;
}

}  // namespace cudamanaged
