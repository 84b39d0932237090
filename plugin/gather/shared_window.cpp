#include "gather/shared_window.hpp"
#include <sys/shm.h>
#include <unistd.h>
#include <array>
#include <cstring>

namespace cudamanaged {

SharedWindow::SharedWindow(MPI_Comm comm, std::size_t bytes) : bytes_(bytes) {
  const auto attach_to = [this](int id) {
    void* const address = shmat(id, nullptr, 0);
    if (reinterpret_cast<std::intptr_t>(address) != -1) start_ = static_cast<std::byte*>(address);
  };
  const bool makes = rank_in(comm) == 0;
  const int id = makes ? shmget(IPC_PRIVATE, bytes, IPC_CREAT | 0600) : -1;
  if (id >= 0) {
    attach_to(id);
    shmctl(id, IPC_RMID, nullptr);  // Linux lets the others attach to it still.
  }
  // Ranks in containers of their own could find another segment under that number.
  std::array<std::int64_t, 2> found{start_ ? id : -1, getpid()};
  if (start_) std::memcpy(start_, found.data(), sizeof(found));
  call_mpi(MPI_Bcast(found.data(), 2, MPI_INT64_T, 0, comm));
  if (!makes && found[0] >= 0) attach_to(static_cast<int>(found[0]));
  if (on_all_ranks(comm, start_ && std::memcmp(start_, found.data(), sizeof(found)) == 0)) return;
  if (start_) shmdt(std::exchange(start_, nullptr));
}

SharedWindow::~SharedWindow() {
  if (is_pinned_) device_->runtime->unpin(start_);
  if (start_) shmdt(start_);
}

void SharedWindow::pin(const DevicePtr& device) {
  if (device_) return;
  device_ = device;
  is_pinned_ = device->runtime->pin(start_, bytes_);
}

}  // namespace cudamanaged
