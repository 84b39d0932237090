#include "exec/put_off_waits.hpp"

#include "exec/vec_state.hpp"
#include "petsc/logging.hpp"

namespace cudamanaged {
namespace {

/// Never destroyed, so that nothing calls CUDA at exit.
auto& leased() {
  static auto& all = *new std::vector<std::shared_ptr<Storage>>;
  return all;
}

void end_leases() {
  while (!leased().empty()) {
    const std::shared_ptr<Storage> storage = std::move(leased().back());
    leased().pop_back();
    const TransferLog log(*context().device);
    storage->change_copies([&] { storage->buffer.end_lease("kept pointers"); });
  }
}

}  // namespace

PutOffWaits::PutOffWaits(bool puts_off) {
  if (!puts_off) settle();
  active_ = puts_off;
}

PutOffWaits::~PutOffWaits() {
  active_ = outer_;
  if (active_) return;
  ++settlements_;
  while (!leased().empty()) {
    try {
      end_leases();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the error that brought us here is the one to report
    }
  }
  if (std::exchange(is_owed_, false)) context().device->queue.wait_if_alive();
}

void PutOffWaits::lease(const std::shared_ptr<Storage>& storage) {
  leased().push_back(storage);
  storage->buffer.begin_lease();
}

void PutOffWaits::settle() {
  ++settlements_;
  end_leases();
  if (!is_owed_) return;
  Queue& queue = context().device->queue;
  if (queue.latest() != Queue::Latest::finished) queue.wait();
  is_owed_ = false;
}

}  // namespace cudamanaged
