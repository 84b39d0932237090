#pragma once

#include <exception>
#include <memory>
#include <vector>
#include "exec/context.hpp"
#include "reader/outlet.hpp"
#include "supply/shared_window.hpp"

namespace cudamanaged {

/// Ranks whose pieces one of them, the leader, joins on its device. Every call but leads() is collective.
///
/// The leader's work goes through on_leader(), which keeps the first failure. The ranks stay in step after one, and
/// hear of it at agree().
class Group {
 public:
  /// This rank alone.
  Group() = default;
  /// The ranks are on one node.
  explicit Group(MPI_Comm comm);

  /// False if the ranks cannot share memory.
  bool works() const { return size_ == 1 || window_->data(); }
  bool leads() const { return rank_ == 0; }
  int rank() const { return rank_; }
  int size() const { return size_; }
  MPI_Comm comm() const { return comm_; }

  template <class Work>
  void on_leader(const Work& work) {
    if (!leads() || failure_) return;
    try {
      work();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }
  /// Throws on every rank if the leader has failed since the previous call. A Refusal stays one, and so does an Error.
  void agree();

  template <class T>
  std::vector<T> all_gather(const T& own) const {
    std::vector<T> all(size_, own);
    if (size_ > 1) call_mpi(MPI_Allgather(&own, sizeof(T), MPI_BYTE, all.data(), sizeof(T), MPI_BYTE, comm_));
    return all;
  }

  /// Lays the ranks' arrays end to end in device memory. `produce` puts out this rank's. Only the leader needs `to`.
  template <class T, class Produce>
  void gather(const std::vector<std::size_t>& counts, const Produce& produce, T* to, const char* reason) {
    Transfer transfer(*this, counts, sizeof(T), reinterpret_cast<std::byte*>(to), reason);
    Outlet<T> outlet([&] {
      const auto [start, bytes] = transfer.next_room();
      return std::pair(reinterpret_cast<T*>(start), bytes / sizeof(T));
    });
    produce(outlet);
    transfer.finish_gathering();
  }

  /// The reverse, into this rank's `to`.
  void scatter(const std::vector<std::size_t>& counts, const Scalar* from, Scalar* to, const char* reason);

 private:
  /// One array, in rounds. A round uses one half of the window, so that the ranks fill the next while the leader
  /// copies.
  class Transfer {
   public:
    Transfer(Group& group, const std::vector<std::size_t>& counts, std::size_t entry_bytes, std::byte* on_device,
             const char* reason);
    std::pair<std::byte*, std::size_t> next_room();
    void finish_gathering();
    void scatter(std::byte* to);

   private:
    /// A rank's part of the round in progress.
    std::pair<std::byte*, std::size_t> slice(int rank) const;
    void copy(Side to);
    void end_gathering_round();

    Group& group_;
    std::vector<std::size_t> starts_;  ///< In bytes, of each rank's part and of the end.
    std::byte* on_device_;
    const char* reason_;
    std::vector<std::byte> own_window_;         ///< For a rank alone.
    std::size_t half_bytes_, slice_bytes_ = 0;  ///< With no slices, one round takes all.
    std::size_t rounds_ = 0, round_ = 0;
    bool has_room_out_ = false;
  };

  void barrier() const;

  MPI_Comm comm_ = PETSC_COMM_SELF;
  int rank_ = 0, size_ = 1;
  std::unique_ptr<SharedWindow> window_;
  std::size_t half_ = 0;
  std::exception_ptr failure_;
};

}  // namespace cudamanaged
