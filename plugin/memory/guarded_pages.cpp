#include "memory/guarded_pages.hpp"

#include <sys/mman.h>

#include <utility>

#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

constexpr std::size_t most_mappings = 16'384;  // A quarter of Linux's default vm.max_map_count.

std::byte* map_pages(std::size_t bytes) {
  void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(start != MAP_FAILED, Failure::out_of_memory, "Could not allocate ", bytes, " bytes for a host copy");
  madvise(start, bytes, MADV_HUGEPAGE);
  return static_cast<std::byte*>(start);
}

}  // namespace

GuardedPages::GuardedPages(std::size_t bytes, OnTouch on_touch)
    : bytes_(bytes), on_touch_(std::move(on_touch)), start_(map_pages(bytes)), trap_(start_, bytes, [this](auto...) {
        if (allowed_ != Allowed::all) on_touch_(*this);  // Or else another thread has been served first.
      }) {}

GuardedPages::~GuardedPages() { munmap(start_, bytes_); }

bool GuardedPages::available() { return FaultTrap::count() < most_mappings; }

void GuardedPages::allow(Allowed allowed) {
  if (allowed == allowed_) return;
  if (allowed != Allowed::all) FaultTrap::reclaim();
  const int protection = allowed == Allowed::all       ? PROT_READ | PROT_WRITE
                         : allowed == Allowed::reading ? PROT_READ
                                                       : PROT_NONE;
  require(mprotect(start_, bytes_, protection) == 0, Failure::out_of_memory,
          "Could not protect a host copy: the process has too many mappings");
  allowed_ = allowed;
}

void GuardedPages::refill(const std::function<void(std::byte*)>& fill) {
  std::byte* const fresh = map_pages(bytes_);
  fill(fresh);
  require(mprotect(fresh, bytes_, PROT_READ) == 0 &&
              mremap(fresh, bytes_, bytes_, MREMAP_MAYMOVE | MREMAP_FIXED, start_) != MAP_FAILED,
          Failure::out_of_memory, "Could not replace a host copy: the process has too many mappings");
  allowed_ = Allowed::reading;
}

}  // namespace cudamanaged
