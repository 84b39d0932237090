#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "mat/storage/parts.hpp"
#include "vec/exchange.hpp"

namespace cudamanaged {

/// Says where each entry of some matrices is in another, so that they can follow its values on the device: submatrices,
/// transposes and the like. It holds for as long as no pattern changes.
class EntryMap {
 public:
  struct Position {
    PetscInt row, column;
  };
  /// Gives the global position in the source of a target's entry, from the target's number, the entry's local row, the
  /// part that holds it, and its column in that part. A negative row, or a position that the source lacks, is a zero.
  using Locate = std::function<Position(std::size_t target, PetscInt row, std::size_t part, PetscInt column)>;

  /// Collective on the source.
  EntryMap(const Parts& source, const std::vector<Parts>& targets, const Locate& locate);

  /// Collective on the source.
  void refill(const char* name, const Parts& source, const std::vector<Parts>& targets, Edit::Then then);

 private:
  void ask_owners(const Parts& source, const std::vector<PetscInt>& rows, const std::vector<PetscInt>& columns);

  /// For each part of each target. They number the source's two parts, and then the entries from other ranks.
  std::vector<Array<std::int32_t>> indices_;
  Array<std::int32_t> sent_indices_;
  Array<Scalar> sent_, received_;
  std::unique_ptr<Exchange> exchange_;
};

}  // namespace cudamanaged
