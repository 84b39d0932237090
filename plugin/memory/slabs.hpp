#pragma once

#include <cstddef>
#include <map>
#include <vector>

namespace cudamanaged {

/// Keeps track of the free ranges of some large blocks of memory. Neighbours within a block join up again.
class Slabs {
 public:
  struct Range {
    std::byte* start;
    std::size_t bytes;
  };

  void add(Range slab);
  /// From the smallest range that has room. Null if there is none.
  std::byte* take(std::size_t bytes);
  /// Returns false if the range is in no slab.
  bool give_back(Range range);
  /// Forgets and returns the slabs that are wholly free.
  std::vector<Range> remove_unused();

 private:
  void note_free(Range range);
  /// Returns the bytes of the free range with this start, or zero.
  std::size_t remove_free(std::byte* start);

  std::map<std::byte*, std::size_t> slabs_, free_by_start_;
  /// Equal sizes go in the order in which they became free, so that a run does not depend on its addresses.
  std::multimap<std::size_t, std::byte*> free_by_size_;
};

}  // namespace cudamanaged
