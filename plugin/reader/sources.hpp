#pragma once

#include <petscksp.h>
#include <deque>
#include <map>
#include <variant>
#include "exec/binding.hpp"
#include "reader/outlet.hpp"
#include "solver/description.hpp"

namespace cudamanaged {

/// A list of indices that is written out only if the device lacks it.
struct IndexSource {
  std::size_t count = 0;
  std::size_t extent = 0;  ///< The length of the vector that they name entries of.
  bool is_global = false;  ///< Otherwise that vector is this piece's part of a joined one.
  /// Calls its argument with each index. A negative one stands for no entry.
  std::function<void(const std::function<void(PetscInt)>&)> list = nullptr;
};

/// The program's objects that the pieces of one description stand for. They must outlast its use.
class Sources {
 public:
  /// A null Mat or Vec is a piece with no rows.
  using Source = std::variant<std::monostate, Mat, Vec, IndexSource, Prepare>;

  const Source& operator[](const node::Piece& piece) const { return all_[piece.id]; }

  // With `is_absent` the piece is empty, as if the object had no rows.
  node::Matrix matrix(Mat mat, bool is_absent);
  node::Values values(Vec vec, bool is_absent);
  /// Equal stamps stand for equal lists.
  node::Indices indices(Hash stamp, IndexSource list, bool is_absent);
  node::SetUp set_up(PC pc, Hash stamp);
  node::Ready ready(Prepare prepare);

  bool has_joined_blocks = false;

 private:
  /// The same object is the same piece. `stamp` is asked for the stamps of a new one.
  node::Data piece(Hash identity, Source source, const std::function<std::pair<Hash, Hash>()>& stamp);
  std::pair<Hash, Hash> stamps_of(Mat mat);

  std::deque<Source> all_;
  std::map<Hash, node::Piece> by_identity_;
  std::map<Mat, Hash> checksums_;
};

/// Changes when the index set does.
Hash stamp_of(IS set);
/// Whether the Vec is ours, and not bound to the host. A null Vec is.
bool is_on_device(Vec vec);

}  // namespace cudamanaged
