#include "vec/kept_pointers.hpp"

#include <algorithm>
#include <array>

#include "exec/array_requests.hpp"

namespace cudamanaged {
namespace {

constexpr const char* attached_as = "cudamanaged_hold";

/// VecDuplicate() shares what is attached to a Vec, so the hold must not wait for the last of them.
struct Placement {
  Vec vec = nullptr;
  std::optional<HostHold> hold;
};

/// The arrays that the host got last, the latest first. Code that places a Vec on one has just got it.
std::array<std::weak_ptr<Storage>, 4> recent;

void place_array(Vec vec, const PetscScalar* array) {
  call(onward<VecPlaceArray>(vec, array));
  for (const std::weak_ptr<Storage>& each : recent) {
    const std::shared_ptr<Storage> storage = each.lock();
    if (!storage || storage->buffer.borrowed() || !storage->buffer.is_with_host(array)) continue;
    auto placement = std::make_unique<Placement>();
    placement->vec = vec;
    placement->hold.emplace(storage);
    return attach(vec, attached_as, std::move(placement));
  }
}

void reset_array(Vec vec) {
  call(onward<VecResetArray>(vec));
  auto* const placement = attached<Placement>(vec, attached_as);
  if (placement && placement->vec == vec) placement->hold.reset();
}

}  // namespace

HostHold::HostHold(std::shared_ptr<Storage> storage) : storage_(std::move(storage)) {
  storage_->buffer.hold(Side::host);
}

HostHold::~HostHold() {
  try {
    storage_->buffer.let_go(Side::host);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): only the closing of pages can fail, and they may stay open
  }
}

void KeptPointers::note_pointer_to(const std::shared_ptr<Storage>& storage) {
  if (recent.front().lock() != storage) {
    std::rotate(recent.begin(), recent.end() - 1, recent.end());
    recent.front() = storage;
  }
  if (innermost_) innermost_->holds_.try_emplace(storage.get(), storage);
}

void hold_arrays_under_placed_vectors(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(VecPlaceArray, entry<place_array>));
  redirections.push_back(CUDAMANAGED_REDIRECTION(VecResetArray, entry<reset_array>));
}

void watch_vec_accessors(Redirections& redirections) {
  redirections.insert(redirections.end(), {CUDAMANAGED_WATCHED_ACCESSOR(VecGetArray, nullptr),
                                           CUDAMANAGED_WATCHED_ACCESSOR(VecGetArrayRead, nullptr),
                                           CUDAMANAGED_WATCHED_ACCESSOR(VecGetArrayWrite, nullptr),
                                           CUDAMANAGED_WATCHED_ACCESSOR(VecGetArrayAndMemType, nullptr),
                                           CUDAMANAGED_WATCHED_ACCESSOR(VecGetArrayReadAndMemType, nullptr),
                                           CUDAMANAGED_WATCHED_ACCESSOR(VecGetArrayWriteAndMemType, nullptr)});
}

}  // namespace cudamanaged
