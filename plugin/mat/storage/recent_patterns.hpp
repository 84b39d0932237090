#pragma once

#include <list>
#include "mat/storage/pattern.hpp"

namespace cudamanaged {

/// Lets a program that makes a new matrix in each step use one Pattern throughout.
///
/// A pattern is looked at, and kept beyond its matrix, only if an earlier one had the same sizes. So a program that
/// keeps its matrices pays nothing, and the third matrix is the first to gain.
class RecentPatterns {
 public:
  static RecentPatterns& of_context();

  /// A new Pattern, unless an equal one is known.
  std::shared_ptr<Pattern> find(const HostRows& rows);

 private:
  struct Sizes {
    std::int64_t rows, columns, entries, block;
    bool operator==(const Sizes& other) const {
      return std::tie(rows, columns, entries, block) == std::tie(other.rows, other.columns, other.entries, other.block);
    }
  };
  struct Entry {
    Sizes sizes;
    std::array<std::size_t, 2> hashes = {};
    std::shared_ptr<Pattern> pattern = nullptr;
  };

  void drop_oldest();

  std::list<Entry> entries_;  ///< The latest first.
};

}  // namespace cudamanaged
