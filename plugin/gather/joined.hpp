// Matrices, vectors and lists on the device, with the pieces of a group's blocks and ranks joined.
#pragma once

#include "exec/binding.hpp"
#include "gather/group.hpp"
#include "solver/builder.hpp"
#include "solver/rearranged_matrix.hpp"

namespace cudamanaged {

/// A list of indices that is written out only if the device lacks it.
struct IndexSource {
  std::size_t count = 0;
  std::size_t extent = 0;  ///< The length of the vector that they name entries of.
  bool is_global = false;  ///< Otherwise that vector is this piece's part of a joined one.
  /// Calls its argument with each index. A negative one stands for no entry.
  std::function<void(const std::function<void(PetscInt)>&)> list = nullptr;
};

/// Whether the Vec is ours, and not bound to the host. A null Vec is.
bool is_on_device(Vec vec);

/// This rank's pieces of one Data.
template <class Source>
using Pieces = std::vector<Source>;

// Each fill() is collective, and gives the leader the data. If they cannot be joined, the group's next agree() says so.

class JoinedMatrix {
 public:
  /// Given the `whole` matrix whose diagonal blocks the pieces are, no values need be sent.
  void fill(Group& group, const Pieces<Mat>& pieces, bool has_new_pattern, const JoinedMatrix* whole = nullptr);
  DeviceMatrix<Scalar> multiplier(bool transposed);
  const DeviceMatrix<Scalar>& whole() const { return mirrored_ ? mirrored_->matrix() : stored_.value(); }
  Supply::Entries entries() const { return {whole().pattern()->indices(), whole().values()}; }
  bool has_several_blocks() const { return blocks_ > 1; }

 private:
  void join_ours(const Pieces<Mat>& pieces, bool has_new_pattern);
  void gather_pattern(Group& group, const Pieces<Mat>& pieces);
  void start(DeviceCsr pattern);
  void take_values(const DeviceMatrix<Scalar>& whole);

  std::vector<std::size_t> entries_by_rank_;
  std::size_t blocks_ = 0;
  bool can_be_joined_ = true;
  std::uint64_t fills_ = 0;
  std::optional<DeviceMatrix<Scalar>> stored_;
  std::optional<RearrangedMatrix> mirrored_;  ///< Set if only the upper triangle is stored.
  std::optional<RearrangedMatrix> transposed_;
  Array<std::int32_t> places_in_whole_;
  std::weak_ptr<DevicePattern> whole_pattern_;
};

struct JoinedValues {
  void fill(Group& group, const Pieces<Vec>& pieces);
  OwnedVec vec;
};

struct JoinedIndices {
  void fill(Group& group, const Pieces<IndexSource>& pieces);
  Selection selection() const { return {list.data(), list.size(), extent}; }

  Array<std::int32_t> list;
  std::size_t extent = 0;
};

/// The entries of a sequential matrix of ours, with an index for each.
Supply::Entries entries_of(Mat ours, Operation& operation);

/// Moves the ranks' parts of some host Vecs, end to end, into the leader's Vec or out of it. Collective.
void gather_vecs(Group& group, const std::vector<std::size_t>& counts, const Pieces<Vec>& parts, Vec joined,
                 const char* reason);
void scatter_vec(Group& group, const std::vector<std::size_t>& counts, Vec joined, Vec part, const char* reason);
/// A sequential Vec of ours, whose entries are not set.
OwnedVec create_joined_vec(std::size_t size);

}  // namespace cudamanaged
