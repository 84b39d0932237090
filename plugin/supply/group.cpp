#include "supply/group.hpp"
#include <atomic>
#include <cstring>
#include "petsc/logging.hpp"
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
  } catch (...) {
    return made(Outcome::Kind::error, Failure::gpu, "its own message says why");
  }
}

}  // namespace

Group::Group(MPI_Comm comm) : comm_(comm), rank_(rank_in(comm)), size_(size_of(comm)) {
  if (size_ > 1) window_ = std::make_unique<SharedWindow>(comm, 2 * std::min(size_ * bytes_a_rank, most_half_bytes));
}

void Group::agree() {
  const std::exception_ptr caught = std::exchange(failure_, nullptr);
  Outcome outcome = outcome_of(caught);
  if (size_ > 1) call_mpi(MPI_Bcast(&outcome, sizeof(outcome), MPI_BYTE, 0, comm_));
  if (caught) std::rethrow_exception(caught);
  if (outcome.kind == Outcome::Kind::refusal) throw Refusal{outcome.message.data()};
  require(outcome.kind == Outcome::Kind::fine, outcome.failure,
          "The rank that solves for this one has failed: ", outcome.message.data());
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
