#pragma once

#include "exec/operation.hpp"
#include "memory/sided.hpp"

namespace cudamanaged {

/// Leaf k copies the entry with global index wanted[k]. Collective.
OwnedSF make_sf(PetscLayout owners, PetscInt count, const PetscInt* wanted);
/// Leaf k, or else leaves[k], copies wanted[k], where each rank has its own number of roots. Collective.
OwnedSF make_sf(MPI_Comm comm, PetscInt roots, const std::vector<PetscSFNode>& wanted, PetscInt* leaves = nullptr);

/// Each rank copies all the entries of a layout. Collective.
OwnedSF sf_to_all(PetscLayout layout);

/// Moves entries between the ranks that own them and those that keep copies: a matrix's halo, a scatter, COO
/// values. PetscSF finds who talks to whom; packing runs on the operation's side.
///
/// MPI sees only our own pinned, device or heap buffers, never a managed address. Each move is
/// pack(), send(), finish(); kernels queued after pack() overlap the messages.
class Exchange {
 public:
  enum class Direction { to_copies, to_owners };

  /// The star forest is set up, and of the basic type; each of its nodes stands for `block_size` entries. Collective.
  explicit Exchange(PetscSF sf, int block_size = 1);
  ~Exchange();
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  void pack(Operation& operation, Direction direction, const Scalar* from);
  void send();
  /// Moves the entries that a rank both owns and copies.
  void move_own(Operation& operation, const Scalar* from, Scalar* to, Merge merge);
  void receive(Operation& operation, Scalar* to, Merge merge);
  /// Both of those.
  void finish(Operation& operation, const Scalar* from, Scalar* to, Merge merge);
  void run(Operation& operation, Direction direction, const Scalar* from, Scalar* to, Merge merge);
  /// The entries that this rank sends or receives, whichever are more.
  std::size_t entries() const { return std::max(owner_.entries(), keeper_.entries()); }
  bool has_messages() const { return !owner_.messages.empty() || !keeper_.messages.empty(); }
  /// The side of the move in progress.
  Side side() const { return side_; }

 private:
  /// Copied to the device when first used there.
  struct Indices {
    std::vector<std::int32_t> host;
    Array<std::int32_t> device;
    const std::int32_t* on(Side side);
  };
  /// The arguments of a Scatter.
  struct Routes {
    Routes() = default;
    Routes(const std::vector<std::int32_t>& sources, const std::vector<std::int32_t>& targets);
    void run(Operation& operation, Merge merge, const Scalar* in, std::size_t in_size, Scalar* out,
             std::size_t out_size);
    Indices target, first, source;
  };
  struct Message {
    int rank;
    int offset;
    int count;
  };
  /// This rank as an owner, or as a keeper of copies.
  struct Role {
    void describe(int rank, int neighbours, const int* ranks, const PetscInt* offsets, const PetscInt* nodes,
                  int block_size);
    Scalar* staging(Side side);
    std::size_t entries() const { return remote.host.size() + self.size(); }

    std::size_t size = 0;  ///< The length of the part of the array that is touched.
    std::vector<Message> messages;
    Indices remote;                  ///< The entries in the messages, in order.
    std::vector<std::int32_t> self;  ///< The entries that stay on this rank, and so need no message.
    std::optional<Routes> from_messages, from_self;
    Scratch<Scalar> room;
  };

  Role& sender() { return direction_ == Direction::to_copies ? owner_ : keeper_; }
  Role& receiver() { return direction_ == Direction::to_copies ? keeper_ : owner_; }

  MPI_Comm comm_ = MPI_COMM_NULL;
  int tag_ = 0;
  Role owner_, keeper_;
  Direction direction_ = Direction::to_copies;
  Side side_ = Side::device;
  const char* cause_ = "";
  std::vector<MPI_Request> requests_;
};

}  // namespace cudamanaged
