#pragma once

#include <exception>
#include <memory>
#include <vector>
#include "exec/context.hpp"
#include "gather/outlet.hpp"
#include "gather/shared_window.hpp"

namespace cudamanaged {

/// The ranks of a communicator that share a GPU. The first of them, the leader, joins their pieces on its device.
///
/// The leader's work goes through on_leader(), which keeps the first failure. The ranks stay in step after one, and
/// hear of it at agree().
class Group {
 public:
  /// This rank alone.
  Group() = default;
  /// The communicator keeps its groups. The first call is collective.
  static std::shared_ptr<Group> of(MPI_Comm whole);
  explicit Group(MPI_Comm whole);
  ~Group();
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  /// False on all ranks of the communicator if some group's cannot share memory.
  bool works() const { return works_; }
  /// False for a rank alone.
  bool is_merged() const { return is_merged_; }
  bool leads() const { return rank_ == 0; }
  int rank() const { return rank_; }
  int size() const { return size_; }
  MPI_Comm comm() const { return comm_; }
  MPI_Comm whole() const { return whole_; }
  /// Whether the communicator has other groups too.
  bool is_one_of_several() const { return comm_ != whole_; }
  /// The leaders in the order of their groups. Only for a leader.
  MPI_Comm leaders() const { return leaders_; }
  /// The group of each rank of the communicator.
  const std::vector<int>& numbers() const { return numbers_; }

  /// What decides when to start the GPU.
  struct Start {
    void forgo(double seconds) {
      seconds_forgone += std::max(seconds, 0.0);
      solves_forgone += seconds > 0 ? 1 : 0;
    }
    /// A program that has solved once may solve once more, and one that has solved twice is in a loop.
    double likely_savings() const { return solves_forgone < 2 ? seconds_forgone : 3 * seconds_forgone; }

    bool is_done = false;
    double seconds_forgone = 0;  ///< What the GPU would have saved these ranks so far.
    int solves_forgone = 0;
    double entries_factored = 0;  ///< By the host, where cuDSS could have. Infinite once that has started.
  } start;
  /// Whether each leader has a core to spare, for a thread that starts its GPU.
  bool has_spare_core() const { return has_spare_core_; }

  template <class Work>
  void on_leader(const Work& work) {
    if (!leads() || failure_) return;
    failure_ = failure_of(work);
  }
  /// Throws on every rank of the communicator if a leader has failed since the previous call. A Refusal stays one, and
  /// anything else becomes an Error. Collective on them all.
  void agree();
  /// For a leader that works while the others have nothing to do: they sleep, and leave it their cores.
  void agree_asleep();

  // The rest is collective on the group.
  template <class T>
  void broadcast(T* values, std::size_t count = 1) const {
    if (size_ > 1) call_mpi(MPI_Bcast(values, static_cast<int>(count * sizeof(T)), MPI_BYTE, 0, comm_));
  }
  template <class T>
  void broadcast(std::vector<T>& values) const {
    std::size_t count = values.size();
    broadcast(&count);
    values.resize(count);
    broadcast(values.data(), count);
  }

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
  std::exception_ptr failure_of(const std::function<void()>& work) const;

  MPI_Comm whole_ = PETSC_COMM_SELF, comm_ = PETSC_COMM_SELF, leaders_ = PETSC_COMM_SELF;
  std::vector<int> numbers_{0};
  bool works_ = true, has_spare_core_ = false;
  bool is_merged_ = false;
  int rank_ = 0, size_ = 1;
  std::unique_ptr<SharedWindow> window_;
  std::size_t half_ = 0;
  std::exception_ptr failure_;
};

}  // namespace cudamanaged
