#include "memory/guarded_pages.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

constexpr std::size_t most_mappings = 16'384;  // A quarter of Linux's default vm.max_map_count.

using Calls = std::array<void*, 64>;

std::byte* map_pages(std::size_t bytes) {
  void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(start != MAP_FAILED, Failure::out_of_memory, "Could not allocate ", bytes, " bytes for a host copy");
  madvise(start, bytes, MADV_HUGEPAGE);
  return static_cast<std::byte*>(start);
}

}  // namespace

struct GuardedPages::Trap {
  /// Never destroyed: a fault can come at exit.
  static Trap& get() {
    static Trap& trap = *new Trap;
    return trap;
  }

  static bool installed() {
    struct sigaction now{};
    sigaction(SIGSEGV, nullptr, &now);
    return now.sa_sigaction == handle;
  }

  /// PetscPushSignalHandler() and others replace the handler without a word, so each closing checks.
  void install() {
    if (installed()) return;
    struct sigaction action{};
    action.sa_sigaction = handle;
    action.sa_flags = SA_SIGINFO | SA_NODEFER;
    sigaction(SIGSEGV, &action, &previous);
  }

  /// Faults on our pages arise in ordinary loads and stores, never inside the allocator, so this may lock and allocate.
  bool serve(const std::byte* address) {
    const std::lock_guard lock(mutex);
    const auto after = by_start.upper_bound(address);
    if (after == by_start.begin()) return false;
    GuardedPages& pages = *std::prev(after)->second;
    if (address >= pages.start_ + pages.bytes_) return false;
    try {
      if (pages.allowed_ != Allowed::all) pages.on_touch_(pages);  // Or else another thread has been served first.
    } catch (const std::exception& error) {
      stop(error.what());
    }
    return true;
  }

  void pass_on(int signal, siginfo_t* info, void* machine) const {
    static thread_local bool passing = false;  // The previous handler may itself pass faults on to this one.
    if (std::exchange(passing, true) || previous.sa_handler == SIG_DFL || previous.sa_handler == SIG_IGN) {
      std::signal(signal, SIG_DFL);
      std::raise(signal);
    } else if ((previous.sa_flags & SA_SIGINFO) != 0) {
      previous.sa_sigaction(signal, info, machine);
    } else {
      previous.sa_handler(signal);
    }
    passing = false;
  }

  static void handle(int signal, siginfo_t* info, void* machine) {
    const int error_number = errno;
    const bool ours = info->si_code == SEGV_ACCERR && get().serve(static_cast<const std::byte*>(info->si_addr));
    if (!ours) get().pass_on(signal, info, machine);
    errno = error_number;
  }

  std::recursive_mutex mutex;
  std::map<const std::byte*, GuardedPages*> by_start;
  struct sigaction previous{};
};

GuardedPages::GuardedPages(std::size_t bytes, OnTouch on_touch)
    : bytes_(bytes), on_touch_(std::move(on_touch)), start_(map_pages(bytes)) {
  const std::lock_guard lock(Trap::get().mutex);
  Trap::get().by_start.emplace(start_, this);
}

GuardedPages::~GuardedPages() {
  Trap& trap = Trap::get();
  const std::lock_guard lock(trap.mutex);
  trap.by_start.erase(start_);
  munmap(start_, bytes_);
  if (trap.by_start.empty() && Trap::installed()) sigaction(SIGSEGV, &trap.previous, nullptr);
}

bool GuardedPages::available() { return Trap::get().by_start.size() < most_mappings; }

void GuardedPages::allow(Allowed allowed) {
  if (allowed == allowed_) return;
  if (allowed != Allowed::all) Trap::get().install();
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

bool GuardedPages::touched_by_cuda() {
  Calls calls{};
  return std::any_of(calls.begin(), calls.begin() + backtrace(calls.data(), calls.size()), [](void* address) {
    Dl_info place{};
    return dladdr(address, &place) != 0 && std::strstr(place.dli_fname, "libcuda.so") != nullptr;
  });
}

void GuardedPages::stop(const char* message) {
  std::fprintf(stderr, "cudamanaged: %s\n", message);
  Calls calls{};
  backtrace_symbols_fd(calls.data(), backtrace(calls.data(), calls.size()), STDERR_FILENO);
  std::abort();
}

}  // namespace cudamanaged
