// Sorting on the device, with CUB.
#pragma once

#include "kernels/core/launch.hpp"
#include "memory/array.hpp"

namespace cudamanaged {

using Key = std::uint64_t;

/// The bits that numbers below `limit` need.
inline int bits_for(std::uint64_t limit) {
  int bits = 1;
  while (bits < 64 && limit > Key{1} << bits) ++bits;
  return bits;
}

/// Each array comes with a spare one of the same size to work in. The sort is stable.
struct SortKeys {
  std::size_t size;
  int bits;
  Key *keys, *spare_keys;
  std::int32_t *payload, *spare_payload;  ///< Null, or moved along with the keys.
  /// Gets the number of distinct keys. They are left in the spare keys, and where each first stands in the spare
  /// payload.
  std::int32_t* distinct = nullptr;
  std::byte* workspace = nullptr;

  /// CUB can be asked only where there is a GPU; it needs a fraction of this, and checks.
  std::size_t workspace_bytes() const { return 2 * size + (std::size_t{1} << 16); }
  std::vector<Operand> operands() const {
    return {writing(keys, size),          scratch(spare_keys, size), writing(payload, size),
            scratch(spare_payload, size), writing(distinct, 1),      scratch(workspace, workspace_bytes())};
  }
};

/// Gives the sort its count and its workspace, runs it, and waits for the number of distinct keys.
std::size_t sort_and_count(Device& device, SortKeys sort, const char* reason);

void run_serial(const SortKeys& kernel);
int run_on_gpu(const SortKeys& kernel, const Gpu& gpu);

}  // namespace cudamanaged
