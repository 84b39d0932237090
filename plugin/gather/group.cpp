#include "gather/group.hpp"
#include <atomic>
#include <chrono>
#include <cstring>
#include <thread>
#include "exec/sharing.hpp"
#include "petsc/logging.hpp"
#include "petsc/node_ranks.hpp"
#include "solver/builder.hpp"

namespace cudamanaged {

namespace {

/// A copy of this much runs at the bus's full rate, and still fits the processor's cache.
constexpr std::size_t bytes_a_rank = std::size_t{1} << 20;
constexpr std::size_t most_half_bytes = std::size_t{16} << 20;

struct Outcome {
  enum class Kind { fine, refusal, error } kind = Kind::fine;
  Failure failure = Failure::gpu;
  std::array<char, 248> message{};
};

Outcome outcome_of(const std::exception_ptr& caught) {
  const auto made = [](Outcome::Kind kind, Failure failure, std::string_view message) {
    Outcome outcome{kind, failure};
    message.copy(outcome.message.data(), outcome.message.size() - 1);
    return outcome;
  };
  try {
    if (caught) std::rethrow_exception(caught);
    return {};
  } catch (const Refusal& refusal) {
    return made(Outcome::Kind::refusal, {}, refusal.reason);
  } catch (const Error& error) {
    return made(Outcome::Kind::error, error.failure(), error.what());
  } catch (const std::bad_alloc&) {
    return made(Outcome::Kind::error, Failure::out_of_memory, "The host ran out of memory");
  } catch (const std::exception& error) {
    return made(Outcome::Kind::error, Failure::gpu, error.what());
  } catch (const PetscFailure&) {
    return made(Outcome::Kind::error, Failure::gpu, "PETSc has said why");
  }
}

}  // namespace

std::shared_ptr<Group> Group::of(MPI_Comm whole) {
  using Kept = std::shared_ptr<Group>;
  static int key = MPI_KEYVAL_INVALID;
  const auto release = [](MPI_Comm, int, void* kept, void*) {
    delete static_cast<Kept*>(kept);
    return MPI_SUCCESS;
  };
  if (key == MPI_KEYVAL_INVALID) {
    call_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, release, &key, nullptr));
    call(PetscRegisterFinalize(
        [] { return MPI_Comm_free_keyval(&key) == MPI_SUCCESS ? PETSC_SUCCESS : PETSC_ERR_MPI; }));
  }
  Kept* kept = nullptr;
  int is_there = 0;
  call_mpi(MPI_Comm_get_attr(whole, key, static_cast<void*>(&kept), &is_there));
  if (is_there == 0) call_mpi(MPI_Comm_set_attr(whole, key, kept = new Kept(std::make_shared<Group>(whole))));
  return *kept;
}

Group::Group(MPI_Comm whole)
    : whole_(whole), comm_(whole), is_merged_(true), rank_(rank_in(whole)), size_(size_of(whole)) {
  std::map<std::uint64_t, int> known;
  numbers_.clear();
  for (const std::uint64_t gpu : all_gather(Sharing::of_this_rank().gpu_identity))
    numbers_.push_back(known.emplace(gpu, known.size()).first->second);
  if (known.size() > 1) {
    call_mpi(MPI_Comm_split(whole, numbers_[rank_], 0, &comm_));
    rank_ = rank_in(comm_);
    size_ = size_of(comm_);
    call_mpi(MPI_Comm_split(whole, leads() ? 0 : MPI_UNDEFINED, 0, &leaders_));
  }
  if (size_ > 1) window_ = std::make_unique<SharedWindow>(comm_, 2 * std::min(size_ * bytes_a_rank, most_half_bytes));
  works_ = on_all_ranks(whole, !window_ || window_->data());
  has_spare_core_ = on_all_ranks(whole, NodeRanks::of_this_process().leave_a_core());
}

Group::~Group() {
  int has_ended = 0;
  MPI_Finalized(&has_ended);
  if (!is_one_of_several() || has_ended != 0) return;
  MPI_Comm_free(&comm_);
  if (leads()) MPI_Comm_free(&leaders_);
}

// A leader prints nothing: either all ranks report its failure, or they solve on the CPU.
std::exception_ptr Group::failure_of(const std::function<void()>& work) const {
  std::string message;
  const auto keep = [](MPI_Comm, int, const char*, const char*, PetscErrorCode code, PetscErrorType type,
                       const char* text, void* kept) {
    if (type == PETSC_ERROR_INITIAL && text) *static_cast<std::string*>(kept) = text;
    return code;
  };
  if (is_merged_) call(PetscPushErrorHandler(keep, &message));
  std::exception_ptr failure;
  try {
    work();
  } catch (const PetscFailure& reported) {
    failure = !is_merged_ ? std::current_exception()
                          : std::make_exception_ptr(
                                Error(reported.code == PETSC_ERR_MEM ? Failure::out_of_memory : Failure::gpu, message));
  } catch (...) {
    failure = std::current_exception();
  }
  if (is_merged_) call(PetscPopErrorHandler());
  return failure;
}

void Group::agree() {
  const std::exception_ptr caught = std::exchange(failure_, nullptr);
  Outcome outcome = outcome_of(caught);
  const int ranks = size_of(whole_);
  if (ranks == 1 && caught) std::rethrow_exception(caught);
  int failed = caught ? rank_in(whole_) : ranks;
  if (ranks > 1) call_mpi(MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MIN, whole_));
  if (failed == ranks) return;
  call_mpi(MPI_Bcast(&outcome, sizeof(outcome), MPI_BYTE, failed, whole_));
  if (outcome.kind == Outcome::Kind::refusal) throw Refusal{outcome.message.data()};
  fail(outcome.failure, "The rank that solves for the others has failed: ", outcome.message.data());
}

void Group::agree_asleep() {
#if !defined(PETSC_HAVE_MPIUNI)
  MPI_Request arrival = MPI_REQUEST_NULL;
  call_mpi(MPI_Ibarrier(comm_, &arrival));
  for (int has_ended = 0; call_mpi(MPI_Test(&arrival, &has_ended, MPI_STATUS_IGNORE)), has_ended == 0;)
    std::this_thread::sleep_for(std::chrono::microseconds(500));
#endif
  agree();
}

void Group::barrier() const {
  if (size_ == 1) return;
  std::atomic_thread_fence(std::memory_order_release);
  call_mpi(MPI_Barrier(comm_));
  std::atomic_thread_fence(std::memory_order_acquire);
}

void Group::scatter(const std::vector<std::size_t>& counts, const Scalar* from, Scalar* to, const char* reason) {
  Transfer(*this, counts, sizeof(Scalar), reinterpret_cast<std::byte*>(const_cast<Scalar*>(from)), reason)
      .scatter(reinterpret_cast<std::byte*>(to));
}

Group::Transfer::Transfer(Group& group, const std::vector<std::size_t>& counts, std::size_t entry_bytes,
                          std::byte* on_device, const char* reason)
    : group_(group),
      starts_{0},
      on_device_(on_device),
      reason_(reason),
      half_bytes_(group.window_ ? group.window_->bytes() / 2 : bytes_a_rank) {
  for (const std::size_t count : counts) starts_.push_back(starts_.back() + count * entry_bytes);
  if (!group.window_) own_window_.resize(std::min(starts_.back(), half_bytes_));
  rounds_ = starts_.back() > 0 ? 1 : 0;
  if (starts_.back() <= half_bytes_) return;
  slice_bytes_ = half_bytes_ / counts.size() / allocation_alignment * allocation_alignment;
  rounds_ = (*std::max_element(counts.begin(), counts.end()) * entry_bytes - 1) / slice_bytes_ + 1;
}

std::pair<std::byte*, std::size_t> Group::Transfer::slice(int rank) const {
  std::byte* const half =
      group_.window_ ? group_.window_->data() + group_.half_ * half_bytes_ : const_cast<std::byte*>(own_window_.data());
  const std::size_t bytes = starts_[rank + 1] - starts_[rank];
  if (slice_bytes_ == 0) return {half + starts_[rank], bytes};
  return {half + rank * slice_bytes_, std::min(slice_bytes_, bytes - std::min(bytes, round_ * slice_bytes_))};
}

void Group::Transfer::copy(Side to) {
  group_.on_leader([&] {
    const DevicePtr& device = context().device;
    const TransferLog log(*device);
    if (group_.window_) group_.window_->pin(device);
    for (int rank = 0; rank < (slice_bytes_ > 0 ? group_.size_ : 1); ++rank) {
      std::byte* const on_host = slice(rank).first;
      std::byte* const there = on_device_ + starts_[rank] + round_ * slice_bytes_;
      device->queue.copy(to == Side::host ? on_host : there, to == Side::host ? there : on_host,
                         slice_bytes_ > 0 ? slice(rank).second : starts_.back(), to, reason_);
    }
  });
}

void Group::Transfer::end_gathering_round() {
  group_.barrier();
  copy(Side::device);
  group_.half_ ^= 1U;
  ++round_;
}

std::pair<std::byte*, std::size_t> Group::Transfer::next_room() {
  if (std::exchange(has_room_out_, true)) end_gathering_round();
  require(round_ < rounds_ && slice(group_.rank_).second > 0, Failure::wrong_state,
          "An array is longer than its rank has announced");
  return slice(group_.rank_);
}

void Group::Transfer::finish_gathering() {
  while (round_ < rounds_) end_gathering_round();
}

void Group::Transfer::scatter(std::byte* to) {
  for (; round_ < rounds_; ++round_) {
    copy(Side::host);
    group_.barrier();
    const auto [start, bytes] = slice(group_.rank_);
    if (bytes > 0) std::memcpy(to + round_ * slice_bytes_, start, bytes);
    group_.half_ ^= 1U;
  }
}

}  // namespace cudamanaged
