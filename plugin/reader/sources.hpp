#pragma once

#include <petscksp.h>
#include <deque>
#include <map>
#include <variant>
#include "gather/joined.hpp"
#include "solver/description.hpp"

namespace cudamanaged {

/// The program's objects that the pieces of one description stand for. They must outlast its use.
class Sources {
 public:
  /// A null Mat or Vec is a piece with no rows.
  using Source = std::variant<std::monostate, Mat, Vec, IndexSource, Prepare>;

  /// Each changes when that aspect of the source does.
  struct Stamps {
    Hash pattern = 0, values = 0;
  };

  const Source& operator[](const node::Piece& piece) const { return all_[piece.id].first; }
  /// Reads all the values of a source that is on the host.
  Stamps stamps(const node::Piece& piece) const;

  // With `is_absent` the piece is empty, as if the object had no rows.
  node::Matrix matrix(Mat mat, bool is_absent);
  node::Values values(Vec vec, bool is_absent);
  /// Equal stamps stand for equal lists.
  node::Indices indices(Hash stamp, IndexSource list, bool is_absent);
  node::SetUp set_up(PC pc, Hash stamp);
  node::Ready ready(Prepare prepare);

  bool has_joined_blocks = false;

 private:
  /// The same object is the same piece.
  node::Data piece(Hash identity, Source source, Hash stamp = 0);
  Stamps stamps_of(Mat mat) const;

  std::deque<std::pair<Source, Hash>> all_;
  std::map<Hash, node::Piece> by_identity_;
  mutable std::map<Mat, Hash> checksums_;
};

/// Changes when the index set does.
Hash stamp_of(IS set);

}  // namespace cudamanaged
