#include "runtime/host_backend.hpp"

#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <cstring>

namespace cudamanaged {
namespace {

class HostRuntime final : public Runtime {
 public:
  HostRuntime() {
    platform_.name = "no GPU";
    platform_.managed_memory = true;
    platform_.memory_bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  }

  const Platform& platform() const override { return platform_; }

  void* allocate(MemoryKind, std::size_t bytes) override {
    void* block = nullptr;
    return posix_memalign(&block, allocation_alignment, bytes) == 0 ? block : nullptr;
  }
  void release(MemoryKind, void* block) noexcept override { std::free(block); }
  // Both sides can reach any address here, which is what pinned means.
  PointerInfo classify(const void*) override { return {PointerInfo::Kind::pinned, 0}; }

  void launch(const Kernel& kernel) override {
    if (recording_) return recording_->kernels.push_back(kernel.serial_twin());
    kernel.serial_twin()();
  }
  void launch_on(Stream, const Kernel& kernel) override { launch(kernel); }
  double seconds_for(const Kernel& kernel) override {
    const auto start = std::chrono::steady_clock::now();
    launch(kernel);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::unique_ptr<Recording> record(const std::function<void()>& launches) override {
    recording_ = std::make_unique<Loops>();
    launches();
    return std::move(recording_);
  }
  void replay(const Recording& recording, const std::vector<Operand>&) override {
    for (const auto& kernel : static_cast<const Loops&>(recording).kernels) kernel();
  }
  void copy_on(Stream, void* to, const void* from, std::size_t bytes) override { std::memcpy(to, from, bytes); }
  bool prefetch(const void*, std::size_t, Side) override { return false; }
  bool duplicate_pages(const void*, std::size_t) override { return false; }
  void collapse_pages(const void*, std::size_t, Side) noexcept override {}
  bool pin(void*, std::size_t) override { return false; }
  void unpin(void*) noexcept override {}

  // Nothing is ever pending.
  void wait_for_stream() override {}
  void wait_for_device() override {}
  void set_mark() override {}
  void wait_for_mark() override {}
  void wait_for_signal(const SignalWord*, std::uint32_t) override {}
  void order(Stream, Stream) override {}

 private:
  struct Loops final : Recording {
    std::vector<std::function<void()>> kernels;
  };

  Platform platform_;
  std::unique_ptr<Loops> recording_;
};

}  // namespace

std::unique_ptr<Runtime> make_host_runtime() { return std::make_unique<HostRuntime>(); }

}  // namespace cudamanaged
